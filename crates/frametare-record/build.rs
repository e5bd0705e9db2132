//! Builds the libraries that go into apps, for this library to carry: Cargo installs no libraries.
//!
//! `FRAMETARE_VULKAN_LAYER` names a ready Vulkan layer to take instead. Set and empty, it leaves all of them out.

use std::{
    env,
    error::Error,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

type Outcome<T> = Result<T, Box<dyn Error>>;

const READY_MADE: &str = "FRAMETARE_VULKAN_LAYER";
const SOURCES: [&str; 6] = ["vulkan", "opengl", "preload", "ledger", "link", "core"];

/// Functions are then found at their first call, and the library has no start-up code but its own
/// and one writable page. Every child process pays for each of those.
const PRELOAD_FLAGS: &str = "-- -Crelro-level=off -Clink-arg=-nostartfiles";

fn main() -> Outcome<()> {
    println!("cargo::rerun-if-env-changed={READY_MADE}");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo set no OUT_DIR")?);
    let ready_made = env::var_os(READY_MADE);
    let has_sources = Path::new("../frametare-vulkan").exists();
    if !has_sources && ready_made.is_none() {
        println!(
            "cargo::warning=the hooks' sources are not here, so only apps that send their frames will have any"
        );
    }
    let builds = has_sources && ready_made.as_ref().is_none_or(|path| !path.is_empty());
    for name in SOURCES.iter().filter(|_| builds) {
        println!("cargo::rerun-if-changed=../frametare-{name}/src");
        println!("cargo::rerun-if-changed=../frametare-{name}/Cargo.toml");
    }
    let build_if = |is_wanted: bool, name, profile, arguments: &str| match is_wanted {
        true => build(&out.join("build"), name, profile, arguments),
        false => Ok(Vec::new()),
    };

    let layer = match ready_made.filter(|path| !path.is_empty()) {
        Some(path) => {
            println!("cargo::rerun-if-changed={}", path.display());
            fs::read(path)?
        }
        None => build_if(builds, "vulkan", "layer", "")?,
    };
    let targets = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];
    let has_opengl = builds && targets.contains(&&*env::var("TARGET")?);
    let preload_flags = format!("--crate-type cdylib --features export {PRELOAD_FLAGS}");
    let libraries = [
        ("layer", layer),
        ("opengl", build_if(has_opengl, "opengl", "layer", "")?),
        ("preload", build_if(has_opengl, "preload", "preload", &preload_flags)?),
    ];
    let mut hasher = DefaultHasher::new();
    libraries.hash(&mut hasher);
    println!("cargo::rustc-env=FRAMETARE_HOOKS_HASH={:016x}", hasher.finish());
    libraries.iter().try_for_each(|(name, bytes)| Ok(fs::write(out.join(name), bytes)?))
}

fn build(folder: &Path, name: &str, profile: &str, arguments: &str) -> Outcome<Vec<u8>> {
    let target = env::var("TARGET")?;
    let status = Command::new(env::var("CARGO")?)
        .args(["rustc", "--quiet", "--lib", "--profile", profile, "--target", &target])
        .args(["--manifest-path", &format!("../frametare-{name}/Cargo.toml"), "--target-dir"])
        .arg(folder)
        .args(arguments.split_whitespace())
        // The outer build holds the lock on its own folder.
        .env("CARGO_BUILD_BUILD_DIR", folder)
        // Under clippy this would lint the library a second time.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err(format!(
            "frametare-{name} did not build; set {READY_MADE}= to go without hooks"
        )
        .into());
    }
    let file = match &*env::var("CARGO_CFG_TARGET_OS")? {
        "windows" => format!("frametare_{name}.dll"),
        "macos" => format!("libframetare_{name}.dylib"),
        _ => format!("libframetare_{name}.so"),
    };
    Ok(fs::read(folder.join(target).join(profile).join(file))?)
}
