//! What the tests share: a private X or Wayland desktop, child processes, waiting, and fixtures.
//! Everything here panics on failure.

#[cfg(target_os = "linux")]
mod adb;
#[cfg(target_os = "linux")]
mod desktop;
pub mod harm;
pub mod recordings;
#[cfg(target_os = "linux")]
mod screenshot;
pub mod script;

use std::{
    env::consts::EXE_SUFFIX,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

#[cfg(target_os = "linux")]
pub use self::{
    adb::Adb,
    desktop::Desktop,
    screenshot::{Area, Rgb, Screenshot},
};

/// Only there so that a broken test ends. No test measures time with it.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Asks until `check` has an answer, and returns that.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = check() {
            return answer;
        }
        assert!(start.elapsed() < TIMEOUT, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// Asks until `holds` does.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// A folder of `../shared/fixtures`, which is no part of the project.
///
/// A test that calls this is marked `#[ignore = "needs fixtures"]`, and has `fixture` in its name or
/// its module's. `scripts/test` then runs it where the folder exists.
pub fn fixtures(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures").join(name);
    assert!(path.exists(), "there is no ../shared/fixtures/{name}");
    path
}

/// A program of another package, such as `frametare` or `examples/link_puppet`.
pub fn built(program: &str) -> PathBuf {
    let file = format!("{program}{EXE_SUFFIX}");
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(file);
    assert!(path.exists(), "{program} is not built; run `cargo test --workspace`");
    path
}

/// A program of the Python environment that `scripts/setup test` makes.
pub fn python_tool(program: &str) -> PathBuf {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/python/bin").join(program);
    assert!(path.exists(), "there is no {}; run scripts/setup test", path.display());
    path
}

/// A child that ends with the test, however the test ends.
pub struct Running(pub Child);

impl Running {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> Self {
        let program = command.get_program().to_owned();
        Self(command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {program:?} ({error}); run scripts/setup test")
        }))
    }

    /// Sends it a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        _ = Command::new("kill").args(["-s", name, &self.0.id().to_string()]).status();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            cfg_select! {
                // TERM lets a server remove its socket.
                unix => { self.signal("TERM"); }
                _ => { _ = self.0.kill(); }
            }
        }
        _ = self.0.wait();
    }
}

/// The environment that puts Vulkan's validation layer below ours, with its checks of synchronisation.
pub const VULKAN_VALIDATION: [(&str, &str); 2] = [
    ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
    (
        "VK_LAYER_ENABLES",
        "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
    ),
];
