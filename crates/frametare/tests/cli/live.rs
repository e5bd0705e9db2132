//! The live view, in a real terminal.

use std::process::Command;

use test_support::{Running, wait_for, wait_until};

use crate::support::{FRAMETARE, Folder, Outcome, puppet};

struct Tmux(Folder);

impl Tmux {
    /// Records with these arguments, and notes the terminal's modes before and after.
    fn record(arguments: &str) -> Self {
        let tmux = Self(Folder::new());
        let script = format!(
            "trap : INT; stty -g >before; '{FRAMETARE}' record -o run.tare {arguments}; echo exit $?; stty -g >after; cat"
        );
        tmux.run(&["new-session", "-d", "-x", "110", "-y", "24", "sh", "-c", &script]);
        tmux
    }

    /// Ends the recording, and returns the screen.
    fn interrupt(&self) -> String {
        self.run(&["send-keys", "C-c"]);
        let screen = self.screen_with(&["exit 0", "sealed"]);
        assert!(!screen.contains("Recording 0:"), "the view stayed behind:\n{screen}");
        let modes = |name| std::fs::read_to_string(self.0.path(name)).unwrap_or_default();
        wait_until("the terminal's modes to be as they were", || modes("after") == modes("before"));
        screen
    }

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
fn it_shows_the_last_hitch_leaves_the_keyboard_to_the_command_and_ends_with_the_summary() {
    let app =
        format!("'{}' gauge=once sleep_ms=1500 hitch say=from-the-app sleep_ms=600000", puppet());
    let tmux = Tmux::record(&format!("-- sh -c \"read word; echo got \\$word; exec {app}\""));
    tmux.screen_with(&["Recording 0:0", "process.memory"]);
    tmux.run(&["send-keys", "mmm", "Enter"]);
    let words = [
        "got mmm",
        "p95 10.0 ms",
        "1% low 4 fps",
        "last hitch 250 ms, ",
        "█",
        "missing",
        "from-the-app",
    ];
    assert!(!tmux.screen_with(&words).contains("recorder.memory"));

    let screen = tmux.interrupt();
    assert!(screen.contains("1% low") && screen.contains("from-the-app"), "{screen}");
    assert_eq!(tmux.0.summary("run.tare")["markers"], serde_json::json!([]));
}

#[test]
fn with_no_command_a_key_sets_a_marker() {
    let app = Running::start(Command::new("sleep").arg("600"));
    let tmux = Tmux::record(&format!("--pid {}", app.0.id()));
    tmux.screen_with(&["m: marker"]);
    tmux.run(&["send-keys", "m"]);
    tmux.screen_with(&["last marker: marker 1"]);
    tmux.interrupt();
    assert_eq!(tmux.0.summary("run.tare")["markers"][0]["name"], "marker 1");
}
