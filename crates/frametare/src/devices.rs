//! `frametare devices`.

use anyhow::anyhow;
use frametare_android::{AndroidError, Server};
use frametare_ios::IosError;
use frametare_report::format::printable;
use serde_json::{Value, json};

use crate::{
    android,
    args::DevicesArgs,
    failure::{Failure, Outcome},
    ios, output,
};

/// A device as JSON, and as a line.
struct Row(Value, String);

impl Row {
    fn new(mut entry: Value, platform: &str, name: String, obstacle: Option<String>) -> Self {
        let state = obstacle.as_ref().map_or("ready".into(), |why| format!("not ready: {why}"));
        (entry["platform"], entry["obstacle"]) = (platform.into(), obstacle.into());
        Self(entry, printable(&format!("{name}  {state}")))
    }
}

pub fn run(args: DevicesArgs) -> Outcome {
    // A tunnel names one iPhone.
    let of_android = args
        .rsd
        .is_none()
        .then(|| android_rows(args.app.as_deref()).map_err(|error| error.to_string()));
    let found = [
        Some((
            ios_rows(args.rsd.clone(), args.app.clone()).map_err(|error| error.to_string()),
            IosError::NoDevice.to_string(),
            "--udid",
        )),
        of_android.map(|rows| (rows, AndroidError::NoDevice.to_string(), "--serial")),
    ];
    let found = || found.iter().flatten();
    if found().all(|(rows, ..)| rows.is_err()) {
        let reasons: Vec<_> =
            found().filter_map(|(rows, ..)| rows.as_ref().err().cloned()).collect();
        return Err(Failure::Source(anyhow!("{}", reasons.join(". And "))));
    }
    let rows: Vec<_> = found().flat_map(|(rows, ..)| rows).flatten().collect();
    if args.json {
        output::print_json(&rows.iter().map(|row| &row.0).collect::<Vec<_>>())?;
    } else {
        output::print(|out| rows.iter().try_for_each(|row| writeln!(out, "{}", row.1)))?;
    }
    for (own, none, flag) in found() {
        match own.as_deref() {
            // Someone with one kind of phone need not hear about the other.
            Ok([]) | Err(_) if !rows.is_empty() => {}
            Ok([]) => output::say(none),
            Err(reason) => output::say(reason),
            Ok([_]) => {}
            Ok(_) => output::say(&format!("with several devices, choose one with {flag}")),
        }
    }
    Ok(())
}

pub fn ready_iphones() -> anyhow::Result<String> {
    ready(&ios_rows(None, None).map_err(|error| anyhow!("{error}"))?, IosError::NoDevice)
}

pub fn ready_androids() -> anyhow::Result<String> {
    ready(&android_rows(None).map_err(|error| anyhow!("{error}"))?, AndroidError::NoDevice)
}

/// Each device's line. It is an error unless one is ready.
fn ready(rows: &[Row], none: impl std::fmt::Display) -> anyhow::Result<String> {
    anyhow::ensure!(!rows.is_empty(), "{none}");
    let lines = rows.iter().map(|row| &*row.1).collect::<Vec<_>>().join("; ");
    anyhow::ensure!(rows.iter().any(|row| row.0["obstacle"].is_null()), "{lines}");
    Ok(lines)
}

fn ios_rows(rsd: Option<(String, u16)>, app: Option<String>) -> Result<Vec<Row>, IosError> {
    let listed = frametare_ios::devices(ios::route(None, rsd), app)?;
    let rows = listed.into_iter().map(|frametare_ios::Listed { device, obstacle }| {
        Row::new(
            json!(device),
            "ios",
            format!("{}  {}", device.udid, ios::describe(&device)),
            obstacle.map(|it| it.to_string()),
        )
    });
    Ok(rows.collect())
}

fn android_rows(app: Option<&str>) -> Result<Vec<Row>, AndroidError> {
    let rows = frametare_android::devices(&Server::find()?, app)?.into_iter().map(|frametare_android::Listed { device, obstacle }| {
        let entry = json!({ "serial": device.serial, "model": device.model, "os_version": device.os_version, "is_simulator": device.is_simulator });
        Row::new(entry, "android", format!("{}  {}", device.serial, android::describe(&device)), obstacle.map(|it| it.to_string()))
    });
    Ok(rows.collect())
}
