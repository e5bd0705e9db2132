//! What the tests share: a private X or Wayland desktop, child processes, waiting, and fixtures.
//! Everything here panics on failure.
#![cfg(target_os = "linux")]

mod adb;
mod screenshot;

use std::{
    ffi::OsStr,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

pub use adb::Adb;
pub use screenshot::{Area, Rgb, Screenshot};
use tempfile::TempDir;

/// Only there so that a broken test ends. No test measures time with it.
const TIMEOUT: Duration = Duration::from_secs(60);

const WAYLAND_SOCKET: &str = "test";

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

/// A folder of `../shared/fixtures`, which is no part of the project. Without it the test says that it is skipped.
pub fn fixtures(name: &str) -> Option<PathBuf> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !shared.exists() {
        // Past the test runner's capture, so that it is seen.
        _ = writeln!(io::stderr(), "skipped: there is no ../shared/fixtures/{name}");
    }
    shared.exists().then(|| shared.join("fixtures").join(name))
}

/// A program of another package, such as `frametare` or `examples/link_puppet`.
pub fn built(program: &str) -> PathBuf {
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(program);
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
        // TERM lets a server remove its socket.
        if matches!(self.0.try_wait(), Ok(None)) {
            self.signal("TERM");
        }
        _ = self.0.wait();
    }
}

/// A display server of our own.
pub struct Desktop {
    compositor: Option<Running>,
    _server: Running,
    x_display: String,
    runtime_dir: TempDir,
}

impl Desktop {
    /// Xvfb with no window manager, so that windows lie where they ask to.
    pub fn x11(width: u32, height: u32) -> Self {
        let screen = format!("{width}x{height}x24");
        let arguments =
            ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", &screen];
        let mut server = Running::start(
            Command::new("Xvfb").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()),
        );
        let number = BufReader::new(server.0.stdout.as_mut().unwrap())
            .lines()
            .next()
            .expect("Xvfb did not start")
            .unwrap();
        Self {
            compositor: None,
            _server: server,
            x_display: format!(":{number}"),
            runtime_dir: TempDir::new().unwrap(),
        }
    }

    /// Weston, drawing into Xvfb. Its own headless back end has no seat, and GPUI needs one.
    pub fn wayland(width: u32, height: u32) -> Self {
        let mut desktop = Self::x11(width, height);
        let mut weston = desktop.command("weston");
        weston.args([
            "--backend=x11-backend.so",
            "--use-pixman",
            "--shell=kiosk-shell.so",
            "--no-config",
        ]);
        weston.args([
            format!("--socket={WAYLAND_SOCKET}"),
            format!("--width={width}"),
            format!("--height={height}"),
        ]);
        desktop.compositor = Some(Running::start(weston.stderr(Stdio::null())));
        wait_until("Weston's socket", || desktop.runtime_dir.path().join(WAYLAND_SOCKET).exists());
        desktop
    }

    /// A command whose windows open here.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        match self.compositor {
            Some(_) => command.env_remove("DISPLAY").env("WAYLAND_DISPLAY", WAYLAND_SOCKET),
            None => command.env_remove("WAYLAND_DISPLAY").env("DISPLAY", &self.x_display),
        };
        command.env("XDG_RUNTIME_DIR", self.runtime_dir.path()).env("GPUI_X11_SCALE_FACTOR", "1");
        // Debian 12's lavapipe draws GPUI windows black. With no Vulkan driver, GPUI takes GL.
        command.env("VK_ICD_FILENAMES", "/nonexistent");
        command
    }

    /// Clicks at a point of the screen. 1 is the left button, and 3 the right.
    pub fn click(&self, x: u32, y: u32, button: u8) {
        self.xdotool(&format!("mousemove {x} {y} click {button}"));
    }

    /// Runs `xdotool` with these words.
    pub fn xdotool(&self, words: &str) {
        let status =
            Running::start(self.command("xdotool").args(words.split(' '))).0.wait().unwrap();
        assert!(status.success(), "xdotool {words} failed");
    }

    /// The X screen as it is now.
    pub fn screenshot(&self) -> Screenshot {
        Screenshot::of_display(&self.x_display)
    }
}
