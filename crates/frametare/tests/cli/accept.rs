//! `accept`, and each way to cheat it.

use std::{fs, process::Stdio, time::Duration};

use frametare_core::{MemoryRows, Origin, Row};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use test_support::{Running, wait_for, wait_until};

use crate::{
    ios_simulator::{APP, IosSimulator},
    rows::{metric_number, samples},
    support::{Folder, Outcome, in_parallel, is_running},
};

const ACCEPT: [&str; 4] = ["accept", "plan.toml", "-o", "attempt"];

/// Two short rounds of `sleep`. `keys` take the place of the plan's own.
fn desktop_plan(keys: &str) -> Folder {
    let own = [
        "source = 'desktop'",
        "workload = ['sleep', '60']",
        "gates = ['gate.toml']",
        "rounds = 2",
        "length = '1s'",
        "interval = '200ms'",
        "cooldown = '300ms'",
    ];
    let is_kept = |line: &&str| !keys.contains(&line[..=line.find('=').unwrap()]);
    let folder = Folder::new();
    fs::write(
        folder.path("plan.toml"),
        own.into_iter().filter(is_kept).chain([keys]).collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    fs::write(folder.path("gate.toml"), "require = ['process.memory.max < 100MiB']").unwrap();
    folder
}

fn phone_plan(length_s: u32, keys: &str) -> Folder {
    let folder = Folder::new();
    let gate = folder.succeed(&["preset", "ios-renderer"]).stdout;
    // The tests share the machine, so arrivals can be late.
    let gate = gate
        .replace("140s", "4s")
        .replace("= 120", "= 4")
        .replace(">= 119", ">= 3")
        .replace("<= 1s", "<= 2s");
    fs::write(folder.path("gate.toml"), gate).unwrap();
    let plan = format!(
        "source = 'ios'\napp = '{APP}'\nlength = '{length_s}s'\ncooldown = '200ms'\n{keys}"
    );
    fs::write(folder.path("plan.toml"), plan).unwrap();
    folder
}

fn verify(folder: &Folder) -> Outcome {
    folder.run(&["verify", "attempt"])
}

fn rounds(folder: &Folder) -> usize {
    (1..10).filter(|number| folder.path(&format!("attempt/round-{number}.tare")).exists()).count()
}

fn start(folder: &Folder) -> Running {
    Running::start(folder.command(&ACCEPT).stdout(Stdio::null()).stderr(Stdio::null()))
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Changes the manifest as someone would who knows how to seal it again.
fn forge(folder: &Folder, change: impl FnOnce(&mut Value)) {
    let path = folder.path("attempt/manifest.json");
    let mut manifest: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    for (number, round) in (1..).zip(manifest["rounds"].as_array_mut().unwrap()) {
        round["sha256"] = json!(
            fs::read(folder.path(&format!("attempt/round-{number}.tare")))
                .ok()
                .map(|bytes| sha256(&bytes))
        );
    }
    change(&mut manifest);
    let object = |fields: &Value, keys: &[&str]| {
        keys.iter().map(|key| format!("\"{key}\":{}", fields[key])).collect::<Vec<_>>().join(",")
    };
    let entries = manifest["rounds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|round| format!("{{{}}}", object(round, &["sha256", "log_sha256", "stopped"])));
    let head =
        object(&manifest, &["format", "attempt", "verdict", "evidence", "device_pass", "stopped"]);
    let content = format!(
        r#"{{{head},"rounds":[{}],"page_sha256":{},"seal_sha256":""}}"#,
        entries.collect::<Vec<_>>().join(","),
        manifest["page_sha256"]
    );
    manifest["seal_sha256"] = sha256(content.as_bytes()).into();
    fs::write(path, manifest.to_string()).unwrap();
}

#[test]
fn five_rounds_pass_on_a_simulator_and_that_is_no_devices_pass() {
    let keys = "gates = ['gate.toml', 'overhead']\nbaseline = 'base.tare'\nworkload = ['sh', '-c', 'echo round $FRAMETARE_ROUND']";
    let (simulator, folder) = (IosSimulator::start(&[]), phone_plan(5, keys));
    simulator
        .run(&folder, &["record", "--ios", "--app", APP, "--duration", "5s", "-o", "base.tare"]);
    let outcome = simulator.run(&folder, &ACCEPT);
    assert!(
        outcome.status == 0
            && outcome.stdout.contains("passed on a simulator. That is no device's pass."),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
    assert!(outcome.stderr.contains("cooling down: round 5 starts in 0:01"), "{}", outcome.stderr);
    assert_eq!(
        fs::read_to_string(folder.path("attempt/round-4.log")).unwrap().lines().next(),
        Some("round 4")
    );
    assert!(
        fs::read_to_string(folder.path("attempt/index.html"))
            .unwrap()
            .contains("passed on a simulator")
    );

    fs::rename(folder.path("attempt"), folder.path("moved")).unwrap();
    let verdict: Value =
        serde_json::from_str(&folder.succeed(&["verify", "moved", "--json"]).stdout).unwrap();
    assert_eq!(
        json!([
            verdict["evidence"],
            verdict["device_pass"],
            verdict["rounds"].as_array().unwrap().len()
        ]),
        json!(["simulator", false, 5])
    );
    folder.run(&["verify", "moved", "--device"]).fails(1, "asks for a real device");
    fs::rename(folder.path("moved"), folder.path("attempt")).unwrap();

    forge(&folder, |manifest| {
        (manifest["verdict"], manifest["device_pass"]) = ("passed on a device".into(), true.into())
    });
    verify(&folder).fails(1, "the rounds give \"passed on a simulator\"");
    fs::copy(folder.path("attempt/round-1.tare"), folder.path("attempt/baseline.tare")).unwrap();
    verify(&folder).fails(1, "baseline.tare has changed");
}

#[test]
fn a_rate_that_did_not_take_stops_round_1_early_and_keeps_its_recording() {
    let (simulator, folder) =
        (IosSimulator::start(&["--ignore-rate"]), phone_plan(140, "gates = ['gate.toml']"));
    simulator.run(&folder, &ACCEPT).fails(1, "Hz, and the policy needs 1.8 Hz");
    let kept = folder.summary("attempt/round-1.tare");
    assert!(
        rounds(&folder) == 1
            && kept["state"] == "sealed"
            && kept["duration_s"].as_f64() < Some(30.0),
        "{kept}"
    );
    assert_eq!(simulator.graphics_calls().last().unwrap(), "stopSampling");
    verify(&folder).fails(1, "round 1: stopped after");
}

#[test]
fn one_early_hiccup_is_not_taken_for_a_wrong_rate() {
    let (simulator, folder) = (
        IosSimulator::start(&["--stall", "1900ms+300ms"]),
        phone_plan(12, "gates = ['gate.toml']\nrounds = 1"),
    );
    simulator.run(&folder, &ACCEPT).succeeds();
}

#[test]
fn on_a_phone_a_failed_workload_a_restarted_app_or_a_source_that_fails_ends_the_attempt() {
    let cases = [
        (&[][..], "workload = ['false']", "the workload failed (exit status: 1)"),
        (&[], "workload = ['./absent']", "the workload cannot be started"),
        (&["--restart-app", "1500ms+100ms"], "", "the app restarted during it"),
        (&["--restart-app", "2700ms+1h"], "", "round 1: the app crashed or exited"),
        (&["--refuse", "locked"], "", "the device is locked"),
    ];
    in_parallel(cases, |(flags, keys, words)| {
        let (simulator, folder) =
            (IosSimulator::start(flags), phone_plan(7, &format!("gates = ['gate.toml']\n{keys}")));
        simulator.run(&folder, &ACCEPT).fails(1, words);
        assert!(!folder.path("attempt/round-2.log").exists());
    });
}

#[test]
fn the_first_failure_ends_the_attempt_and_keeps_its_files() {
    let second_fails =
        "workload = ['sh', '-c', 'test $FRAMETARE_ROUND = 1 && exec sleep 60']\nrounds = 5";
    let talks = "workload = ['sh', '-c', 'head -c 2000000 /dev/zero; exec sleep 60']\nlength = '60s'\n[budget]\nfile = '1MiB'";
    let outstays = "workload = ['sh', '-c', 'trap \"\" TERM; echo $$ >pid; exec sleep 60']\n[budget]\ntime = '2s'";
    for (keys, words, kept) in [
        (second_fails, "round 2: the recording failed: the command failed", 2),
        ("workload = ['true']", "round 1: duration_s >= 1s", 1),
        (talks, "its files passed their budget of 1.0 MiB", 1),
        ("length = '60s'\n[budget]\nrecorder = '200KiB'", "the recorder passed its budget", 1),
        (outstays, "it passed its budget of 2s", 1),
        ("[budget]\nfile = '900PiB'", "the disk has", 0),
    ] {
        let folder = desktop_plan(keys);
        folder.run(&ACCEPT).fails(1, words);
        verify(&folder).fails(1, words);
        assert!(
            (rounds(&folder) == kept || words.starts_with("the recorder passed"))
                && folder.path(&format!("attempt/round-{}.log", kept.max(1))).exists()
                    == (kept > 0),
            "{keys}"
        );
        assert!(
            fs::read_to_string(folder.path("attempt/index.html"))
                .unwrap()
                .contains("Verdict: failed")
        );
        if let Ok(pid) = fs::read_to_string(folder.path("pid")) {
            wait_until("the app's end", || !is_running(pid.trim()));
        }
    }
}

#[test]
fn a_failed_attempt_is_not_run_again_and_cannot_be_made_a_pass() {
    let folder = desktop_plan("");
    fs::write(folder.path("gate.toml"), "require = ['process.memory.max < 1']").unwrap();
    folder.run(&ACCEPT).fails(1, "round 1: process.memory.max < 1");
    folder.run(&ACCEPT).fails(2, "never resumed or replaced");
    forge(&folder, |manifest| manifest["verdict"] = "passed on a desktop".into());
    // This very version made it, so no other rules can have passed it.
    verify(&folder).fails(1, "says \"passed on a desktop\", and the rounds give \"failed\"");
    forge(&folder, |manifest| {
        (manifest["verdict"], manifest["evidence"]) =
            ("passed on a device".into(), "device".into());
        manifest["device_pass"] = true.into();
    });
    verify(&folder).fails(1, "the rounds give \"failed\"");
    fs::write(folder.path("attempt/gate-1.toml"), "require = ['process.memory.max > 1']").unwrap();
    verify(&folder).fails(1, "gate-1.toml has changed since it was frozen");
}

#[test]
fn an_interrupted_attempt_is_a_failed_one() {
    for (signal, in_cooldown) in [("INT", false), ("TERM", true), ("KILL", true)] {
        let folder = desktop_plan(if in_cooldown { "cooldown = '60s'" } else { "length = '60s'" });
        let mut attempt = start(&folder);
        let manifest =
            || fs::read_to_string(folder.path("attempt/manifest.json")).unwrap_or_default();
        wait_until("the first round", || {
            if in_cooldown { manifest().contains("log_sha256") } else { rounds(&folder) == 1 }
        });
        attempt.signal(signal);
        assert_ne!(attempt.0.wait().unwrap().code(), Some(0));
        assert!(manifest().contains(r#""verdict": "failed""#));
        verify(&folder).fails(1, "interrupted");
        // With the interruption struck out, a round is still missing or too short.
        forge(&folder, |manifest| {
            (manifest["stopped"], manifest["rounds"][0]["stopped"]) = (Value::Null, Value::Null)
        });
        verify(&folder).fails(
            1,
            if in_cooldown {
                "it has 1 rounds, and the plan 2"
            } else {
                "which was to last 60 s, was interrupted"
            },
        );
    }
}

#[test]
fn what_is_frozen_stays_so_while_it_runs() {
    for (changed, is_frozen_copy) in [("gate.toml", false), ("attempt/gate-1.toml", true)] {
        let folder = desktop_plan(&format!(
            "workload = ['sh', '-c', 'echo nonsense >{changed}; exec sleep 60']"
        ));
        let accepted = folder.run(&ACCEPT);
        fs::write(folder.path("attempt/gate-1.toml"), "require = ['process.memory.max < 100MiB']")
            .unwrap();
        for outcome in [accepted, verify(&folder)] {
            if is_frozen_copy {
                outcome.fails(1, "gate-1.toml has changed");
            } else {
                outcome.succeeds();
            }
        }
    }
}

#[test]
fn verify_notices_each_change_to_the_rounds_even_under_a_new_seal() {
    let [original, other] = [0, 1].map(|_| desktop_plan("rounds = 3"));
    for mut attempt in [start(&original), start(&other)] {
        assert_eq!(wait_for("the attempt", || attempt.0.try_wait().unwrap()).code(), Some(0));
    }
    let round = |folder: &Folder, number| folder.path(&format!("attempt/round-{number}.tare"));
    let copy = |from, to| _ = fs::copy(from, to).unwrap();
    let set_detail = |folder: &Folder, key: &str, value: String| {
        folder.reseal("attempt/round-3.tare", |third| {
            third.outline.info.details.insert(key.into(), value);
        });
    };
    let start_early = |folder: &Folder, key: &str| {
        let second = folder.load("attempt/round-2.tare").unwrap().outline;
        let start_ns: u128 = second.info.details[key].parse().unwrap();
        let early_ns = start_ns + (second.duration + Duration::from_millis(299)).as_nanos();
        set_detail(folder, key, early_ns.to_string());
    };
    let swap = |folder: &Folder| {
        copy(round(&original, 1), round(folder, 2));
        copy(round(&original, 2), round(folder, 1));
    };
    let same_process = |folder: &Folder| {
        let second = folder.load("attempt/round-2.tare").unwrap();
        let pid = samples(&second, "process.memory")[0].subject;
        folder.reseal("attempt/round-3.tare", |third| {
            let memory = metric_number(third, "process.memory");
            for row in &mut third.rows {
                match row {
                    Row::Sample(metric, _, sample) if Some(*metric) == memory => {
                        sample.subject = pid
                    }
                    _ => {}
                }
            }
        });
    };
    let without_os = |recording: &mut MemoryRows| _ = recording.outline.info.details.remove("os");
    let on_device = |recording: &mut MemoryRows| recording.outline.info.origin = Origin::Device;
    type Cheat<'a> = &'a dyn Fn(&Folder);
    let cheats: [(Cheat, &str); 12] = [
        (&swap, "recorded as round 2"),
        (&|folder| copy(round(folder, 2), round(folder, 3)), "recorded as round 2"),
        (&|folder| copy(round(&other, 3), round(folder, 3)), "from another attempt"),
        (&|folder| fs::remove_file(round(folder, 3)).unwrap(), "has no recording"),
        (&|folder| copy(round(folder, 3), round(folder, 4)), "round-4.tare is no round"),
        (
            &|folder| folder.edit("attempt/round-3.tare", "UPDATE published SET value = 1"),
            "altered",
        ),
        (&|folder| folder.reseal("attempt/round-2.tare", without_os), "has been replaced"),
        (&|folder| folder.reseal("attempt/round-3.tare", on_device), "not of the plan's source"),
        (&|folder| set_detail(folder, "tool_version", "0".into()), "another version"),
        (&|folder| start_early(folder, "started_unix_ns"), "wall clock"),
        (&|folder| start_early(folder, "started_since_boot_ns"), "monotonic clock"),
        (&same_process, "no fresh one"),
    ];
    let copied = || {
        let folder = Folder::new();
        fs::create_dir(folder.path("attempt")).unwrap();
        let files = fs::read_dir(original.path("attempt")).unwrap().flatten();
        files.for_each(|file| copy(file.path(), folder.path("attempt").join(file.file_name())));
        folder
    };
    for (cheat, words) in cheats {
        let folder = copied();
        cheat(&folder);
        verify(&folder).fails(1, "does not verify: round-");
        forge(&folder, |_| {});
        verify(&folder).fails_verdict(words);
    }

    let folder = copied();
    forge(&folder, |_| {});
    // The forger's seal is a good one.
    verify(&folder).succeeds();
    let verdict: Value =
        serde_json::from_str(&folder.succeed(&["verify", "attempt", "--json"]).stdout).unwrap();
    let with_seal = ["verify", "attempt", "--seal", verdict["seal_sha256"].as_str().unwrap()];
    folder.succeed(&with_seal);
    set_detail(&folder, "tag.more", "1".into());
    forge(&folder, |_| {});
    folder.run(&with_seal).fails(1, "does not have the seal that was given");
    fs::remove_file(round(&folder, 3)).unwrap();
    forge(&folder, |manifest| _ = manifest["rounds"].as_array_mut().unwrap().pop());
    verify(&folder).fails_verdict("it has 2 rounds, and the plan 3");
    for (name, from, to) in [
        ("plan.toml", "rounds = 3", "rounds = 2"),
        ("manifest.json", "\"desktop\"", "\"device\""),
        ("frozen.json", "frametare", "other"),
        ("index.html", "a desktop", "a device"),
    ] {
        let (folder, path) = (copied(), format!("attempt/{name}"));
        fs::write(
            folder.path(&path),
            fs::read_to_string(folder.path(&path)).unwrap().replace(from, to),
        )
        .unwrap();
        verify(&folder).fails(1, name);
    }
    folder.run(&["verify", "."]).fails(2, "it is no attempt");
}

#[test]
fn a_mistake_in_the_plan_costs_no_round_and_no_directory() {
    for (keys, words) in [
        ("coldown = '1s'", "plan.toml:8:1: unknown key `coldown`; did you mean `cooldown`?"),
        ("source = 'iso'", "did you mean `ios`?"),
        ("source = 'ios'", "each round needs a fresh app"),
        ("length = 140", "with its unit"),
        ("length = '400s'", "time budget"),
        ("rounds = 0", "plan.toml:7:1: give from 1"),
        ("gates = []", "at least one gate"),
        ("gates = ['overhead']", "needs a baseline"),
        ("baseline = 'gate.toml'", "not a frametare recording"),
        ("workload = []", "the app's command"),
    ] {
        let folder = desktop_plan(keys);
        folder.run(&ACCEPT).fails(2, words);
        assert!(!folder.path("attempt").exists());
    }
}

#[test]
fn a_plan_takes_the_options_of_record() {
    let folder = desktop_plan("vulkan = true\nrounds = 1\ntags = { build = 'nightly' }");
    // `sleep` makes no Vulkan device, which shows that the layer was asked for.
    folder.run(&ACCEPT).fails(1, "layer never attached");
    let details = &folder.summary("attempt/round-1.tare")["details"];
    assert_eq!(json!([details["vulkan_layer"], details["tag.build"]]), json!(["on", "nightly"]));

    let folder = desktop_plan("layer = 'SurfaceView'");
    folder.run(&ACCEPT).fails(2, "source = \"android\"");
}

#[test]
fn a_rounds_recorder_makes_no_summary_that_it_could_be_charged_for() {
    let folder = desktop_plan("rounds = 1");
    folder.succeed(&ACCEPT);
    let log = fs::read_to_string(folder.path("attempt/round-1.log")).unwrap();
    assert!(!log.contains("process.memory"), "{log}");
}
