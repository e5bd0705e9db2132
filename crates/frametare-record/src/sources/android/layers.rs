//! Finds the app's layers, and polls them with `dumpsys SurfaceFlinger`.

use std::{io, time::Duration};

use frametare_core::{Event, Timing};

use super::{
    adb::quoted,
    layer_ring::{LayerRing, SHORT_ROWS},
    parse::{self, Latency, LayerName},
    phone::Phone,
    settings::{FrameSource, Settings},
    stream::{DeviceClock, StreamWriter, names_for},
    windows::FAST_REFRESH,
};

/// A window or an app that closes loses its frames since the last poll, so this is short.
const LONGEST_INTERVAL: Duration = Duration::from_millis(333);
const MAX_LAYERS: usize = 8;
/// A layer that a failed list has left out must not give its frames again when it is back.
const MAX_UNLISTED: usize = 64;

#[derive(Default)]
pub struct Layers {
    all: Vec<Layer>,
    refresh: Option<Duration>,
}

pub struct Layer {
    /// The name that `--latency` takes.
    full_name: String,
    pub name: LayerName,
    is_listed: bool,
    pub drawn_by: DrawnBy,
    ring: LayerRing,
    /// `None` until it has a frame, and after a new surface has taken over its stream.
    writer: Option<StreamWriter>,
    /// What the last poll read, until it is taken.
    answer: Option<Latency>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DrawnBy {
    /// The app itself, so that only the layer has its frames.
    App,
    /// hwui, whose dump has the same frames.
    Hwui,
    /// It is a window, and no dump has been made since its first frame.
    Unknown,
}

impl Layer {
    /// When the oldest frame in the last answer was presented. Zero if before the recording.
    pub fn first_frame_at(&self, clock: DeviceClock) -> Option<Duration> {
        let present_ns = self.answer.as_ref()?.presents_ns.iter().flatten().next()?;
        Some(clock.at(*present_ns).unwrap_or_default())
    }
}

impl Layers {
    /// How long the rings can be left alone.
    pub fn interval(&self) -> Duration {
        let refresh = self.refresh.map_or(FAST_REFRESH, |refresh| refresh.min(FAST_REFRESH));
        let is_short = self.all.iter().any(|layer| layer.ring.is_short);
        let frames = if is_short { SHORT_ROWS / 2 } else { 40 };
        (refresh * frames).clamp(Duration::from_millis(100), LONGEST_INTERVAL)
    }

    /// Whether a wanted layer has ever been listed.
    pub fn has_found_any(&self) -> bool {
        !self.all.is_empty()
    }

    /// The names of the streams of listed layers that have had a frame.
    pub fn streams(&self) -> impl Iterator<Item = &str> {
        let writers =
            self.all.iter().filter(|layer| layer.is_listed).flat_map(|layer| &layer.writer);
        writers.filter(|writer| writer.has_frames).map(|writer| &*writer.stream.name)
    }

    /// The listed windows of which it is not known who draws into them.
    pub fn undecided(&mut self) -> impl Iterator<Item = &mut Layer> {
        self.all.iter_mut().filter(|layer| layer.is_listed && layer.drawn_by == DrawnBy::Unknown)
    }

