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
fn record_live(folder: &Folder) -> (PipedChild, String) {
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
    ]);
    let recorder = PipedChild::start(command.stderr(File::create(folder.path("errors")).unwrap()));
    let url = wait_for("the address", || {
        let errors = fs::read_to_string(folder.path("errors")).ok()?;
        Some(errors.split_once("the live page is at ")?.1.split_once('\n')?.0.to_owned())
    });
    (recorder, url)
}

#[test]
fn a_browser_follows_the_recording_and_sets_a_marker() {
    let folder = Folder::new();
    let (mut recorder, url) = record_live(&folder);
    let mut browser = PipedChild::start(&mut browser("chromium", "live", &url));
    assert_eq!(browser.line(), "seen");
    recorder.send_line();
    assert_eq!([recorder.wait(), browser.wait()], [Some(0); 2]);
    assert_eq!(folder.summary("run.tare")["steps"][0]["name"], "boss <b>fight");
}

#[test]
fn only_its_own_page_is_answered_and_a_stuck_tab_holds_nothing_up() {
    let folder = Folder::new();
    let (mut recorder, url) = record_live(&folder);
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
