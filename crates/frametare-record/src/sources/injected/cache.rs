//! Keeps the hooks in the user's cache folder.
//!
//! They stay there after the recording. A child that outlives it still has them in its environment,
//! and the loader would complain in each process that the child starts.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::File;

const ADVICE: &str = "set XDG_CACHE_HOME to a folder that can be written and allows running code, with no space, colon or $ in its path";

/// Writes the files that are missing or changed, and returns their folder. The first is a library, and is tried.
pub fn install(files: &[File]) -> Result<PathBuf, String> {
    let in_home = dirs::cache_dir().ok_or_else(|| "there is no cache folder".to_owned());
    // The runtime folder is private too, but it is emptied at log-out.
    let installed = in_home.and_then(|base| install_in(&base, files)).or_else(|problem| {
        dirs::runtime_dir().and_then(|base| install_in(&base, files).ok()).ok_or(problem)
    });
    installed.map_err(|problem| format!("{problem}; {ADVICE}"))
}

fn install_in(base: &Path, files: &[File]) -> Result<PathBuf, String> {
    let folder = base.join("frametare").join(concat!("hooks-", env!("FRAMETARE_HOOKS_HASH")));
    if cfg!(target_os = "linux") && folder.to_string_lossy().contains([' ', ':', '$']) {
        return Err(format!("the loader cannot take a library from {}", folder.display()));
    }
    let written = fs::create_dir_all(&folder)
        .and_then(|()| files.iter().try_for_each(|(name, bytes)| write(&folder, name, bytes)));
    written.map_err(|error| format!("cannot write in {} ({error})", folder.display()))?;
    files.first().map_or(Ok(()), |(name, _)| try_library(&folder.join(name)))?;
    Ok(folder)
}

/// Replaces the file in one step, since another recording's apps may be loading it.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let path = folder.join(name);
    if fs::read(&path).is_ok_and(|found| found == bytes) {
        return Ok(());
    }
    #[cfg_attr(not(unix), allow(unused_mut, reason = "only Unix has permissions to set"))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Loads one of our libraries, as an app would.
#[allow(unsafe_code)]
pub fn try_library(path: &Path) -> Result<(), String> {
    // SAFETY: it is our own, and runs nothing until it is called.
    let loaded = unsafe { libloading::Library::new(path) };
    loaded.map(drop).map_err(|error| format!("a library cannot be loaded ({error})"))
}
