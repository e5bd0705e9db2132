//! Whether a recording is as the recorder left it.

use std::path::Path;

use frametare_core::{DerivationCheck, Row, RowReader, Wanted};
use frametare_store::{RecordingFile, Seal, StoreError};

/// The verdict of [`verify_recording`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verification {
    /// Why the recording does not verify. Empty if it does.
    pub faults: Vec<String>,
    /// The hash of its content, if the seal holds.
    pub sha256: Option<String>,
    /// How many published values were derived again.
    pub published: u64,
}

/// Checks the seal, and derives every published value again from the raw samples.
/// Fails if the file is no recording, is of a newer format, or cannot be read. Damage is a fault, and no error.
pub fn verify_recording(path: &Path) -> Result<Verification, StoreError> {
    match read(path) {
        Err(damage @ StoreError::Damaged(_)) => {
            Ok(Verification { faults: vec![damage.to_string()], ..Verification::default() })
        }
        other => other,
    }
}

fn read(path: &Path) -> Result<Verification, StoreError> {
    let mut file = RecordingFile::open(path)?;
    let mut published = 0;
    let mut derivation = DerivationCheck::new(file.outline().info.interval);
    file.scan(Wanted::EVERYTHING, &mut |row| {
        published += u64::from(matches!(row, Row::Published(..)));
        derivation.push(&row);
        Ok(())
    })?;
    let seal = match file.seal()? {
        Seal::Intact(hash) => Ok(hash),
        Seal::Broken => Err("its content has changed since it was sealed"),
        Seal::Absent => Err("it is unsealed, so it was cut short or is still being written"),
    };
    let mut faults = Vec::from_iter(seal.as_ref().err().map(ToString::to_string));
    faults.extend(derivation.finish(file.outline().duration).iter().map(ToString::to_string));
    Ok(Verification { faults, sha256: seal.ok(), published })
}
