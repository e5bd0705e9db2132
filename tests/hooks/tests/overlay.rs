//! The overlay, as the screen shows it.

use std::{
    fs::{self, File},
    process::{Command, Stdio},
};

use serde_json::json;
use test_support::{
    Area, Desktop, Rgb, Running, Screenshot, VULKAN_VALIDATION, wait_for, wait_until,
};

use crate::support::{Session, fails, succeeds, unwrapped};

const SCREEN: Area = Area { x: 0, y: 0, width: 800, height: 600 };
const GROUND: Rgb = [0x10, 0x13, 0x18];
/// In a window of 400 × 300.
const PANEL: Area = Area { x: 166, y: 8, width: 226, height: 153 };

/// An app of `c/overlay`, with its output in a file.
struct App<'a> {
    session: &'a Session,
    process: Running,
}

impl<'a> App<'a> {
    fn start(session: &'a Session, command: &mut Command) -> Self {
        let log = File::create(session.path().join("log")).unwrap();
        session.desktop.xdotool("mousemove 20 250");
        let command = command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self { session, process: Running::start(command) }
    }

    fn log(&self) -> String {
        fs::read_to_string(self.session.path().join("log")).unwrap()
    }

    #[track_caller]
    fn screen_where(&mut self, what: &str, holds: impl Fn(&Screenshot) -> bool) -> Screenshot {
        wait_for(what, || {
            assert_eq!(self.process.0.try_wait().unwrap(), None, "{}", self.log());
            Some(self.session.desktop.screenshot()).filter(&holds)
        })
    }

    #[track_caller]
    fn screen_with_panel(&mut self, area: Option<Area>) -> Screenshot {
        self.screen_where("the panel's place", |screen| {
            is_drawn(screen) && panel_in(screen) == area
        })
    }

    fn press(&self, keys: &str) {
        self.session.desktop.xdotool(&format!("key {keys}"));
    }

    /// Returns all that was printed.
    #[track_caller]
    fn quit(mut self) -> String {
        self.press("q");
        assert!(self.process.0.wait().unwrap().success(), "{}", self.log());
        self.log()
    }
}

fn panel_in(screen: &Screenshot) -> Option<Area> {
    screen.extent(SCREEN, |color| color == GROUND)
}

fn is_drawn(screen: &Screenshot) -> bool {
    screen.at(399, 299) != [0; 3]
}

fn overlay(session: &Session, words: &str) -> Command {
    let mut command = session.frametare(&["overlay"]);
    command.args(words.split(' '));
    command
}

fn with_gl_app() -> Session {
    let session = Session::new();
    session.compile("gl", "overlay/awkward_gl.c", "-O1 -g -lX11 -lGL -lEGL");
    session
}

/// Which pixels of the panel's last line are text.
fn last_line(screen: &Screenshot) -> Vec<bool> {
    let line = Area { y: PANEL.y + PANEL.height - 19, height: 15, ..PANEL };
    screen.pixels(line).map(|(.., [red, ..])| red > 100).collect()
}

