//! `record --vulkan`, with the real loader and lavapipe.
#![cfg(target_os = "linux")]

use std::{
    fs,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{Desktop, Running, built, wait_for, wait_until};

const PUPPET: &str = env!("CARGO_BIN_EXE_vulkan-puppet");
const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
const MIB: u64 = 1 << 20;

struct Session {
    desktop: Desktop,
    folder: TempDir,
}

impl Session {
    fn new() -> Self {
        Self { desktop: Desktop::x11(800, 600), folder: TempDir::new().unwrap() }
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.desktop.command(program);
        let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
        command
            .current_dir(&self.folder)
            .env("VK_ICD_FILENAMES", driver)
            .env("TMPDIR", self.folder.path());
        command
    }

    fn record(&self, app: &[&str]) -> Command {
        let mut command = self.command(built("frametare"));
        command.args(["record", "-q", "-o", "run.tare", "--vulkan", "--"]).args(app);
        command
    }

    fn frametare(&self, arguments: &[&str]) -> Output {
        self.command(built("frametare")).args(arguments).output().unwrap()
    }

    fn summary(&self) -> Value {
        serde_json::from_slice(&self.frametare(&["summary", "--json", "run.tare"]).stdout)
            .unwrap_or_default()
    }

    fn passes(&self, rule: &str) -> bool {
        self.frametare(&["check", "run.tare", "--require", rule]).status.success()
    }

    #[track_caller]
    fn assert_fails(&self, rule: &str, reason: &str) {
        let output = self.frametare(&["check", "run.tare", "--require", rule]);
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.code() == Some(1) && text.contains(reason), "{text}");
    }

    /// Each value that a metric had.
    fn samples(&self, metric: &str) -> Vec<u64> {
        let rows = self.frametare(&["export", "run.tare", "--format", "jsonl"]).stdout;
        let rows = serde_json::Deserializer::from_slice(&rows).into_iter::<Value>().flatten();
        rows.filter(|row| row["kind"] == "sample" && row["name"] == metric)
            .map(|row| row["value"].as_f64().unwrap() as u64)
            .collect()
    }
}

/// Its standard output and error.
#[track_caller]
fn exits(status: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

/// The session, its summary as text, and the sizes of the puppet's two images.
fn puppet(ending: &str) -> (Session, String, [u64; 2]) {
    let session = Session::new();
    let text = exits(0, &mut session.record(&[PUPPET, ending]));
    let mut sizes = text.split_whitespace().map(|word| word.parse().unwrap());
    let sizes = [sizes.next().unwrap(), sizes.next().unwrap()];
    let tables = session.frametare(&["summary", "--all", "run.tare"]).stdout;
    (session, text + &String::from_utf8_lossy(&tables), sizes)
}

fn groups(list: &Value) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["kind"], it["label"], it["site"], it["count"], it["bytes"]]))
        .collect()
}

#[test]
fn a_leak_is_exact_whatever_threads_and_handles_came_before() {
    let (session, text, [atlas, _]) = puppet("leak");
    let summary = session.summary();
    assert_eq!(
        groups(&summary["vulkan_memory"]["leaks"]),
        json!([
            ["Texture", "atlas #", "R8G8B8A8_UNORM 256×256", 1, atlas],
            ["Buffer", "buffer for VERTEX", "", 1, 65_536]
        ])
    );
    assert_eq!(
        groups(&summary["vulkan_allocations"]["leaks"]),
        json!([["Heap0", "pool", "memory type 0", 1, 8 * MIB]])
    );
    assert!(
        text.contains("its device")
            && summary["gpu_memory"].is_null()
            && summary["vulkan_memory"]["alive_at_exit"].is_null(),
        "{text}"
    );
    assert!(
        session.passes("vulkan_allocations.leaked_bytes == 8MiB")
            && session.passes("vulkan_memory.leaked_count == 2")
    );
}

