//! How long the app waited for a core.

use std::{collections::HashMap, fs, time::Instant};

use anyhow::Result;
use frametare_core::{RowReader, frame_field::CORE_WAIT};
use frametare_gate::Scope;
use frametare_report::{Analysis, Bounds};

/// The presenting thread's wait as a share of its frames' time. Only the hooks give it.
pub fn of_frames_pct(recording: &mut dyn RowReader, scope: &Scope) -> Result<Option<f64>> {
    let bounds = Bounds::between(scope.from.as_deref(), scope.to.as_deref());
    let summary = Analysis::read(recording, &bounds)?.summary;
    Ok(summary.stream(scope.stream.as_deref()).and_then(|stream| {
        let wait_ms = serde_json::json!(stream)["values"][CORE_WAIT.key()]["mean"].as_f64()?;
        Some(100.0 * wait_ms / stream.mean_ms.filter(|ms| *ms > 0.0)?)
    }))
}

/// The waits of all of an app's threads, read from outside it. Only Linux has them.
pub struct ThreadWaits {
    started: Instant,
    by_thread: HashMap<String, Times>,
}

struct Times {
    running_ns: u64,
    wait_pct: f64,
}

impl ThreadWaits {
    /// Call it before the app starts.
    pub fn start() -> Self {
        Self { started: Instant::now(), by_thread: HashMap::new() }
    }

    /// A thread's times go with it when it exits, so they are read again and again.
    pub fn read(&mut self, pid: u32) {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let text = fs::read_to_string(thread.path().join("schedstat")).unwrap_or_default();
            let mut numbers = text.split(' ').map_while(|word| word.parse::<u64>().ok());
            // A kernel that keeps no such times gives zeros.
            let (Some(running_ns @ 1..), Some(wait_ns)) = (numbers.next(), numbers.next()) else {
                continue;
            };
            let wait_pct = 100.0 * wait_ns as f64 / self.started.elapsed().as_nanos() as f64;
            let id = thread.file_name().to_string_lossy().into_owned();
            self.by_thread.insert(id, Times { running_ns, wait_pct });
        }
    }

    /// The wait of the thread that ran longest, as a share of the time.
    pub fn of_busiest_pct(&self) -> Option<f64> {
        Some(self.by_thread.values().max_by_key(|times| times.running_ns)?.wait_pct)
    }
}
