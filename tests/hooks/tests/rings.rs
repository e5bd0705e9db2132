//! The shared memory is private, is never left behind, and cannot hurt the app.

use std::{
    fs,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use serde_json::json;

use crate::support::{PipedChild, Session, succeeds};

/// Starts an app that waits after five frames, and returns the path of its rings.
fn start(session: &Session) -> (PipedChild, String) {
    let script = r#"echo "${FRAMETARE_RINGS#*:*:}"; ./linked glx link pause; echo exit $?"#;
    let mut record = PipedChild::start(session.record("--no-summary -- sh -c").arg(script));
    let path = record.line();
    assert_eq!(record.line(), "drawn");
    (record, path)
}

fn finish(record: &mut PipedChild) {
    record.send_line();
    assert_eq!([record.line(), record.line()], ["done", "exit 0"]);
    record.process.0.wait().unwrap();
}

#[test]
fn the_file_is_private_and_is_gone_after_the_run_or_else_after_the_next() {
    let session = Session::with_apps();
    let (mut record, path) = start(&session);
    assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    finish(&mut record);
    assert!(!Path::new(&path).exists());

    let (mut record, path) = start(&session);
    succeeds(&mut session.frametare(&["record", "-q", "-o", "beside.tare", "--", "true"]));
    assert!(Path::new(&path).exists());
    record.process.signal("KILL");
    finish(&mut record);
    succeeds(&mut session.record("-- true"));
    assert!(!Path::new(&path).exists());
}

#[test]
fn a_file_that_is_removed_costs_nothing() {
    let session = Session::with_apps();
    succeeds(
        session
            .record("-- sh -c")
            .arg(r#"rm "${FRAMETARE_RINGS#*:*:}"; ./linked glx link two-windows"#),
    );
    assert_eq!(session.streams(), json!([["GL window 1", 30], ["GL window 2", 10]]));
}

#[test]
fn a_ring_that_is_overwritten_is_a_loss_and_hurts_neither_side() {
    let session = Session::with_apps();
    let (mut record, path) = start(&session);
    // The first ring, after the fields that say whose it is.
    fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .write_all_at(&vec![0x5A; 200_000], 4096 + 64)
        .unwrap();
    finish(&mut record);
    assert!(session.summary()["warnings"].to_string().contains("wrote over the hooks' memory"));
}

#[test]
#[ignore = "needs private mounts"]
fn a_full_disk_of_shared_memory_costs_no_frame() {
    let session = Session::with_apps();
    let record = session.record("-- ./linked glx link two-windows");
    let mut command = session.command("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        r#"mount -t tmpfs -o size=64k tiny /dev/shm && exec "$@""#,
        "sh",
    ]);
    succeeds(command.arg(record.get_program()).args(record.get_args()));
    assert_eq!(session.streams(), json!([["GL window 1", 30], ["GL window 2", 10]]));
}