    /// Finds the layers that `--layer` names, or else the app's windows and SurfaceViews.
    pub fn list(
        &mut self,
        phone: &Phone,
        settings: &Settings,
        pids: &[u32],
        now: Duration,
        out: &mut Vec<Event>,
    ) -> io::Result<()> {
        let list = phone.shell("dumpsys SurfaceFlinger --list")?;
        let package = settings.package.split(':').next().unwrap_or_default();
        let part = settings.layer.as_deref().unwrap_or(package);
        let names = parse::layers(&list).filter(|name| name.contains(part));
        let names = Vec::from_iter(names.take(256).map(|full| (full, LayerName::parse(full))));
        let is_wanted = |name: &LayerName| {
            settings.layer.is_some()
                || (name.is_surface_of(package)
                    && name.pid.is_none_or(|pid| pids.contains(&pid))
                    && !names.iter().any(|(_, other)| name.is_container_of(other)))
        };
        for layer in &mut self.all {
            let has_closed = std::mem::take(&mut layer.is_listed)
                && names.iter().all(|(full_name, _)| *full_name != layer.full_name);
            layer
                .writer
                .as_ref()
                .filter(|_| has_closed && !pids.is_empty())
                .inspect(|writer| writer.report_closing(now, out));
        }
        for (full_name, _) in names.iter().filter(|(_, name)| is_wanted(name)) {
            match self.all.iter_mut().find(|layer| layer.full_name == *full_name) {
                Some(known) => known.is_listed = true,
                None => self.add(full_name, settings.frames),
            }
        }
        let unlisted = self.all.iter().filter(|layer| !layer.is_listed).count();
        let excess = unlisted.saturating_sub(MAX_UNLISTED);
        self.all.extract_if(.., |layer| !layer.is_listed).take(excess).for_each(drop);
        Ok(())
    }

    fn add(&mut self, full_name: &str, source: FrameSource) {
        let name = LayerName::parse(full_name);
        let may_be_hwui = source == FrameSource::Auto && !name.is_surface_view;
        self.all.push(Layer {
            full_name: full_name.into(),
            name,
            is_listed: true,
            drawn_by: if may_be_hwui { DrawnBy::Unknown } else { DrawnBy::App },
            ring: LayerRing::default(),
            writer: None,
            answer: None,
        });
    }

    /// Asks for the presents of each layer that hwui is not known to draw into.
    pub fn read(&mut self, phone: &Phone) -> io::Result<()> {
        let wanted =
            self.all.iter_mut().filter(|layer| layer.is_listed && layer.drawn_by != DrawnBy::Hwui);
        for layer in wanted.take(MAX_LAYERS) {
            let command = format!("dumpsys SurfaceFlinger --latency {}", quoted(&layer.full_name));
            layer.answer = Latency::parse(&phone.shell(&command)?).pop();
            self.refresh = layer.answer.as_ref().map(|answer| answer.refresh).or(self.refresh);
        }
        Ok(())
    }

    /// Turns what was read into frames.
    pub fn take(&mut self, clock: DeviceClock, out: &mut Vec<Event>) {
        // A layer that has a stream goes first, so that a new one sees how far that stream has come.
        let mut order = Vec::from_iter(0..self.all.len());
        order.sort_by_key(|index| self.all[*index].writer.is_none());
        for index in order {
            let layer = &mut self.all[index];
            let Some(answer) = layer.answer.take().filter(|_| layer.drawn_by == DrawnBy::App)
            else {
                continue;
            };
            if layer.writer.is_none()
                && let Some(first_ns) = layer.ring.first_new_ns(&answer, clock)
            {
                let title = layer.name.title();
                self.all[index].writer = self.stream_for(&title, first_ns);
            }
            let Layer { ring, writer, .. } = &mut self.all[index];
            // With no new frame, nothing is written.
            let unused = &mut StreamWriter::new(String::new(), Timing::BetweenPresents);
            let writer = writer.as_mut().unwrap_or(unused);
            ring.take(&answer, clock, writer, out);
            if answer.rows > 0 {
                writer.read_at = clock.now;
            }
        }
    }

    /// A surface that is made anew goes on in the stream of the one before, which may still be listed.
    fn stream_for(&mut self, title: &str, first_ns: i64) -> Option<StreamWriter> {
        names_for(title).find_map(|name| {
            let has_name = |layer: &&mut Layer| {
                layer.writer.as_ref().is_some_and(|writer| writer.stream.name == name)
            };
            match self.all.iter_mut().find(has_name) {
                None => Some(StreamWriter::new(name, Timing::BetweenPresents)),
                Some(old) if !old.is_listed || old.ring.latest_ns < Some(first_ns) => {
                    old.writer.take()
                }
                Some(_) => None,
            }
        })
    }
}
