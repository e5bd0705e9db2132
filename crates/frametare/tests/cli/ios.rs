//! `record --ios`, `devices` and `qualify`, against the simulator on a loopback port.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::{Command, Stdio},
    thread,
};

use frametare_core::{MemoryRows, catalogue::IOS_RENDERER};
use serde_json::{Value, json};
use test_support::{Running, python_tool};

use crate::{
    ios_simulator::{APP, IosSimulator},
    rows::{device_messages, slots},
    support::{Folder, Outcome, in_parallel},
};

const RECORD: [&str; 4] = ["record", "--ios", "-o", "run.tare"];
pub const POLICY_CALLS: [&str; 3] =
    ["setSamplingRate: 5.0", "startSamplingAtTimeInterval: 0.0", "stopSampling"];

pub fn record(simulator: &IosSimulator, folder: &Folder, flags: &[&str]) -> Outcome {
    simulator.run(folder, &[&RECORD, flags].concat())
}

/// Records until the file satisfies `holds`, and then sends the recorder a signal.
pub fn record_until(
    simulator: &IosSimulator,
    flags: &[&str],
    signal: &str,
    holds: impl Fn(&MemoryRows) -> bool,
) -> Folder {
    let folder = Folder::new();
    let mut command = simulator.command(&folder, &[&RECORD, flags].concat());
    let mut recorder =
        Running::start(command.arg("-q").stdout(Stdio::null()).stderr(Stdio::null()));
    folder.wait_for_recording("the samples", holds);
    recorder.signal(signal);
    assert_eq!(recorder.0.wait().unwrap().code(), Some(0));
    folder.succeed(&["verify", "run.tare"]);
    folder
}

