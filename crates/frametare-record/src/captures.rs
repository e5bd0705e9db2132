//! The sources of one recording, from choosing them to closing them.

use std::sync::Arc;

use frametare_core::Info;

use crate::source::{
    End, Notice, Opened, Request, Role, Source, SourceError, Start, Syntax, select,
};

/// The sources that a request asks for, with the main one first.
pub(crate) fn choose(
    sources: &[Arc<dyn Source>],
    request: &Request,
    notify: &mut dyn FnMut(Notice),
) -> Result<Vec<Arc<dyn Source>>, SourceError> {
    let descriptions = Vec::from_iter(sources.iter().map(|source| source.description()));
    let main = select(&descriptions, &request.options, Syntax::Flags)
        .map_err(|error| SourceError::Usage(error.problem))?;
    let mut chosen = vec![sources[main].clone()];
    if descriptions[main].role == Role::Desktop {
        let companions =
            sources.iter().filter(|source| source.description().role == Role::Companion);
        chosen.extend(companions.filter(|source| source.is_wanted(request)).cloned());
    }
    let mut warnings = Vec::from_iter(request.raised_interval_warning());
    for source in &chosen {
        warnings.extend(source.check(&without_metrics_of_others(request, source, &chosen))?);
    }
    warnings.into_iter().map(Notice::Warning).for_each(notify);
    Ok(chosen)
}

/// A source refuses a name in `--metrics` that it lacks, so it must not see those that another gives.
fn without_metrics_of_others(
    request: &Request,
    source: &Arc<dyn Source>,
    chosen: &[Arc<dyn Source>],
) -> Request {
    let mut request = request.clone();
    for other in chosen.iter().filter(|other| !Arc::ptr_eq(other, source)) {
        let metrics = other.description().metrics;
        request.metrics.retain(|name| metrics.iter().all(|metric| metric.name != *name));
    }
    request
}

/// The running sources. Any that are left when this is dropped are closed.
#[derive(Default)]
pub(crate) struct Captures {
    /// The main one first.
    pub opened: Vec<Opened>,
}

impl Captures {
    pub fn main(&self) -> &Opened {
        &self.opened[0]
    }

    /// What the sources say of the recording.
    pub fn info(&self, request: &Request) -> Info {
        let details = self.opened.iter().flat_map(|opened| opened.details.clone()).collect();
        Info { origin: self.main().origin, interval: request.interval, details }
    }

    /// The main source starts last, so that the companions see the app from its first frame.
    pub fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        self.opened.iter_mut().rev().try_for_each(|opened| opened.capture.start(start))
    }

    /// Drop the inbox first: a source's thread may be waiting for room in it.
    pub fn close(&mut self, end: Option<&End>, notify: &mut dyn FnMut(Notice)) {
        self.opened.drain(..).for_each(|mut opened| opened.capture.close(end, notify));
    }
}

impl Drop for Captures {
    fn drop(&mut self) {
        self.close(None, &mut drop);
    }
}
