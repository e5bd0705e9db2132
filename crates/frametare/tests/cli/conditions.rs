//! Heat and battery, and saved answers, on both kinds of phone.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    android_simulator::AndroidSimulator,
    ios_simulator::{APP, IosSimulator},
    support::{Folder, Outcome, in_parallel},
};

const SOURCES: [&str; 2] = ["android", "ios"];

enum Phone {
    Android(AndroidSimulator),
    Ios(IosSimulator),
}

impl Phone {
    fn start(source: &str, flags: &[&str]) -> Self {
        match source {
            "android" => Self::Android(AndroidSimulator::start(flags)),
            _ => Self::Ios(IosSimulator::start(flags)),
        }
    }

    fn command(&self, folder: &Folder, arguments: &[&str]) -> Command {
        let mut command = match self {
            Self::Android(phone) => phone.command(arguments),
            Self::Ios(simulator) => simulator.command(folder, arguments),
        };
        command.current_dir(&folder.0);
        command
    }

    /// Runs `record` or `qualify` on the app.
    fn listen(&self, folder: &Folder, verb: &str, flags: &[&str]) -> Outcome {
        let source = if matches!(self, Self::Android(_)) { "--android" } else { "--ios" };
        Outcome::capture(
            &mut self.command(folder, &[&[verb, source, "--app", APP], flags].concat()),
        )
    }

    fn record(&self, folder: &Folder, file: &str, duration: &str) -> Value {
        self.listen(folder, "record", &["-o", file, "--duration", duration]).succeeds();
        folder.summary(file)
    }
}

/// The greatest value of each metric of the device's conditions.
fn conditions(summary: &Value) -> Value {
    let metrics = summary["metrics"].as_object().unwrap().iter();
    let own = metrics
        .filter_map(|(name, metric)| Some((name.strip_prefix("device.")?, metric["max"].clone())));
    own.collect()
}

#[test]
fn throttling_shows_in_the_summary_and_in_a_comparison_and_decides_no_verdict() {
    in_parallel(SOURCES, |source| {
        let folder = Folder::new();
        let cool = Phone::start(source, &[]).record(&folder, "cool.tare", "7s");
        let mut expected =
            json!({ "thermal_state": 0.0, "battery.temperature": 30.5, "battery.level": 81.0 });
        if source == "android" {
            expected["skin.temperature"] = 33.0.into();
            expected["cpu.frequency"] = 2841.6.into();
        }
        assert_eq!((conditions(&cool), &cool["warnings"]), (expected, &json!([])));
        folder.succeed(&["check", "cool.tare", "--require", "device.thermal_state.max == 0"]);

        let hot = Phone::start(source, &["--throttle", "3s+1h"]).record(&folder, "hot.tare", "7s");
        assert_eq!(hot["thermal"]["throttled_from_s"].as_f64().map(f64::floor), Some(5.0), "{hot}");
        assert!(
            folder.succeed(&["summary", "hot.tare"]).stdout.contains("the device throttled from")
        );
        let compared =
            folder.succeed(&["compare", "cool.tare", "--with", "hot.tare", "--json"]).stdout;
        let compared: Value = serde_json::from_str(&compared).unwrap();
        assert!(
            compared["warnings"].to_string().contains("thermal state: normal against throttled")
        );
        let mut figures = compared["figures"].as_array().unwrap().iter();
        let state = figures.find(|change| change["figure"] == "device.thermal_state.mean").unwrap();
        assert_ne!(state["verdict"], "worse");
    });
}

#[test]
fn what_a_device_refuses_or_gives_as_nonsense_is_absent_and_disturbs_nothing() {
    in_parallel(SOURCES, |source| {
        for sensors in ["denied", "nonsense"] {
            let summary = Phone::start(source, &["--sensors", sensors]).record(
                &Folder::new(),
                "run.tare",
                "2s",
            );
            let found = json!([conditions(&summary), summary["thermal"], summary["warnings"]]);
            assert_eq!(found, json!([{}, null, []]), "{source} {sensors}");
            assert_eq!(summary["metrics"]["process.memory"]["valid"], 2);
        }
    });
    let hanging = Phone::start("ios", &["--hang", "sampleAttributes:forPIDs:"]);
    let summary = hanging.record(&Folder::new(), "run.tare", "2s");
    assert_eq!(conditions(&summary), json!({ "battery.temperature": 30.5, "battery.level": 81.0 }));
}

