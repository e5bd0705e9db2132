//! `record --live`.

use std::{
    fs::{self, File},
    io::{Read, Write},
    net::TcpStream,
};

use test_support::wait_for;

use crate::{
    report::browser,
    rows::frame_count,
    support::{Folder, PipedChild, puppet},
};

/// Records an app until a line is sent to it. Also returns the page's address.
fn record_live(folder: &Folder, last_order: &str) -> (PipedChild, String) {
    let mut command = folder.command(&[
        "record",
        "-q",
        "--live",
        "-o",
        "run.tare",
        "--",
        &puppet(),
        "paced=main:10",
        "await_line",
        last_order,
    ]);
    let recorder = PipedChild::start(command.stderr(File::create(folder.path("errors")).unwrap()));
    (recorder, address_in(folder))
}

fn address_in(folder: &Folder) -> String {
    wait_for("the address", || {
        let errors = fs::read_to_string(folder.path("errors")).ok()?;
        Some(errors.split_once("the live page is at ")?.1.split_once('\n')?.0.to_owned())
    })
}

#[test]
fn a_browser_sets_each_marker_once_and_ends_on_the_sealed_files_findings() {
    for is_phone in ["", "1"] {
        let folder = Folder::new();
        let (mut recorder, url) = record_live(&folder, "abort");
        let mut browser = browser("chromium", "marksAndCrash", url.trim_end_matches('/'));
        let mut browser = PipedChild::start(browser.env("IS_PHONE", is_phone));
        assert_eq!(browser.line(), "end it");
        recorder.send_line();
        let shown_s: f64 = browser.line().parse().unwrap();
        assert_eq!([recorder.wait(), browser.wait()], [Some(3), Some(0)]);
        let summary = folder.summary("run.tare");
        let names = summary["markers"].as_array().unwrap().iter().map(|marker| &marker["name"]);
        assert_eq!(Vec::from_iter(names), ["boss <b>fight", "marker 1", "x"]);
        assert_eq!(summary["duration_s"], shown_s);
    }
}

#[test]
fn the_page_says_when_its_recorder_is_stopped_or_killed() {
    let folder = Folder::new();
    let (mut recorder, url) = record_live(&folder, "exit");
    let mut browser = PipedChild::start(&mut browser("chromium", "stoppedAndKilled", &url));
    for (request, signal) in [("stop it", "STOP"), ("continue it", "CONT"), ("kill it", "KILL")] {
        assert_eq!(browser.line(), request);
        recorder.process.signal(signal);
    }
    assert_eq!(browser.wait(), Some(0));
    recorder.send_line();
}

#[test]
fn each_marker_that_is_confirmed_up_to_the_very_end_is_in_the_file() {
    let folder = Folder::new();
    // The app takes a while to stop, during which the server still answers.
    let app = "trap 'sleep 1; exit' TERM; while sleep 0.1; do :; done";
    let mut command = folder.command(&[
        "record",
        "-q",
        "--live",
        "--duration",
        "2s",
        "-o",
        "run.tare",
        "--",
        "sh",
        "-c",
        app,
    ]);
    let mut recorder =
        PipedChild::start(command.stderr(File::create(folder.path("errors")).unwrap()));
    let url = address_in(&folder);
    let (host, token) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let answers = Vec::from_iter(std::iter::from_fn(|| {
        let (mut stream, mut answer) = (TcpStream::connect(host).ok()?, String::new());
        write!(stream, "POST /{token}mark HTTP/1.1\r\nHost: {host}\r\nContent-Length: 0\r\n\r\n")
            .ok()?;
        stream.read_to_string(&mut answer).ok().map(|_| answer)
    }));
    assert_eq!(recorder.wait(), Some(0));
    let confirmed = answers.iter().filter(|answer| answer.starts_with("HTTP/1.1 200"));
    let confirmed = Vec::from_iter(confirmed.map(|answer| answer.rsplit('\n').next().unwrap()));
    assert!(answers.iter().any(|answer| answer.starts_with("HTTP/1.1 410")));
    assert_eq!(
        Vec::from_iter(folder.recording().outline.markers.iter().map(|marker| &*marker.name)),
        confirmed
    );
}

#[test]
fn only_its_own_page_is_answered_and_a_stuck_tab_holds_nothing_up() {
    let folder = Folder::new();
    let (mut recorder, url) = record_live(&folder, "exit");
    let (host, token) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    assert!(host.starts_with("127.0.0.1:") && token.len() > 32, "{url}");
    let send = |request: &str| {
        let mut stream = TcpStream::connect(host).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let post = |token: &str, headers: &str, name: &str| {
        format!(
            "POST /{token}mark HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{name}",
            name.len()
        )
    };
    let ours = format!("Host: {host}\r\nOrigin: http://{host}\r\n");
    for (request, status) in [
        (format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n"), "403"),
        (format!("GET /{token} HTTP/1.1\r\nHost: other.example\r\n\r\n"), "403"),
        (format!("GET /{token} HTTP/1.1\r\n\r\n"), "403"),
        (post(&token[1..], &ours, "wrong token"), "403"),
        (
            post(
                token,
                &format!("Host: {host}\r\nOrigin: http://other.example\r\n"),
                "wrong origin",
            ),
            "403",
        ),
        (format!("GET /{token}mark HTTP/1.1\r\n{ours}\r\n"), "404"),
        ("\0\0\r\n\r\n".into(), "400"),
        (format!("GET /{token} HTTP/1.1\r\n{ours}\r\n"), "200"),
        (post(token, &ours, "right"), "200"),
    ] {
        let mut answer = String::new();
        let mut stream = send(&request);
        // As `nc -N` does.
        _ = stream.shutdown(std::net::Shutdown::Write);
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{request}: {answer}");
    }

    let page = format!("GET /{token} HTTP/1.1\r\n{ours}\r\n");
    let _stuck =
        Vec::from_iter((0..50).map(|index| send(if index % 2 == 0 { &page } else { "GET" })));
    let before = frame_count(&folder.recording());
    folder.wait_for_recording("more frames", |recording| frame_count(recording) > before + 200);
    recorder.send_line();
    assert_eq!(recorder.wait(), Some(0));
    let summary = folder.summary("run.tare");
    assert_eq!(
        serde_json::json!([
            summary["dropped"],
            summary["markers"][0]["name"],
            summary["markers"][1]
        ]),
        serde_json::json!([0, "right", null])
    );
}
