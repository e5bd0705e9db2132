//! `record --gpu-time`, on the software drivers.

use test_support::{Desktop, Running, wait_until};

use crate::{
    solo_session::SoloSession,
    support::{fails, succeeds},
};

fn with_loads(api: &str) -> SoloSession {
    let session = SoloSession::on(Desktop::x11(800, 600));
    session.compile_drawing(api, &["hitches/loaded"]);
    session
}

/// Returns the load's mean time by the app's own clock.
fn record(session: &SoloSession, flags: &str, load: &str) -> f64 {
    let printed = succeeds(&mut session.record(&format!("{flags}--no-summary -- ./loaded {load}")));
    printed.trim().parse().unwrap()
}

#[test]
fn only_a_shader_raises_the_gpus_figures() {
    for (api, key) in [("gl", "gpu_after_present_mean_ms"), ("vulkan", "gpu_mean_ms")] {
        let session = with_loads(api);
        let [shader, sleep, spin] =
            [("shader", "gpu"), ("sleep", "waiting"), ("spin", "cpu")].map(|(load, limit)| {
                record(&session, "--gpu-time ", load);
                assert_eq!(
                    session.summary()["frames"][0]["limited_by"],
                    limit,
                    "{api}: {}",
                    session.tables()
                );
                session.figure(key)
            });
        assert!(shader > 5.0 * sleep.max(spin), "{api}: {shader}, {sleep}, {spin}");
        assert_eq!(session.summary()["frames"][0]["gpu_mean_ms"].is_null(), api == "gl");
    }
}

#[test]
fn vulkans_gpu_time_is_that_of_the_wall_clock_around_a_wait_for_the_queue() {
    let session = with_loads("vulkan");
    let wall_ms = record(&session, "--gpu-time ", "shader");
    let ratio = session.figure("gpu_mean_ms") / wall_ms;
    assert!((0.95..1.05).contains(&ratio), "{ratio} of {wall_ms}");
    session.passes("frames.gpu_bound_pct > 80");
    session.passes("frames.gpu_after_present_mean_ms < 1");
    session.exceeds("frames.gpu_mean_ms < 1");
}

#[test]
fn a_wait_for_the_gpu_is_named_with_the_flag_and_names_the_flag_without() {
    for api in ["gl", "vulkan"] {
        let session = with_loads(api);
        for (flags, cause) in [("", "GPU or display"), ("--gpu-time ", "GPU")] {
            record(&session, flags, "finish");
            let text = session.tables();
            assert_eq!(text.contains("--gpu-time"), flags.is_empty(), "{text}");
            assert_eq!(
                text.contains("The software renderer limits it"),
                !flags.is_empty(),
                "{text}"
            );
            record(&session, flags, "hitch");
            assert_eq!(
                session.summary()["worst_frames"][0]["cause"],
                cause,
                "{api}: {}",
                session.tables()
            );
        }
    }
}

#[test]
fn a_software_renderer_that_is_waited_for_between_passes_is_the_gpu() {
    let session = SoloSession::on(Desktop::x11(800, 600));
    for flag in ["", "--gpu-time "] {
        succeeds(
            &mut session.record(&format!("{flag}-- glmark2 -s 400x300 -b terrain:nframes=15")),
        );
        assert_eq!(session.summary()["frames"][0]["limited_by"], "gpu", "{}", session.tables());
    }
}

#[test]
fn a_wait_for_the_compositor_is_the_display() {
    let session = SoloSession::on(Desktop::wayland(512, 512));
    for app in ["es2gears_wayland", "vkcube-wayland"] {
        let mut record =
            Running::start(&mut session.record(&format!("--gpu-time --no-summary -- {app}")));
        let frame_count = || session.streams()[0][1].as_u64().unwrap_or(0);
        let duration_s = || session.summary()["duration_s"].as_f64().unwrap();
        wait_until("an animation", || frame_count() > 60);
        session.desktop.signal_compositor("STOP");
        let stopped_s = duration_s();
        wait_until("a second more", || duration_s() > stopped_s + 1.0);
        let before = frame_count();
        session.desktop.signal_compositor("CONT");
        wait_until("more frames", || frame_count() > before + 40);
        record.signal("TERM");
        record.0.wait().unwrap();
        let summary = session.summary();
        let named = [&summary["frames"][0]["limited_by"], &summary["worst_frames"][0]["cause"]];
        assert_eq!(named, ["display"; 2], "{app}: {}", session.tables());
    }
}

#[test]
fn validation_is_silent_across_resizes() {
    let session = SoloSession::on(Desktop::x11(800, 600));
    let mut record = session.record("--gpu-time --latency --no-summary -- sh -c");
    record.arg("exec vkcube >log 2>&1").envs(test_support::VULKAN_VALIDATION);
    let mut record = Running::start(&mut record);
    let frame_count = || session.streams()[0][1].as_u64().unwrap_or(0);
    for size in [(200, 200), (300, 100), (64, 64)] {
        let before = frame_count();
        wait_until("more frames", || frame_count() > before + 10);
        session.desktop.resize((120, 120), size);
    }
    let before = frame_count();
    wait_until("more frames", || frame_count() > before + 10);
    session.desktop.xdotool("key Escape");
    assert!(record.0.wait().unwrap().success());
    let log = std::fs::read_to_string(session.path().join("log")).unwrap();
    assert!(!log.contains("Validation"), "{log}");
    let timed = session.summary()["frames"][0]["values"]["gpu_time_ms"]["count"].as_u64().unwrap();
    assert!(timed + 3 >= frame_count(), "{timed}");
}

#[test]
fn the_flags_need_the_hooks_and_say_so_if_they_got_nothing() {
    let session = SoloSession::new("stand_in");
    fails(2, "--gpu-time needs the hooks", &mut session.record("--gpu-time --no-hooks -- true"));
    session.compile_drawing("stand_in", &["unusual"]);
    succeeds(&mut session.record("--gpu-time --latency -- ./unusual wait"));
    for remark in ["There are no GPU times", "No frame answered", "The display gave no times"] {
        assert!(session.tables().contains(remark), "{}", session.tables());
    }
}