#[test]
fn a_plan_waits_for_a_normal_thermal_state_and_no_longer_than_it_says() {
    in_parallel(SOURCES, |source| {
        let accept = |flags: &[&str], wait: &str| {
            let folder = Folder::new();
            fs::write(folder.path("gate.toml"), "require = ['device.thermal_state.max == 0']")
                .unwrap();
            let plan = format!(
                "source = '{source}'\napp = '{APP}'\ngates = ['gate.toml']\nrounds = 1\nlength = '4s'\ninterval = '2s'\nthermal_wait = '{wait}'"
            );
            fs::write(folder.path("plan.toml"), plan).unwrap();
            Outcome::capture(
                &mut Phone::start(source, flags)
                    .command(&folder, &["accept", "plan.toml", "-o", "attempt"]),
            )
        };
        accept(&["--throttle", "0s+3s"], "1m").succeeds_saying("waiting for the device to cool");
        accept(&["--throttle", "0s+1h"], "1s").fails(1, "still 2 after 1s");
        accept(&["--sensors", "denied"], "1s").fails(1, "reports no thermal state");
    });
}

#[test]
fn saved_answers_hold_nothing_private_and_replay_to_the_same_figures() {
    in_parallel(
        [("android", &["--frames", "60", "--style", "10"][..]), ("ios", &[])],
        |(source, flags)| {
            let folder = Folder::new();
            let save =
                ["--duration", "4s", "--interval", "2s", "--save", "answers.jsonl", "--json"];
            let outcome = Phone::start(source, flags).listen(&folder, "qualify", &save);
            outcome.succeeds_saying("other apps and paths are left out");
            let text = fs::read_to_string(folder.path("answers.jsonl")).unwrap();
            for private in [
                "SIM0451",
                "BAT-",
                "Owner",
                "127.0.0.1",
                "51A0",
                "simulator",
                ".other",
                "init",
                "daemon",
                "/data",
                "Proc 977",
            ] {
                assert!(!text.contains(private), "{source} has {private}");
            }

            let path = folder.path("answers.jsonl").display().to_string();
            let replayed =
                Phone::start(source, &["--replay", &path]).record(&folder, "run.tare", "5s");
            let fields = &serde_json::from_str::<Value>(&outcome.stdout).unwrap()["fields"];
            let memory = &replayed["metrics"]["process.memory"];
            assert_eq!(
                json!([replayed["origin"], conditions(&replayed)["battery.level"]]),
                json!(["simulator", 81.0])
            );
            if source == "android" {
                assert_eq!(memory["max"], fields["android.app"]["memory_bytes"]["max"]);
                assert_eq!(
                    json!([replayed["frames"][0]["count"], replayed["frames"][0]["max_ms"]]),
                    json!([60, 100.0])
                );
            } else {
                let mib = memory["max"].as_f64().unwrap() / 1048576.0;
                assert!((390.0..394.0).contains(&mib), "{replayed}");
                assert_eq!(
                    replayed["raw"]["ios.graphics"]["events"],
                    text.matches("\"graphics\"").count()
                );
            }
        },
    );
}

#[test]
fn answers_are_saved_from_a_device_that_fails_and_replace_no_other_file() {
    let (phone, folder) =
        (Phone::start("android", &["--refuse", "app-not-running"]), Folder::new());
    phone.listen(&folder, "qualify", &["--save", "answers.jsonl"]).fails(3, "add --launch");
    assert!(fs::read_to_string(folder.path("answers.jsonl")).unwrap().contains("ps -A"));
    fs::write(folder.path("notes.txt"), "mine").unwrap();
    phone.listen(&folder, "qualify", &["--save", "notes.txt"]).fails(2, "never overwritten");
}
