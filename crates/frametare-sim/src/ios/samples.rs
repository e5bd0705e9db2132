//! What the phone sends, and when. The rates are those of one real iPhone; the values are made up.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use fastrand::Rng;
use plist::Value;

use super::{
    Phone,
    archive::{Archiver, archived},
    kernel,
};
use crate::flags::Sensors;

/// The sampling rate until a client sets one. It gives 0.988 Hz.
pub(super) const DEFAULT_RATE: f64 = 10.0;
/// An ordinary phone runs about this many, and the monitor lists them all.
const OTHER_PROCESSES: u64 = 350;
pub(super) const PROCESS_ATTRIBUTES: [&str; 4] = ["pid", "name", "cpuUsage", "physFootprint"];

/// A rate of 5.0 gives gaps of 0.504 to 0.516 s, and 1.952 Hz.
pub(super) fn gap(rate: f64, random: &mut Rng) -> Duration {
    Duration::from_secs_f64(rate.clamp(0.1, 600.0) / 10.0 + 0.016 - 0.012 * random.f64().powf(2.25))
}

pub(super) fn graphics(
    phone: &Phone,
    is_first: bool,
    gap: Duration,
    timestamp: u64,
    random: &mut Rng,
) -> Vec<u8> {
    // A busy scene that comes and goes.
    let seconds = phone.sampling_time().as_secs_f64();
    let is_still = kernel::is_still(phone.sampling_time());
    let renderer =
        if is_still { 0 } else { (45.0 + 25.0 * (seconds / 5.0).sin()) as u64 + random.u64(..6) };
    let fps = if is_first || is_still { 0 } else { 60 - random.u64(..3) };
    // A frame rate describes the time since the sample before.
    let covered = phone.sampling_time().saturating_sub(gap)..phone.sampling_time();
    let frozen =
        phone.options.freeze.iter().map(|freeze| {
            freeze.end.min(covered.end).saturating_sub(freeze.start.max(covered.start))
        });
    let fps = (fps as f64 * (1.0 - frozen.sum::<Duration>().div_duration_f64(gap))) as u64;
    let traced_fps = || {
        (kernel::frames_in(phone, covered.clone()).count() as f64 / gap.as_secs_f64()).round()
            as u64
    };
    let fps = if phone.is_traced.load(Relaxed) && !is_first { traced_fps() } else { fps };
    let in_use = (92 << 20) + (random.u64(..64) << 14);
    let fields: [(&str, Value); 14] = [
        (
            "XRVideoCardRunTimeStamp",
            if phone.options.real_timestamps {
                (timestamp as f64 / 1e6).into()
            } else {
                timestamp.into()
            },
        ),
        ("CoreAnimationFramesPerSecond", fps.into()),
        ("Device Utilization %", (renderer + renderer / 16).into()),
        ("Renderer Utilization %", renderer.into()),
        ("Tiler Utilization %", (renderer / 4).into()),
        ("Alloc system memory", (304_u64 << 20).into()),
        ("In use system memory", in_use.into()),
        ("In use system memory (driver)", 0.into()),
        ("Allocated PB Size", 1_572_864.into()),
        ("TiledSceneBytes", (renderer << 14).into()),
        ("SplitSceneCount", 0.into()),
        ("IOGLBundleName", "Built-In".into()),
        ("lastRecoveryTime", 0.into()),
        ("recoveryCount", 0.into()),
    ];
    let is_kept = |name: &str| !phone.options.omit.iter().any(|omitted| omitted == name);
    archived(|archive| archive.plain_table(fields.into_iter().filter(|(name, _)| is_kept(name))))
}

pub(super) fn start_notice() -> Vec<u8> {
    archived(|archive| {
        let content = archive.plain_table([("k", 0.into()), ("tv", 65_536.into())]);
        archive.instance("DTSysmonTapMessage", vec![("DTTapMessagePlist", content)])
    })
}

/// The notice with which a phone rejects a configuration.
pub(super) fn rejection(notice: &str) -> Vec<u8> {
    archived(|archive| {
        let fields =
            [("k", 8.into()), ("status", 0x8000_0000_u64.into()), ("notice", notice.into())];
        let content = archive.plain_table(fields);
        archive.instance("DTTapStatusMessage", vec![("DTTapMessagePlist", content)])
    })
}

/// The Energy gauge's answer about one process.
pub(super) fn energy(phone: &Phone, pid: u64) -> Vec<u8> {
    let state = match phone.options.sensors {
        Sensors::Nonsense => -1,
        _ if phone
            .options
            .throttle
            .iter()
            .any(|period| period.contains(&phone.sampling_time())) =>
        {
            2
        }
        _ => 0,
    };
    archived(|archive| {
        let costs = [("energy.cost", 12.5.into()), ("energy.thermalstate.cost", state.into())];
        let costs = archive.plain_table(costs);
        archive.table([(pid, costs)])
    })
}

/// The lists of processes at these times of Mach's clock, in one message.
pub(super) fn processes(
    phone: &Phone,
    attributes: &[String],
    is_first: bool,
    ticks: &[u64],
    random: &mut Rng,
) -> Vec<u8> {
    archived(|archive| {
        let parts = ticks.iter().enumerate().flat_map(|(index, ticks)| {
            process_list(archive, phone, attributes, is_first && index == 0, *ticks, random)
        });
        let parts = parts.collect();
        archive.array(parts)
    })
}

fn process_list(
    archive: &mut Archiver,
    phone: &Phone,
    attributes: &[String],
    is_first: bool,
    ticks: u64,
    random: &mut Rng,
) -> [Value; 2] {
    let app = phone.app_pid().filter(|_| !phone.is_during(&phone.options.unlist_app)).map(|pid| {
        (pid, "Demo", 35.0 + 10.0 * random.f64(), (390 << 20) + (random.u64(..256) << 14))
    });
    let others = (1..=OTHER_PROCESSES).map(|pid| (pid, "daemon", 0.1, (pid + 100) << 14));
    let rows = others.chain(app).map(|(pid, name, cpu, footprint)| {
        let row = attributes.iter().map(|attribute| match attribute.as_str() {
            "pid" => archive.plain(pid),
            "name" => archive.plain(name),
            "cpuUsage" if !is_first => archive.plain(cpu),
            "physFootprint" => archive.plain(footprint),
            _ => archive.instance("NSNull", vec![]),
        });
        let row = row.collect();
        (pid, archive.array(row))
    });
    let rows: Vec<_> = rows.collect();
    let rows = archive.table(rows);
    let end = archive.plain(ticks);
    let cores = archive.plain(6);
    let pages = archive.plain(360_448);
    let load = [
        ("CPU_TotalLoad", 187.5),
        ("CPU_UserLoad", -1.0),
        ("CPU_SystemLoad", -1.0),
        ("CPU_NiceLoad", 0.0),
    ];
    let system = [
        ("Type", archive.plain(33)),
        ("CPUCount", cores.clone()),
        ("EnabledCPUs", cores),
        ("System", archive.array(vec![pages])),
        ("EndMachAbsTime", end.clone()),
        ("SystemCPUUsage", archive.plain_table(load.map(|(name, load)| (name, load.into())))),
    ];
    [archive.table(system), archive.table([("EndMachAbsTime", end), ("Processes", rows)])]
}

pub(super) fn error(description: &str, code: i64) -> Vec<u8> {
    archived(|archive| {
        let about = archive.plain_table([("NSLocalizedDescription", description.into())]);
        let fields = vec![
            ("NSCode", code.into()),
            ("NSDomain", archive.plain("DTXMessage")),
            ("NSUserInfo", about),
        ];
        archive.instance("NSError", fields)
    })
}
