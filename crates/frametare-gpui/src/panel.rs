//! What the HUD looks like. It is rectangles and glyphs in one layer: no paths and no nested elements.

mod chart;
mod glyphs;
mod layer;
mod palette;
mod text;
mod why;

use std::time::Duration;

use frametare_hud::{FrameHistory, LiveBreakdown, SlownessHistory};
use gpui::{
    Bounds, BoxShadow, Hsla, MouseButton, Pixels, Point, Size, StrikethroughStyle, Window, point,
    px, size,
};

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
const MIN_DISPLAY_TIME: Duration = Duration::from_millis(500);

const CORNER_RADIUS_PX: f32 = 5.;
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

/// A copy of the chart's data from when the pointer entered it, so that the bars hold still.
struct HeldChart {
    history: FrameHistory,
    slowness: SlownessHistory,
    /// `None` if there is no frame under the pointer.
    pointed: Option<PointedFrame>,
}

#[derive(Clone, Copy, PartialEq)]
struct PointedFrame {
    /// The middle of the frame's bar, as a fraction of the chart's width.
    x_fraction: f32,
    breakdown: LiveBreakdown,
}

#[derive(Clone, Copy)]
struct ShownFigures {
    figures: Figures,
    since: Duration,
}

#[derive(Default)]
pub(crate) struct Panel {
    pub mode: Mode,
    /// The figures on display, and since when.
    shown: Option<ShownFigures>,
    text: Text,
    held: Option<Box<HeldChart>>,
    /// The last value passed to `set_details`. Only a change in it overrides the user's choice.
    details_set_by_app: Option<bool>,
    /// How many frames there had been when the chart was last painted.
    charted_frames: u64,
    typesetter: Typesetter,
    colors: Colors,
}

impl Panel {
    /// Whether the figures have been shown long enough to be replaced.
    pub fn is_due(&self, now: Duration) -> bool {
        !self.is_held()
            && self.shown.is_none_or(|shown| now.saturating_sub(shown.since) >= MIN_DISPLAY_TIME)
    }

    /// Whether a frame with `figures` would look different from the last one painted.
    pub fn would_change(&self, mut figures: Figures, meter: &Meter) -> bool {
        let shown = self.shown.and_then(|shown| shown.figures.resources);
        if shown.is_some_and(|shown| !meter.resources_changed_from(&shown)) {
            figures.resources = shown;
        }
        let chart_is_behind =
            !self.mode.folded && self.charted_frames != meter.history.frames_counted();
        chart_is_behind
            || !self.typesetter.is_current()
            || Text::new(&figures, self.mode) != self.text
    }

