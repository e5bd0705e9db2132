//! The sources of one recording, from choosing them to closing them.

use std::{collections::BTreeMap, ffi::OsString, sync::Arc, time::Duration};

use frametare_core::Origin;
use frametare_source::{
    Capture, Context, End, Notice, Request, Role, Source, SourceError, Start, Syntax, Timeline,
    select,
};

use crate::error::RecordError;

/// The sources that a request asks for, with the main one first.
pub(crate) fn choose(
    sources: &[Arc<dyn Source>],
    request: &Request,
    notify: &mut dyn FnMut(Notice),
) -> Result<Vec<Arc<dyn Source>>, RecordError> {
    let descriptions = Vec::from_iter(sources.iter().map(|source| source.description()));
    let main = select(&descriptions, &request.options, Syntax::Flags)?;
    let mut chosen = vec![sources[main].clone()];
    if descriptions[main].role == Role::Desktop {
        let companions = sources.iter().filter(|it| it.description().role == Role::Companion);
        chosen.extend(companions.filter(|source| source.is_wanted(request)).cloned());
    }
    let mut warnings = Vec::from_iter(request.raised_interval_warning());
    for source in &chosen {
        warnings.extend(source.check(request)?);
    }
    warnings.into_iter().map(Notice::Warning).for_each(notify);
    Ok(chosen)
}

/// The running sources. Any that are left when this is dropped are closed.
#[derive(Default)]
pub(crate) struct Captures {
    /// The main one first.
    pub running: Vec<Box<dyn Capture>>,
}

/// What the opened sources say of the recording.
pub(crate) struct Readiness {
    pub origin: Origin,
    pub details: BTreeMap<String, String>,
    pub environment: Vec<(&'static str, OsString)>,
    pub timeline: Option<Timeline>,
    pub first_response: Option<Duration>,
    pub max_delay: Duration,
}

impl Captures {
    pub fn open(
        &mut self,
        chosen: &[Arc<dyn Source>],
        request: &Request,
        context: &mut Context,
    ) -> Result<Readiness, SourceError> {
        let main = chosen[0].open(request, context)?;
        self.running.push(main.capture);
        let mut readiness = Readiness {
            origin: main.origin,
            details: main.details,
            environment: main.environment,
            timeline: main.timeline,
            first_response: main.first_response,
            max_delay: main.max_delay,
        };
        for source in &chosen[1..] {
            let companion = source.open(request, context)?;
            self.running.push(companion.capture);
            readiness.max_delay = readiness.max_delay.max(companion.max_delay);
            readiness.details.extend(companion.details);
            readiness.environment.extend(companion.environment);
        }
        Ok(readiness)
    }

    /// The main source starts last, so that the companions see the app from its first frame.
    pub fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        self.running.iter_mut().rev().try_for_each(|capture| capture.start(start))
    }

    /// Drop the inbox first: a source's thread may be waiting for room in it.
    pub fn close(&mut self, end: Option<&End>, notify: &mut dyn FnMut(Notice)) {
        self.running.drain(..).for_each(|mut capture| capture.close(end, notify));
    }
}

impl Drop for Captures {
    fn drop(&mut self) {
        self.close(None, &mut drop);
    }
}
