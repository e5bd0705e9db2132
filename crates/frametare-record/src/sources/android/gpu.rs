//! What the GPU's driver and hwui's log say, on the devices that let the shell read them.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    time::Duration,
};

use frametare_core::{Census, Event, Metric, ObjectGroup, Occasion, catalogue::*};

use super::{parse, phone::Phone, processes::AppReading};
use crate::sources::phone::Stamp;

const GPU_MEMORY: &str = "dumpsys gpu --gpumem";
const GPU_WORK: &str = "dumpsys gpu --gpuwork";
const GPU_BUSY: &str = "cat /sys/class/kgsl/kgsl-3d0/gpubusy";
const MAX_LEAK_LINES: usize = 4096;

pub struct Driver {
    has_memory: bool,
    has_work: bool,
    has_busy: bool,
    last_work: Option<Work>,
}

struct Work {
    epoch: u32,
    uptime_s: f64,
    /// The app's time on each GPU.
    active_ns: Vec<(u32, u64)>,
}

impl Work {
    /// The load of the busiest GPU.
    fn percent_since(&self, before: &Self) -> Option<f64> {
        let active_ns = self.active_ns.iter().filter_map(|(gpu, ns)| {
            ns.checked_sub(before.active_ns.iter().find(|earlier| earlier.0 == *gpu)?.1)
        });
        let seconds = self.uptime_s - before.uptime_s;
        // The two clocks are read a moment apart, so a GPU that is never idle can come out over 100.
        let percent = (active_ns.max()? as f64 / 1e7 / seconds).min(100.0);
        (self.epoch == before.epoch && seconds > 0.0).then_some(percent)
    }
}

impl Driver {
    /// What is not there is not asked for again.
    pub fn probe(phone: &Phone, wants: impl Fn(&Metric) -> bool) -> io::Result<Self> {
        Ok(Self {
            has_memory: wants(&ANDROID_DRIVER_MEMORY)
                && phone.shell(GPU_MEMORY)?.contains("Memory snapshot"),
            has_work: wants(&PROCESS_GPU)
                && phone.shell(GPU_WORK)?.contains("total_active_duration_ns"),
            has_busy: wants(&ANDROID_DEVICE_GPU)
                && parse::gpu_busy_percent(&phone.shell(GPU_BUSY)?).is_some(),
            last_work: None,
        })
    }

    pub fn read(
        &mut self,
        phone: &Phone,
        pids: &[u32],
        app: &AppReading,
        epoch: u32,
    ) -> io::Result<Vec<(Metric, f64)>> {
        let output =
            |is_there, command| if is_there { phone.shell(command) } else { Ok(String::new()) };
        let uid = app.uid.unwrap_or(u32::MAX);
        let active_ns = parse::gpu_active_ns(&output(self.has_work, GPU_WORK)?, uid);
        let work = Work { epoch, uptime_s: app.uptime_s, active_ns };
        let load = self.last_work.as_ref().and_then(|before| work.percent_since(before));
        self.last_work = Some(work);
        let memory = parse::driver_memory(&output(self.has_memory, GPU_MEMORY)?, pids)
            .map(|bytes| bytes as f64);
        let busy = parse::gpu_busy_percent(&output(self.has_busy, GPU_BUSY)?);
        let values =
            [(PROCESS_GPU, load), (ANDROID_DRIVER_MEMORY, memory), (ANDROID_DEVICE_GPU, busy)];
        Ok(values.into_iter().filter_map(|(metric, value)| Some((metric, value?))).collect())
    }
}

/// Watches the log for hwui's leak dump. hwui aborts the app right after it.
pub struct LeakLog {
    /// On the device's wall clock.
    since_s: u64,
    /// Every process that the app has had.
    pub pids: BTreeSet<u32>,
    seen: BTreeSet<String>,
}

impl LeakLog {
    pub const READ_EVERY: Duration = Duration::from_secs(3);

    /// `None` from Android 11 on, whose hwui has no such dump.
    pub fn from_now(phone: &Phone) -> io::Result<Option<Self>> {
        if phone.sdk.is_none_or(|sdk| sdk >= 30) {
            return Ok(None);
        }
        let since_s = phone.shell("date +%s")?.trim().parse().ok();
        Ok(since_s.map(|since_s| Self { since_s, pids: BTreeSet::new(), seen: BTreeSet::new() }))
    }

    pub fn read(&mut self, phone: &Phone, stamp: Stamp, out: &mut Vec<Event>) -> io::Result<()> {
        let since_s = self.since_s;
        let text = phone
            .shell(&format!("date +%s; logcat -d -v epoch -T {since_s}.000 -e ' is using '"))?;
        // The next read overlaps this one, and does not make the device search its whole log.
        let now_s = text.lines().next().and_then(|line| line.trim().parse::<u64>().ok());
        self.since_s = since_s.max(now_s.unwrap_or(0).saturating_sub(1));
        let before = std::mem::take(&mut self.seen);
        let mut leaks = BTreeMap::<u32, Vec<ObjectGroup>>::new();
        for line in text.lines().take(MAX_LEAK_LINES) {
            if let Some((pid, kind, bytes, count @ 1..)) = parse::leak_line(line)
                && self.pids.contains(&pid)
                && self.seen.insert(line.into())
                && !before.contains(line)
            {
                leaks.entry(pid).or_default().push(ObjectGroup {
                    kind: kind.into(),
                    label: "hwui's tracker".into(),
                    site: String::new(),
                    count,
                    bytes,
                });
            }
        }
        out.extend(leaks.into_iter().map(|(subject, groups)| {
            let sum = |part: fn(&ObjectGroup) -> u64| {
                groups.iter().map(part).fold(0, u64::saturating_add)
            };
            let (count, bytes) = (sum(|group| group.count), sum(|group| group.bytes));
            let (ledger, groups) = (APP_LEDGER.prefix.into(), ObjectGroup::merge(&groups));
            Event::Census(Box::new(Census {
                at: stamp.at,
                ledger,
                subject,
                occasion: Occasion::Leaked,
                marker: None,
                count,
                bytes,
                groups,
            }))
        }));
        Ok(())
    }
}
