//! An address book with four faults. `docs/hud.md` finds each of them.

mod book;
mod contacts;
mod sync;

use std::{
    env,
    process::ExitCode,
    time::{Duration, Instant},
};

use frametare_gpui::fps_monitor;
use gpui::{App, AppContext, Bounds, TitlebarOptions, WindowBounds, WindowOptions, px, size};

use crate::book::{Book, Fault};

const USAGE: &str = "usage: slow [--fault view|task|action|storm]… [--details] [--seconds N]

  --fault NAME  switch this fault on; it then goes off every 1.5 s, with no input
  --details     open the HUD's details
  --seconds N   print the HUD's readout as JSON after N seconds, and exit";

#[derive(Default)]
struct Options {
    faults: Vec<Fault>,
    details: bool,
    run_for: Option<Duration>,
}

fn main() -> ExitCode {
    let Some(options) = options() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    if cfg!(target_os = "linux") && gpui::guess_compositor() == "Headless" {
        eprintln!("slow: there is no display; start one with `scripts/headless 800x600 COMMAND`");
        return ExitCode::FAILURE;
    }
    gpui_platform::application().run(move |cx| open(options, cx));
    ExitCode::SUCCESS
}

fn options() -> Option<Options> {
    let (mut options, mut words) = (Options::default(), env::args().skip(1));
    while let Some(flag) = words.next() {
        match flag.as_str() {
            "--details" => options.details = true,
            "--fault" => options.faults.push(Fault::named(&words.next()?)?),
            "--seconds" => {
                options.run_for = Some(Duration::from_secs_f32(
                    words.next()?.parse().ok().filter(|it| (0.0..1e9).contains(it))?,
                ))
            }
            _ => return None,
        }
    }
    Some(options)
}

fn open(Options { faults, details, run_for }: Options, cx: &mut App) {
    book::bind_keys(cx);
    cx.on_window_closed(|cx, _| cx.quit()).detach();
    let options = WindowOptions {
        window_bounds: Some(WindowBounds::Windowed(Bounds::centered(
            None,
            size(px(560.), px(420.)),
            cx,
        ))),
        titlebar: Some(TitlebarOptions { title: Some("Contacts".into()), ..Default::default() }),
        ..Default::default()
    };
    let window =
        cx.open_window(options, |window, cx| cx.new(|cx| Book::new(faults, details, window, cx)));
    let window = window.expect("a window can be opened");
    cx.activate(true);

    let Some(run_for) = run_for else { return };
    cx.spawn(async move |cx| {
        cx.background_executor().timer(run_for).await;
        _ = window.update(cx, |_, window, cx| {
            println!(
                "{:#}",
                serde_json::json!(fps_monitor(window, cx).monitor().read(cx).readout())
            );
            cx.quit();
        });
    })
    .detach();
}

/// Stands for real work that takes this long.
fn work_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}
