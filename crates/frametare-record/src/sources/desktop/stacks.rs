//! `--stacks`: samples the stack of a thread whose frame is overdue.

use crate::source::{OptionSpec, Request, SourceError};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(super) use crate::stacks::StackSampler;

pub(super) const OPTION: OptionSpec = OptionSpec::switch(
    "stacks",
    "Name the function behind each hitch, and behind each GPU object (Linux)",
);
const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

pub(super) fn is_wanted(request: &Request) -> bool {
    request.options.has(OPTION.name)
}

pub(super) fn check(request: &Request) -> Result<(), SourceError> {
    if is_wanted(request) && !IS_SUPPORTED {
        let text = "--stacks works only on Linux for x86-64; record without it";
        return Err(SourceError::Usage(text.into()));
    }
    Ok(())
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(super) enum StackSampler {}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
impl StackSampler {
    pub fn start(_: &crate::link::Hub, _: Option<u32>) -> std::io::Result<Self> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn finish(&self) {}
}
