//! The overlay: paints its panel a few times a second, and answers its keys. The hooks copy the panel to the screen.

mod canvas;
mod last_minute;
mod panel;
mod pixels;
mod resources;

use std::{
    cell::Cell,
    path::PathBuf,
    sync::mpsc::{self, Receiver},
    thread::JoinHandle,
    time::Duration,
};

use anyhow::{Result, ensure};
use frametare_core::{Event, Info, Row};
use frametare_link::protocol::{Key, Placement};
use frametare_record::{Controller, Notice, Observer, Overlay};
use frametare_report::{LiveFrames, format::printable};
use itertools::Itertools;

use self::{
    canvas::Font,
    last_minute::LastMinute,
    panel::{Content, Layout},
    resources::Resources,
};
use crate::{
    args::{Corner, NamedKey, PanelArgs},
    output, output_file,
};

const PAINT_INTERVAL: Duration = Duration::from_millis(250);
const MESSAGE_TIME: Duration = Duration::from_secs(4);
/// A window that has been too small for this long is no splash screen.
const SMALL_WINDOW_TIME: Duration = Duration::from_secs(3);
/// The places of the keys.
const HIDE: usize = 0;
const MARK: usize = 1;
const SAVE: usize = 2;

/// Follows a recording for the overlay, and passes all of it on.
pub struct Overlaid<'a> {
    inner: &'a mut dyn Observer,
    link: Overlay,
    args: PanelArgs,
    corner: Corner,
    presses: Receiver<usize>,
    /// A press that has been taken from `presses`, and not answered.
    first_press: Cell<Option<usize>>,
    frames: LiveFrames,
    resources: Resources,
    last_minute: LastMinute,
    font: Font,
    is_hidden: bool,
    /// It stands in the place of the last hitch, until that time.
    message: Option<(String, Duration)>,
    saves: Vec<JoinHandle<Result<PathBuf>>>,
    /// For how long the window has had no room. `None` once that has been said, or the panel has been shown.
    cramped_for: Option<Duration>,
    painted_at: Duration,
}

impl<'a> Overlaid<'a> {
    pub fn new(
        args: PanelArgs,
        corner: Corner,
        controller: Controller,
        inner: &'a mut dyn Observer,
    ) -> Result<Self> {
        let keys = [&args.hide_key, &args.mark_key, &args.save_key].map(|named| named.key);
        ensure!(
            keys.iter()
                .filter(|key| **key != Key::default())
                .map(|key| (key.code, key.modifiers))
                .all_unique(),
            "--hide-key, --mark-key and --save-key must be different keys"
        );
        let (pressed, presses) = mpsc::channel();
        let link = Overlay::new(keys, move |index| match index {
            MARK => controller.mark(&controller.next_marker_name()),
            // An app that draws only on input is about to draw for this very key.
            _ => {
                _ = pressed.send(index);
                controller.wake();
            }
        });
        Ok(Self {
            inner,
            link,
            args,
            corner,
            presses,
            first_press: Cell::new(None),
            frames: LiveFrames::default(),
            resources: Resources::default(),
            last_minute: LastMinute::default(),
            font: Font::new(),
            is_hidden: false,
            message: None,
            saves: Vec::new(),
            cramped_for: Some(Duration::ZERO),
            painted_at: Duration::ZERO,
        })
    }

    pub fn link(&self) -> Overlay {
        self.link.clone()
    }

    /// The keys in these places, each with what it does. Keys work only on Linux.
    fn key_hints(&self, places: &[usize]) -> impl Iterator<Item = String> {
        let PanelArgs { hide_key, mark_key, save_key, .. } = &self.args;
        let keys = [(hide_key, "hides"), (mark_key, "marks"), (save_key, "saves 60 s")];
        places
            .iter()
            .map(move |place| keys[*place])
            .filter(|(named, _)| cfg!(target_os = "linux") && named.key != Key::default())
            .map(|(NamedKey { name, .. }, action)| format!("{name} {action}"))
    }

    fn next_painting(&self) -> Duration {
        self.first_press.set(self.first_press.get().or_else(|| self.presses.try_recv().ok()));
        self.painted_at
            + if self.first_press.get().is_some() { Duration::ZERO } else { PAINT_INTERVAL }
    }

    fn answer_keys(&mut self, now: Duration) {
        for key in self.first_press.take().into_iter().chain(self.presses.try_iter()) {
            if key == HIDE {
                self.is_hidden = !self.is_hidden;
            } else if key == SAVE && self.saves.is_empty() {
                let path = output_file::new_recording_in(
                    self.args.save_in.as_deref().unwrap_or("".as_ref()),
                );
                self.saves.push(self.last_minute.save(path, now));
            }
        }
    }

