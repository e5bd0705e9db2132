//! Several rounds, with no second chances: the plan, the attempt's directory, and its verdict.
//!
//! Running the rounds is the caller's job. Every verdict here is derived from the files.

mod attempt;
mod derive;
mod frozen;
mod judge;
mod manifest;
mod plan;
mod verdict;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use sha2::{Digest, Sha256};

pub use self::{
    attempt::{Attempt, EARLY_CHECK_AFTER, INTERRUPTED},
    derive::verify,
    plan::{Budget, Plan, Source},
    verdict::{Round, Verdict},
};
use crate::UsageError;

/// How much longer to wait. Both clocks must have passed the cooldown, so that neither a suspend
/// nor a change of the date cuts it short. `wall` is `None` while that clock is behind its start.
pub fn cooldown_left(cooldown: Duration, monotonic: Duration, wall: Option<Duration>) -> Duration {
    cooldown.saturating_sub(monotonic.min(wall.unwrap_or_default()))
}

fn sha256(mut input: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match input.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// `None` unless it is a plain file that can be read.
fn sha256_of(path: &Path) -> Option<String> {
    path.is_file().then(|| File::open(path).and_then(sha256).ok()).flatten()
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> UsageError {
    move |error| {
        UsageError::new(
            path.display(),
            format!("{error}; check the disk's free space and the permissions"),
        )
    }
}
