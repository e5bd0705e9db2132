//! A device's answers, which `qualify --save` keeps for a bug report.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
    time::Instant,
};

use serde_json::{Value, json};

use crate::lock::lock;

/// Over ten minutes of a busy Android app. Later answers are left out.
const MAX_BYTES: usize = 32 << 20;

/// Collects a device's answers, from any thread. The default collects nothing.
///
/// A source must remove what is private before it adds an answer.
#[derive(Clone, Debug, Default)]
pub struct AnswerLog(Option<Arc<Log>>);

#[derive(Debug)]
struct Log {
    started: Instant,
    lines: Mutex<String>,
}

impl AnswerLog {
    /// How a file of answers starts.
    pub const FILE_START: &str = r#"{"frametare_answers":1,"#;

    /// A log that collects.
    pub fn collecting() -> Self {
        Self(Some(Arc::new(Log { started: Instant::now(), lines: Mutex::default() })))
    }

    /// Adds the answer to a question. `answer` is called only if the log collects, and can decline.
    pub fn add(&self, question: &str, answer: impl FnOnce() -> Option<Value>) {
        let Some((log, answer)) = self.0.as_ref().and_then(|log| Some((log, answer()?))) else {
            return;
        };
        let at_ms = log.started.elapsed().as_millis() as u64;
        let line = json!({ "at_ms": at_ms, "question": question, "answer": answer });
        let mut lines = lock(&log.lines);
        if lines.len() < MAX_BYTES {
            *lines += &format!("{line}\n");
        }
    }

    /// Writes JSON Lines: a line that names the source and says what the file holds, and then the answers.
    pub fn write(&self, source: &str, holds: &str, out: &mut dyn Write) -> io::Result<()> {
        let start = Self::FILE_START;
        writeln!(out, r#"{start}"source":{},"holds":{}}}"#, json!(source), json!(holds))?;
        self.0.iter().try_for_each(|log| out.write_all(lock(&log.lines).as_bytes()))
    }
}
