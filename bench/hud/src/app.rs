//! One process: a window with or without a HUD, measured from outside it.

use std::{
    fs, io,
    time::{Duration, Instant},
};

use gpui::{
    App, AsyncApp, Bounds, Context, Window, WindowBounds, WindowHandle, WindowOptions, canvas, div,
    point,
    prelude::*,
    profiler::journal::{ForegroundEvent, ForegroundJournalEntry},
    px, rgb, size,
};
use serde::{Deserialize, Serialize};

/// One app's source, built against each crate in turn: the proof that ours is a drop-in.
macro_rules! app_written_for {
    ($name:ident, $hud:ident) => {
        mod $name {
            use std::time::Duration;

            use gpui::{Anchor, AnyElement, App, Window, div, prelude::*};
            use $hud::{FpsMonitor, FpsOverlay, fps_monitor};

            pub fn one_line(window: &mut Window, cx: &mut App) -> AnyElement {
                fps_monitor(window, cx).into_any_element()
            }

            #[expect(dead_code, reason = "it only has to compile")]
            fn whole_api(window: &mut Window, cx: &mut App) -> impl IntoElement {
                let time = Duration::from_millis(8);
                let monitor = cx.new(|cx| {
                    FpsMonitor::new(window, cx)
                        .capacity(240)
                        .frame_budget(time)
                        .show_resources(false)
                        .resource_interval(time)
                });
                div()
                    .child(monitor.clone())
                    .child(FpsOverlay::new(&monitor).anchor(Anchor::BottomLeft).frame_budget(time))
            }
        }
    };
}
app_written_for!(peer, gpui_fps);
app_written_for!(ours, frametare_gpui);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hud {
    None,
    Peer,
    Ours,
    /// Ours, with its details open.
    Details,
    /// An empty absolute canvas: what GPUI charges for any overlay.
    Floor,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scene {
    /// A label and a moving square.
    Animated,
    /// 400 cells of text that move for the first 60 frames, and then rest.
    Idle,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    pub frames: f64,
    pub fps: f64,
    pub draw_us: f64,
    pub cpu_us_a_frame: f64,
    pub main_thread_us_a_frame: f64,
    pub memory_kib: f64,
    /// What our own HUD says of the same run.
    pub readout_fps: Option<f64>,
    pub readout_tare_us: Option<f64>,
}

struct View {
    hud: Hud,
    scene: Scene,
    renders: u32,
}

impl Render for View {
    fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        self.renders += 1;
        if self.scene == Scene::Animated || self.renders < 60 {
            window.request_animation_frame();
        }
        let root = div()
            .relative()
            .size_full()
            .flex()
            .flex_wrap()
            .bg(rgb(0x202430))
            .text_color(rgb(0xffffff));
        let root = match self.scene {
            Scene::Animated => root.child("animated").child(
                div()
                    .absolute()
                    .top(px(300.))
                    .left(px((self.renders % 700) as f32))
                    .size(px(40.))
                    .bg(rgb(0x4488ff)),
            ),
            Scene::Idle => root
                .children((0..400).map(|cell| div().w(px(40.)).h(px(30.)).child(cell.to_string()))),
        };
        root.children(match self.hud {
            Hud::None => None,
            Hud::Floor => {
                Some(canvas(|_, _, _| {}, |_, _, _, _| {}).absolute().inset_0().into_any_element())
            }
            Hud::Peer => Some(peer::one_line(window, cx)),
            Hud::Ours => Some(ours::one_line(window, cx)),
            Hud::Details => {
                Some(frametare_gpui::fps_monitor(window, cx).details(true).into_any_element())
            }
        })
    }
}

/// One turn of a process: it runs for a while unmeasured, and then measured.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Turn {
    pub settle: Duration,
    pub measure: Duration,
    pub is_hud_shown: bool,
}

/// Takes a turn for each line of its input, and prints what it measured.
pub fn run(hud: Hud, scene: Scene) {
    gpui_platform::application().run(move |cx: &mut App| {
        // Side by side, because a covered window stops drawing.
        let bounds = Bounds::new(point(px(810.) * hud as usize, px(0.)), size(px(800.), px(600.)));
        let options = WindowOptions {
            window_bounds: Some(WindowBounds::Windowed(bounds)),
            inactive_frame_interval: None,
            ..Default::default()
        };
        let window = cx
            .open_window(options, |_, cx| cx.new(|_| View { hud, scene, renders: 0 }))
            .expect("a window");
        cx.spawn(async move |cx| {
            // Blocking the main thread is the point: between its turns the window draws nothing.
            while let Some(Ok(line)) = io::stdin().lines().next() {
                let turn = serde_json::from_str(&line).expect("a turn");
                println!("{}", serde_json::json!(measure(hud, turn, window, cx).await));
            }
            cx.update(|cx| cx.quit());
        })
        .detach();
    });
}

async fn measure(hud: Hud, turn: Turn, window: WindowHandle<View>, cx: &mut AsyncApp) -> Measured {
    let hud = if turn.is_hud_shown { hud } else { Hud::None };
    window.update(cx, |view, _, _| view.hud = hud).expect("an open window");
    cx.background_executor().timer(turn.settle).await;

    let mut journal = cx.update(|cx| cx.foreground_journal().collector());
    let (start, before) = (Instant::now(), cpu_times());
    cx.background_executor().timer(turn.measure).await;
    let (elapsed, after, memory_kib) = (start.elapsed(), cpu_times(), anonymous_kib());

    let drained = journal.collect_unseen();
    assert_eq!(drained.lost, 0, "the journal overflowed");
    let draws: Vec<Duration> = (drained.entries.iter())
        .filter_map(|entry| match entry {
            ForegroundJournalEntry::Event(ForegroundEvent::Draw(frame)) => {
                Some(frame.draw_duration())
            }
            _ => None,
        })
        .collect();
    let readout = (hud == Hud::Ours).then(|| {
        let read = |_: &mut View, window: &mut Window, cx: &mut Context<View>| {
            frametare_gpui::fps_monitor(window, cx).monitor().read(cx).readout()
        };
        window.update(cx, read).expect("an open window")
    });
    let us_a_frame = |time: Duration| time.as_secs_f64() * 1e6 / draws.len().max(1) as f64;
    Measured {
        frames: draws.len() as f64,
        fps: draws.len() as f64 / elapsed.as_secs_f64(),
        draw_us: us_a_frame(draws.iter().sum()),
        cpu_us_a_frame: us_a_frame(after[0] - before[0]),
        main_thread_us_a_frame: us_a_frame(after[1] - before[1]),
        memory_kib,
        readout_fps: readout.as_ref().map(|readout| readout.fps),
        readout_tare_us: readout.and_then(|readout| Some(readout.tare_ms? * 1e3)),
    }
}

/// Those of the process, and of this thread.
fn cpu_times() -> [Duration; 2] {
    [libc::CLOCK_PROCESS_CPUTIME_ID, libc::CLOCK_THREAD_CPUTIME_ID].map(|clock| {
        let mut time = libc::timespec::default();
        // SAFETY: the call writes only to `time`.
        assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    })
}

fn anonymous_kib() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("Linux");
    status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok())
        .expect("RssAnon")
}
