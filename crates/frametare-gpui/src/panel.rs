//! What the HUD looks like. It is quads and glyphs in one layer: no paths and no nested elements.

mod chart;
mod glyphs;
mod layer;
mod palette;
mod text;

use std::time::Duration;

use gpui::{Bounds, MouseButton, Pixels, Point, Size, Window, fill, point, px, size};

use self::{glyphs::Typesetter, palette::Colors, text::Text};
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

/// What the user has chosen with clicks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    pub folded: bool,
    pub headline: Headline,
}

#[derive(Default)]
pub(crate) struct Panel {
    pub mode: Mode,
    /// The figures on display, and since when.
    shown: Option<(Figures, Duration)>,
    text: Text,
    /// How many frames there had been when the chart was last painted.
    charted_frames: u64,
    typesetter: Typesetter,
    colors: Colors,
}

impl Panel {
    /// Whether the figures have stood long enough to be replaced.
    pub fn is_due(&self, now: Duration) -> bool {
        self.shown.is_none_or(|(_, since)| now.saturating_sub(since) >= HOLD)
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
        let text = Text::new(&figures, self.mode);
        if text != self.text {
            self.text = text;
            self.typesetter.invalidate();
        }
    }

    /// Acts on a click, and says whether that changed anything.
    pub fn click(&mut self, button: MouseButton) -> bool {
        match (button, self.mode.headline) {
            (MouseButton::Left, _) => self.mode.folded = !self.mode.folded,
            (MouseButton::Right, Headline::MaxFps) => self.mode.headline = Headline::Fps,
            (MouseButton::Right, Headline::Fps) => self.mode.headline = Headline::MaxFps,
            _ => return false,
        }
        if let Some((figures, since)) = self.shown {
            self.show(figures, since);
        }
        true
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
            if !self.mode.folded {
                let chart = Bounds::new(
                    origin + point(px(PADDING_PX), px(PADDING_PX)),
                    size(px(CONTENT_WIDTH_PX), px(CHART_HEIGHT_PX)),
                );
                chart::paint(chart, &meter.history, meter.budget(), &self.colors, window);
            }
            self.typesetter.paint(&self.text, origin, window);
        });
    }
}
