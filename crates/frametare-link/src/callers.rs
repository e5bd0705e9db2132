//! Groups GPU objects by the function that made them, under `record --stacks`.
//!
//! The hooks number each distinct call stack, and send it once. A group's site ends in that number,
//! and the recorder puts the function's name in its place.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod capture;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::capture::current;
use crate::wire::CALLER_SEPARATOR;

/// The number of the calling thread's stack. `None` without `--stacks`.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn current() -> Option<u32> {
    None
}

/// The site of a group that has this description, and was made by this call stack.
pub fn site(description: &str, caller: u32) -> String {
    format!("{description}{CALLER_SEPARATOR}{caller}")
}
