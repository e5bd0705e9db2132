//! `--stacks` never changes what the app does, and says when it cannot look.

use serde_json::json;
use test_support::wait_until;

use crate::{
    solo_session::SoloSession,
    support::{PipedChild, succeeds},
};

#[test]
fn no_call_is_interrupted_and_no_signal_is_lost() {
    let session = SoloSession::new("gl");
    for (scene, expected) in [("calls", "0 interrupted\ndone\n"), ("signals", "0 lost\ndone\n")] {
        assert_eq!(
            succeeds(&mut session.on_plain_kernel(
                &session.record(&format!("--stacks --no-summary -- ./sensitive {scene}"))
            )),
            expected
        );
        let stacks = &session.summary()["stacks"];
        assert!(
            stacks["stops"].as_u64() > Some(20) && stacks["held_ms"].as_f64() > Some(0.0),
            "{stacks}"
        );
    }
}

#[test]
fn no_call_is_cut_short_whether_or_not_the_thread_has_to_be_stopped() {
    let session = SoloSession::new("gl");
    session.compile_drawing("stand_in", &["hitches/transfers"]);
    for kind in [
        "copy",
        "zero",
        "urandom",
        "getrandom",
        "waitall",
        "write",
        "splice",
        "sendfile",
        "sendmsg",
    ] {
        let record = || session.record(&format!("--stacks --no-summary -- ./transfers {kind}"));
        assert_eq!(succeeds(&mut record()), "0 short, 0 garbled\n", "{kind}");
        assert_eq!(
            succeeds(&mut session.on_plain_kernel(&record())),
            "0 short, 0 garbled\n",
            "{kind}"
        );
        assert!(session.summary()["stacks"]["stops"].as_u64() > Some(0), "{kind}");
    }
}

#[test]
fn a_stopped_recorder_holds_no_thread() {
    let session = SoloSession::new("gl");
    let script = "echo $$; exec ./sensitive busy";
    let mut record = PipedChild::start(
        session.on_plain_kernel(&session.record("--stacks -- sh -c")).arg(script),
    );
    let status = format!("/proc/{}/status", record.line());
    // The shell's own `kill` is quick enough to come within a stop now and then.
    let stop_in_a_sample = r#"while :; do
        kill -STOP $0; while read -r name value _; do
            [ "$name" = TracerPid: ] && [ "$value" != 0 ] && exit
        done <$1; kill -CONT $0; done"#;
    for _ in 0..5 {
        let recorder = record.process.0.id().to_string();
        succeeds(session.shell(stop_in_a_sample).args([&recorder, &status]));
        wait_until("the thread to be let go", || {
            std::fs::read_to_string(&status).unwrap().contains("TracerPid:\t0")
        });
        record.process.signal("CONT");
    }
    record.process.signal("TERM");
    assert!(record.process.0.wait().unwrap().success());
}

#[test]
fn a_killed_recorder_leaves_no_thread_stopped() {
    let session = SoloSession::new("gl");
    for _ in 0..5 {
        let mut record = PipedChild::start(
            &mut session.on_plain_kernel(&session.record("--stacks -- ./sensitive pause")),
        );
        assert_eq!(record.line(), "overdue");
        record.process.signal("KILL");
        assert_eq!(record.line(), "done");
    }
}

#[test]
fn it_works_for_an_ordinary_user() {
    let session = SoloSession::new("gl");
    let record = || session.record_as_ordinary_user("--stacks -- ./planted spin pipe");
    for mut command in [record(), session.on_plain_kernel(&record())] {
        succeeds(&mut command);
        assert_eq!(session.hitch_values("function"), json!(["find_path", "read_asset"]));
    }
}

#[test]
fn a_debugger_or_a_refusal_is_said_and_the_rest_is_recorded() {
    let session = SoloSession::new("gl");
    for (scene, next_step) in [("traced", "Detach that"), ("private", "ptrace_scope")] {
        let text = succeeds(&mut session.on_plain_kernel(
            &session.record_as_ordinary_user(&format!("--stacks -- ./sensitive {scene}")),
        ));
        assert!(text.contains("gives no stacks") && text.contains(next_step), "{text}");
        assert_eq!(
            json!([session.hitch_values("cause"), session.hitch_values("stack")]),
            json!([["CPU"], [null]])
        );
    }
}
