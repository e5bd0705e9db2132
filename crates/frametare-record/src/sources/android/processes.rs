//! The CPU and memory of the package's processes, from the device's `/proc`.

use std::{collections::BTreeMap, io, time::Duration};

use frametare_core::device::procfs::{self, Stat};

use super::{parse, phone::Phone};

/// `ps` reads every process of the device, so it runs only often enough to see one that lives for 2 s.
const FIND_EVERY: Duration = Duration::from_millis(1400);
/// After a helper has come or gone, it runs before every reading for this long.
const ALERT_FOR: Duration = Duration::from_secs(60);
const TICKS_PER_S: f64 = 100.0;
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
    alert_until: Duration,
    /// The device's uptime in seconds, and each process.
    last: Option<(f64, BTreeMap<ProcessIdentity, Stat>)>,
    /// The uptime at the first of the readings that follow each other.
    first_s: f64,
}

pub struct AppReading {
    pub main: ProcessIdentity,
    pub uid: Option<u32>,
    pub uptime_s: f64,
    pub processes: usize,
    pub cpu_percent: Option<f64>,
    /// Whether a process has ended since the last reading, and taken its last CPU time with it.
    pub has_lost_cpu_time: bool,
    pub memory_bytes: Option<u64>,
}

impl Processes {
    /// After a gap, a load would be that of the gap.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    /// Brings the list of processes up to date.
    pub fn find(&mut self, phone: &Phone, package: &str, now: Duration) -> io::Result<()> {
        let before = std::mem::replace(&mut self.pids, phone.pids_of(package)?);
        if !before.is_empty() && before != self.pids {
            self.alert_until = now + ALERT_FOR;
        }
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
        if self.pids.is_empty()
            || now < self.alert_until
            || now.saturating_sub(self.found_at) >= FIND_EVERY
        {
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

        let stats = BTreeMap::from_iter(running.iter().map(|(stat, _)| *stat));
        let last = self
            .last
            .take()
            .filter(|(then_s, before)| uptime_s > *then_s && before.contains_key(&main));
        if last.is_none() {
            self.first_s = uptime_s;
        }
        let busy = last
            .map(|(then_s, before)| (self.cpu_time_between(&before, &stats), uptime_s - then_s));
        let cpu_percent = busy.map(|((time, _), length_s)| 100.0 * time.as_secs_f64() / length_s);
        self.last = Some((uptime_s, stats));
        Some(AppReading {
            main,
            uid: parse::uid(main_lines.iter().copied()),
            uptime_s,
            processes: running.len(),
            cpu_percent,
            has_lost_cpu_time: busy.is_some_and(|((_, is_whole), _)| !is_whole),
            memory_bytes: running
                .iter()
                .try_fold(0, |sum, (_, lines)| anonymous_bytes(lines)?.checked_add(sum)),
        })
    }

    /// Also returns whether that is all of it. A child's last time shows in its parent's, but most helpers are children of the system.
    fn cpu_time_between(
        &self,
        before: &BTreeMap<ProcessIdentity, Stat>,
        now: &BTreeMap<ProcessIdentity, Stat>,
    ) -> (Duration, bool) {
        let total = |stat: &Stat| stat.own + stat.reaped;
        let grown = now.iter().filter_map(|(process, stat)| match before.get(process) {
            Some(earlier) => total(stat).checked_sub(total(earlier)),
            None => {
                (process.started_ticks as f64 >= self.first_s * TICKS_PER_S).then(|| total(stat))
            }
        });
        let ended =
            before.iter().filter(|(process, _)| !now.contains_key(process)).map(|(_, stat)| stat);
        let (children, helpers): (Vec<&Stat>, Vec<_>) =
            ended.partition(|stat| now.keys().any(|process| process.pid == stat.parent));
        let counted_before = children.into_iter().map(total).sum();
        (grown.sum::<Duration>().saturating_sub(counted_before), helpers.is_empty())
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
