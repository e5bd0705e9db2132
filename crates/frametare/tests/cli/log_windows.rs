//! Logs with several swapchains.

use std::fs;

use serde_json::Value;

use crate::support::Folder;

const SMOOTH: [u32; 600] = [16; _];

fn stuttering() -> Vec<u32> {
    [&[16; 24][..], &[96]].concat().repeat(20)
}

/// Each stream is its program, its process and its frame times. Addresses differ with the process.
fn write_log(folder: &Folder, name: &str, streams: &[(&str, u32, &[u32])]) {
    let mut rows = Vec::new();
    for (number, (program, pid, times_ms)) in streams.iter().enumerate() {
        let mut at_ms = 0;
        for time_ms in *times_ms {
            at_ms += time_ms;
            rows.push((at_ms, format!("{program},{pid},0x{pid}{number},{at_ms},{time_ms}\n")));
        }
    }
    rows.sort();
    let header = "Application,ProcessID,SwapChainAddress,TimeInMs,MsBetweenPresents\n";
    let rows = String::from_iter(rows.into_iter().map(|(_, row)| row));
    fs::write(folder.path(name), format!("{header}{rows}")).unwrap();
}

#[test]
fn a_second_swapchain_of_the_same_pace_is_checked_and_compared() {
    let folder = Folder::new();
    let frozen = [&[16; 200][..], &[3200], &[16; 200]].concat();
    for (name, pid, other) in [
        ("smooth", 1, &SMOOTH[..]),
        ("stutters", 2, &stuttering()),
        ("stutters_again", 3, &stuttering()),
        ("frozen", 4, &frozen),
    ] {
        write_log(&folder, name, &[("game.exe", pid, &SMOOTH), ("game.exe", pid, other)]);
    }
    folder.run(&["check", "frozen", "--require", "frames.p95_ms <= 20"]).fails_verdict("0x41");
    let ratio = |base| {
        let rule = "ratio(frames.p99_ms) <= 1.1";
        folder.run(&["check", "stutters_again", "--baseline", base, "--require", rule])
    };
    ratio("stutters").succeeds();
    ratio("smooth").fails_verdict("0x31");
    for (base, new, verdict) in [
        ("smooth", "stutters", "worse"),
        ("smooth", "frozen", "worse"),
        ("stutters", "stutters_again", "not_distinguishable"),
    ] {
        let json = folder.succeed(&["compare", "--json", base, "--with", new]).stdout;
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["verdict"], verdict, "{new}");
    }
}

#[test]
fn another_process_or_a_swapchain_that_closes_is_no_problem() {
    let folder = Folder::new();
    for other in [("<error>", 2, &stuttering()[..]), ("<error>", 1, &[16; 200])] {
        write_log(&folder, "log", &[("<error>", 1, &SMOOTH), other]);
        folder.succeed(&["check", "log", "--require", "frames.p99_ms <= 20"]);
        let summary = folder.succeed(&["summary", "log"]).stdout;
        assert!(summary.contains("Smooth") && !summary.contains("Problem"), "{summary}");
    }
}