/// Runs `app` bare and with the overlay. Returns the panel's last line, with a marker's name, and what was printed.
#[track_caller]
fn draws_only_the_panel(
    session: &Session,
    app: &str,
    variables: &[(&str, &str)],
) -> (Vec<Rgb>, String) {
    let mut bare =
        App::start(session, session.shell(&format!("exec {app}")).envs(variables.iter().copied()));
    bare.screen_with_panel(None);
    // Its first frame has the default state.
    for log in ["a\n", "a\na\n", "a\na\na\n"] {
        bare.press("a");
        wait_until("the next frame", || bare.log().ends_with(log));
    }
    let expected = session.desktop.screenshot();
    bare.quit();

    let mut app =
        App::start(session, overlay(session, &format!("-- {app}")).envs(variables.iter().copied()));
    let screen = app.screen_with_panel(Some(PANEL));
    let is_outside = |x, y| {
        !(PANEL.x..PANEL.x + PANEL.width).contains(&x)
            || !(PANEL.y..PANEL.y + PANEL.height).contains(&y)
    };
    let is_changed =
        |(x, y, color): &(u32, u32, Rgb)| is_outside(*x, *y) && expected.at(*x, *y) != *color;
    assert_eq!(screen.pixels(SCREEN).find(is_changed), None);
    app.press("shift+F6");
    app.screen_where("the panel to be hidden", |screen| *screen == expected);
    app.press("shift+F6");
    session.desktop.resize((20, 250), (500, 400));
    let moved = Area { x: PANEL.x + 100, ..PANEL };
    app.screen_with_panel(Some(moved));
    // A message does not depend on the machine's speed, as the figures and the hitches do.
    let line = Area { y: moved.y + moved.height - 19, height: 15, ..moved };
    let screen = wait_for("the marker's name", || {
        succeeds(&mut session.frametare(&["mark", "xxxxxxxxxxxxxxxxxxxxxx Jumpy-7"]));
        Some(session.desktop.screenshot()).filter(|screen| {
            screen.count(line, |color| color.iter().all(|value| *value > 0xE0)) > 0
        })
    });
    (screen.pixels(line).map(|(.., color)| color).collect(), app.quit())
}

#[test]
fn opengl_keeps_its_state_its_error_and_its_other_pixels_in_every_kind_of_context() {
    let session = with_gl_app();
    let (expected, _) = draws_only_the_panel(&session, "./gl glx", &[]);
    for words in [
        "glx multisampled",
        "core srgb",
        "gles",
        "gles srgb",
        "gles multisampled",
        "gles multisampled srgb",
    ] {
        assert!(
            draws_only_the_panel(&session, &format!("./gl {words}"), &[]).0 == expected,
            "{words}"
        );
    }
    let es_2 = [("MESA_GLES_VERSION_OVERRIDE", "2.0")];
    assert!(draws_only_the_panel(&session, "./gl gles", &es_2).0 == expected);
    let written = fs::read_dir(session.path())
        .unwrap()
        .flatten()
        .filter(|file| file.path().extension().is_some());
    assert_eq!(written.count(), 0);
}

#[test]
fn vulkan_shows_the_same_text_in_both_formats_and_its_validation_is_silent() {
    let session = with_gl_app();
    session.compile("vulkan", "overlay/fixed_vulkan.c", "-lX11 -lvulkan");
    let (expected, _) = draws_only_the_panel(&session, "./gl glx", &[]);
    for app in ["./vulkan", "./vulkan srgb"] {
        let (line, log) = draws_only_the_panel(&session, app, &VULKAN_VALIDATION);
        assert!(
            line == expected && !log.contains("Validation") && !log.contains("VUID"),
            "{app}: {log}"
        );
    }
}

#[test]
fn a_hitchs_function_is_on_screen_and_in_the_saved_minute_and_the_app_gets_the_keys() {
    let session = with_gl_app();
    let mut app =
        App::start(&session, &mut overlay(&session, "--stacks --mark-key ctrl+Home -- ./gl glx"));
    app.screen_with_panel(Some(PANEL));
    let is_in = |screen: &Screenshot, is_ink: fn(Rgb) -> bool| {
        screen.count(Area { y: PANEL.y + PANEL.height - 19, height: 15, ..PANEL }, is_ink) > 0
    };
    succeeds(&mut session.frametare(&["mark", "xxxxxxxxxxxxxxxxxxxxxx rebuild_navmesh"]));
    let name = last_line(&app.screen_where("the marker", |screen| {
        is_in(screen, |color| color.iter().all(|value| *value > 0xE0))
    }));
    // On a busy machine, another hitch may take its place before it is seen.
    wait_until("the hitch's function", || {
        app.press("h");
        (0..30).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            let screen = session.desktop.screenshot();
            let differences =
                last_line(&screen).iter().zip(&name).filter(|(one, other)| one != other).count();
            is_in(&screen, |[red, _, blue]| red > 0xE0 && blue < 0x40) && differences < 15
        })
    });
    app.press("shift+F7 ctrl+Home shift+F8");
    let saved = wait_for("the saved minute", || {
        Some(app.log().split_once("saved the last minute in ")?.1.lines().next()?.to_owned())
    });
    assert!(app.quit().contains("F7\nControl_L\nHome\nShift_L\nF8\n"));

    fs::rename(session.path().join(saved), session.path().join("run.tare")).unwrap();
    succeeds(&mut session.frametare(&["verify", "run.tare"]));
    let summary = session.summary();
    let named = summary["worst_frames"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|frame| frame["function"] == "rebuild_navmesh");
    assert!(named.count() > 0, "{summary}");
    let markers = summary["markers"].as_array().unwrap();
    assert_eq!((markers.len(), &markers[1]["name"]), (2, &json!("marker 1")));
}

