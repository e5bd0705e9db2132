//! `process.memory` of real processes that fork and share memory.

use std::process::Command;

use frametare_core::{MemoryRows, Row, catalogue::PROCESS_MEMORY};

use crate::support::{FRAMETARE, Folder, Outcome, PipedChild};

/// For the puppet's own stacks and heaps, and for what is too little to be worth a walk.
const SLACK_MIB: f64 = 6.0;
/// More than one commit holds, so that the last of them were taken after an order.
const SAMPLES_PER_STEP: usize = 8;
const OFTEN: [&str; 2] = ["--source-interval", "200ms"];

fn folder_with_puppet() -> Folder {
    let folder = Folder::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/memory_puppet.c");
    let flags = ["-Wall", "-Wextra", "-Werror", source, "-o"];
    Outcome::capture(Command::new("cc").args(flags).arg(folder.path("puppet"))).succeeds();
    folder
}

fn record_puppet(folder: &Folder) -> Command {
    let mut record = folder.command(&["record", "-q", "-o", "run.tare"]);
    record.args(OFTEN).args(["--", "./puppet"]);
    record
}

/// `orders` are the puppet's, with commas between them. A size of 0 may be left out.
fn order(puppet: &mut PipedChild, orders: &str) {
    for order in orders.split(", ") {
        puppet.send(&format!("{order} 0"));
        assert_eq!(puppet.line(), "done");
    }
}

fn memory_mib(recording: &MemoryRows) -> Vec<f64> {
    let samples = recording.rows.iter().filter_map(|row| match row {
        Row::Sample(metric, _, sample) if *recording.outline.metrics[*metric] == PROCESS_MEMORY => {
            Some(sample.value / f64::from(1 << 20))
        }
        _ => None,
    });
    samples.collect()
}

/// After each step's orders the figure must reach the step's MiB, and never leave the way there.
#[track_caller]
fn follow(folder: &Folder, puppet: &mut PipedChild, steps: &[(&str, u32)]) {
    let (mut checked_count, mut from_mib) = (0, 0.0_f64);
    for &(orders, to_mib) in steps {
        order(puppet, orders);
        let to_mib = f64::from(to_mib);
        let way = from_mib.min(to_mib) - SLACK_MIB..from_mib.max(to_mib) + SLACK_MIB;
        let old_count = memory_mib(&folder.wait_for_recording("a commit", |_| true)).len();
        let recording =
            folder.wait_for_recording(&format!("{to_mib} MiB after {orders}"), |recording| {
                let all = memory_mib(recording);
                let new = &all[checked_count..];
                assert!(new.iter().all(|mib| way.contains(mib)), "after {orders}: {new:.1?}");
                all.len() >= old_count + SAMPLES_PER_STEP
                    && new.last().is_some_and(|mib| (mib - to_mib).abs() < SLACK_MIB)
            });
        (checked_count, from_mib) = (memory_mib(&recording).len(), to_mib);
    }
}

#[track_caller]
fn follow_launched(steps: &[(&str, u32)]) {
    let folder = folder_with_puppet();
    follow(&folder, &mut PipedChild::start(&mut record_puppet(&folder)), steps);
    assert_eq!(folder.recording().outline.notes, []);
}

#[test]
fn pages_that_forks_share_count_once_and_their_copies_count_too() {
    follow_launched(&[
        ("0 private 100, 0 write 100, 0 fork, 0 fork, 0 fork, 0 fork", 100),
        ("1 write 40, 2 write 20", 160),
        ("0 free", 160),
        ("3 private 30, 3 write 30", 190),
        ("4 exec", 190),
        ("3 free, 3 exit", 140),
        ("1 exit", 100),
        ("2 free", 0),
    ]);
}

#[test]
fn neither_a_child_in_the_same_address_space_nor_the_main_threads_exit_moves_the_figure() {
    let stays = ("0 write 100", 100);
    follow_launched(&[("0 private 100, 0 write 100", 100), ("0 clone", 100), stays]);
    follow_launched(&[("0 leave, 0 private 100, 0 write 100", 100)]);
}

#[test]
fn shared_memory_counts_once_whichever_members_touch_it() {
    follow_launched(&[
        ("0 shared 100, 0 write 40", 40),
        ("0 fork, 0 fork, 1 write 40", 40),
        ("2 write-end 30", 70),
        ("1 write 100", 100),
        ("1 exit", 70),
        ("0 free, 2 free", 0),
    ]);
}

#[test]
fn memory_that_is_shared_with_an_outsider_counts_in_full() {
    let folder = folder_with_puppet();
    let file = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    file.as_file().set_len(40 << 20).unwrap();
    let mut outsider =
        PipedChild::start(Command::new(folder.path("puppet")).env("SHARED_FILE", file.path()));
    order(&mut outsider, "0 open, 0 map 40, 0 write 40");
    let mut puppet = PipedChild::start(record_puppet(&folder).env("SHARED_FILE", file.path()));
    let steps = [("0 open, 0 map 40, 0 write 30", 30), ("0 fork, 1 write-end 30", 40)];
    follow(&folder, &mut puppet, &steps);
}

#[test]
fn the_recorders_rings_are_not_the_apps_memory() {
    follow_launched(&[("0 shared 20, 0 write 20, 0 rings", 20), ("0 fork, 1 rings", 20)]);
}

#[test]
fn a_running_process_has_its_shared_memory_once_even_at_two_addresses() {
    let folder = folder_with_puppet();
    let mut puppet = PipedChild::start(&mut Command::new(folder.path("puppet")));
    let pid = puppet.process.0.id().to_string();
    let _recorder = folder.start_recording(&[&OFTEN[..], &["--pid", &pid]].concat());
    let steps =
        [("0 memfd 80, 0 map 80, 0 write 50", 50), ("0 map 80, 0 write 80", 80), ("0 free", 50)];
    follow(&folder, &mut puppet, &steps);
}

#[test]
fn forks_that_hide_their_pages_count_in_full_with_a_warning() {
    let folder = folder_with_puppet();
    let mut record = Command::new("setpriv");
    if rustix::process::geteuid().is_root() {
        record.arg("--bounding-set=-sys_ptrace");
    }
    record.current_dir(&folder.0).args([FRAMETARE, "record", "-q", "-o", "run.tare"]);
    let mut puppet = PipedChild::start(record.args(OFTEN).args(["--", "./puppet"]));
    follow(&folder, &mut puppet, &[("0 hide, 0 private 20, 0 write 20, 0 fork", 40)]);
    let warnings = folder.summary("run.tare")["warnings"].to_string();
    assert_eq!(warnings.matches("may count shared pages more than once").count(), 1, "{warnings}");
}

#[test]
fn a_recording_from_before_memory_was_counted_so_is_compared_with_a_warning() {
    let folder = Folder::new();
    for name in ["old.tare", "base.tare", "new.tare"] {
        folder.succeed(&["record", "-o", name, "--duration", "1s", "--", "sleep", "600"]);
    }
    folder.reseal("old.tare", |old| _ = old.outline.info.details.remove("memory_counting"));
    for (base, differs) in [("old.tare", true), ("base.tare", false)] {
        let compare = ["compare", base, "--with", "new.tare"];
        let check = ["check", "new.tare", "--baseline", base, "--require", "dropped == 0"];
        for arguments in [&compare[..], &check] {
            let Outcome { stdout, stderr, .. } = folder.run(arguments);
            let text = Vec::from_iter((stdout + &stderr).split_whitespace()).join(" ");
            assert_eq!(text.contains("differ in their way of counting memory"), differs, "{text}");
        }
    }
}
