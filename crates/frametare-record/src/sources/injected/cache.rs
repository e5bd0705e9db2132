//! Keeps the hooks in the user's cache folder.
//!
//! They stay there after the recording, since a child that outlives it may have yet to load them.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{File, NOT_CARRIED, layer, preload};

const ADVICE: &str = "set XDG_CACHE_HOME to a folder that can be written and allows running code, with no space, colon or $ in its path";
const FOLDER_NAME: &str = concat!("hooks-", env!("FRAMETARE_HOOKS_HASH"));

/// Writes the files that are missing or changed, and returns their folder.
pub fn install() -> Result<PathBuf, String> {
    if layer::LIBRARY.is_empty() {
        return Err(NOT_CARRIED.into());
    }
    let in_home = dirs::cache_dir().ok_or_else(|| "there is no cache folder".to_owned());
    let installed =
        in_home.and_then(|base| install_in(&base.join("frametare"))).or_else(|problem| {
            // These are emptied at log-out or at boot.
            let in_runtime =
                dirs::runtime_dir().and_then(|base| install_in(&base.join("frametare")).ok());
            in_runtime.or_else(|| install_in(&own_temporary_folder()?).ok()).ok_or(problem)
        });
    installed.map_err(|problem| format!("{problem}; {ADVICE}"))
}

/// `None` if someone else has made the folder, or could write to it.
#[cfg(unix)]
fn own_temporary_folder() -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let user = rustix::process::geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("frametare-{user}"));
    _ = fs::DirBuilder::new().mode(0o755).create(&folder);
    let found = fs::symlink_metadata(&folder).ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0).then_some(folder)
}

/// Each user has a temporary folder of their own.
#[cfg(windows)]
fn own_temporary_folder() -> Option<PathBuf> {
    Some(std::env::temp_dir().join("frametare"))
}

fn install_in(base: &Path) -> Result<PathBuf, String> {
    let folder = base.join(FOLDER_NAME);
    if cfg!(target_os = "linux") && folder.to_string_lossy().contains([' ', ':', '$']) {
        return Err(format!("the loader cannot take a library from {}", folder.display()));
    }
    let files = Vec::from_iter(layer::files().into_iter().chain(preload::files()));
    let written = files
        .iter()
        .try_for_each(|file| write(&folder, file))
        .and_then(|()| preload::link_platforms(&folder));
    written.map_err(|error| format!("cannot write in {} ({error})", folder.display()))?;
    try_library(&folder.join(layer::library_name()))?;
    Ok(folder)
}

/// Replaces the file in one step, since another recording's apps may be loading it.
fn write(folder: &Path, (name, bytes): &File) -> io::Result<()> {
    let path = folder.join(name);
    if fs::read(&path).is_ok_and(|found| found == **bytes) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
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
fn try_library(path: &Path) -> Result<(), String> {
    // SAFETY: it is our own, and runs nothing until it is called.
    let loaded = unsafe { libloading::Library::new(path) };
    loaded.map(drop).map_err(|error| format!("a library cannot be loaded ({error})"))
}
