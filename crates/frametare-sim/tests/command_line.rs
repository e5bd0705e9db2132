//! The simulator's own flags. What it serves is tested through its clients.

use std::{net::TcpListener, process::Command};

#[test]
fn it_listens_on_loopback_only_and_names_what_is_wrong() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (flags, words) in [
        (["--listen", "0.0.0.0:0"], "loopback"),
        (["--listen", &taken], "choose another port"),
        (["--stall", "5s"], "5s+3s"),
        (["--style", "new"], "17.4"),
    ] {
        let ran = Command::new(env!("CARGO_BIN_EXE_frametare-sim"))
            .arg("ios")
            .args(flags)
            .output()
            .unwrap();
        assert!(
            ran.status.code() == Some(2) && String::from_utf8_lossy(&ran.stderr).contains(words),
            "{ran:?}"
        );
    }
}
