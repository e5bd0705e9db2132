//! What the HUD looks like. It is quads and glyphs in one layer: no paths and no nested elements.

mod chart;
mod glyphs;
mod layer;
mod palette;
mod text;
mod why;

use std::time::Duration;

use frametare_core::{FrameHistory, LiveBreakdown, SlownessHistory};
use gpui::{Bounds, MouseButton, Pixels, Point, Size, Window, fill, point, px, size};

use self::{
    glyphs::Typesetter,
    palette::{Colors, Ink},
    text::Text,
};
use crate::{
    Headline,
    meter::{Figures, Meter},
};

/// Figures that change faster than this cannot be read.
const HOLD: Duration = Duration::from_millis(500);

const PADDING_PX: f32 = 8.;
const CONTENT_WIDTH_PX: f32 = 180.;
const CHART_HEIGHT_PX: f32 = 46.;
/// The top of the chart, which lies behind the headline. The budget line stays below it.
const HEADLINE_HEIGHT_PX: f32 = 21.;

/// The strip at the bottom, which opens and closes the details.
const CONTROL_HEIGHT_PX: f32 = 16.;

/// What the user has chosen with clicks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    pub folded: bool,
    pub headline: Headline,
    pub details: bool,
}

/// The chart as it was when the pointer came onto it.
struct Held {
    history: FrameHistory,
    slowness: SlownessHistory,
    /// The share of the chart's width at which the chosen bar is, and its frame.
    pointed: Option<(f32, LiveBreakdown)>,
}

#[derive(Default)]
pub(crate) struct Panel {
    pub mode: Mode,
    /// The figures on display, and since when.
    shown: Option<(Figures, Duration)>,
    text: Text,
    held: Option<Box<Held>>,
    /// What the app last said of the details. Only a change in that overrides the control.
    details_of_app: Option<bool>,
    /// How many frames there had been when the chart was last painted.
    charted_frames: u64,
    typesetter: Typesetter,
    colors: Colors,
}

impl Panel {
    /// Whether the figures have stood long enough to be replaced.
    pub fn is_due(&self, now: Duration) -> bool {
        !self.is_held() && self.shown.is_none_or(|(_, since)| now.saturating_sub(since) >= HOLD)
    }

    /// Whether a frame with `figures` would look different from the last one painted.
    pub fn would_change(&self, mut figures: Figures, meter: &Meter) -> bool {
        let shown = self.shown.and_then(|(shown, _)| shown.resources);
        if shown.is_some_and(|shown| !meter.resources_moved_from(&shown)) {
            figures.resources = shown;
        }
        let chart_is_behind =
            !self.mode.folded && self.charted_frames != meter.history.frames_counted();
        chart_is_behind
            || !self.typesetter.is_current()
            || Text::new(&figures, self.mode) != self.text
    }

    pub fn show(&mut self, figures: Figures, since: Duration) {
        self.shown = Some((figures, since));
        if !self.is_held() {
            self.set_text(Text::new(&figures, self.mode));
        }
    }

    fn set_text(&mut self, text: Text) {
        if text != self.text {
            self.text = text;
            self.typesetter.invalidate();
        }
    }

    /// Acts on a click, and says whether that changed anything.
    pub fn click(&mut self, button: MouseButton, place: Point<Pixels>) -> bool {
        let is_on_control =
            !self.mode.folded && place.y >= self.size().height - px(CONTROL_HEIGHT_PX);
        match (button, self.mode.headline) {
            (MouseButton::Left, _) if is_on_control => self.mode.details = !self.mode.details,
            (MouseButton::Left, _) => self.mode.folded = !self.mode.folded,
            (MouseButton::Right, Headline::MaxFps) => self.mode.headline = Headline::Fps,
            (MouseButton::Right, Headline::Fps) => self.mode.headline = Headline::MaxFps,
            _ => return false,
        }
        self.held = None;
        self.show_again();
        true
    }

    fn show_again(&mut self) {
        if let Some((figures, since)) = self.shown {
            self.show(figures, since);
        }
    }

    pub fn set_details(&mut self, details: bool) {
        if self.details_of_app.replace(details) != Some(details) {
            self.mode.details = details;
            self.show_again();
        }
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub fn pointed_frame(&self) -> Option<&LiveBreakdown> {
        self.held.as_ref()?.pointed.as_ref().map(|(_, frame)| frame)
    }

    /// Follows the pointer, which is at `place` on the panel or not on it. It says whether that changed anything.
    pub fn point_at(&mut self, place: Option<Point<Pixels>>, meter: &Meter) -> bool {
        let chart = chart_bounds(Point::default());
        let Some(place) = place.filter(|place| !self.mode.folded && chart.contains(place)) else {
            let was_held = self.held.take().is_some();
            if was_held {
                self.show_again();
            }
            return was_held;
        };
        let was_held = self.is_held();
        let held = self.held.get_or_insert_with(|| {
            Box::new(Held {
                history: meter.history.clone(),
                slowness: meter.slowness.clone(),
                pointed: None,
            })
        });
        let draw = chart::draw_at(
            &held.history,
            (place.x - chart.origin.x) / chart.size.width,
            CONTENT_WIDTH_PX,
        );
        let pointed =
            draw.and_then(|(across, draw)| Some((across, *held.slowness.frame_of_draw(draw.end)?)));
        let has_changed = std::mem::replace(&mut held.pointed, pointed) != pointed || !was_held;
        self.set_text(Text::of_frame(self.pointed_frame(), self.size()));
        has_changed
    }

    pub fn size(&self) -> Size<Pixels> {
        self.text.panel_size
    }

    pub fn paint(&mut self, origin: Point<Pixels>, meter: &Meter, window: &mut Window) {
        // On whole device pixels, edges and glyphs stay crisp wherever the layout put us.
        let scale = window.scale_factor();
        let origin = origin.map(|coordinate| (coordinate * scale).round() / scale);
        let bounds = Bounds::new(origin, self.size());
        self.charted_frames = meter.history.frames_counted();
        layer::paint_layer(window, &mut |window| {
            window.paint_quad(fill(bounds, self.colors.panel).corner_radii(px(5.)));
            let chart = chart_bounds(origin);
            if !self.mode.folded {
                let history = self.held.as_ref().map_or(&meter.history, |held| &held.history);
                chart::paint(chart, history, meter.budget(), &self.colors, window);
            }
            if let Some((across, _)) = self.held.as_ref().and_then(|held| held.pointed) {
                let tick = point(
                    chart.origin.x + (chart.size.width * across).floor() - px(1.),
                    chart.bottom(),
                );
                window
                    .paint_quad(fill(Bounds::new(tick, size(px(3.), px(3.))), Ink::Plain.color()));
            }
            for block in &self.text.blocks {
                let corner = origin + point(px(PADDING_PX + block.left), px(block.top));
                window.paint_quad(fill(
                    Bounds::new(corner, size(px(block.width), px(block.height))),
                    block.ink.color(),
                ));
            }
            self.typesetter.paint(&self.text, origin, window);
        });
    }
}

fn chart_bounds(panel_origin: Point<Pixels>) -> Bounds<Pixels> {
    Bounds::new(
        panel_origin + point(px(PADDING_PX), px(PADDING_PX)),
        size(px(CONTENT_WIDTH_PX), px(CHART_HEIGHT_PX)),
    )
}
