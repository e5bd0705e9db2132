//! `frametare devices`.

use frametare_ios::{IosError, Listed};
use frametare_report::format::printable;
use serde_json::json;

use crate::{
    args::DevicesArgs,
    failure::{Failure, Outcome},
    ios, output,
};

pub fn run(args: DevicesArgs) -> Outcome {
    let listed =
        frametare_ios::devices(ios::route(None, args.rsd), args.app).map_err(Failure::source)?;
    if args.json {
        let devices = listed.iter().map(|Listed { device, obstacle }| {
            let mut entry = json!(device);
            entry["platform"] = "ios".into();
            entry["obstacle"] = obstacle.as_ref().map(ToString::to_string).into();
            entry
        });
        output::print_json(&devices.collect::<Vec<_>>())?;
    } else {
        output::print(|out| {
            listed.iter().try_for_each(|Listed { device, obstacle }| {
                let state =
                    obstacle.as_ref().map_or("ready".into(), |why| format!("not ready: {why}"));
                writeln!(
                    out,
                    "{}",
                    printable(&format!("{}  {}  {state}", device.udid, ios::describe(device)))
                )
            })
        })?;
    }
    match listed.len() {
        0 => output::say(&IosError::NoDevice.to_string()),
        1 => {}
        _ => output::say("with several devices, choose one with --udid"),
    }
    Ok(())
}