#[test]
fn keys_work_in_an_app_that_asks_only_for_their_releases() {
    let session = with_gl_app();
    let mut app = App::start(&session, &mut overlay(&session, "-- vkcube"));
    app.screen_where("the panel", |screen| {
        panel_in(screen).is_some_and(|panel| panel.width == PANEL.width)
    });
    session.desktop.xdotool("mousemove 250 250");
    app.press("shift+F6");
    app.screen_where("no panel", |screen| screen.count(SCREEN, |color| color == GROUND) < 1000);
    app.press("Escape");
    app.process.0.wait().unwrap();
}

#[test]
fn a_recording_says_what_the_overlay_cost_and_counts_none_of_its_memory() {
    let session = with_gl_app();
    let mut app = App::start(
        &session,
        &mut session.record("--overlay=bottom-left --overlay-scale 1.5 --opengl -- ./gl core"),
    );
    app.screen_with_panel(Some(Area { x: 12, y: 55, width: 324, height: 233 }));
    assert!(unwrapped(&app.quit()).contains("The overlay took"));
    let summary = session.summary();
    assert!(summary["frames"][0]["overlay_mean_ms"].as_f64() > Some(0.0), "{summary}");
    assert_eq!(summary["opengl_memory"]["peak_bytes"], 0.0);
}

#[test]
fn the_panel_goes_away_when_frametare_dies_and_the_app_runs_on() {
    let session = with_gl_app();
    let mut app = App::start(&session, &mut overlay(&session, "-- ./gl glx"));
    app.screen_with_panel(Some(PANEL));
    app.process.signal("KILL");
    wait_until("the panel to go", || panel_in(&session.desktop.screenshot()).is_none());
    app.press("q");
    wait_until("the app to take the key", || app.log().ends_with("q\n"));
}

#[test]
fn a_window_that_cannot_have_it_is_named_once_and_its_app_runs_on() {
    let session = with_gl_app();
    for (words, reason) in [
        ("-- ./gl gles multisampled deleted", "a shader program that it has deleted"),
        ("--overlay-scale 2 -- ./gl glx", "the app's window has 400 × 300"),
    ] {
        let mut app = App::start(&session, &mut overlay(&session, words));
        wait_until("the warning", || unwrapped(&app.log()).contains(reason));
        app.screen_with_panel(None);
        assert_eq!(unwrapped(&app.quit()).matches(reason).count(), 1);
    }
    fails(2, "leave out --pid", &mut overlay(&session, "--no-hooks -- ./gl glx"));
    fails(2, "F1 to F12", &mut overlay(&session, "--hide-key Shift+A -- ./gl glx"));
    fails(2, "different keys", &mut overlay(&session, "--hide-key shift+f8 -- ./gl glx"));
}

#[test]
fn on_wayland_both_apis_show_it_and_take_its_keys() {
    let session = Session::on(Desktop::wayland(800, 600));
    for app in ["es2gears_wayland", "vkcube-wayland", "weston-simple-egl"] {
        let mut app =
            App::start(&session, &mut overlay(&session, &format!("--corner top-left -- {app}")));
        let size_of = |screen: &Screenshot| panel_in(screen).map(|area| (area.width, area.height));
        app.screen_where("the panel", |screen| {
            size_of(screen) == Some((PANEL.width, PANEL.height))
        });
        app.press("shift+F6");
        app.screen_where("the panel to be hidden", |screen| {
            size_of(screen).is_none_or(|(width, _)| width < 20)
        });
    }
}