fn all_have_values(recording: &MemoryRows) -> bool {
    let has_value = |name: &str| slots(recording, name).iter().any(|slot| slot.value.is_ok());
    let metrics = &recording.outline.metrics;
    // The battery cannot be reached through another tool's tunnel.
    metrics.len() >= 11 && metrics.iter().all(|metric| has_value(&metric.name))
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn every_route_gives_a_recording_that_verifies_and_every_signal_stops_the_device() {
    let cases = [
        (&["--style", "16"][..], "INT"),
        (&["--style", "17.4", "--fragment", "3000"], "TERM"),
        (&["--style", "14.2"], "QUIT"),
        (&["--style", "17.2", "--rsd", "127.0.0.1:0"], "HUP"),
    ];
    in_parallel(cases, |(flags, signal)| {
        let simulator = IosSimulator::start(flags);
        let route: Vec<_> = simulator.rsd.iter().flat_map(|address| ["--rsd", address]).collect();
        let folder = record_until(
            &simulator,
            &[&["--app", APP], &route[..]].concat(),
            signal,
            all_have_values,
        );
        assert_eq!(simulator.graphics_calls(), POLICY_CALLS, "{flags:?}");

        let summary = folder.summary("run.tare");
        let (renderer, raw) =
            (&summary["metrics"][&*IOS_RENDERER.name], &summary["raw"]["ios.graphics"]);
        assert_eq!(
            json!([
                summary["origin"],
                summary["frames"],
                renderer["scope"],
                raw["policy"],
                raw["requested"]
            ]),
            json!(["simulator", [], "device", "renderer-headroom2x.v1", 5.0])
        );
        assert!(
            summary["details"]["device"].as_str().unwrap().contains(&format!("iOS {}", flags[1]))
        );
        let rows = folder.succeed(&["export", "run.tare", "--format", "jsonl"]).stdout;
        assert!(rows.contains("recoveryCount"));
        assert_eq!(rows.matches("physFootprint").count(), rows.matches(r#"\"pid\":812"#).count());
    });
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_pulled_cable_is_a_gap_and_a_new_epoch_on_both_styles() {
    let cases = ["16", "17.4"];
    in_parallel(cases, |style| {
        let simulator = IosSimulator::start(&["--style", style, "--disconnect", "1200ms+2s"]);
        let folder = record_until(&simulator, &[], "INT", |recording| {
            let slots = slots(recording, &IOS_RENDERER.name).into_iter();
            slots.skip_while(|slot| slot.value.is_ok()).any(|slot| slot.value.is_ok())
        });
        assert_eq!(simulator.graphics_calls(), [&POLICY_CALLS[..2], &POLICY_CALLS].concat());
        let summary = folder.summary("run.tare");
        assert_eq!(summary["raw"]["ios.graphics"]["epochs"], 2);
        assert!(summary["warnings"][0].as_str().unwrap().contains("check the cable"), "{summary}");
    });
}

#[test]
fn each_obstacle_has_its_own_message_in_record_and_in_devices() {
    for (flags, words) in [
        (&["--refuse", "unpaired"][..], "tap Trust"),
        (&["--refuse", "not-trusted"], "tap Trust"),
        (&["--refuse", "locked"], "is locked; unlock it"),
        (&["--refuse", "developer-mode-off"], "Privacy & Security > Developer Mode"),
        (&["--refuse", "no-developer-image"], "frametare prepare --ios"),
        (&["--refuse", "no-developer-image", "--style", "17.4"], "frametare prepare --ios"),
        (&["--refuse", "app-not-running"], "com.example.demo is not running"),
        (&["--style", "17.3"], "--rsd HOST:PORT"),
        (&["--style", "13"], "iOS 14 or later"),
        (&["--devices", "0"], "plug one in"),
        (&["--devices", "2"], "choose one with --udid"),
    ] {
        let (simulator, folder) = (IosSimulator::start(flags), Folder::new());
        record(&simulator, &folder, &["--app", APP]).fails(3, words);
        let listed = simulator.run(&folder, &["devices", "--app", APP]);
        assert!(
            listed.status == 0 && (listed.stdout + &listed.stderr).contains(words),
            "{flags:?}"
        );
        assert_eq!((folder.snapshot(), simulator.graphics_calls()), (vec![], vec![]));
    }
}

#[test]
fn one_of_two_devices_is_chosen_by_its_udid() {
    let (simulator, folder) = (IosSimulator::start(&["--devices", "2"]), Folder::new());
    let listed: Value =
        serde_json::from_str(&simulator.run(&folder, &["devices", "--json"]).stdout).unwrap();
    assert_eq!(json!([listed[1]["obstacle"], listed[1]["is_simulator"]]), json!([null, true]));
    record(&simulator, &folder, &["--udid", "other"]).fails(3, "device other is not connected");
    let udid = listed[1]["udid"].as_str().unwrap();
    record(&simulator, &folder, &["--udid", udid, "--duration", "100ms"]).succeeds();
    assert_eq!(folder.summary("run.tare")["details"]["device_udid"], udid);
}

#[test]
fn a_usbmuxd_that_is_absent_or_talks_nonsense_is_named() {
    let folder = Folder::new();
    let with = |address: &str, arguments: &[&str]| {
        Outcome::capture(folder.command(arguments).env("USBMUXD_SOCKET_ADDRESS", address))
    };
    let socket = folder.path("absent");
    let absent = if cfg!(unix) { socket.to_str().unwrap() } else { crate::support::NOWHERE };
    with(absent, &RECORD).fails(3, "install usbmuxd");
    with(absent, &["devices"]).fails(3, "install usbmuxd");
    with("no:address", &RECORD).fails(3, "numeric IP:PORT");

    let deep = format!("<plist>{}{}</plist>", "<array>".repeat(17_000), "</array>".repeat(17_000));
    for (length, body) in [(u32::MAX, ""), (3, ""), (20, "junk"), (16 + deep.len() as u32, &deep)] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, answer) = (
            listener.local_addr().unwrap(),
            [&length.to_le_bytes()[..], &[0; 12], body.as_bytes()].concat(),
        );
        thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            _ = client.write_all(&answer).and_then(|()| client.read_to_end(&mut Vec::new()));
        });
        with(&address.to_string(), &RECORD).fails(3, "listing devices");
    }
}

