//! A folder to run `frametare` in.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use frametare_core::{
    Event, Frame, Info, Marker, MemoryRows, Origin, Pipeline, Sample, Stream, Timing,
    catalogue::PROCESS_CPU,
};
use frametare_store::{RecordingFile, Writer};
use serde_json::Value;
use tempfile::TempDir;
use test_support::{Running, built, python_tool, recordings::ms, wait_for};

pub const FRAMETARE: &str = env!("CARGO_BIN_EXE_frametare");
/// No connection to this port is ever made, so no test meets the user's own devices.
pub const NOWHERE: &str = "127.0.0.1:0";
/// Text that must stay text in a page, and text that must in a spreadsheet.
pub const SCRIPT_MARKER: &str = "</script><b>";
pub const FORMULA_MARKER: &str = "=1+1";

pub fn puppet() -> String {
    built("examples/link_puppet").display().to_string()
}

/// How a program ended, and what it printed.
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn capture(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().expect("no signal"),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeds(&self) {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
    }

    /// It exited with 0, and `message` is in its standard error.
    #[track_caller]
    pub fn succeeds_saying(&self, message: &str) {
        self.assert_ends(0, &self.stderr, message);
    }

    /// It exited with `status`, and `reason` is in its standard error.
    #[track_caller]
    pub fn fails(&self, status: i32, reason: &str) {
        assert_ne!(status, 0, "that is success");
        self.assert_ends(status, &self.stderr, reason);
    }

    /// Its verdict was a failure, and `reason` is in the table or text that it printed, however that is padded.
    #[track_caller]
    pub fn fails_verdict(&self, reason: &str) {
        self.assert_ends(1, &Vec::from_iter(self.stdout.split_whitespace()).join(" "), reason);
    }

    #[track_caller]
    fn assert_ends(&self, status: i32, text: &str, expected: &str) {
        assert!(!expected.trim().is_empty(), "name the reason: an empty one accepts any");
        assert!(
            self.status == status && text.contains(expected),
            "expected exit {status} with {expected:?}, and got exit {}: {}{}",
            self.status,
            self.stdout,
            self.stderr
        );
    }
}

pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(FRAMETARE);
        if cfg!(target_os = "linux") {
            // Under `nohup` or `&` the tests inherit ignored signals, which the recorder would leave so.
            command = Command::new("/usr/bin/env");
            command.args(["--default-signal=HUP,INT,QUIT", FRAMETARE]);
        }
        command.current_dir(&self.0).args(arguments).stdin(Stdio::null());
        command.env("ADB_SERVER_SOCKET", format!("tcp:{NOWHERE}"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::capture(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.run(arguments);
        outcome.succeeds();
        outcome
    }

    /// Records the puppet into `run.tare`, while it follows these steps.
    #[track_caller]
    pub fn record_puppet(&self, steps: &[&str]) -> Outcome {
        self.succeed(&[&["record", "-o", "run.tare", "--", &puppet()], steps].concat())
    }

    /// Starts `record -o run.tare` with these arguments, and with pipes to talk to it through.
    pub fn start_recording(&self, arguments: &[&str]) -> PipedChild {
        PipedChild::start(self.command(&["record", "-q", "-o", "run.tare"]).args(arguments))
    }

    #[track_caller]
    pub fn summary(&self, file: &str) -> Value {
        serde_json::from_str(&self.succeed(&["summary", "--json", file]).stdout).unwrap()
    }

    /// The Perfetto export of `run.tare` by track, as Perfetto's own schema reads it.
    pub fn trace(&self, flags: &[&str]) -> Value {
        self.succeed(
            &[&["export", "run.tare", "--format", "perfetto", "-o", "trace"], flags].concat(),
        );
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/decode_trace.py");
        let outcome = Outcome::capture(
            Command::new(python_tool("python")).arg(script).arg(self.path("trace")),
        );
        serde_json::from_str(&outcome.stdout).expect(&outcome.stderr)
    }

    /// `None` if the file cannot be read, as before its first commit.
    pub fn load(&self, name: &str) -> Option<MemoryRows> {
        MemoryRows::load(&mut RecordingFile::open(&self.path(name)).ok()?).ok()
    }

    #[track_caller]
    pub fn recording(&self) -> MemoryRows {
        MemoryRows::load(&mut RecordingFile::open(&self.path("run.tare")).unwrap()).unwrap()
    }

    /// `run.tare` as it is being written, once it satisfies `holds`.
    #[track_caller]
    pub fn wait_for_recording(
        &self,
        what: &str,
        holds: impl Fn(&MemoryRows) -> bool,
    ) -> MemoryRows {
        wait_for(what, || self.load("run.tare").filter(&holds))
    }

    /// Every file's name and content.
    pub fn snapshot(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .map(|path| (path.clone(), fs::read(path).unwrap()))
            .collect();
        files.sort();
        files
    }

    /// Ten sealed seconds: frames of 10 ms and one of 200, CPU of ten times the slot's number but for
    /// slots 4 and 5, and markers at 2 s and 8 s.
    pub fn write_example(&self, name: &str) {
        let stream = Arc::new(Stream {
            budget: Some(ms(12)),
            ..Stream::new("window 1", Timing::BetweenPresents)
        });
        let frames = (1..=1000).filter(|index| !(901..920).contains(index)).map(|index| {
            let time = Some(ms(if index == 920 { 200 } else { 10 }));
            Event::Frame(
                stream.clone(),
                Frame { at: ms(10 * index), time, draw: Some(ms(2)), ..Frame::default() },
                Vec::new(),
            )
        });
        let samples = [0, 1, 2, 3, 6, 7, 8, 9].map(|slot: u8| {
            Sample::polled(ms(1000 * u64::from(slot) + 500), 1, slot.into(), 10.0 * f64::from(slot))
        });
        let markers = [(2000, SCRIPT_MARKER), (8000, FORMULA_MARKER)]
            .map(|(at, name)| Event::Marker(Marker { at: ms(at), name: name.into() }));
        let samples = samples.map(|sample| Event::Sample(PROCESS_CPU.into(), sample));
        self.write_recording(
            name,
            Origin::Simulator,
            ms(10_000),
            frames.chain(samples).chain(markers),
        );
    }

    pub fn write_recording(
        &self,
        name: &str,
        origin: Origin,
        length: Duration,
        events: impl IntoIterator<Item = Event>,
    ) {
        self.write_with_info(name, &Info::new(origin), length, events);
    }

    /// A recording of [`step_events`].
    pub fn write_steps(&self, name: &str, steps: &[(&str, f64)]) {
        let length = STEP_LENGTH * steps.len() as u32;
        self.write_recording(name, Origin::Simulator, length, step_events(steps));
    }

    pub fn write_with_info(
        &self,
        name: &str,
        info: &Info,
        length: Duration,
        events: impl IntoIterator<Item = Event>,
    ) {
        let (mut writer, mut pipeline) =
            (Writer::create(&self.path(name), info).unwrap(), Pipeline::new(info.interval));
        let keep = &mut |row| writer.write_row(&row).unwrap();
        events.into_iter().for_each(|event| pipeline.push(event, keep));
        pipeline.close_slots(length, keep);
        pipeline.flush(keep);
        writer.seal(length).unwrap();
    }

    /// Runs SQL on a recording, which breaks its seal.
    pub fn edit(&self, name: &str, sql: &str) {
        let file = rusqlite::Connection::open(self.path(name)).unwrap();
        file.execute_batch(&format!("PRAGMA foreign_keys = OFF; {sql}")).unwrap();
    }

    /// Writes a recording again, changed and under a new seal.
    pub fn reseal(&self, name: &str, change: impl FnOnce(&mut MemoryRows)) {
        let mut recording = self.load(name).unwrap();
        change(&mut recording);
        let MemoryRows { outline, rows } = recording;
        fs::remove_file(self.path(name)).unwrap();
        let mut writer = Writer::create(&self.path(name), &outline.info).unwrap();
        for row in outline.declarations().chain(outline.rows()).chain(rows) {
            writer.write_row(&row).unwrap();
        }
        writer.seal(outline.duration).unwrap();
    }
}

const STEP_LENGTH: Duration = Duration::from_secs(2);

/// For each name and frame time in ms: a marker, and then 2 s of such frames.
pub fn step_events(steps: &[(&str, f64)]) -> Vec<Event> {
    let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
    let events = (0..).zip(steps).flat_map(|(number, (name, time_ms))| {
        let (start, time) = (STEP_LENGTH * number, Duration::from_secs_f64(time_ms / 1e3));
        let ends = (1..).map(move |frame| time * frame).take_while(|end| *end < STEP_LENGTH);
        let stream = stream.clone();
        let frames = ends.map(move |end| {
            Event::Frame(
                stream.clone(),
                Frame { at: start + end, time: Some(time), ..Frame::default() },
                Vec::new(),
            )
        });
        [Event::Marker(Marker { at: start, name: (*name).into() })].into_iter().chain(frames)
    });
    events.collect()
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
        Self {
            input: process.0.stdin.take().unwrap(),
            output: BufReader::new(process.0.stdout.take().unwrap()),
            process,
        }
    }

    pub fn send_line(&mut self) {
        self.send("");
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.input, "{line}").unwrap();
    }

    pub fn line(&mut self) -> String {
        (&mut self.output).lines().next().expect("a line").unwrap()
    }

    pub fn wait(&mut self) -> Option<i32> {
        self.process.0.wait().unwrap().code()
    }
}

/// For cases that mostly wait.
pub fn in_parallel<Case: Send>(cases: impl IntoIterator<Item = Case>, test: impl Fn(Case) + Sync) {
    thread::scope(|scope| cases.into_iter().for_each(|case| _ = scope.spawn(|| test(case))));
}

pub fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
#[should_panic = "name the reason"]
fn a_failure_with_no_reason_is_refused() {
    Folder::new().run(&["summary", "absent"]).fails(2, "");
}
