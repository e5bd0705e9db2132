//! A desktop and a folder, in which to compile programs and record them.

use std::{
    env,
    ffi::OsStr,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{Desktop, Running, built};

pub struct Session {
    pub desktop: Desktop,
    pub folder: TempDir,
}

pub fn source(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Where Cargo put `libframetare_c.so`.
pub fn library_folder() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().into()
}

/// Its standard output, and then its standard error.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    output_with_status(0, command)
}

/// It must exit with `status`, and print `reason`.
#[track_caller]
pub fn fails(status: i32, reason: &str, command: &mut Command) {
    assert!(status != 0 && !reason.is_empty(), "name the failure and its reason");
    let text = output_with_status(status, command);
    assert!(unwrapped(&text).contains(reason), "{reason:?} is not in {text}");
}

#[track_caller]
fn output_with_status(status: i32, command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().expect("run scripts/setup test");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {text}");
    text
}

/// A text without the line breaks and the padding of a terminal.
pub fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

impl Session {
    pub fn new() -> Self {
        Self::on(Desktop::x11(800, 600))
    }

    pub fn on(desktop: Desktop) -> Self {
        Self { desktop, folder: TempDir::new().unwrap() }
    }

    /// With `./gl_app`, which looks its functions up, and `./linked`, which is linked to them.
    pub fn with_apps() -> Self {
        let session = Self::new();
        session.compile("gl_app", "gl_app.c", "-lX11");
        session.compile("linked", "gl_app.c", "-DLINKED -lX11 -lGL -lEGL");
        session
    }

    pub fn compile(&self, output: &str, file: &str, flags: &str) {
        let mut cc = self.command("cc");
        cc.args(["-Wall", "-Wextra", "-Werror", "-o", output, &source(&format!("c/{file}"))]);
        succeeds(cc.args(flags.split_whitespace()));
    }

    /// Compiles programs that draw through `api`: `gl`, `vulkan`, `link`, `stand_in`, `present` or `slow_driver`.
    pub fn compile_drawing(&self, api: &str, programs: &[&str]) {
        let libraries = match api {
            "gl" => "-lX11 -lGL -lEGL".into(),
            "vulkan" => {
                let mut compiler = self.command("glslangValidator");
                succeeds(compiler.args([
                    "-V",
                    "--vn",
                    "shader",
                    "-o",
                    "shader.h",
                    &source("c/hitches/shader.comp"),
                ]));
                "-I. -lX11 -lvulkan".into()
            }
            "present" => "-lxcb -lxcb-present".into(),
            "link" => format!("-L{} -lframetare_c", library_folder().display()),
            _ => String::new(),
        };
        let flags = format!("-O2 -g -shared -fPIC {libraries}");
        self.compile("libdrawing.so", &format!("hitches/drawing_{api}.c"), &flags);
        for program in programs {
            let output = program.rsplit('/').next().unwrap();
            self.compile(
                output,
                &format!("{program}.c"),
                "-O2 -g -L. -ldrawing -Wl,-rpath,$ORIGIN",
            );
        }
    }

    /// The same command, where `perf_event_open` is denied and no pidfd tells how a process ended.
    pub fn on_plain_kernel(&self, command: &Command) -> Command {
        self.compile("plain_kernel", "plain_kernel.c", "");
        let mut wrapped = self.command("./plain_kernel");
        wrapped.arg(command.get_program()).args(command.get_args());
        wrapped
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.desktop.command(program);
        let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH);
        command.current_dir(self.path()).env("VK_ICD_FILENAMES", driver);
        command.env("HOME", self.path()).env("XDG_CACHE_HOME", self.path().join("cache"));
        command.env("LD_LIBRARY_PATH", library_folder());
        command
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.command("sh");
        command.args(["-c", line]);
        command
    }

    /// Records into a new `run.tare`. The words are split at spaces.
    pub fn record(&self, words: &str) -> Command {
        _ = std::fs::remove_file(self.path().join("run.tare"));
        let mut command = self.command(built("frametare"));
        command.args(["record", "-q", "-o", "run.tare"]).args(words.split(' '));
        command
    }

    pub fn frametare(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(built("frametare"));
        command.args(arguments);
        command
    }

    pub fn summary(&self) -> Value {
        let output = self.frametare(&["summary", "--json", "run.tare"]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    /// Every table of the summary, on one line.
    pub fn tables(&self) -> String {
        unwrapped(&succeeds(&mut self.frametare(&["summary", "--all", "run.tare"])))
    }

    /// Each stream's name and number of frames, the main one first.
    pub fn streams(&self) -> Value {
        let summary = self.summary();
        let streams = summary["frames"].as_array().into_iter().flatten();
        streams.map(|stream| json!([stream["stream"], stream["count"]])).collect()
    }

    #[track_caller]
    pub fn passes(&self, rule: &str) {
        succeeds(&mut self.check(rule));
    }

    /// The rule must fail, and `check` must give this reason.
    #[track_caller]
    pub fn fails(&self, rule: &str, reason: &str) {
        fails(1, reason, &mut self.check(rule));
    }

    /// The rule must fail on its measured figure, and for no other reason.
    #[track_caller]
    pub fn exceeds(&self, rule: &str) {
        fails(1, r#""reason": null"#, self.check(rule).arg("--json"));
    }

    fn check(&self, rule: &str) -> Command {
        self.frametare(&["check", "run.tare", "--min-coverage", "0%", "--require", rule])
    }
}

/// A program with pipes to its input and output.
pub struct PipedChild {
    pub process: Running,
    input: std::process::ChildStdin,
    output: BufReader<std::process::ChildStdout>,
}

impl PipedChild {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let input = process.0.stdin.take().unwrap();
        Self { input, output: BufReader::new(process.0.stdout.take().unwrap()), process }
    }

    pub fn send_line(&mut self) {
        writeln!(self.input).unwrap();
    }

    pub fn line(&mut self) -> String {
        (&mut self.output).lines().next().expect("a line").unwrap()
    }
}
