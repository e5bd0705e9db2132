//! The files that SQLite keeps beside a database while it is written.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use crate::StoreError;

#[derive(Clone, Copy)]
pub(crate) enum SideFile {
    /// Undoes a commit that was cut short.
    Journal,
    /// The write-ahead log, which has the commits since the last checkpoint.
    Log,
    /// SQLite makes it again from the log.
    LogIndex,
}

impl SideFile {
    pub fn beside(self, database: &Path) -> PathBuf {
        let mut path = database.as_os_str().to_owned();
        path.push(match self {
            Self::Journal => "-journal",
            Self::Log => "-wal",
            Self::LogIndex => "-shm",
        });
        path.into()
    }

    fn can_start_with(self, bytes: &[u8]) -> bool {
        let magic: &[u8] = match self {
            Self::Journal => &[0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7],
            Self::Log => &[0x37, 0x7f, 0x06],
            Self::LogIndex => &3_007_000_u32.to_ne_bytes(),
        };
        // Each of them is empty or zeros while it is not in use.
        bytes.starts_with(magic) || bytes.iter().all(|byte| *byte == 0)
    }
}

/// SQLite would delete or overwrite any file that has such a name.
pub(crate) fn refuse_if_names_are_taken(database: &Path) -> Result<(), StoreError> {
    for kind in [SideFile::Journal, SideFile::Log, SideFile::LogIndex] {
        let path = kind.beside(database);
        let Ok(metadata) = fs::metadata(&path) else { continue };
        let mut start = Vec::new();
        let is_left_over = metadata.is_file()
            && File::open(&path).and_then(|file| file.take(8).read_to_end(&mut start)).is_ok()
            && kind.can_start_with(&start);
        if !is_left_over {
            return Err(StoreError::JournalNameTaken(path));
        }
    }
    Ok(())
}
