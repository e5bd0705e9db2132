//! A private X or Wayland desktop.

use std::{
    ffi::OsStr,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Running, Screenshot, wait_until};

const WAYLAND_SOCKET: &str = "test";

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
        // Xvfb exits without a word if the display is taken.
        let start = |number| {
            let mut command = Command::new("Xvfb");
            command.arg(format!(":{number}")).args(arguments);
            let mut server = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
            let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next()?;
            Some((server, number.unwrap()))
        };
        // MangoHud opens :0 to :15 besides its own, and its app dies if another test's server ends meanwhile.
        let (server, number) = (200..300).find_map(start).expect("Xvfb did not start");
        Self {
            compositor: None,
            _server: server,
            x_display: format!(":{number}"),
            runtime_dir: TempDir::new().unwrap(),
        }
    }

    /// Weston, drawing into Xvfb. Its own headless back end has no seat, and GPUI needs one.
    pub fn wayland(width: u32, height: u32) -> Self {
        Self::weston("x11", "kiosk", width, height)
    }

    /// Weston with no screen and no input, whose pace is steadier.
    pub fn headless_wayland(width: u32, height: u32) -> Self {
        // The kiosk shell shows no window without a seat.
        Self::weston("headless", "desktop", width, height)
    }

    fn weston(back_end: &str, shell: &str, width: u32, height: u32) -> Self {
        let mut desktop = Self::x11(width, height);
        let mut weston = desktop.command("weston");
        weston.args([
            &format!("--backend={back_end}-backend.so"),
            "--use-pixman",
            &format!("--shell={shell}-shell.so"),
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

    /// Sends Weston a signal, such as `STOP`.
    pub fn signal_compositor(&self, name: &str) {
        self.compositor.as_ref().expect("a Wayland desktop").signal(name);
    }

    /// Clicks at a point of the screen. 1 is the left button, and 3 the right.
    pub fn click(&self, x: u32, y: u32, button: u8) {
        self.xdotool(&format!("mousemove {x} {y} click {button}"));
    }

    /// Resizes the window at a point of the screen, and leaves the pointer there.
    pub fn resize(&self, (x, y): (u32, u32), (width, height): (u32, u32)) {
        let mut pointer = self.command("xdotool");
        pointer
            .env("DISPLAY", &self.x_display)
            .args(format!("mousemove {x} {y} getmouselocation").split(' '));
        let pointer = String::from_utf8(pointer.output().unwrap().stdout).unwrap();
        let window = pointer.trim().rsplit(':').next().unwrap();
        self.xdotool(&format!("windowsize {window} {width} {height}"));
    }

    /// Runs `xdotool` with these words.
    pub fn xdotool(&self, words: &str) {
        self.run(&format!("xdotool {words}"));
    }

    /// Has every window show its content again, as if it had been covered.
    pub fn expose_all(&self) {
        self.run("xrefresh");
    }

    /// Gives a screen of 800 × 600 a mode with this rate.
    pub fn set_refresh_rate(&self, hz: u32) {
        // A refresh takes a million pixels, so the clock in MHz is the rate.
        self.run(&format!("xrandr --newmode timed {hz} 800 850 900 1000 600 650 700 1000"));
        self.run("xrandr --addmode screen timed");
        self.run("xrandr --output screen --mode timed");
    }

    fn run(&self, line: &str) {
        let words = Vec::from_iter(line.split(' '));
        let mut command = self.command(words[0]);
        command.env("DISPLAY", &self.x_display).args(&words[1..]);
        let status = Running::start(&mut command).0.wait().unwrap();
        assert!(status.success(), "{line} failed");
    }

    /// The X screen as it is now.
    pub fn screenshot(&self) -> Screenshot {
        Screenshot::of_display(&self.x_display)
    }
}
