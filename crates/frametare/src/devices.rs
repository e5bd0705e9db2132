//! `frametare devices`.

use anyhow::{Result, bail};
use frametare_record::{DeviceList, list_devices, sources};
use frametare_report::format::printable;

use crate::{args::DevicesArgs, failure::Failure, output};

pub fn run(args: &DevicesArgs) -> Result<()> {
    let lists = list_devices(&sources::built_in(), &args.source.options);
    let errors = Vec::from_iter(
        lists.iter().filter_map(|list| Some(list.devices.as_ref().err()?.to_string())),
    );
    if errors.len() == lists.len() {
        bail!(Failure::Source(errors.join(". And ")));
    }
    let devices: Vec<_> = (lists.iter())
        .flat_map(|list| list.devices.iter().flatten().map(|device| (list.source.name, device)))
        .collect();
    if args.json {
        let objects = devices.iter().map(|(platform, device)| {
            let mut object = device.fields.clone();
            object["platform"] = (*platform).into();
            object["obstacle"] = device.obstacle.clone().into();
            object
        });
        output::print_json(&Vec::from_iter(objects))?;
    } else {
        let mut lines = devices.iter().map(|(_, device)| printable(&device.to_string()));
        output::print(|out| lines.try_for_each(|line| writeln!(out, "{line}")))?;
    }
    for DeviceList { source, devices: own, .. } in &lists {
        match (own.as_deref(), source.device_option) {
            // Someone with one kind of phone need not read about the other.
            (Ok([]) | Err(_), _) if !devices.is_empty() => {}
            (Ok([]), _) => output::say(&source.no_device_hint),
            (Err(error), _) => output::say(&error.to_string()),
            (Ok([_, _, ..]), Some(option)) => {
                output::say(&format!("with several devices, choose one with --{option}"))
            }
            (Ok(_), _) => {}
        }
    }
    Ok(())
}
