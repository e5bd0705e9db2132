//! The man pages, and what all commands have in common.

use std::{fs, process::Stdio};

use test_support::Running;

use crate::support::{Folder, NOWHERE, Outcome};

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
        if cfg!(windows) {
            "record -o new.tare -- cmd /c exit"
        } else {
            "record -o new.tare -- true"
        },
    ] {
        let (reader, pipe) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = folder.command(&Vec::from_iter(command.split(' ')));
        run.env("USBMUXD_SOCKET_ADDRESS", NOWHERE).stdout(pipe.try_clone().unwrap()).stderr(pipe);
        assert_eq!(run.status().unwrap().code(), Some(0), "{command}");
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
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
