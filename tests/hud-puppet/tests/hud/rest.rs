//! What the HUD does when there is nothing to do.

use std::{
    fs,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use test_support::{wait_for, wait_until};

use crate::{
    look::chart_and_rows,
    puppet::{Puppet, figure, is_green},
};

/// Waits until `count` stands still for longer than a 3 s mean takes to move on.
fn wait_for_standstill(what: &str, mut count: impl FnMut() -> u64) -> u64 {
    let (mut last, mut since) = (count(), Instant::now());
    wait_for(what, || {
        let now = count();
        if now != last {
            (last, since) = (now, Instant::now());
        }
        (since.elapsed() > Duration::from_secs(4)).then_some(last)
    })
}

fn renders(puppet: &mut Puppet) -> u64 {
    figure(&puppet.report(0), "renders") as u64
}

fn settle(puppet: &mut Puppet) -> Value {
    wait_for_standstill("the frames to stop", || renders(puppet));
    puppet.report(0)
}

/// How often the sampling thread has slept. There must be exactly one such thread.
fn sampler_sleeps(puppet: &Puppet) -> u64 {
    let threads = fs::read_dir(format!("/proc/{}/task", puppet.app.0.id())).unwrap();
    let samplers: Vec<_> = (threads
        .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok()))
    .filter(|status| status.starts_with("Name:\tframetare-probe"))
    .collect();
    assert_eq!(samplers.len(), 1);
    samplers[0]
        .lines()
        .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

#[test]
fn an_idle_window_settles_at_zero_fps_and_wakes_for_memory_and_cpu() {
    let mut puppet = Puppet::playing(json!({ "frames": 40, "budget_ms": 500, "embedded": true }));
    let idle = settle(&mut puppet);
    assert_eq!(
        (figure(&idle, "fps"), &idle["idle"], &idle["interval_ms"]),
        (0., &json!(true), &json!(null))
    );
    assert!(figure(&idle, "hud_frames") > 0., "it takes a frame to say idle");

    puppet.order(json!({ "touch_mib": 64 }));
    let grown = settle(&mut puppet);
    let risen_mib =
        (figure(&grown, "memory_bytes") - figure(&idle, "memory_bytes")) / f64::from(1 << 20);
    assert!((58.0..70.0).contains(&risen_mib), "rose by {risen_mib} MiB");
    assert!(figure(&grown, "hud_frames") > figure(&idle, "hud_frames"));

    puppet.order(json!("burn_core"));
    let busy = puppet.report_once(0, "the load to show", |report| {
        figure(report, "cpu_percent") > 20.
            && figure(report, "hud_frames") > figure(&grown, "hud_frames")
    });
    for name in ["frames", "fps", "frame_ms", "p95_ms", "invalidations", "idle"] {
        assert_eq!(busy[name], idle[name], "the HUD's own frames moved {name}");
    }
}

#[test]
fn a_blinking_caret_gets_no_second_frame_for_each_of_its_own() {
    let mut puppet = Puppet::playing(json!({ "frames": 12 }));
    let before = puppet.report_once(0, "frames", |report| figure(report, "frames") > 0.);
    for _ in 0..12 {
        puppet.order(json!({ "play": [0, {}] }));
        std::thread::sleep(Duration::from_millis(500));
    }
    let own_frames = figure(&puppet.report(0), "hud_frames") - figure(&before, "hud_frames");
    // None, unless a busy machine stretches a pause until the window is idle.
    assert!(own_frames <= 3., "the HUD drew {own_frames} frames");
}

#[test]
fn an_idle_window_keeps_its_chart() {
    let mut puppet = Puppet::playing(json!({ "frames": 130, "budget_ms": 500 }));
    puppet.report_once(0, "rest", |report| report["kept_frames"] == 120 && report["idle"] == true);
    puppet.screen_once("the word idle above a full chart", |screen, panel| {
        let corner =
            test_support::Area { x: panel.x + 156, y: panel.y + 10, width: 30, height: 16 };
        screen.count(corner, |color| color[2] > 120) > 0
            && screen.count(chart_and_rows(panel).0, is_green) >= 180
    });
}

#[test]
fn while_hidden_it_draws_and_samples_nothing() {
    let mut puppet = Puppet::playing(json!({}));
    puppet.order(json!({ "open": {} }));
    puppet.report_once(0, "samples", |report| figure(report, "cpu_percent") >= 0.);
    let sleeps = sampler_sleeps(&puppet);
    wait_until("another sample", || sampler_sleeps(&puppet) > sleeps);

    puppet.order(json!({ "close": 1 }));
    puppet.order(json!({ "play": [0, { "hidden": true }] }));
    let hidden = puppet.report_once(0, "the HUD to go", |report| report["shown"] == false);
    puppet.order(json!({ "touch_mib": 64 }));
    wait_for_standstill("the sampling to stop", || sampler_sleeps(&puppet));
    assert_eq!(renders(&mut puppet), hidden["renders"]);
    assert_eq!(hidden["memory_bytes"], json!(null));

    puppet.order(json!({ "play": [0, {}] }));
    puppet.report_once(0, "samples again", |report| figure(report, "cpu_percent") >= 0.);
}
