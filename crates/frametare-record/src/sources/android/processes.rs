//! The CPU and memory of the package's processes, from the device's `/proc`.

use std::{collections::BTreeMap, io, time::Duration};

use frametare_core::device::procfs::{self, Stat};

use super::{parse, phone::Phone};

/// `ps` reads every process of the device, so it runs seldom while the app is there.
const FIND_EVERY: Duration = Duration::from_secs(5);
const MAX_PROCESSES: usize = 32;
/// Kernels that are old enough to lack `RssAnon` have no other size of page.
const OLD_PAGE_BYTES: u64 = 4096;

/// An id can be reused, so it takes the start time too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessIdentity {
    pub pid: u32,
    pub started_ticks: u64,
}

#[derive(Default)]
pub struct Processes {
    /// The main one first.
    pub pids: Vec<u32>,
    found_at: Duration,
    /// The device's uptime in seconds, and the CPU time of each process.
    last: Option<(f64, BTreeMap<ProcessIdentity, Duration>)>,
}

pub struct AppReading {
    pub main: ProcessIdentity,
    pub uid: Option<u32>,
    pub uptime_s: f64,
    pub processes: usize,
    pub cpu_percent: Option<f64>,
    pub memory_bytes: Option<u64>,
}

impl Processes {
    /// After a gap, a load would be that of the gap.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    /// Brings the list of processes up to date.
    pub fn find(&mut self, phone: &Phone, package: &str, now: Duration) -> io::Result<()> {
        self.pids = phone.pids_of(package)?;
        self.pids.truncate(MAX_PROCESSES);
        self.found_at = now;
        Ok(())
    }

    /// `None` while the app is not running.
    pub fn read(
        &mut self,
        phone: &Phone,
        package: &str,
        now: Duration,
    ) -> io::Result<Option<AppReading>> {
        if self.pids.is_empty() || now.saturating_sub(self.found_at) >= FIND_EVERY {
            self.find(phone, package, now)?;
        }
        if self.pids.is_empty() {
            self.forget();
            return Ok(None);
        }
        let files = |pid| format!(" /proc/{pid}/stat /proc/{pid}/statm /proc/{pid}/status");
        let files = String::from_iter(self.pids.iter().map(files));
        let reading = self.take(&phone.shell(&format!("cat /proc/uptime{files}"))?);
        if reading.is_none() {
            self.forget();
        }
        Ok(reading)
    }

    fn take(&mut self, text: &str) -> Option<AppReading> {
        let uptime_s: f64 = text.split_whitespace().next()?.parse().ok()?;
        let lines: Vec<_> = text.lines().collect();
        let stat_of = |line: &str| {
            let stat = Stat::parse(line.as_bytes())?;
            let pid = line.split_once(" (")?.0.parse().ok()?;
            Some((ProcessIdentity { pid, started_ticks: stat.started }, stat))
        };
        let files = lines.chunk_by(|_, next| stat_of(next).is_none());
        let running = Vec::from_iter(files.filter_map(|lines| {
            Some((stat_of(lines[0]).filter(|(_, stat)| !stat.has_exited())?, lines))
        }));
        let &((main, _), main_lines) =
            running.first().filter(|((process, _), _)| Some(&process.pid) == self.pids.first())?;

        let times =
            BTreeMap::from_iter(running.iter().map(|((process, stat), _)| (*process, stat.own)));
        let last = self
            .last
            .take()
            .filter(|(then_s, before)| uptime_s > *then_s && before.contains_key(&main));
        let cpu_percent = last.map(|(then_s, before)| {
            // A process counts from its second reading.
            let busy =
                times.iter().filter_map(|(process, time)| time.checked_sub(*before.get(process)?));
            100.0 * busy.sum::<Duration>().as_secs_f64() / (uptime_s - then_s)
        });
        self.last = Some((uptime_s, times));
        Some(AppReading {
            main,
            uid: parse::uid(main_lines.iter().copied()),
            uptime_s,
            processes: running.len(),
            cpu_percent,
            memory_bytes: running
                .iter()
                .try_fold(0, |sum, (_, lines)| anonymous_bytes(lines)?.checked_add(sum)),
        })
    }
}

/// From a process's `stat`, `statm` and `status`.
fn anonymous_bytes(lines: &[&str]) -> Option<u64> {
    lines.iter().find_map(|line| procfs::anonymous_bytes(line)).or_else(|| {
        let mut pages =
            lines.get(1)?.split_whitespace().skip(1).map(|word| word.parse::<u64>().ok());
        let (resident, shared) = (pages.next()??, pages.next()??);
        resident.checked_sub(shared)?.checked_mul(OLD_PAGE_BYTES)
    })
}