    pub fn show(&mut self, figures: Figures, since: Duration) {
        self.shown = Some(ShownFigures { figures, since });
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

    /// Handles a click. Returns whether the panel changed.
    pub fn click(&mut self, button: MouseButton, position: Point<Pixels>) -> bool {
        let is_on_control =
            !self.mode.folded && position.y >= self.size().height - px(CONTROL_HEIGHT_PX);
        match (button, self.mode.headline) {
            (MouseButton::Left, _) if is_on_control => self.mode.details = !self.mode.details,
            (MouseButton::Left, _) => self.mode.folded = !self.mode.folded,
            (MouseButton::Right, Headline::MaxFps) => self.mode.headline = Headline::Fps,
            (MouseButton::Right, Headline::Fps) => self.mode.headline = Headline::MaxFps,
            _ => return false,
        }
        self.held = None;
        self.rebuild_text();
        true
    }

    fn rebuild_text(&mut self) {
        if let Some(ShownFigures { figures, since }) = self.shown {
            self.show(figures, since);
        }
    }

    pub fn set_details(&mut self, details: bool) {
        if self.details_set_by_app.replace(details) != Some(details) {
            self.mode.details = details;
            self.rebuild_text();
        }
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub fn pointed_frame(&self) -> Option<&LiveBreakdown> {
        self.held.as_ref()?.pointed.as_ref().map(|pointed| &pointed.breakdown)
    }

    /// Handles a pointer move. `position` is relative to the panel, or `None` if the pointer is
    /// outside it. Returns whether the panel changed.
    pub fn on_pointer_move(&mut self, position: Option<Point<Pixels>>, meter: &Meter) -> bool {
        let chart = chart_bounds(Point::default());
        let Some(position) =
            position.filter(|position| !self.mode.folded && chart.contains(position))
        else {
            let was_held = self.held.take().is_some();
            if was_held {
                self.rebuild_text();
            }
            return was_held;
        };
        let was_held = self.is_held();
        let held = self.held.get_or_insert_with(|| {
            Box::new(HeldChart {
                history: meter.history.clone(),
                slowness: meter.slowness.clone(),
                pointed: None,
            })
        });
        let draw = chart::draw_at(
            &held.history,
            (position.x - chart.origin.x) / chart.size.width,
            CONTENT_WIDTH_PX,
        );
        let pointed = draw.and_then(|(x_fraction, draw)| {
            Some(PointedFrame { x_fraction, breakdown: *held.slowness.frame_of_draw(draw.end)? })
        });
        let has_changed = std::mem::replace(&mut held.pointed, pointed) != pointed || !was_held;
        self.set_text(Text::for_frame(self.pointed_frame(), self.size()));
        has_changed
    }

    pub fn size(&self) -> Size<Pixels> {
        self.text.panel_size
    }

    pub fn paint(&mut self, origin: Point<Pixels>, meter: &Meter, window: &mut Window) {
        // On whole device pixels, edges and glyphs stay crisp wherever the layout put us.
        let origin = origin.map(|coordinate| snapped(coordinate, window));
        let bounds = Bounds::new(origin, self.size().map(|length| snapped(length, window)));
        self.charted_frames = meter.history.frames_counted();
        layer::paint_layer(window, &mut |window| {
            paint_ground(bounds, self.colors.panel, window);
            let chart = chart_bounds(origin);
            if !self.mode.folded {
                let history = self.held.as_ref().map_or(&meter.history, |held| &held.history);
                chart::paint(chart, history, meter.budget(), &self.colors, window);
            }
            if let Some(PointedFrame { x_fraction, .. }) =
                self.held.as_ref().and_then(|held| held.pointed)
            {
                let tick = point(
                    chart.origin.x + (chart.size.width * x_fraction).floor() - px(1.),
                    chart.bottom(),
                );
                paint_rectangle(
                    Bounds::new(tick, size(px(3.), px(3.))),
                    Ink::Plain.color(),
                    window,
                );
            }
            for block in &self.text.blocks {
                let corner = origin + point(px(PADDING_PX + block.left), px(block.top));
                paint_rectangle(
                    Bounds::new(corner, size(px(block.width), px(block.height))),
                    block.ink.color(),
                    window,
                );
            }
            self.typesetter.paint(&self.text, origin, window);
        });
    }
}

fn snapped(length: Pixels, window: &Window) -> Pixels {
    (length * window.scale_factor()).round() / window.scale_factor()
}

/// A thick line is GPUI's cheapest rectangle. Its colour must be opaque: renderers differ on alpha.
fn paint_rectangle(bounds: Bounds<Pixels>, color: Hsla, window: &mut Window) {
    let line = StrikethroughStyle { thickness: bounds.size.height, color: Some(color) };
    window.paint_strikethrough(bounds.origin, bounds.size.width, &line);
}

/// Round corners cost far more for each pixel, so only the two ends have a shape with those.
fn paint_ground(bounds: Bounds<Pixels>, color: Hsla, window: &mut Window) {
    let radius = snapped(px(CORNER_RADIUS_PX), window);
    for top in [bounds.top(), bounds.bottom() - radius * 2.] {
        let end = Bounds::new(point(bounds.left(), top), size(bounds.size.width, radius * 2.));
        // A shadow with no blur looks like a quad, and its shader does less.
        window.paint_drop_shadows(end, radius.into(), &[BoxShadow::new(px(0.), px(0.), color)]);
    }
    let middle = size(bounds.size.width, bounds.size.height - radius * 2.);
    paint_rectangle(Bounds::new(bounds.origin + point(px(0.), radius), middle), color, window);
}

fn chart_bounds(panel_origin: Point<Pixels>) -> Bounds<Pixels> {
    Bounds::new(
        panel_origin + point(px(PADDING_PX), px(PADDING_PX)),
        size(px(CONTENT_WIDTH_PX), px(CHART_HEIGHT_PX)),
    )
}
