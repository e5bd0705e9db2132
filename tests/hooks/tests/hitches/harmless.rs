//! `--stacks` never changes what the app does, and says when it cannot look.

use serde_json::json;

use crate::{
    solo_session::SoloSession,
    support::{PipedChild, succeeds},
};

#[test]
fn no_call_is_interrupted_and_no_signal_is_lost() {
    let session = SoloSession::new("gl");
    for (scene, expected) in [("calls", "0 interrupted\ndone\n"), ("signals", "0 lost\ndone\n")] {
        assert_eq!(
            succeeds(&mut session.record(&format!("--stacks --no-summary -- ./sensitive {scene}"))),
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
fn a_killed_recorder_leaves_no_thread_stopped() {
    let session = SoloSession::new("gl");
    for _ in 0..5 {
        let mut record = PipedChild::start(&mut session.record("--stacks -- ./sensitive pause"));
        assert_eq!(record.line(), "overdue");
        record.process.signal("KILL");
        assert_eq!(record.line(), "done");
    }
}

#[test]
fn it_works_for_an_ordinary_user() {
    let session = SoloSession::new("gl");
    succeeds(&mut session.record_as_ordinary_user("--stacks -- ./planted spin pipe"));
    assert_eq!(session.hitch_values("function"), json!(["find_path", "read_asset"]));
}

#[test]
fn a_debugger_or_a_refusal_is_said_and_the_rest_is_recorded() {
    let session = SoloSession::new("gl");
    for (scene, next_step) in [("traced", "Detach that"), ("private", "ptrace_scope")] {
        let text = succeeds(
            &mut session.record_as_ordinary_user(&format!("--stacks -- ./sensitive {scene}")),
        );
        assert!(text.contains("gives no stacks") && text.contains(next_step), "{text}");
        assert_eq!(
            json!([session.hitch_values("cause"), session.hitch_values("stack")]),
            json!([["CPU"], [null]])
        );
    }
}