#[test]
fn allocated_and_bound_are_apart_and_two_devices_are_summed() {
    let (session, text, [atlas, target]) = puppet("clean");
    let bound = atlas + target + 4096 + 65_536;
    for (metric, of_one) in [
        ("allocated", 8 * MIB),
        ("allocations", 1),
        ("device.heap0.bytes", 8 * MIB),
        ("bound", bound),
        ("objects", 4),
        ("offscreen_buffer.bytes", target),
    ] {
        let samples = session.samples(&format!("vulkan.memory.{metric}"));
        assert!(
            samples.contains(&of_one) && samples.contains(&(2 * of_one)) && samples.ends_with(&[0]),
            "{metric}: {samples:?}"
        );
    }
    assert!(
        session.passes("vulkan_memory.leaked_count == 0")
            && session.passes("vulkan_allocations.leaked_count == 0"),
        "{text}"
    );
    assert!(!text.contains("vulkan.memory.budget"), "this driver has none");
    assert_eq!(fs::read_dir(&session.folder).unwrap().count(), 1, "a file is left");
}

#[test]
fn what_is_alive_at_exit_is_listed_as_that_and_is_no_verdict_on_leaks() {
    let (session, text, [atlas, target]) = puppet("exit");
    assert_eq!(
        groups(&session.summary()["vulkan_memory"]["alive_at_exit"]),
        json!([
            ["OffscreenBuffer", "R8G8B8A8_UNORM 512×512", "", 1, target],
            ["Texture", "atlas #", "R8G8B8A8_UNORM 256×256", 1, atlas],
            ["Buffer", "buffer for VERTEX", "", 2, 69_632]
        ])
    );
    assert!(text.contains("alive at exit"), "{text}");
    session.assert_fails("vulkan_memory.leaked_count == 0", "was not destroyed");
}

#[test]
fn a_group_that_goes_does_not_hide_one_that_grows_and_no_marker_is_needed() {
    let session = Session::new();
    let mut recorder = Running::start(
        session.record(&[PUPPET, "grow"]).stdin(Stdio::piped()).stdout(Stdio::null()),
    );
    wait_until("the cache", || {
        session.samples("vulkan.memory.offscreen_buffer.count").ends_with(&[3, 3])
    });
    std::io::Write::write_all(recorder.0.stdin.as_mut().unwrap(), b"\n").unwrap();
    assert!(recorder.0.wait().unwrap().success());
    let growth = &session.summary()["vulkan_memory"]["growth"];
    assert!(
        growth
            .as_array()
            .unwrap()
            .iter()
            .any(|group| group["label"] == "R8G8B8A8_UNORM 64×64" && group["count"] == 3),
        "{growth}"
    );
    assert!(session.passes("vulkan_allocations.peak_bytes == 16MiB"));
}

#[test]
fn a_fork_that_cannot_be_recorded_is_a_loss() {
    let (session, text, _) = puppet("fork");
    assert!(text.contains("is a fork"), "{text}");
    session.assert_fails("vulkan_memory.leaked_count == 0", "is a fork");
}

#[test]
fn vkcube_gives_600_presents_and_its_memory() {
    let session = Session::new();
    exits(0, &mut session.record(&["vkcube", "--c", "600"]));
    let summary = session.summary();
    assert_eq!(
        json!([
            summary["frames"][0]["count"],
            summary["dropped"],
            summary["vulkan_memory"]["leaks"]
        ]),
        json!([600, 0, []])
    );
    let most = |metric| session.samples(metric).into_iter().max().unwrap();
    assert!(
        (500 * 500 * 2..=most("vulkan.memory.allocated")).contains(&most("vulkan.memory.bound"))
    );
    assert!(
        [3, 4, 5]
            .map(|images| images * 500 * 500 * 4)
            .contains(&most("vulkan.memory.swapchain_estimate"))
    );
}

