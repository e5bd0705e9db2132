//! A `framestats` or `--latency` dump that someone has saved.

mod programs;

use std::time::Duration;

use frametare_core::{Event, Sampling, Timing};

use super::{
    cache_samples::cache_samples,
    layer_ring::LayerRing,
    parse::{self, Caches, Framestats, Latency},
    stream::{DeviceClock, StreamWriter},
    window_ring::WindowRings,
};
use crate::sources::phone::Stamp;

/// One dump, or several that a loop has appended. Its time starts at its first frame.
/// Reading one with no frames fails, with the likely reason.
#[derive(Debug)]
pub struct DumpEvents {
    /// Which command printed it.
    pub format: &'static str,
    /// The time until its last frame.
    pub duration: Duration,
    /// Its frames, and the GPU's caches if it has them.
    pub events: Vec<Event>,
}

impl DumpEvents {
    /// Whether a text with this start is a dump.
    pub fn is_dump(start: &str) -> bool {
        let has_digit = |line: &&str| line.contains(|character: char| character.is_ascii_digit());
        let is_only_period = || parse::lines(start).filter(has_digit).count() == 1;
        is_gfxinfo(start)
            || Latency::parse(start).iter().any(|answer| answer.rows > 0 || is_only_period())
    }

    /// The packages in a dump of `gfxinfo`, the likeliest to be the user's app first.
    pub(crate) fn programs(text: &str) -> Vec<&str> {
        programs::ranked(text)
    }

    /// Reads the part of a dump of `gfxinfo` that is about one package.
    pub(crate) fn read_program(text: &str, package: &str) -> Result<Self, &'static str> {
        Self::from_gfxinfo(&programs::only(text, package))
    }

    /// Reads a dump. Of several packages, it reads the first of `programs`, and warns of the others.
    pub fn read(text: &str) -> Result<Self, &'static str> {
        if !is_gfxinfo(text) {
            return Self::from_latency(text);
        }
        let [chosen, others @ ..] = &programs::ranked(text)[..] else {
            return Self::from_gfxinfo(text);
        };
        let mut dump = Self::read_program(text, chosen)?;
        if !others.is_empty() {
            let named = others[..others.len().min(10)].join(", ");
            let count = others.len() + 1;
            let text = format!(
                "the dump has {count} programs, and only {chosen} was read; --process chooses another: {named}"
            );
            dump.events.push(Event::warning(Duration::ZERO, text));
        }
        Ok(dump)
    }

    fn from_gfxinfo(text: &str) -> Result<Self, &'static str> {
        let windows = Framestats::parse(text).windows;
        let rows = || windows.iter().flat_map(|window| &window.rows);
        let Some(clock) =
            clock_spanning(rows().flat_map(|row| [row.intended_ns, row.completed_ns]))
        else {
            return Err(if text.contains("No process found") {
                "the app was not running; open it, and dump again"
            } else if windows.is_empty() {
                "it has no PROFILEDATA; run `dumpsys gfxinfo PACKAGE framestats` while the app is in front"
            } else {
                "its rows are empty or flagged. The screen was still, or the app draws into a SurfaceView, as games do; \
                 for those, use `dumpsys SurfaceFlinger --latency LAYER`"
            });
        };
        let (mut rings, mut events) = (WindowRings::default(), Vec::new());
        windows.iter().for_each(|window| rings.take(window, None, clock, &mut events));
        let last_dump = text.rsplit("Uptime:").next().unwrap_or(text);
        let stamp =
            Stamp { at: clock.now, epoch: 0, pid: windows.last().map_or(0, |window| window.pid) };
        if let Some(caches) = Caches::parse(last_dump) {
            events.extend(cache_samples(&caches, stamp, Sampling::Gauge));
        }
        Ok(Self::new("Android framestats", clock, events))
    }

    fn from_latency(text: &str) -> Result<Self, &'static str> {
        let mut answers = Latency::parse(text);
        answers.sort_by_key(|answer| answer.presents_ns.iter().flatten().next().copied());
        let Some(clock) = clock_spanning(
            answers.iter().flat_map(|answer| answer.presents_ns.iter().flatten().copied()),
        ) else {
            return Err(if answers.iter().any(|answer| answer.rows > 0) {
                "its layer has never shown one. From Android 12 on, a SurfaceView's are on the layer with (BLAST) in its name"
            } else {
                "it has only the refresh period, so no layer has that name; take the exact one from `dumpsys SurfaceFlinger --list`, in quotes"
            });
        };
        let (mut ring, mut events) = (LayerRing::default(), Vec::new());
        let mut writer = StreamWriter::new("layer".into(), Timing::BetweenPresents);
        answers.iter().for_each(|answer| ring.take(answer, clock, &mut writer, &mut events));
        Ok(Self::new("SurfaceFlinger latency", clock, events))
    }

    fn new(format: &'static str, clock: DeviceClock, mut events: Vec<Event>) -> Self {
        // A dump is a full ring by nature. Only what falls between two dumps of one stream is lost.
        let mut streams = Vec::new();
        events.retain(|event| match event {
            Event::Frame(stream, ..) if !streams.contains(&stream.name) => {
                streams.push(stream.name.clone());
                true
            }
            Event::Loss(loss) => loss.stream.as_ref().is_none_or(|name| streams.contains(name)),
            _ => true,
        });
        Self { format, duration: clock.now, events }
    }
}

fn is_gfxinfo(text: &str) -> bool {
    let signs = [
        "Graphics Acceleration Info",
        "Graphics info for pid",
        "No process found for",
        "---PROFILEDATA---",
    ];
    signs.iter().any(|sign| text.contains(sign))
        || parse::lines(text)
            .any(|line| line.starts_with("Flags,") && line.contains("IntendedVsync"))
}

fn clock_spanning(times_ns: impl Iterator<Item = i64> + Clone) -> Option<DeviceClock> {
    let (first, last) = (times_ns.clone().min()?, times_ns.max()?);
    Some(DeviceClock { zero_ns: first.into(), now: Duration::from_nanos(last.abs_diff(first)) })
}