    fn report_saves(&mut self, now: Duration, should_wait: bool) {
        for save in self.saves.extract_if(.., |save| should_wait || save.is_finished()) {
            let message = match save.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            {
                Ok(path) => {
                    output::say(&format!("saved the last minute in {}", path.display()));
                    format!("Saved {}", path.file_name().unwrap_or_default().display())
                }
                Err(error) => {
                    output::warn(&[format!(
                        "{error}: {}; --save-in chooses another folder",
                        error.root_cause()
                    )]);
                    format!("Not saved: {}", error.root_cause())
                }
            };
            self.message = Some((message, now + MESSAGE_TIME));
        }
    }

    fn paint(&mut self, now: Duration) {
        let layout_for = |size: [u32; 2]| {
            Layout::new(self.args.overlay_scale.unwrap_or_else(|| panel::scale_for(size)))
        };
        let fits = |size| layout_for(size).fits(size);
        let target = self.link.choose_target(fits);
        let figures =
            self.frames.figures(target.as_ref().and_then(|target| target.stream.as_deref()), now);
        let Some(target) = target else { return };
        let layout = layout_for(target.size);
        if !fits(target.size) {
            self.cramped_for = self.cramped_for.map(|time| time + PAINT_INTERVAL);
            if self.cramped_for.take_if(|time| *time >= SMALL_WINDOW_TIME).is_some() {
                let ([width, height], [least_width, least_height]) = (target.size, layout.size);
                output::warn(&[format!(
                    "the overlay needs {least_width} × {least_height} pixels, and the app's window has {width} × {height}; make that larger, or lower --overlay-scale"
                )]);
            }
            return target.hide();
        }
        self.cramped_for = None;
        if self.is_hidden {
            return target.hide();
        }
        self.message.take_if(|(_, until)| *until <= now);
        let hints = self.key_hints(&[HIDE, SAVE]).join("\n");
        let content = Content {
            figures: figures.as_ref(),
            readings: self.resources.readings(now),
            message: self.message.as_ref().map(|(text, _)| text.as_str()),
            hints: &hints,
            now,
        };
        let canvas = layout.paint(&content, &mut self.font);
        let placement = Placement {
            width: layout.size[0],
            height: layout.size[1],
            margin: layout.margin(),
            is_right: matches!(self.corner, Corner::TopRight | Corner::BottomRight),
            is_bottom: matches!(self.corner, Corner::BottomLeft | Corner::BottomRight),
        };
        target.show(placement, &pixels::encode(&canvas.pixels, target.format));
    }
}

impl Observer for Overlaid<'_> {
    fn on_notice(&mut self, notice: Notice) {
        self.inner.on_notice(notice);
    }

    fn on_info(&mut self, info: &Info) {
        self.frames.set_info(info);
        self.last_minute.set_info(info);
        self.inner.on_info(info);
    }

    fn on_start(&mut self) {
        let hints = self.key_hints(&[HIDE, MARK, SAVE]).join(", ");
        if !hints.is_empty() {
            self.inner.on_notice(Notice::Info(format!("in the app's window, {hints}")));
        }
        self.inner.on_start();
    }

    fn on_event(&mut self, event: &Event) {
        self.last_minute.push(event, self.painted_at);
    }

    fn on_row(&mut self, row: Row) {
        if let Row::Marker(marker) = &row {
            self.message = Some((
                format!("Marked: {}", printable(&marker.name)),
                marker.at + MESSAGE_TIME / 2,
            ));
        }
        self.frames.push(&row);
        self.resources.push(&row);
        self.inner.on_row(row);
    }

    fn next_tick(&self) -> Duration {
        self.inner.next_tick().min(self.next_painting())
    }

    fn wakes_for_ticks(&self) -> bool {
        true
    }

    fn on_tick(&mut self, now: Duration) {
        if now >= self.next_painting() {
            self.painted_at = now;
            self.answer_keys(now);
            self.report_saves(now, false);
            self.paint(now);
            output::warn(&self.link.take_warnings());
        }
        if now >= self.inner.next_tick() {
            self.inner.on_tick(now);
        }
    }

    fn on_end(&mut self) {
        self.inner.on_end();
        self.answer_keys(self.painted_at + PAINT_INTERVAL);
        self.report_saves(self.painted_at, true);
        output::warn(&self.link.take_warnings());
    }
}
