//! Polls the app's windows and layers.

use std::{io, time::Duration};

use frametare_core::{Event, Timing};

use crate::{
    FrameSource, Phone, Settings,
    adb::quoted,
    parse::{self, Framestats, Latency},
    rings::{Rings, Timeline, key_of},
};

const LIST_EVERY: Duration = Duration::from_millis(600);
/// A third of a ring at 120 Hz. A display at 60 may go to 120 between two polls.
const LONGEST_WAIT: Duration = Duration::from_millis(333);
const MAX_LAYERS: usize = 8;

#[derive(Default)]
pub struct Frames {
    windows: Rings,
    layers: Rings,
    /// The device's time at the recording's zero, once it has told its time.
    zero_ns: Option<i128>,
    refresh: Option<Duration>,
    rows_have_period: bool,
    listed_at: Option<Duration>,
}

impl Frames {
    /// How long the rings can be left alone.
    pub fn wait(&self) -> Duration {
        let budgets = self.windows.live.iter().filter_map(|(_, ring)| ring.stream.budget);
        budgets
            .chain(self.refresh)
            .map(|refresh| refresh * 40)
            .fold(LONGEST_WAIT, Duration::min)
            .max(Duration::from_millis(100))
    }

    /// Each stream that has had a frame, and the command that it is from.
    pub fn chosen(&self) -> impl Iterator<Item = String> {
        [(&self.windows, "gfxinfo"), (&self.layers, "SurfaceFlinger")].into_iter().flat_map(
            |(rings, source)| {
                rings
                    .live
                    .iter()
                    .filter(|(_, ring)| ring.has_frames)
                    .map(move |(_, ring)| format!("{source}: {}", ring.stream.name))
            },
        )
    }

    /// Gives back what gfxinfo printed, which has the GPU's caches too.
    pub fn poll(
        &mut self,
        phone: &Phone,
        settings: &Settings,
        now: &dyn Fn() -> Duration,
        out: &mut Vec<Event>,
    ) -> io::Result<String> {
        let is_listing = self.listed_at.is_none_or(|at| now().saturating_sub(at) >= LIST_EVERY);
        if is_listing && !self.rows_have_period {
            // With no layer it prints only the period. From Android 12 on, a window's rows have that.
            self.refresh = Latency::parse(&phone.shell("dumpsys SurfaceFlinger --latency")?)
                .pop()
                .map(|it| it.refresh);
        }
        let wants_windows = settings.frames != FrameSource::SurfaceFlinger;
        let asked = now();
        let text = phone.shell(&format!(
            "dumpsys gfxinfo {}{}",
            quoted(&settings.package),
            if wants_windows { " framestats" } else { "" }
        ))?;
        let (answered, dump) = (now(), Framestats::parse(&text));
        if let Some(uptime_ns) = dump.uptime_ns {
            // It read its clock, to the millisecond, between the question and the answer.
            let [least, most] =
                [answered, asked].map(|at| i128::from(uptime_ns) - at.as_nanos() as i128);
            self.zero_ns =
                Some(self.zero_ns.unwrap_or(most).clamp(least.min(most), most + 1_000_000));
        }
        let Some(zero_ns) = self.zero_ns else { return Ok(text) };

        self.windows.keep_only(|key| dump.windows.iter().any(|window| key_of(window) == key));
        self.rows_have_period |=
            dump.windows.iter().flat_map(|window| &window.rows).any(|row| row.refresh.is_some());
        for window in &dump.windows {
            self.windows.take_window(
                window,
                self.refresh,
                Timeline { zero_ns, now: answered },
                out,
            );
        }
        if is_listing {
            self.listed_at = Some(now());
            // With no answer from the app, its windows would be taken for a native activity's.
            if settings.frames != FrameSource::Gfxinfo
                && !text.contains("Failure while dumping")
                && dump.uptime_ns.is_some()
            {
                self.choose_layers(&phone.shell("dumpsys SurfaceFlinger --list")?, settings);
            }
        }
        for (name, ring) in &mut self.layers.live {
            let answer =
                phone.shell(&format!("dumpsys SurfaceFlinger --latency {}", quoted(name)))?;
            if let Some(latency) = Latency::parse(&answer).pop() {
                ring.take_layer(&latency, Timeline { zero_ns, now: now() }, out);
            }
        }
        Ok(text)
    }

    fn choose_layers(&mut self, list: &str, settings: &Settings) {
        let is_drawn_by_hwui = |name: &str| {
            let activity =
                |key: &str| key.split('/').nth(1).is_none_or(|activity| name.contains(activity));
            self.windows.live.iter().any(|(key, _)| activity(key))
        };
        let has_blast = |name: &str| {
            !name.contains("(BLAST)") && list.contains(&format!("{}(BLAST)", without_number(name)))
        };
        let is_wanted = |name: &&str| match &settings.layer {
            Some(part) => name.contains(part),
            // A native activity draws straight into its window, whose frames hwui then knows nothing of.
            None => {
                names_package(name, &settings.package)
                    && ((is_surface_view(name) && !has_blast(name))
                        || (is_window(name, &settings.package) && !is_drawn_by_hwui(name)))
            }
        };
        let wanted: Vec<_> = parse::layers(list).filter(is_wanted).take(MAX_LAYERS).collect();
        self.layers.keep_only(|name| wanted.contains(&name));
        for name in wanted {
            // A window's layer has the name that its stream from gfxinfo would have.
            let title = format!(
                "{}{}",
                without_number(name),
                if is_surface_view(name) { "" } else { " (layer)" }
            );
            self.layers.get(name, &title, Timing::BetweenPresents);
        }
    }
}

/// A layer's number changes when its surface is made anew.
fn without_number(name: &str) -> &str {
    name.rsplit_once('#')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(name, |(title, _)| title)
}

/// `com.example` is not in `com.example.other/…`.
fn names_package(name: &str, package: &str) -> bool {
    let is_part = |it: char| it.is_alphanumeric() || matches!(it, '.' | '_');
    name.match_indices(package).any(|(at, _)| {
        !name[..at].ends_with(is_part) && !name[at + package.len()..].starts_with(is_part)
    })
}

fn is_surface_view(name: &str) -> bool {
    name.contains("SurfaceView") && !name.contains("Background for")
}

fn is_window(name: &str, package: &str) -> bool {
    // Containers such as `ActivityRecord{…` have words before the package. A hash may stand there on a real one.
    let name = name
        .split_once(' ')
        .filter(|(hash, _)| hash.chars().all(|it| it.is_ascii_hexdigit()))
        .map_or(name, |(_, rest)| rest);
    name.starts_with(package)
}
