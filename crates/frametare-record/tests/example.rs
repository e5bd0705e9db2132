//! Records a command, and gates on the result.
#![cfg(unix)]

use frametare_gate::{Gate, Scope, check_rows};
use frametare_record::{Recorder, Request, SystemClock};
use frametare_store::RecordingFile;

#[test]
fn the_app_stays_under_its_memory_limit() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.tare");

    let request = Request::of_command(["sleep", "3"]);
    let end = Recorder::new(SystemClock).record(&request, &path, &mut ())?;
    assert!(!end.is_failure(), "{end}");

    let gate = Gate::of_rules("small", &["process.memory.max <= 50MiB".into()], Scope::default());
    let check = check_rows(&[gate], &mut RecordingFile::open(&path)?, None)?;
    assert!(check.passed, "{check}");
    Ok(())
}
