//! One white window of the puppet. It has no text of its own.

use std::{
    thread,
    time::{Duration, Instant},
};

use frametare_gpui::{FpsMonitor, FpsOverlay, fps_monitor};
use frametare_ledger::{Handle, Kind, Ledger};
use gpui::{
    Anchor, Context, Entity, MouseButton, StyleRefinement, TimedTransformation, Transformation,
    WeakEntity, Window, black, div, prelude::*, px, svg, white,
};
use serde::Deserialize;
use serde_json::{Value, json};

/// What the window does.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// How many frames to draw in a row.
    frames: u64,
    work_ms: u64,
    hidden: bool,
    /// Shows a square that GPUI turns with no draws.
    spinner: bool,
    /// Redraws for each move of the mouse.
    follows_mouse: bool,
    /// Prints each slow frame to standard error.
    logs_slow_frames: bool,
    /// One of GPUI's anchors by name, or `Center`.
    anchor: Option<String>,
    budget_ms: Option<u64>,
    /// Gives the HUD a ledger that holds one texture of this size.
    texture_bytes: Option<u64>,
    /// Adds a second monitor, as a plain child in a cached view.
    embedded: bool,
    /// Puts the whole stage in a cached view. Only read when the window opens.
    pub cached: bool,
    /// Likewise.
    pub height_px: Option<f32>,
}

#[derive(Default)]
pub struct Stage {
    pub script: Script,
    renders: u64,
    /// When the last render of the warm-up began. Every counted draw comes later.
    warm_at: Option<Instant>,
    presses: u64,
    texture: Option<(Ledger, Handle)>,
    pub monitor: Option<WeakEntity<FpsMonitor>>,
    embedded: Option<Entity<FpsMonitor>>,
}

impl Stage {
    pub fn report(&self, cx: &gpui::App) -> Value {
        let monitor = self.monitor.as_ref().and_then(WeakEntity::upgrade);
        let mut report = monitor.map_or(json!({}), |monitor| json!(monitor.read(cx).readout()));
        report["renders"] = self.renders.into();
        report["warm_for_ms"] = json!(self.warm_at.map(|at| at.elapsed().as_secs_f64() * 1e3));
        report["presses"] = self.presses.into();
        report["embedded"] =
            json!(self.embedded.as_ref().map(|monitor| monitor.read(cx).readout()));
        report
    }

    fn overlay(&mut self, window: &mut Window, cx: &mut Context<Self>) -> FpsOverlay {
        use Anchor::*;
        let mut overlay = fps_monitor(window, cx);
        self.monitor = Some(overlay.monitor().downgrade());
        if let Some(budget_ms) = self.script.budget_ms {
            overlay = overlay.frame_budget(Duration::from_millis(budget_ms));
        }
        if self.script.logs_slow_frames {
            overlay = overlay.on_slow_frame(|slow| eprintln!("slow: {slow}"));
        }
        if let Some(bytes) = self.script.texture_bytes {
            let (ledger, texture) = self.texture.get_or_insert_with(|| {
                let ledger = Ledger::builder().any_thread(true).build();
                (ledger.clone(), ledger.track(Kind::Texture, "texture", 0))
            });
            texture.resize(bytes);
            overlay = overlay.ledger(ledger);
        }
        let Some(name) = &self.script.anchor else { return overlay };
        let anchors = [
            TopLeft,
            TopCenter,
            TopRight,
            LeftCenter,
            RightCenter,
            BottomLeft,
            BottomCenter,
            BottomRight,
        ];
        match anchors.into_iter().find(|anchor| format!("{anchor:?}") == *name) {
            Some(anchor) => overlay.anchor(anchor),
            None => overlay.centered(),
        }
    }
}

impl Render for Stage {
    fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        self.renders += 1;
        if self.renders == 8 {
            self.warm_at = Some(Instant::now());
        }
        if self.script.frames > 0 {
            self.script.frames -= 1;
            thread::sleep(Duration::from_millis(self.script.work_ms));
            window.request_animation_frame();
        }
        if self.script.embedded && self.embedded.is_none() {
            self.embedded = Some(cx.new(|cx| {
                FpsMonitor::new(window, cx).capacity(5).show_resources(false).folded(true)
            }));
        }
        let embedded = self
            .embedded
            .clone()
            .map(|monitor| monitor.cached(StyleRefinement::default().w(px(200.)).h(px(30.))));
        (div().relative().size_full().bg(white()))
            .on_mouse_down(MouseButton::Left, cx.listener(|this, _, _, _| this.presses += 1))
            .when(self.script.follows_mouse, |this| {
                this.on_mouse_move(cx.listener(|_, _, _, cx| cx.notify()))
            })
            .when(self.script.spinner, |this| this.child(spinner()))
            .children(embedded)
            .when(!self.script.hidden, |this| this.child(self.overlay(window, cx)))
    }
}

fn spinner() -> impl IntoElement {
    let square = br#"<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><path d="M2 2H7V7H2z"/></svg>"#;
    let turn = TimedTransformation::rotation(Duration::from_secs(1), Transformation::default());
    svg().data(square).size(px(20.)).text_color(black()).with_timed_transformation(turn)
}

/// The root of a window.
pub struct Frame {
    pub stage: Entity<Stage>,
    pub cached: bool,
}

impl Render for Frame {
    fn render(&mut self, _: &mut Window, _: &mut Context<Self>) -> impl IntoElement {
        match self.cached {
            true => {
                self.stage.clone().cached(StyleRefinement::default().size_full()).into_any_element()
            }
            false => self.stage.clone().into_any_element(),
        }
    }
}
