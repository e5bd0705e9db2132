//! The threads on which a graphics driver prepares commands and compiles shaders. They are known by their names.

use std::{collections::HashMap, fs};

use crate::link::schedstat::Schedstat;

/// Mesa calls a queue's threads `PROGRAM:QUEUE0`. llvmpipe's, which draw, are not among these.
const MESA_QUEUES: [&str; 9] = ["gl", "gdrv", "sh", "shlo", "sh_opt", "cs", "zfq", "zcq", "zcfq"];
/// Each holds a file open.
const MAX_THREADS: usize = 64;

pub(super) struct DriverThreads {
    pid: Option<u32>,
    /// By their ids, each with its time at the last reading.
    threads: HashMap<u32, (Schedstat, u64)>,
    total_ns: u64,
}

impl DriverThreads {
    pub fn new(pid: Option<u32>) -> Self {
        Self { pid, threads: HashMap::new(), total_ns: 0 }
    }

    /// The time for which they have run or been ready to. `None` if the process cannot be read.
    pub fn busy_ns(&mut self, looks_for_new: bool) -> Option<u64> {
        let pid = self.pid.filter(|_| cfg!(target_os = "linux"))?;
        if looks_for_new {
            self.add_new(pid);
        }
        self.threads.retain(|_, (schedstat, before_ns)| {
            let Some(read) = schedstat.read() else { return false };
            let busy_ns = read.running_ns.saturating_add(read.core_wait_ns);
            self.total_ns += busy_ns.saturating_sub(std::mem::replace(before_ns, busy_ns));
            true
        });
        Some(self.total_ns)
    }

    fn add_new(&mut self, pid: u32) {
        let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        for entry in entries {
            if let Some(id) = entry.file_name().to_str().and_then(|id| id.parse().ok())
                && self.threads.len() < MAX_THREADS
                && !self.threads.contains_key(&id)
                && fs::read_to_string(entry.path().join("comm")).is_ok_and(|name| is_drivers(&name))
                && let Some(schedstat) = Schedstat::open(pid, id)
            {
                self.threads.insert(id, (schedstat, 0));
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
