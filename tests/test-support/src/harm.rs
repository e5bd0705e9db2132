//! Seeded cases for the property tests of verdicts.
#![allow(missing_docs, reason = "the names say it")]

use fastrand::Rng;

use crate::script::{Incident, Incident::*, LENGTH_MS, Script, Source};

const CASES_PER_SOURCE: u64 = 60;
/// A frame time at which a run is slow before any harm.
const SLOW_FRAME_MS: u64 = 40;

/// A run that is sound or already slow, and one or two harms for it.
#[derive(Debug)]
pub struct Case {
    pub unharmed: Script,
    pub harms: Vec<(Incident, u64)>,
}

impl Case {
    pub fn harmed(&self) -> Script {
        self.unharmed.with(&self.harms)
    }

    pub fn has(&self, kinds: &[Incident]) -> bool {
        self.harms.iter().any(|(kind, _)| kinds.contains(kind))
    }

    /// A log ends at its last frame, and an app that has quit is past harm.
    pub fn must_fail(&self) -> bool {
        self.has(&[Freeze, Hang, Crash, Cut, Disconnect]) && !self.has(&[Quit])
    }
}

/// Calls `test` with seeded cases of each source, whose harms come from `first_ms` on.
pub fn each_case(first_ms: u64, test: impl Fn(&Case)) {
    for source in Source::ALL {
        for seed in 0..CASES_PER_SOURCE {
            let random = &mut Rng::with_seed(seed);
            let kinds = source.harms();
            let first = kinds[seed as usize % kinds.len()];
            let second = random.choice(kinds).filter(|_| random.bool());
            let harms = [Some(first), second].into_iter().flatten();
            let harms = harms.map(|kind| (kind, random.u64(first_ms..LENGTH_MS - 3000))).collect();
            let frame_ms = if random.bool() { 16 } else { SLOW_FRAME_MS };
            test(&Case {
                unharmed: Script { frame_ms, ..Script::sound(source, 100 * seed) },
                harms,
            });
        }
    }
}

/// Calls `test` with seeded sound runs of each source, in which things happen that are no harm.
pub fn each_harmless_run(test: impl Fn(&Script)) {
    for source in Source::ALL {
        for seed in 0..12 {
            let random = &mut Rng::with_seed(seed);
            let kinds = source.harmless().into_iter().filter(|_| random.bool());
            let times = (0..).map(|index| Rng::with_seed(seed + index).u64(1000..LENGTH_MS - 1100));
            test(&Script::sound(source, 100 * seed).with(&Vec::from_iter(kinds.zip(times))));
        }
    }
}

/// Rules that a sound run of the source passes, and rules that it only just fails.
pub fn rules(source: Source) -> (Vec<&'static str>, Vec<&'static str>) {
    let frames = [
        ("frames.fps >= 15", "frames.fps >= 55"),
        ("frames.p95_ms <= 150", "frames.p95_ms <= 45"),
        ("frames.max_ms <= 900", "frames.max_ms <= 45"),
        ("frames.hitches < 200", "frames.hitches == 0"),
    ];
    let cpu = ("process.cpu.mean < 100", "process.cpu.mean < 39");
    let memory = ("gpu_memory.peak_bytes <= 200MiB", "gpu_memory.peak_bytes <= 99MiB");
    let stalls = ("stalls.count < 100", "stalls.count == 0");
    let pairs = match source {
        Source::Log => frames.to_vec(),
        Source::Hud => [&frames[..], &[cpu, memory, stalls]].concat(),
        Source::Ios => vec![("ios.foreground.fps.min >= 15", "ios.foreground.fps.mean >= 55"), cpu],
        _ => [&frames[..], &[cpu, memory]].concat(),
    };
    pairs.into_iter().unzip()
}
