//! The recorder leaves its host program as it was. This is one test, since it counts the process's threads.
#![cfg(target_os = "linux")]

use std::{fs, process::Command, thread};

use frametare_core::RowReader;
use frametare_record::{End, Recorder, Request, StopKind, SystemClock};
use frametare_store::RecordingFile;
use test_support::{Running, wait_until};

fn thread_count() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn it_stops_when_told_and_leaves_no_thread_and_touches_no_child_of_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let (path, started) = (folder.path().join("run.tare"), folder.path().join("started"));
    let threads_before = thread_count();
    let recorder = Recorder::new(SystemClock);
    let controller = recorder.controller();
    let script = "touch \"$0\"; exec sleep 600";
    let request = Request::of_command(["sh", "-c", script, started.to_str().unwrap()]);
    let recording = thread::spawn({
        let path = path.clone();
        move || recorder.record(&request, &path, &mut ()).unwrap()
    });

    wait_until("the command", || started.exists());
    let mut exits = Command::new("sh").args(["-c", "exit 7"]).spawn().unwrap();
    let mut stays = Running::start(Command::new("sleep").arg("600"));
    wait_until("a zombie", || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", exits.id()));
        stat.map_or(true, |stat| stat.contains(") Z "))
    });
    controller.mark("here");
    controller.stop(StopKind::Request);

    assert_eq!(recording.join().unwrap(), End::Interrupted(StopKind::Request));
    assert_eq!(exits.wait().unwrap().code(), Some(7));
    assert!(stays.0.try_wait().unwrap().is_none());
    assert_eq!(RecordingFile::open(&path).unwrap().outline().markers[0].name, "here");
    // The kernel lists a thread for a moment after it has been joined.
    wait_until("its threads to end", || thread_count() == threads_before);
}
