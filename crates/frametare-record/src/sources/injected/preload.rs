//! The preloaded library and the OpenGL hooks, which this library carries.

use std::{io, path::Path};

use frametare_link::hooks::OPENGL_VARIABLE;

use super::{Environment, File, NOT_CARRIED, append_to, empty_elf, prepend_to};

/// `build.rs` makes them.
const HOOKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/opengl"));
const PRELOADED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload"));

pub const FILE_NAME: &str = "libframetare_preload.so";
/// Tells the library its own entry in `LD_PRELOAD`, which it keeps there.
pub const ENTRY_VARIABLE: &str = "FRAMETARE_PRELOAD";

/// What glibc may put for `$PLATFORM` in a 64-bit process.
#[cfg(unix)]
const PLATFORMS: &[&str] =
    if cfg!(target_arch = "x86_64") { &["x86_64", "haswell", "xeon_phi"] } else { &["aarch64"] };

pub fn is_carried() -> bool {
    !PRELOADED.is_empty()
}

/// The loader complains of a library that is missing or of another word size. With `$PLATFORM` in the
/// path, a 32-bit child finds an empty library of its own.
pub fn files() -> Vec<File> {
    if !is_carried() {
        return Vec::new();
    }
    let own =
        [(FILE_NAME.into(), PRELOADED.into()), ("libframetare_opengl.so".into(), HOOKS.into())];
    let empty = (empty_elf::PLATFORMS.iter())
        .map(|platform| (format!("{platform}/{FILE_NAME}"), empty_elf::library().into()));
    own.into_iter().chain(empty).collect()
}

/// Makes the folder of each 64-bit platform a link to `folder`. The Vulkan loader then finds the library loaded already.
pub fn link_platforms(_folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    for platform in PLATFORMS.iter().filter(|_| is_carried()) {
        match std::os::unix::fs::symlink(".", _folder.join(platform)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// What a command needs in order to load the hooks from `folder`. `mode` says what they are to see.
pub fn environment(folder: &Path, mode: &str) -> Result<Environment, String> {
    if !is_carried() {
        let unsupported = "OpenGL can be hooked only on Linux with glibc, for x86-64 and ARM64";
        return Err(
            if cfg!(target_env = "gnu") && cfg!(unix) { NOT_CARRIED } else { unsupported }.into()
        );
    }
    let entry = folder.join("${PLATFORM}").join(FILE_NAME);
    Ok(vec![
        append_to("LD_PRELOAD", "", &entry),
        (ENTRY_VARIABLE, entry.into()),
        (OPENGL_VARIABLE, mode.into()),
        // The library says the same, but a program's own default options would replace that.
        prepend_to("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
    ])
}
