//! Hashes an attempt's files, and words the errors of writing them.

use std::{fs::File, io, path::Path};

use frametare_gate::UsageError;

use crate::hash::sha256;

/// `None` unless it is a plain file that can be read.
pub fn sha256_of(path: &Path) -> Option<String> {
    path.is_file().then(|| File::open(path).and_then(sha256).ok()).flatten()
}

pub fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> UsageError {
    let advice = "check the disk's free space and the permissions";
    move |error| UsageError::new(path.display(), format!("{error}; {advice}"))
}
