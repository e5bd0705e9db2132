//! The threads on which a graphics driver prepares commands, compiles shaders, or draws in software. They are known by their names.

use std::{collections::HashMap, fs};

use crate::link::schedstat::Schedstat;

/// Mesa calls a queue's threads `PROGRAM:QUEUE0`.
const MESA_QUEUES: [&str; 9] = ["gl", "gdrv", "sh", "shlo", "sh_opt", "cs", "zfq", "zcq", "zcfq"];
/// Each holds a file open.
const MAX_THREADS: usize = 64;

pub(super) struct DriverThreads {
    pid: Option<u32>,
    /// By their ids, each with whether it draws and its time at the last reading.
    threads: HashMap<u32, (Schedstat, bool, u64)>,
    totals: DriverTimes,
}

/// The time for which threads have run or been ready to.
#[derive(Clone, Copy, Default)]
pub(super) struct DriverTimes {
    /// The sum of those that prepare and compile.
    pub busy_ns: u64,
    /// The mean of those that draw.
    pub drawing_ns: u64,
}

impl DriverThreads {
    pub fn new(pid: Option<u32>) -> Self {
        Self { pid, threads: HashMap::new(), totals: DriverTimes::default() }
    }

    /// `None` if the process cannot be read.
    pub fn read(&mut self, looks_for_new: bool) -> Option<DriverTimes> {
        let pid = self.pid.filter(|_| cfg!(target_os = "linux"))?;
        if looks_for_new {
            self.add_new(pid);
        }
        let drawing_count = self.threads.values().filter(|(_, draws, _)| *draws).count() as u64;
        self.threads.retain(|_, (schedstat, draws, before_ns)| {
            let Some(read) = schedstat.read() else { return false };
            let busy_ns = read.running_ns.saturating_add(read.core_wait_ns);
            let added_ns = busy_ns.saturating_sub(std::mem::replace(before_ns, busy_ns));
            match draws {
                true => self.totals.drawing_ns += added_ns / drawing_count,
                false => self.totals.busy_ns += added_ns,
            }
            true
        });
        Some(self.totals)
    }

    fn add_new(&mut self, pid: u32) {
        let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        for entry in entries {
            if let Some(id) = entry.file_name().to_str().and_then(|id| id.parse().ok())
                && self.threads.len() < MAX_THREADS
                && !self.threads.contains_key(&id)
                && let Ok(name) = fs::read_to_string(entry.path().join("comm"))
                && let draws = name.starts_with("llvmpipe-")
                && (draws || is_drivers(&name))
                && let Some(schedstat) = Schedstat::open(pid, id)
            {
                self.threads.insert(id, (schedstat, draws, 0));
            }
        }
    }
}

fn is_drivers(thread_name: &str) -> bool {
    let name = thread_name.trim_end();
    let queue = name.rsplit_once(':').map(|(_, queue)| queue.trim_end_matches(char::is_numeric));
    // NVIDIA's Vulkan threads have names such as `[vkps] Update`.
    queue.is_some_and(|queue| MESA_QUEUES.contains(&queue)) || name.starts_with("[vk")
}
