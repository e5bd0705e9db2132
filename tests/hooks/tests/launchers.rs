//! Each way of launching an app gives every frame, or its own cause.

use std::fs;

use serde_json::json;

use crate::support::{Session, succeeds, unwrapped};

const SANDBOX: &str = "bwrap --dev-bind / /";

fn session(api: &str) -> Session {
    let session = Session::new();
    session.compile_drawing(api, &["endings", "unusual"]);
    session
}

/// In each script, `APP` stands for an app that draws 100 frames.
fn give_every_frame(scripts: &[&str]) {
    for api in ["gl", "vulkan"] {
        let session = session(api);
        for script in scripts {
            let script = script.replace("APP", "./endings return");
            let output = succeeds(session.record("--no-summary -- sh -c").arg(&script));
            let summary = session.summary();
            let found =
                json!([summary["frames"][0]["count"], summary["frames"][1], summary["warnings"]]);
            assert_eq!(
                (found, output.contains("ld.so")),
                (json!([100, null, []]), false),
                "{api}: {script}: {output}"
            );
        }
    }
}

#[test]
fn scripts_that_detach_or_overwrite_variables_give_every_frame() {
    give_every_frame(&[
        "setsid APP &",
        "setsid sh -c 'sleep 1; APP' &",
        "LD_PRELOAD=libm.so.6 exec APP",
        "env -u LD_PRELOAD -u XDG_DATA_DIRS APP",
        "XDG_DATA_DIRS=/usr/share APP",
        "python3 -c 'import os, sys; os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ | {\"LD_PRELOAD\": \"\"}), 0)' APP",
        "printf 'export LD_PRELOAD += libm.so.6\nall:\n\tAPP\n' | make -f -",
        "VK_LAYER_PATH=/usr/share/vulkan/explicit_layer.d VK_ADD_LAYER_PATH= VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation exec APP",
    ]);
}

/// It links the library of each architecture into a folder of its own.
#[test]
fn steams_container_gives_every_frame() {
    give_every_frame(&[r#"
        for platform in x86_64 haswell xeon_phi aarch64; do
            mkdir -p links/$platform
            ln -sf "$(PLATFORM=$platform; eval echo "$FRAMETARE_PRELOAD")" links/$platform
        done
        LD_PRELOAD=$PWD/'links/${PLATFORM}/libframetare_preload.so' exec env -u FRAMETARE_PRELOAD \
            LD_PRELOAD=$PWD/'links/${PLATFORM}/libframetare_preload.so' APP"#]);
}

#[test]
#[ignore = "needs namespaces"]
fn namespaces_give_every_frame() {
    give_every_frame(&[
        "bwrap --dev-bind / / --unshare-pid APP",
        "bwrap --dev-bind / / --unshare-all --proc /proc APP",
        "LD_LIBRARY_PATH=. bwrap --ro-bind / / --dev /dev --unshare-pid --unshare-net --unshare-user --tmpfs /proc APP",
    ]);
    let session = session("stand_in");
    let two = format!(
        "{SANDBOX} --unshare-pid ./unusual save & {SANDBOX} --unshare-pid ./unusual save; wait"
    );
    succeeds(session.record("-- sh -c").arg(two));
    let ends = &session.summary()["process_ends"];
    assert!(ends[0]["pid"] != ends[1]["pid"] && ends[1]["exit_code"] == 0, "{ends}");
}

#[test]
fn a_detached_app_is_stopped_when_the_time_is_up() {
    let session = Session::new();
    let pid = succeeds(
        session
            .record("--no-summary --duration 3s -- sh -c")
            .arg("setsid glxgears >/dev/null 2>&1 & echo $!"),
    );
    assert!(session.summary()["frames"][0]["count"].as_u64() > Some(0));
    let status =
        fs::read_to_string(format!("/proc/{}/status", pid.trim())).unwrap_or("zombie".into());
    assert!(status.contains("zombie"), "{status}");
}

#[test]
fn a_helper_that_an_app_leaves_behind_does_not_keep_the_recording_going() {
    let session = session("stand_in");
    let script = "setsid sleep 600 >/dev/null 2>&1 & echo $!; sleep 0.3; ./endings return";
    let helper = succeeds(session.record("--no-summary -- sh -c").arg(script));
    succeeds(session.command("kill").arg(helper.trim()));
    let summary = session.summary();
    let tail_s = summary["duration_s"].as_f64().unwrap()
        - summary["process_ends"][0]["at_s"].as_f64().unwrap();
    assert!(tail_s < 1.5, "it waited for the helper to draw: {tail_s} s");
}

#[track_caller]
fn is_explained(session: &Session, script: &str, cause: &str) {
    let text = unwrapped(&succeeds(session.record("-- sh -c").arg(script)));
    assert!(text.contains(&format!("This recording has no frames. {cause}")), "{script}: {text}");
    assert!(!text.contains("ld.so") && !text.contains("may be"), "{script}: {text}");
}

#[test]
fn a_recording_with_no_frames_gives_the_one_cause_that_applies() {
    let session = session("gl");
    session.compile(
        "static",
        "unusual.c",
        &format!("{} -static", crate::support::source("c/hitches/drawing_stand_in.c")),
    );
    session.compile("off_screen", "gl_app.c", "-DLINKED -lX11 -lGL -lEGL");
    for (script, cause) in [
        ("true", "The app exited at once"),
        ("exec sleep 1.2", "sleep did not use OpenGL or Vulkan"),
        ("exec ./static save", "static is static or is not linked to glibc"),
        (
            "env -i DISPLAY=$DISPLAY XAUTHORITY=$XAUTHORITY ./unusual save",
            "unusual was started without the variables",
        ),
    ] {
        is_explained(&session, script, cause);
    }
    let inner = format!(
        "{} record -q --no-summary -o inner.tare -- ./unusual save",
        test_support::built("frametare").display()
    );
    is_explained(&session, &inner, "unusual was launched by another frametare");
    succeeds(&mut session.record("-- ./off_screen glx link no-frame"));
    assert!(session.tables().contains("never presented"));
    is_explained(
        &self::session("vulkan"),
        "env -u FRAMETARE_LAYER XDG_DATA_DIRS=/usr/share ./unusual save",
        "unusual was started without the variables",
    );
}

#[test]
#[ignore = "needs namespaces"]
fn namespaces_that_keep_the_hooks_out_are_named() {
    let session = with_stand_in_as_libgl("");
    let system = "--ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --ro-bind $PWD $PWD";
    for (sandbox, cause) in [
        (
            format!("{SANDBOX} --dev /dev --unshare-ipc"),
            "runs in a sandbox that hides the recorder's shared memory",
        ),
        (format!("{SANDBOX} --tmpfs $XDG_CACHE_HOME"), "runs in a sandbox that hides the hooks"),
        (
            format!("bwrap {system} --ro-bind /dev/null /.flatpak-info --clearenv"),
            "runs in a Flatpak",
        ),
    ] {
        let script = format!("{sandbox} ./unusual save");
        is_explained(&session, &script, &format!("unusual {cause}"));
    }
}

#[test]
#[ignore = "needs a kernel that runs 32-bit x86 programs"]
fn a_32_bit_child_that_draws_is_named() {
    is_explained(&with_stand_in_as_libgl("-m32"), "./unusual save", "unusual is a 32-bit program");
}

fn with_stand_in_as_libgl(flags: &str) -> Session {
    let session = Session::new();
    session.compile("libGL.so.1", "hitches/drawing_stand_in.c", &format!("{flags} -shared -fPIC"));
    session.compile("unusual", "unusual.c", &format!("{flags} ./libGL.so.1"));
    session
}