#[test]
fn a_resize_carries_the_stream_on_and_killing_the_recorder_leaves_the_app() {
    let session = Session::new();
    let mut recorder = Running::start(
        session.record(&["sh", "-c", "echo $$ >pid; exec vkcube"]).stdout(Stdio::null()),
    );
    let frames = || session.summary()["frames"][0]["count"].as_u64();
    wait_for("frames", frames);
    session.desktop.resize((200, 200), (320, 240));
    wait_until("the new size", || {
        session
            .samples("vulkan.memory.swapchain_estimate")
            .last()
            .is_some_and(|bytes| *bytes > 0 && bytes % (320 * 240 * 4) == 0)
    });
    let before = frames();
    wait_until("more frames", || frames() > before);
    assert_eq!(session.summary()["frames"].as_array().unwrap().len(), 1);

    recorder.0.kill().unwrap();
    let pid = fs::read_to_string(session.folder.path().join("pid")).unwrap();
    // It keeps drawing.
    let cpu_ticks = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap();
        stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap()
    };
    let before = cpu_ticks();
    wait_until("the app to go on", || cpu_ticks() > before + 100);
    exits(0, Command::new("kill").arg(pid.trim()));
}

#[test]
fn validation_has_nothing_to_say_and_the_users_layers_stay() {
    for app in [&["vkcube", "--c", "30"][..], &[PUPPET, "clean"], &[PUPPET, "leak"]] {
        let session = Session::new();
        let settings = [
            ("VK_INSTANCE_LAYERS", VALIDATION),
            ("VK_LAYER_PATH", "/usr/share/vulkan/explicit_layer.d"),
        ];
        let messages = |text: String| text.matches("Validation ").count();
        let bare = messages(exits(0, session.command(app[0]).args(&app[1..]).envs(settings)));
        assert_eq!(messages(exits(0, session.record(app).envs(settings))), bare);
        // The leak shows that the validation layer is there to speak.
        assert_eq!(bare > 0, app[1] == "leak");
    }
}

#[test]
fn a_layer_that_never_attached_fails_and_the_recording_says_so() {
    for app in [
        &["sleep", "1.6"][..],
        &[
            "env",
            "-u",
            "XDG_DATA_DIRS",
            "-u",
            "FRAMETARE_LAYER",
            "sh",
            "-c",
            "vkcube --c 5; sleep 1.6",
        ],
    ] {
        let session = Session::new();
        assert!(exits(3, &mut session.record(app)).contains("may draw with OpenGL"));
        let summary = session.summary();
        assert!(
            summary["warnings"].to_string().contains("never attached")
                && summary["metrics"]["process.memory"]["valid"] != 0,
            "{summary}"
        );
        session.assert_fails("vulkan_memory.leaked_bytes == 0", "nothing from the Vulkan layer");
        session
            .assert_fails("vulkan.memory.allocated.max < 1GiB", "has no vulkan.memory.allocated");
    }
}

#[test]
fn it_finds_leakys_cache_by_itself_and_keeps_apart_from_the_apps_ledger() {
    let session = Session::new();
    exits(0, &mut session.record(&[built("leaky").to_str().unwrap(), "--seconds", "3"]));
    let summary = session.summary();
    let grew = |ledger: &str, label: &str| {
        summary[ledger]["growth"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["label"].as_str().unwrap().contains(label) && it["from"] == "album 1")
    };
    assert!(
        grew("vulkan_memory", "128×128")
            && grew("gpu_memory", "thumbnail #")
            && !grew("gpu_memory", "128×128"),
        "{summary}"
    );
    assert_eq!(summary["gpu_memory"]["leaked_bytes"], 12 * MIB);
    assert_eq!(summary["vulkan_memory"]["alive_at_exit"][0]["count"], 3);
}

#[test]
fn an_app_that_never_submits_has_its_peak() {
    for ending in ["unsubmitted", "unsubmitted-leak"] {
        let session = Session::new();
        exits(0, &mut session.record(&[PUPPET, ending]));
        assert_eq!(
            session.summary()["vulkan_allocations"]["peak_bytes"].as_f64(),
            Some((8 * MIB) as f64),
            "{ending}"
        );
    }
}
