//! The CPU and memory of the package's processes, from the device's `/proc`.

use std::{collections::BTreeMap, io, time::Duration};

use frametare_core::device::procfs::{self, Stat};

use crate::{Phone, parse};

/// `ps` reads every process of the device, so it runs seldom while the app is there.
const FIND_EVERY: Duration = Duration::from_secs(5);
const MAX_PROCESSES: usize = 32;
/// Kernels that are old enough to lack `RssAnon` have no other size of page.
const OLD_PAGE_BYTES: u64 = 4096;

/// An id can be reused, so it takes the start time too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub pid: u32,
    started_ticks: u64,
}

fn identity(pid: u32, stat: &Stat) -> Identity {
    Identity { pid, started_ticks: stat.started }
}

#[derive(Default)]
pub struct Processes {
    /// The main one first.
    pub pids: Vec<u32>,
    found_at: Duration,
    /// The device's uptime in seconds, and the CPU time of each process.
    last: Option<(f64, BTreeMap<Identity, Duration>)>,
}

pub struct Reading {
    pub main: Identity,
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
    ) -> io::Result<Option<Reading>> {
        if self.pids.is_empty() || now.saturating_sub(self.found_at) >= FIND_EVERY {
            self.find(phone, package, now)?;
        }
        let files: String = self
            .pids
            .iter()
            .map(|pid| format!(" /proc/{pid}/stat /proc/{pid}/statm /proc/{pid}/status"))
            .collect();
        let reading = if files.is_empty() {
            None
        } else {
            self.take(&phone.shell(&format!("cat /proc/uptime{files}"))?)
        };
        if reading.is_none() {
            self.forget();
        }
        Ok(reading)
    }

    fn take(&mut self, text: &str) -> Option<Reading> {
        let uptime_s: f64 = text.split_whitespace().next()?.parse().ok()?;
        let lines: Vec<_> = text.lines().collect();
        let stat_of = |line: &str| {
            Some((line.split_once(" (")?.0.parse::<u32>().ok()?, Stat::parse(line.as_bytes())?))
        };
        let files = lines.chunk_by(|_, next| stat_of(next).is_none());
        let running: Vec<_> = files
            .filter_map(|lines| {
                Some((stat_of(lines[0]).filter(|(_, stat)| !stat.has_exited())?, lines))
            })
            .collect();
        let ((pid, main), main_lines) =
            running.first().filter(|((pid, _), _)| Some(pid) == self.pids.first())?;

        let times: BTreeMap<_, _> =
            running.iter().map(|((pid, stat), _)| (identity(*pid, stat), stat.own)).collect();
        let cpu_percent = self
            .last
            .as_ref()
            .filter(|(previous_uptime_s, before)| {
                uptime_s > *previous_uptime_s && before.contains_key(&identity(*pid, main))
            })
            .map(|(previous_uptime_s, before)| {
                // A process counts from its second reading.
                let busy = times
                    .iter()
                    .filter_map(|(process, time)| time.checked_sub(*before.get(process)?));
                100.0 * busy.sum::<Duration>().as_secs_f64() / (uptime_s - previous_uptime_s)
            });
        self.last = Some((uptime_s, times));
        Some(Reading {
            main: identity(*pid, main),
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