#[test]
fn a_refused_rate_exits_3_unstarted_and_an_unwritable_file_stops_the_device() {
    let (simulator, folder) = (IosSimulator::start(&["--reject-rate"]), Folder::new());
    record(&simulator, &folder, &[]).fails(3, "did not set its sampling rate");
    assert_eq!(
        (simulator.graphics_calls(), folder.snapshot()),
        (vec![POLICY_CALLS[0].into(), POLICY_CALLS[2].into()], vec![])
    );

    let simulator = IosSimulator::start(&[]);
    simulator
        .run(&folder, &["record", "--ios", "-o", "no/such/folder.tare"])
        .fails(2, "cannot write");
    folder.write_example("run.tare");
    record(&simulator, &folder, &[]).fails(2, "never replaces");
    assert_eq!(simulator.graphics_calls(), POLICY_CALLS);
}

#[test]
fn a_slow_rate_is_warned_of_while_recording_even_when_quiet() {
    let (simulator, folder) = (IosSimulator::start(&["--ignore-rate"]), Folder::new());
    let mut command = simulator.command(&folder, &RECORD);
    let mut recorder = Running::start(
        command.args(["-q", "--duration", "60s"]).stdout(Stdio::null()).stderr(Stdio::piped()),
    );
    let warning =
        BufReader::new(recorder.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(
        warning.contains("under the 1.8 Hz")
            && !simulator.graphics_calls().contains(&"stopSampling".into())
    );
}

#[test]
fn metrics_of_another_source_are_wrong_usage() {
    let (simulator, folder) = (IosSimulator::start(&[]), Folder::new());
    record(&simulator, &folder, &["--metrics", "process.cpu"]).fails(2, "with --app");
    folder.run(&["record", "--metrics", "ios.foreground.fps", "--", "true"]).fails(2, "--ios");
    folder.run(&["record", "--app", APP, "--", "true"]).fails(2, "--ios");
    record(&simulator, &folder, &["--metrics", "ios.foreground.fps", "--duration", "100ms"])
        .succeeds();
    assert_eq!(simulator.graphics_calls(), POLICY_CALLS[1..]);
}

#[test]
fn qualify_reports_how_samples_come_and_fails_a_slow_device() {
    let folder = Folder::new();
    let qualify = |flags: &[&str]| {
        let simulator = IosSimulator::start(flags);
        let outcome = simulator.run(&folder, &["qualify", "--ios", "--duration", "4s", "--json"]);
        assert_eq!(simulator.graphics_calls(), POLICY_CALLS);
        (serde_json::from_str::<Value>(&outcome.stdout).unwrap(), outcome)
    };
    qualify(&[]).1.succeeds();
    let (found, outcome) = qualify(&["--omit", "Tiler Utilization %"]);
    outcome.fails(1, "tiler_utilization had a value in 0 of");
    let (raw, fields) = (&found["raw"]["ios.graphics"], &found["fields"]["ios.graphics"]);
    assert_eq!(
        [&raw["keys_not_rising"], &fields["CoreAnimationFramesPerSecond"]["min"]],
        [&json!(0), &json!(0.0)]
    );
    assert!(
        fields["Renderer Utilization %"]["events"] == raw["events"]
            && fields.get("Tiler Utilization %").is_none()
    );
    for figure in [
        &raw["source_hz"],
        &raw["span_s"],
        &found["first_response_s"],
        &found["recorder_memory_bytes"],
        &found["recorder_cpu_percent"],
    ] {
        assert!(figure.as_f64() > Some(0.0), "{found}");
    }
    qualify(&["--ignore-rate"]).1.fails(1, "under 1.8 Hz");
    qualify(&["--repeat-keys", "1s+1s"]).1.fails(1, "keys do not rise");
    assert_eq!(folder.snapshot(), []);
}

/// Another recorder passed the source interval where the publication interval belonged, and its
/// policy was off in real use. `record` starts on a connection that it has opened, and `qualify` directly.
#[test]
fn the_policy_follows_the_publication_interval_from_either_start() {
    for (interval, source_interval, is_on) in
        [("1s", "500ms", true), ("1s", "1s", true), ("2s", "1s", false)]
    {
        for start in [&RECORD[..], &["qualify", "--ios"]] {
            let (simulator, folder) = (IosSimulator::start(&[]), Folder::new());
            let flags = [
                "--app",
                APP,
                "--duration",
                "100ms",
                "--interval",
                interval,
                "--source-interval",
                source_interval,
            ];
            let outcome = simulator.run(&folder, &[start, &flags].concat());
            assert_eq!(
                simulator.graphics_calls(),
                POLICY_CALLS[usize::from(!is_on)..],
                "{start:?} {flags:?}"
            );
            let text = if start[0] == "record" {
                folder.succeed(&["summary", "--all", "run.tare"]).stdout
            } else {
                outcome.stdout
            };
            assert_eq!(text.contains("renderer-headroom2x.v1 (5.0)"), is_on, "{text}");
            // Only the thermal state, which starts later, has a connection of its own.
            let log = simulator.log();
            let (start_up, _) = log.split_once("startSamplingAtTimeInterval").unwrap();
            assert_eq!(start_up.matches("_notifyOfPublishedCapabilities:").count(), 1);
        }
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_flood_from_the_first_moment_is_stored_whole() {
    let simulator = IosSimulator::start(&["--flood", "2000"]);
    record_until(&simulator, &[], "INT", |recording| device_messages(recording).count() == 2000);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn launch_gives_a_fresh_app_whether_or_not_one_is_running() {
    for flags in [&[][..], &["--refuse", "app-not-running"]] {
        let simulator = IosSimulator::start(flags);
        let folder = record_until(&simulator, &["--app", APP, "--launch"], "INT", all_have_values);
        assert!(
            device_messages(&folder.recording()).any(|event| event.fields.contains(r#""pid":813"#))
        );
        record(&simulator, &Folder::new(), &["--app", "other", "--launch"])
            .fails(3, "did not start other");
    }
}

/// An independent client keeps our two ends from sharing a mistake.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn pymobiledevice3_reads_the_simulators_samples_on_every_route() {
    for flags in [
        &["--style", "16", "--fragment", "200"][..],
        &["--style", "17.4"],
        &["--style", "17.2", "--rsd", "127.0.0.1:0"],
    ] {
        let (simulator, home) = (IosSimulator::start(flags), Folder::new());
        let mut command = Command::new("timeout");
        command.arg("60").arg(python_tool("pymobiledevice3")).args([
            "developer",
            "dvt",
            "graphics",
        ]);
        match &simulator.rsd {
            Some(address) => command.arg("--rsd").args(address.split(':')),
            None => command.args(flags.contains(&"17.4").then_some("--userspace")),
        };
        command
            .env("HOME", home.0.path())
            .env("PYTHONUNBUFFERED", "1")
            .env("USBMUXD_SOCKET_ADDRESS", &simulator.address);
        let mut peer = Running::start(command.stdout(Stdio::piped()));
        let lines = BufReader::new(peer.0.stdout.take().unwrap()).lines().take(2);
        let samples: Vec<Value> =
            lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
        let [first, second] = &samples[..] else { panic!("{flags:?} gave {samples:?}") };
        assert!(
            first["XRVideoCardRunTimeStamp"].as_u64() < second["XRVideoCardRunTimeStamp"].as_u64()
        );
        assert!((1..=100).contains(&second["Renderer Utilization %"].as_u64().unwrap()));
        assert_eq!(simulator.graphics_calls(), [POLICY_CALLS[1]]);
    }
}
