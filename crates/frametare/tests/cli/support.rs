//! A folder to run `frametare` in.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use frametare_core::{
    Entry, Frame, Info, Marker, Origin, Pipeline, PublishInterval, Record, Recording, Sample,
    Stream, Timing, metric::PROCESS_CPU,
};
use frametare_store::Writer;
use serde_json::Value;
use tempfile::TempDir;
use test_support::{Running, built, python_tool, wait_for};

pub const FRAMETARE: &str = env!("CARGO_BIN_EXE_frametare");
/// No connection to this port is ever made, so no test meets the user's own devices.
pub const NOWHERE: &str = "127.0.0.1:0";
/// Text that must stay text in a page, and text that must in a spreadsheet.
pub const SCRIPT_MARKER: &str = "</script><b>";
pub const FORMULA_MARKER: &str = "=1+1";

pub fn puppet() -> String {
    built("examples/link_puppet").display().to_string()
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().expect("no signal"),
            out: text(&output.stdout),
            errors: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn fails(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.errors.contains(words),
            "exit {}: {}",
            self.status,
            self.errors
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

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{}", ran.errors);
        ran
    }

    /// Starts `record -o run.tare` with these arguments, and with pipes to talk to it through.
    pub fn start_recording(&self, arguments: &[&str]) -> Talking {
        Talking::start(self.command(&["record", "-q", "-o", "run.tare"]).args(arguments))
    }

    #[track_caller]
    pub fn summary(&self, file: &str) -> Value {
        serde_json::from_str(&self.succeed(&["summary", "--json", file]).out).unwrap()
    }

    /// The Perfetto export of `run.tare` by track, as Perfetto's own schema reads it.
    pub fn trace(&self, flags: &[&str]) -> Value {
        self.succeed(
            &[&["export", "run.tare", "--format", "perfetto", "-o", "trace"], flags].concat(),
        );
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/decode_trace.py");
        let ran = Ran::of(Command::new(python_tool("python")).arg(script).arg(self.path("trace")));
        serde_json::from_str(&ran.out).expect(&ran.errors)
    }

    pub fn recording(&self) -> Recording {
        frametare_store::read(&self.path("run.tare")).unwrap()
    }

    /// `run.tare` as it is being written, once it satisfies `holds`.
    #[track_caller]
    pub fn recording_once(&self, what: &str, holds: impl Fn(&Recording) -> bool) -> Recording {
        wait_for(what, || frametare_store::read(&self.path("run.tare")).ok().filter(&holds))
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
    pub fn make_up(&self, name: &str) {
        let ms = Duration::from_millis;
        let stream = Arc::new(Stream {
            name: "window 1".into(),
            timing: Timing::BetweenPresents,
            budget: Some(ms(12)),
        });
        let frames = (1..=1000).filter(|index| !(901..920).contains(index)).map(|index| {
            let time = Some(ms(if index == 920 { 200 } else { 10 }));
            Record::Frame(
                stream.clone(),
                Frame { at: ms(10 * index), time, draw: Some(ms(2)), ..Frame::default() },
            )
        });
        let samples = [0, 1, 2, 3, 6, 7, 8, 9].map(|slot: u8| {
            Sample::polled(ms(1000 * u64::from(slot) + 500), 1, slot.into(), 10.0 * f64::from(slot))
        });
        let markers = [(2000, SCRIPT_MARKER), (8000, FORMULA_MARKER)]
            .map(|(at, name)| Record::Marker(Marker { at: ms(at), name: name.into() }));
        let samples = samples.map(|sample| Record::Sample(PROCESS_CPU.into(), sample));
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
        records: impl IntoIterator<Item = Record>,
    ) {
        let info = Info { origin, interval: PublishInterval::default(), details: [].into() };
        self.write_with_info(name, &info, length, records);
    }

    /// A recording of [`records_of_steps`].
    pub fn write_steps(&self, name: &str, steps: &[(&str, f64)]) {
        let length = STEP_LENGTH * steps.len() as u32;
        self.write_recording(name, Origin::Simulator, length, records_of_steps(steps));
    }

    pub fn write_with_info(
        &self,
        name: &str,
        info: &Info,
        length: Duration,
        records: impl IntoIterator<Item = Record>,
    ) {
        let (mut writer, mut pipeline) =
            (Writer::create(&self.path(name), info).unwrap(), Pipeline::new(info.interval));
        let keep = &mut |entry| writer.write(&entry).unwrap();
        records.into_iter().for_each(|record| pipeline.push(record, keep));
        pipeline.advance(length, keep);
        writer.seal(length).unwrap();
    }

    /// Runs SQL on a recording, which breaks its seal.
    pub fn edit(&self, name: &str, sql: &str) {
        let file = rusqlite::Connection::open(self.path(name)).unwrap();
        file.execute_batch(&format!("PRAGMA foreign_keys = OFF; {sql}")).unwrap();
    }

    /// Writes a recording's metrics again, changed and under a new seal.
    pub fn reseal(&self, name: &str, change: impl FnOnce(&mut Recording)) {
        let mut recording = frametare_store::read(&self.path(name)).unwrap();
        change(&mut recording);
        fs::remove_file(self.path(name)).unwrap();
        let mut writer = Writer::create(&self.path(name), &recording.info).unwrap();
        for (number, series) in recording.metrics.into_iter().enumerate() {
            let samples =
                series.samples.into_iter().map(|(id, sample)| Entry::Sample(number, id, sample));
            let published =
                series.published.into_iter().map(|published| Entry::Published(number, published));
            let entries =
                [Entry::Metric(number, series.metric)].into_iter().chain(samples).chain(published);
            entries.for_each(|entry| writer.write(&entry).unwrap());
        }
        writer.seal(recording.duration).unwrap();
    }
}

const STEP_LENGTH: Duration = Duration::from_secs(2);

/// For each name and frame time in ms: a marker, and then 2 s of such frames.
pub fn records_of_steps(steps: &[(&str, f64)]) -> Vec<Record> {
    let stream =
        Arc::new(Stream { name: "main".into(), timing: Timing::BetweenPresents, budget: None });
    let records = (0..).zip(steps).flat_map(|(number, (name, time_ms))| {
        let (start, time) = (STEP_LENGTH * number, Duration::from_secs_f64(time_ms / 1e3));
        let ends = (1..).map(move |frame| time * frame).take_while(|end| *end < STEP_LENGTH);
        let stream = stream.clone();
        let frames = ends.map(move |end| {
            Record::Frame(
                stream.clone(),
                Frame { at: start + end, time: Some(time), ..Frame::default() },
            )
        });
        [Record::Marker(Marker { at: start, name: (*name).into() })].into_iter().chain(frames)
    });
    records.collect()
}

/// A program with pipes to its input and output.
pub struct Talking {
    pub process: Running,
    input: std::process::ChildStdin,
    output: BufReader<std::process::ChildStdout>,
}

impl Talking {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        Self {
            input: process.0.stdin.take().unwrap(),
            output: BufReader::new(process.0.stdout.take().unwrap()),
            process,
        }
    }

    pub fn send_line(&mut self) {
        writeln!(self.input).unwrap();
    }

    pub fn line(&mut self) -> String {
        (&mut self.output).lines().next().expect("a line").unwrap()
    }

    pub fn wait(&mut self) -> Option<i32> {
        self.process.0.wait().unwrap().code()
    }
}

pub fn frame_count(recording: &Recording) -> usize {
    recording.streams.iter().map(|frames| frames.frames.len()).sum()
}

pub fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
