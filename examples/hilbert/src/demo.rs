//! The window's contents: the curves, the controls and the HUD.

use std::{rc::Rc, time::Instant};

use frametare_gpui::fps_monitor;
use glam::Vec3;
use gpui::{
    Action, App, Context, FocusHandle, KeyBinding, Window, actions, canvas, div, prelude::*, rgb,
};

use crate::{curve, scene};

pub const MOST_CURVES: usize = 256;

actions!(hilbert, [More, Fewer, Pause, ToggleHud, NewWindow, CloseWindow, Quit]);

pub fn bind_keys(cx: &mut App) {
    cx.bind_keys(["+", "=", "up"].map(|key| KeyBinding::new(key, More, None)));
    cx.bind_keys(["-", "down"].map(|key| KeyBinding::new(key, Fewer, None)));
    cx.bind_keys([
        KeyBinding::new("space", Pause, None),
        KeyBinding::new("h", ToggleHud, None),
        KeyBinding::new("n", NewWindow, None),
        KeyBinding::new("w", CloseWindow, None),
        KeyBinding::new("q", Quit, None),
    ]);
    cx.on_action(|_: &Quit, cx| cx.quit());
}

pub struct Demo {
    curve: Rc<[Vec3]>,
    count: usize,
    time_s: f32,
    /// When `time_s` last moved on, or `None` while paused.
    advanced_at: Option<Instant>,
    show_hud: bool,
    focus: FocusHandle,
}

impl Demo {
    pub fn new(count: usize, window: &mut Window, cx: &mut Context<Self>) -> Self {
        let focus = cx.focus_handle();
        window.focus(&focus, cx);
        Self {
            curve: curve::smooth(&curve::hilbert(2), 6).into(),
            count,
            time_s: 0.0,
            advanced_at: Some(Instant::now()),
            show_hud: true,
            focus,
        }
    }

    fn on<A: Action>(
        cx: &Context<Self>,
        change: fn(&mut Self),
    ) -> impl Fn(&A, &mut Window, &mut App) + 'static {
        cx.listener(move |this, _, _, cx| {
            change(this);
            cx.notify();
        })
    }

    fn controls(&self) -> impl IntoElement {
        (div().flex().items_center().gap_2().p_3().text_sm())
            .child(button("Fewer (-)", Fewer))
            .child(button("More (+)", More))
            .child(button(
                if self.advanced_at.is_some() { "Pause (space)" } else { "Resume (space)" },
                Pause,
            ))
            .child(button(if self.show_hud { "Hide HUD (h)" } else { "Show HUD (h)" }, ToggleHud))
            .child(format!("Curves: {}", self.count))
    }
}

fn button(label: &'static str, action: impl Action) -> impl IntoElement {
    (div().id(action.name()).px_3().py_1().rounded_md().cursor_pointer())
        .bg(rgb(0x323a4d))
        .hover(|style| style.bg(rgb(0x434e68)))
        .on_click(move |_, window, cx| window.dispatch_action(action.boxed_clone(), cx))
        .child(label)
}

impl Render for Demo {
    fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        if let Some(at) = &mut self.advanced_at {
            self.time_s += std::mem::replace(at, Instant::now()).elapsed().as_secs_f32();
            window.request_animation_frame();
        }
        let (curve, count, time_s) = (self.curve.clone(), self.count, self.time_s);
        (div().relative().size_full().flex().flex_col())
            .bg(rgb(0x1f2433))
            .text_color(rgb(0xdde3ee))
            .track_focus(&self.focus)
            .on_action(Self::on::<More>(cx, |this| this.count = (this.count * 2).min(MOST_CURVES)))
            .on_action(Self::on::<Fewer>(cx, |this| this.count = (this.count / 2).max(1)))
            .on_action(Self::on::<Pause>(cx, |this| {
                this.advanced_at = this.advanced_at.xor(Some(Instant::now()))
            }))
            .on_action(Self::on::<ToggleHud>(cx, |this| this.show_hud = !this.show_hud))
            .on_action(move |_: &NewWindow, _, cx| {
                cx.defer(move |cx| crate::open_window(count, cx))
            })
            .on_action(|_: &CloseWindow, window, _| window.remove_window())
            .child(
                canvas(
                    |_, _, _| (),
                    move |bounds, (), window, _| {
                        scene::paint(&curve, count, time_s, bounds, window)
                    },
                )
                .flex_1(),
            )
            .child(self.controls())
            .when(self.show_hud, |this| this.child(fps_monitor(window, cx)))
    }
}
