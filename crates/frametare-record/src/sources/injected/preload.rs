//! The OpenGL hooks, which this library carries.

use std::{env, ffi::OsString, path::Path};

use frametare_link::hooks::{FRAMES, MEMORY, OPENGL_VARIABLE};

use super::{Environment, File, NOT_CARRIED, empty_elf, prepend_to};

/// `build.rs` makes them.
const HOOKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/opengl"));
const FOR_FRAMES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload-frames"));
const FOR_MEMORY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload-memory"));

const PREFIX: &str = "libframetare_preload";

/// What glibc may put for `$PLATFORM` in a 64-bit process.
const PLATFORMS: &[&str] =
    if cfg!(target_arch = "x86_64") { &["x86_64", "haswell", "xeon_phi"] } else { &["aarch64"] };

/// The loader complains of a library that is missing or of another word size. With `$PLATFORM` in the
/// name, a 32-bit child finds an empty library of its own.
fn file_name(mode: &str, platform: &str) -> String {
    format!("{PREFIX}_{mode}_{platform}.so")
}

/// The files for `mode`, with one that this process can load first.
pub fn files(mode: &str) -> Result<Vec<File>, String> {
    if HOOKS.is_empty() {
        let unsupported = "OpenGL can be hooked only on Linux with glibc, for x86-64 and ARM64";
        return Err(
            if cfg!(target_env = "gnu") && cfg!(unix) { NOT_CARRIED } else { unsupported }.into()
        );
    }
    let preloaded = if mode == MEMORY { FOR_MEMORY } else { FOR_FRAMES };
    let own = PLATFORMS.iter().map(|platform| (file_name(mode, platform), preloaded.into()));
    let empty = (empty_elf::PLATFORMS.iter())
        .map(|platform| (file_name(mode, platform), empty_elf::library().into()));
    Ok(own.chain(empty).chain([("libframetare_opengl.so".into(), HOOKS.into())]).collect())
}

/// What a command needs in order to load the hooks from `folder`.
pub fn environment(folder: &Path, mode: &str) -> Environment {
    // Ours is first, so that `RTLD_NEXT` in the user's libraries never finds it.
    let mut list = OsString::from(folder.join(file_name(mode, "${PLATFORM}")));
    let users = env::var_os("LD_PRELOAD").unwrap_or_default();
    // Those of a recorder that launched this one would send each frame again.
    let is_ours = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        [FRAMES, MEMORY].iter().any(|mode| name == file_name(mode, "${PLATFORM}"))
    };
    for path in
        env::split_paths(&users).filter(|path| !is_ours(path) && !path.as_os_str().is_empty())
    {
        list.push(":");
        list.push(path);
    }
    vec![
        ("LD_PRELOAD", list),
        (OPENGL_VARIABLE, mode.into()),
        // The library says the same, but a program's own default options would replace that.
        prepend_to("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
    ]
}
