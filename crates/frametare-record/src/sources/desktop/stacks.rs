//! `--stacks`: samples the stack of a thread whose frame is overdue.

use frametare_link::{Hub, clock::Clock};
use frametare_source::{OptionSpec, Request, Sink, SourceError, Start};

pub(super) const OPTION: OptionSpec = OptionSpec::switch(
    "stacks",
    "Name the function behind each hitch, and behind each GPU object (Linux)",
);
const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

pub(super) fn is_wanted(request: &Request) -> bool {
    request.options.has(OPTION.name)
}

pub(super) fn check(request: &Request) -> Result<(), SourceError> {
    match is_wanted(request) && !IS_SUPPORTED {
        true => Err(unsupported()),
        false => Ok(()),
    }
}

fn unsupported() -> SourceError {
    SourceError::Usage("--stacks works only on Linux for x86-64; record without it".into())
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(super) struct Stacks {
    sampler: frametare_stacks::StackSampler,
    clock: Clock,
    sink: Sink,
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
impl Stacks {
    pub fn start(
        hub: &Hub,
        pid: Option<u32>,
        clock: Clock,
        sink: Sink,
        start: &mut Start,
    ) -> Result<Self, SourceError> {
        start.environment.push((frametare_link::callers::VARIABLE, "1".into()));
        let events = sink.clone();
        let sampler = frametare_stacks::StackSampler::start(hub, pid, clock, move |event| {
            events.events(vec![event])
        });
        let sampler = sampler.map_err(|error| {
            SourceError::Failed(format!(
                "cannot start --stacks ({error}); see that no other recorder has this process"
            ))
        })?;
        Ok(Self { sampler, clock, sink })
    }

    pub fn finish(&self) {
        const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(60);
        if !self.sampler.finish(TIMEOUT) {
            let text = format!(
                "the last hitches have no stacks: reading debug information took over {TIMEOUT:?}"
            );
            self.sink.events(vec![frametare_core::Event::warning(self.clock.now(), text)]);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(super) enum Stacks {}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
impl Stacks {
    pub fn start(
        _: &Hub,
        _: Option<u32>,
        _: Clock,
        _: Sink,
        _: &mut Start,
    ) -> Result<Self, SourceError> {
        Err(unsupported())
    }

    pub fn finish(&self) {}
}
