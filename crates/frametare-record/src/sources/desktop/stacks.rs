//! `--stacks` samples an app's threads while a frame is overdue, and `--profile` throughout as well.

use crate::source::{OptionSpec, Request, SourceError};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(super) use crate::stacks::StackSampler;

pub(super) const OPTION: OptionSpec = OptionSpec::switch(
    "stacks",
    "Name the function behind each hitch, and behind each GPU object (Linux)",
);
pub(super) const PROFILE: OptionSpec = OptionSpec::switch(
    "profile",
    "Sample all threads throughout, for each function's ms per frame; includes --stacks (Linux)",
);
const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

pub(super) fn is_wanted(request: &Request) -> bool {
    request.options.has(OPTION.name) || wants_profile(request)
}

pub(super) fn wants_profile(request: &Request) -> bool {
    request.options.has(PROFILE.name)
}

pub(super) fn check(request: &Request) -> Result<(), SourceError> {
    if is_wanted(request) && !IS_SUPPORTED {
        let flag = if wants_profile(request) { PROFILE.name } else { OPTION.name };
        let text = format!("--{flag} works only on Linux for x86-64; record without it");
        return Err(SourceError::Usage(text));
    }
    Ok(())
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(super) enum StackSampler {}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
impl StackSampler {
    pub fn start(_: &crate::link::Hub, _: Option<u32>, _: bool) -> std::io::Result<Self> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn finish(&self) {}
}
