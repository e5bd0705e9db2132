//! Builds the Vulkan layer, for this library to carry: Cargo installs no libraries.
//!
//! `FRAMETARE_VULKAN_LAYER` names a ready one to take instead. Set and empty, it leaves the layer out.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const READY_MADE: &str = "FRAMETARE_VULKAN_LAYER";
const SOURCES: [&str; 4] = ["vulkan", "ledger", "link", "core"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={READY_MADE}");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo set no OUT_DIR")?);
    let library = match env::var_os(READY_MADE) {
        Some(path) if path.is_empty() => Vec::new(),
        Some(path) => {
            println!("cargo::rerun-if-changed={}", path.display());
            fs::read(path)?
        }
        None if Path::new("../frametare-vulkan").exists() => fs::read(build(&out)?)?,
        None => {
            println!(
                "cargo::warning=the Vulkan layer's source is not here, so --vulkan will not work"
            );
            Vec::new()
        }
    };
    Ok(fs::write(out.join("layer"), library)?)
}

fn build(out: &Path) -> Result<PathBuf, Box<dyn Error>> {
    for name in SOURCES {
        println!("cargo::rerun-if-changed=../frametare-{name}/src");
        println!("cargo::rerun-if-changed=../frametare-{name}/Cargo.toml");
    }
    let (target, folder) = (env::var("TARGET")?, out.join("build"));
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--quiet", "--profile", "layer", "--target", &target])
        .args(["--manifest-path", "../frametare-vulkan/Cargo.toml", "--target-dir"])
        .arg(&folder)
        // The outer build holds the lock on its own folder.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        // Under clippy this would lint the layer a second time.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err(
            format!("the Vulkan layer did not build; set {READY_MADE}= to go without").into()
        );
    }
    let name = match &*env::var("CARGO_CFG_TARGET_OS")? {
        "windows" => "frametare_vulkan.dll",
        "macos" => "libframetare_vulkan.dylib",
        _ => "libframetare_vulkan.so",
    };
    Ok(folder.join(target).join("layer").join(name))
}
