//! A GPUI app that tests steer: a JSON order on each line of its input, and a reply to each.

mod stage;

use std::{hint, io, thread};

use frametare_gpui::FpsMonitor;
use futures::{StreamExt, channel::mpsc};
use gpui::{
    App, AppContext, Bounds, Entity, QuitMode, WeakEntity, WindowBounds, WindowHandle,
    WindowOptions, point, px, size,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::stage::{Frame, Script, Stage};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Order {
    /// Opens a window of 400 × 300 to the right of the others.
    Open(Script),
    Play(usize, Script),
    Report(usize),
    Close(usize),
    ClosedMonitorsAlive,
    TouchMib(usize),
    BurnCore,
    /// `frametare_gpui::record`.
    Record,
    /// Holds the main thread for so many milliseconds, outside any draw.
    Block(u64),
    Quit,
}

#[derive(Default)]
struct Puppet {
    windows: Vec<WindowHandle<Frame>>,
    closed_monitors: Vec<WeakEntity<FpsMonitor>>,
}

impl Puppet {
    fn stage(&self, window: usize, cx: &App) -> gpui::Result<Entity<Stage>> {
        Ok(self.windows[window].read(cx)?.stage.clone())
    }

    fn obey(&mut self, order: Order, cx: &mut App) -> gpui::Result<Value> {
        match order {
            Order::Open(script) => {
                let bounds = Bounds::new(
                    point(px(400.) * self.windows.len(), px(0.)),
                    size(px(400.), px(script.height_px.unwrap_or(300.))),
                );
                let options = WindowOptions {
                    window_bounds: Some(WindowBounds::Windowed(bounds)),
                    ..Default::default()
                };
                let cached = script.cached;
                let stage = cx.new(|_| Stage::default());
                stage.update(cx, |stage, _| stage.script = script);
                self.windows
                    .push(cx.open_window(options, |_, cx| cx.new(|_| Frame { stage, cached }))?);
            }
            Order::Play(window, script) => self.stage(window, cx)?.update(cx, |stage, cx| {
                stage.script = script;
                cx.notify();
            }),
            Order::Report(window) => return Ok(self.stage(window, cx)?.read(cx).report(cx)),
            Order::Close(window) => {
                self.closed_monitors.extend(self.stage(window, cx)?.read(cx).monitor.clone());
                self.windows[window].update(cx, |_, window, _| window.remove_window())?;
            }
            Order::ClosedMonitorsAlive => {
                return Ok(json!(
                    self.closed_monitors
                        .iter()
                        .map(|monitor| monitor.upgrade().is_some())
                        .collect::<Vec<_>>()
                ));
            }
            Order::TouchMib(mib) => _ = hint::black_box(vec![1_u8; mib << 20].leak()),
            Order::Record => frametare_gpui::record(cx),
            Order::Block(ms) => thread::sleep(std::time::Duration::from_millis(ms)),
            Order::Quit => cx.quit(),
            Order::BurnCore => {
                thread::spawn(|| {
                    loop {
                        hint::spin_loop();
                    }
                });
            }
        }
        Ok(Value::Null)
    }
}

fn main() {
    let (sender, mut lines) = mpsc::unbounded();
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.unbounded_send(line))
    });
    gpui_platform::application().with_quit_mode(QuitMode::Explicit).run(|cx| {
        cx.spawn(async move |cx| {
            let mut puppet = Puppet::default();
            while let Some(line) = lines.next().await {
                let order = serde_json::from_str(&line).expect("an order");
                println!("{}", cx.update(|cx| puppet.obey(order, cx)).expect("an open window"));
                // Each order is a poll of its own in GPUI's journal, even if the next is waiting.
                cx.spawn(async |_| ()).await;
            }
            cx.update(|cx| cx.quit());
        })
        .detach();
    });
}
