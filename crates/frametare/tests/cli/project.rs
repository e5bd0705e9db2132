//! `doctor`, the man pages, and what all commands have in common.

use std::{
    collections::BTreeMap,
    fs,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use test_support::{Adb, Running, built};

use crate::{
    ios_simulator::IosSimulator,
    support::{FRAMETARE, Folder, NOWHERE, Outcome},
};

fn findings(command: &mut Command) -> BTreeMap<String, Value> {
    let outcome = Outcome::capture(command.args(["doctor", "--json"]));
    let findings: Vec<Value> = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    findings
        .into_iter()
        .map(|finding| (finding["source"].as_str().unwrap().into(), finding))
        .collect()
}

#[test]
fn doctor_says_what_is_ready_and_what_to_do_about_the_rest() {
    let (phone, mut adb) = (IosSimulator::start(&[]), Adb::start());
    adb.plug_in(&built("frametare-sim"), &[]);
    let found = findings(adb.command(FRAMETARE).env("USBMUXD_SOCKET_ADDRESS", &phone.address));
    assert_eq!(
        json!(
            ["process", "frames", "vulkan", "ios", "android"].map(|source| &found[source]["ready"])
        ),
        json!([true; 5].to_vec()),
        "{found:?}"
    );

    let (phone, mut adb) = (IosSimulator::start(&["--refuse", "locked"]), Adb::start());
    adb.plug_in(&built("frametare-sim"), &["--refuse", "unauthorised"]);
    let found = findings(
        adb.command(FRAMETARE)
            .env("USBMUXD_SOCKET_ADDRESS", &phone.address)
            .envs(["XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"].map(|name| (name, "/proc"))),
    );
    for (source, words) in
        [("vulkan", "set XDG_CACHE_HOME"), ("ios", "locked"), ("android", "allow USB debugging")]
    {
        assert!(
            found[source]["ready"] == false
                && found[source]["detail"].as_str().unwrap().contains(words),
            "{found:?}"
        );
    }
    let outcome = Outcome::capture(
        Folder::new()
            .command(&["doctor"])
            .env("USBMUXD_SOCKET_ADDRESS", NOWHERE)
            .env("VK_ICD_FILENAMES", "/nonexistent"),
    );
    assert!(outcome.stdout.contains("vulkan   no   Vulkan has no driver"), "{}", outcome.stdout);
    assert!(
        outcome.status == 0 && outcome.stdout.contains("android  no   no adb server"),
        "{}",
        outcome.stdout
    );
}

#[test]
fn each_command_has_a_man_page_which_replaces_only_an_earlier_one() {
    let folder = Folder::new();
    fs::write(folder.path("frametare-mark.1"), "my notes").unwrap();
    let before = folder.snapshot();
    folder.run(&["man", "."]).fails(2, "frametare-mark.1 exists and is no man page");
    assert_eq!(folder.snapshot(), before);
    fs::remove_file(folder.path("frametare-mark.1")).unwrap();
    folder.succeed(&["man", "."]);
    folder.succeed(&["man", "."]);
    assert!(
        fs::read_to_string(folder.path("frametare-record.1")).unwrap().contains(r"\-\-vulkan")
            && folder.path("frametare.1").exists()
    );
}

#[test]
fn every_source_refuses_another_sources_metric_in_the_same_words() {
    for (metric, source) in [
        ("ios.foreground.fps", &["--", "true"][..]),
        ("ios.foreground.fps", &["--android", "--app", "a.b"]),
        ("process.cpu", &["--ios"]),
    ] {
        let folder = Folder::new();
        let mut record = folder.command(&[&["record", "--metrics", metric], source].concat());
        record.env("USBMUXD_SOCKET_ADDRESS", NOWHERE);
        Outcome::capture(&mut record)
            .fails(2, &format!("does not give {metric}; --metrics can have "));
    }
}

#[test]
fn no_command_minds_a_closed_pipe() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    for command in [
        "--help",
        "summary run.tare",
        "summary run.tare --json",
        "export run.tare --format csv",
        "export run.tare --format perfetto",
        "report run.tare -o page.html",
        "verify run.tare",
        "check run.tare --require dropped==0",
        "compare run.tare --with run.tare",
        "preset overhead",
        "doctor",
        "completions bash",
        "record -o new.tare -- true",
    ] {
        let (reader, pipe) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = folder.command(&Vec::from_iter(command.split(' ')));
        run.env("USBMUXD_SOCKET_ADDRESS", NOWHERE).stdout(pipe.try_clone().unwrap()).stderr(pipe);
        assert_eq!(run.status().unwrap().code(), Some(0), "{command}");
    }
}

#[test]
fn ctrl_c_ends_the_wait_for_either_kind_of_phone() {
    for source in [&["--ios"][..], &["--android", "--app", "a.b"]] {
        let (folder, silent) = (Folder::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let address = silent.local_addr().unwrap();
        let mut record = folder.command(&[&["record"], source].concat());
        record
            .env("USBMUXD_SOCKET_ADDRESS", address.to_string())
            .env("ADB_SERVER_SOCKET", format!("tcp:{address}"));
        let mut record = Running::start(record.stderr(Stdio::piped()));
        let _connection = silent.accept().unwrap();
        record.signal("INT");
        let errors = std::io::read_to_string(record.0.stderr.take().unwrap()).unwrap();
        assert!(errors.contains("interrupted before"), "{errors}");
    }
}

#[test]
fn a_stream_is_not_ignored_by_a_report_that_compares_nothing() {
    Folder::new()
        .run(&["report", "run.tare", "-o", "page.html", "--stream", "main"])
        .fails(2, "add --with");
    assert!(Folder::new().succeed(&["report", "--help"]).stdout.contains("Only with --with"));
    Folder::new()
        .run(&["report", "run.tare", "-o", "page.html", "--label", " "])
        .fails(2, "give the run a name");
}
