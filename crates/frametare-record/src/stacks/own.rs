//! Tells the app's own code from that of the system, drivers and standard libraries.

use std::path::Path;

const SYSTEM_FOLDERS: [&str; 7] =
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/run/host"];
const PACKAGE_FOLDERS: [&str; 4] =
    ["/lib/python", "/site-packages/", "/dist-packages/", "/node_modules/"];
/// Libraries that apps also bring along.
const COMMON_LIBRARIES: [&str; 21] = [
    "ld-",
    "libc.",
    "libc-",
    "libm.",
    "libpthread",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libstd-",
    "libGL",
    "libEGL",
    "libvulkan",
    "libLLVM",
    "libgallium",
    "libSDL",
    "libglfw",
    "libX",
    "libxcb",
    "libwayland",
    "libnvidia",
    "libframetare",
];
const LIBRARY_PREFIXES: [&str; 9] = [
    "std::",
    "core::",
    "alloc::",
    "__gnu_cxx::",
    "__rust",
    "frametare_link::",
    "wgpu::",
    "wgpu_",
    "ash::",
];
const LIBRARY_SOURCES: [&str; 8] = [
    "/rustc/",
    "/rust/deps/",
    "/lib/rustlib/src/",
    "/registry/src/",
    "/.cargo/git/",
    "/usr/include/",
    "/include/c++/",
    "/usr/lib/",
];

/// Whether a library or program can hold the app's own code.
pub fn is_own_module(path: &Path, program: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_in_system = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
        && path.parent() != program.parent();
    let is_common = COMMON_LIBRARIES.iter().any(|start| name.starts_with(start));
    let is_installed = PACKAGE_FOLDERS.iter().any(|part| path.to_string_lossy().contains(part));
    path == program || (path.is_absolute() && !is_in_system && !is_common && !is_installed)
}

/// Whether a script with this path is the app's, and not its language's or an installed package's.
pub fn is_own_script(path: &str) -> bool {
    let is_built_in = path.starts_with("<frozen") || path.starts_with("node:");
    !is_built_in && !PACKAGE_FOLDERS.iter().any(|part| path.contains(part))
}

/// Whether a function in such a module is the app's, and not one of a library that was compiled into it.
pub fn is_own_function(name: &str, file: Option<&str>) -> bool {
    // Rust's methods start with their type in brackets, and C++'s templates with the type of their result.
    let before_arguments =
        name.trim_start_matches(['<', '&']).split(['<', '(']).next().unwrap_or_default();
    let path = before_arguments
        .split(" as ")
        .next()
        .and_then(|words| words.rsplit(' ').next())
        .unwrap_or_default();
    let is_in_library = |file: &str| LIBRARY_SOURCES.iter().any(|part| file.contains(part));
    !LIBRARY_PREFIXES.iter().any(|start| path.starts_with(start))
        && !file.is_some_and(is_in_library)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_and_the_libraries_that_it_brings_are_its_own() {
        let is_own = |path: &str| is_own_module(path.as_ref(), "/usr/lib/game/game".as_ref());
        for own in ["/usr/lib/game/game", "/usr/lib/game/libengine.so", "/opt/mods/plugin.so"] {
            assert!(is_own(own), "{own}");
        }
        for other in ["/usr/lib/x86_64-linux-gnu/libpng16.so", "/usr/lib/game/libSDL2.so", "[vdso]"]
        {
            assert!(!is_own(other), "{other}");
        }
    }

    #[test]
    fn standard_libraries_and_crates_are_not() {
        for own in [
            "load",
            "game::load(std::string)",
            "<game::Level as core::ops::Drop>::drop",
            "std::string game::name<int>()",
        ] {
            assert!(is_own_function(own, Some("/home/me/game/src/level.rs")), "{own}");
        }
        for other in [
            "std::thread::sleep",
            "<std::fs::File as std::io::Read>::read",
            "void std::sort<int*>(int*, int*)",
        ] {
            assert!(!is_own_function(other, None), "{other}");
        }
        assert!(!is_own_function(
            "png::decode",
            Some("/home/me/.cargo/registry/src/index/png-0.17/src/lib.rs")
        ));
    }
}
