//! The live view, in a real terminal.

use std::process::Command;

use test_support::{wait_for, wait_until};

use crate::support::{FRAMETARE, Folder, Outcome, puppet};

struct Tmux(Folder);

impl Tmux {
    fn run(&self, arguments: &[&str]) -> String {
        Outcome::capture(
            Command::new("tmux")
                .current_dir(&self.0.0)
                .args(["-u", "-f", "/dev/null", "-S", "socket"])
                .args(arguments),
        )
        .stdout
    }

    #[track_caller]
    fn screen_with(&self, words: &[&str]) -> String {
        wait_for(&words.join(", "), || {
            Some(self.run(&["capture-pane", "-p", "-S", "-"]))
                .filter(|screen| words.iter().all(|word| screen.contains(word)))
        })
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn it_shows_figures_takes_a_marker_and_ends_with_the_summary() {
    let tmux = Tmux(Folder::new());
    let app =
        format!("'{}' animate sleep_ms=1500 say=from-the-app gauge=once sleep_ms=600000", puppet());
    let script = format!(
        "stty -g >before; '{FRAMETARE}' record -o run.tare -- {app}; echo exit $?; stty -g >after; cat"
    );
    tmux.run(&[
        "new-session",
        "-d",
        "-x",
        "110",
        "-y",
        "24",
        "sh",
        "-c",
        &format!("trap : INT; {script}"),
    ]);
    tmux.screen_with(&[
        "Recording 0:0",
        " fps",
        "p95",
        "process.memory",
        "█",
        "missing",
        "\nfrom-the-app\n".trim_start(),
    ]);

    tmux.run(&["send-keys", "m"]);
    tmux.screen_with(&["last marker: marker 1"]);
    tmux.run(&["send-keys", "C-c"]);
    let screen = tmux.screen_with(&["exit 0", "1% low", "from-the-app"]);
    assert!(!screen.contains("Recording 0:"), "the view stayed behind:\n{screen}");
    assert_eq!(tmux.0.summary("run.tare")["markers"][0]["name"], "marker 1");
    let modes = |name| std::fs::read_to_string(tmux.0.path(name)).unwrap_or_default();
    wait_until("the terminal's modes to be as they were", || modes("after") == modes("before"));
}
