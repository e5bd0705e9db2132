//! `doctor`, with both simulators.

use std::{collections::BTreeMap, process::Command};

use serde_json::{Value, json};
use test_support::{Adb, built};

use crate::{
    ios_simulator::IosSimulator,
    support::{FRAMETARE, Folder, NOWHERE, Outcome},
};

fn findings(command: &mut Command) -> BTreeMap<String, Value> {
    let outcome = Outcome::capture(command.args(["doctor", "--json"]));
    let findings: Vec<Value> = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    findings
        .into_iter()
        .map(|finding| (finding["source"].as_str().unwrap().into(), finding))
        .collect()
}

#[test]
fn doctor_says_what_is_ready_and_what_to_do_about_the_rest() {
    let (phone, mut adb) = (IosSimulator::start(&[]), Adb::start());
    adb.plug_in(&built("frametare-sim"), &[]);
    let found = findings(adb.command(FRAMETARE).env("USBMUXD_SOCKET_ADDRESS", &phone.address));
    assert_eq!(
        json!(
            ["process", "frames", "vulkan", "ios", "android"].map(|source| &found[source]["ready"])
        ),
        json!([true; 5].to_vec()),
        "{found:?}"
    );

    let (phone, mut adb) = (IosSimulator::start(&["--refuse", "locked"]), Adb::start());
    adb.plug_in(&built("frametare-sim"), &["--refuse", "unauthorised"]);
    let found = findings(
        adb.command(FRAMETARE)
            .env("USBMUXD_SOCKET_ADDRESS", &phone.address)
            .envs(["XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"].map(|name| (name, "/proc"))),
    );
    for (source, words) in
        [("vulkan", "set XDG_CACHE_HOME"), ("ios", "locked"), ("android", "allow USB debugging")]
    {
        assert!(
            found[source]["ready"] == false
                && found[source]["detail"].as_str().unwrap().contains(words),
            "{found:?}"
        );
    }
    let outcome = Outcome::capture(
        Folder::new()
            .command(&["doctor"])
            .env("USBMUXD_SOCKET_ADDRESS", NOWHERE)
            .env("VK_ICD_FILENAMES", "/nonexistent"),
    );
    assert!(outcome.stdout.contains("vulkan   no   Vulkan has no driver"), "{}", outcome.stdout);
    assert!(
        outcome.status == 0 && outcome.stdout.contains("android  no   no adb server"),
        "{}",
        outcome.stdout
    );
}
