//! Reads CPython's stacks from outside, with `py-spy`. Nothing is stopped.

use std::panic::{self, AssertUnwindSafe};

use frametare_core::{MAX_STACK_DEPTH, StackFrame};
use py_spy::{Config, Frame, PythonSpy, StackTrace, config::LockingStrategy};

use super::{own::is_own_script, thread::Thread};

/// The interpreter may change a stack while it is read.
const TRIES: usize = 3;
/// These are parts of the function that they stand in.
const EXPRESSIONS: [&str; 4] = ["<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"];

pub struct Python(PythonSpy);

/// Whether a file with this name is such as `python3.11` or `libpython3.11.so.1.0`.
pub fn is_interpreter(file_name: &str) -> bool {
    let version = file_name.trim_start_matches("lib").strip_prefix("python");
    version.is_some_and(|version| version.chars().next().is_none_or(|first| first.is_ascii_digit()))
}

impl Python {
    pub fn attach(pid: u32) -> Result<Self, String> {
        let config = Config {
            blocking: LockingStrategy::NonBlocking,
            collect_thread_names: false,
            ..Config::default()
        };
        let attach = || PythonSpy::retry_new(pid as i32, &config, TRIES as u64);
        let attached =
            panic::catch_unwind(AssertUnwindSafe(attach)).map_err(|_| "py-spy failed")?;
        attached.map(Self).map_err(|error| error.to_string())
    }

    /// The innermost first. It is empty for a thread that runs no Python.
    pub fn stack_of(&mut self, thread: &Thread) -> Vec<StackFrame> {
        let mut read =
            || panic::catch_unwind(AssertUnwindSafe(|| self.0.get_stack_traces())).ok()?.ok();
        let traces = (0..TRIES).find_map(|_| read()).unwrap_or_default();
        // Before 3.11, Python keeps no thread's id. Its list then ends with the main thread.
        let is_its = |(place, trace): &(usize, &StackTrace)| match trace.os_thread_id {
            Some(id) if id == u64::from(thread.id) => true,
            _ => thread.id == thread.pid() && *place == traces.len() - 1,
        };
        let trace = traces.iter().enumerate().find(is_its);
        trace.map(|(_, trace)| frames_of(&trace.frames)).unwrap_or_default()
    }
}

fn frames_of(frames: &[Frame]) -> Vec<StackFrame> {
    let is_expression = |(place, frame): &(usize, &Frame)| {
        let caller = frames.get(place + 1).filter(|caller| caller.filename == frame.filename);
        caller.is_some() && EXPRESSIONS.iter().any(|name| frame.name.ends_with(name))
    };
    let functions = frames.iter().enumerate().filter(|frame| !is_expression(frame));
    let functions = functions.take(MAX_STACK_DEPTH).map(|(_, frame)| StackFrame {
        function: frame.name.clone(),
        module: frame.filename.rsplit('/').next().unwrap_or_default().into(),
        location: Some(format!("{}:{}", frame.filename, frame.line)),
        is_own: is_own_script(&frame.filename),
    });
    functions.collect()
}
