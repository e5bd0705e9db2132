//! Rotating Hilbert curves under the frametare HUD.

mod curve;
mod demo;
mod scene;

use std::{env, process::ExitCode, time::Duration};

use frametare_gpui::fps_monitor;
use gpui::{
    App, AppContext, Bounds, QuitMode, TitlebarOptions, WindowBounds, WindowOptions, px, size,
};

const USAGE: &str = "usage: hilbert [--seconds N] [--curves N]

  --seconds N   print the HUD's readout as JSON after N seconds, and exit
  --curves N    start with N curves, from 1 to 256, and not with 2

The key n opens another window, w closes one, and q quits.";

fn main() -> ExitCode {
    let arguments: Vec<String> =
        env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect();
    if arguments.iter().any(|flag| flag == "--help" || flag == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let Some((run_for, curves)) = parse(&arguments) else {
        eprintln!("hilbert: cannot read `{}`\n{USAGE}", arguments.join(" "));
        return ExitCode::from(2);
    };
    if gpui_has_no_display() {
        eprintln!("hilbert: there is no display; run scripts/demo, which starts one");
        return ExitCode::FAILURE;
    }
    gpui_platform::application().run(move |cx| start(run_for, curves, cx));
    ExitCode::SUCCESS
}

fn parse(arguments: &[String]) -> Option<(Option<Duration>, usize)> {
    arguments.chunks(2).try_fold((None, 2), |(run_for, curves), pair| match pair {
        [flag, seconds] if flag == "--seconds" => Some((Some(parse_seconds(seconds)?), curves)),
        [flag, count] if flag == "--curves" => Some((
            run_for,
            count.parse().ok().filter(|count| (1..=demo::MOST_CURVES).contains(count))?,
        )),
        _ => None,
    })
}

fn parse_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f32(text.parse().ok().filter(|seconds| *seconds < 1e9)?).ok()
}

/// GPUI would run on without a window, and never say why.
fn gpui_has_no_display() -> bool {
    cfg!(target_os = "linux")
        && ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .all(|name| env::var_os(name).is_none_or(|value| value.is_empty()))
}

fn open_window(curves: usize, cx: &mut App) {
    let options = WindowOptions {
        window_bounds: Some(WindowBounds::Windowed(Bounds::centered(
            None,
            size(px(960.), px(600.)),
            cx,
        ))),
        titlebar: Some(TitlebarOptions {
            title: Some("Hilbert curves".into()),
            ..Default::default()
        }),
        ..Default::default()
    };
    if let Err(error) =
        cx.open_window(options, |window, cx| cx.new(|cx| demo::Demo::new(curves, window, cx)))
    {
        eprintln!("hilbert: cannot open a window: {error:#}");
        std::process::exit(1)
    }
}

fn start(run_for: Option<Duration>, curves: usize, cx: &mut App) {
    demo::bind_keys(cx);
    cx.set_quit_mode(QuitMode::LastWindowClosed);
    open_window(curves, cx);
    cx.activate(true);

    let Some(run_for) = run_for else { return };
    cx.spawn(async move |cx| {
        cx.background_executor().timer(run_for).await;
        let Some(window) = cx.update(|cx| cx.windows().first().copied()) else { return };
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
