//! An iPhone or iPad: `--ios`. It gives the GPU's load, heat and battery, one app's CPU and memory, and on request frames.
//!
//! `idevice` carries the bytes to the Instruments service. The protocol on top of them is here.
// What is public here is for tests and fuzz targets.
#![doc(hidden)]

mod app;
pub mod archive;
mod blocking;
mod capture;
mod conditions;
mod connection;
mod context;
pub mod dtx;
mod error;
mod frame_check;
mod graphics;
mod image;
pub mod kdebug;
mod kernel_frames;
mod listener;
mod output;
mod prepare;
mod transport;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use frametare_core::{
    Metric, RawStats,
    catalogue::{IOS_FPS, IOS_GRAPHICS, IOS_POLICY_MIN_HZ, PROCESS_CPU, PROCESS_MEMORY},
};

use self::{
    blocking::{IosCapture, block_on},
    graphics::{FIELDS, policy},
    prepare::{Prepared, prepare},
    transport::Route,
};
pub use self::{
    capture::capture,
    connection::ByteStream,
    error::IosError,
    output::{Ready, Update},
    transport::Connect,
};
use super::phone::{APP, FRAMES, KERNEL_FRAMES, LAUNCH, Platform};
use crate::source::{
    Context, Description, Device, Dialog, Opened, OptionKind, OptionSpec, Options, Request, Role,
    Source, SourceError, Timeline, parse_address,
};

const PLATFORM: Platform = Platform { name: "iOS", id_key: "udid" };
const NAME: &str = "ios";
const TITLE: &str = "an iPhone";
const UDID: OptionSpec =
    OptionSpec::with_value("udid", OptionKind::Text, "U", "Which device, if there are several");
const RSD: OptionSpec = OptionSpec::with_value(
    "rsd",
    OptionKind::Address,
    "HOST:PORT",
    "Go through another tool's tunnel, as iOS 17.0 to 17.3 need",
)
.excluding(UDID.name)
.listed("Try the device behind another tool's tunnel");
const IMAGE: OptionSpec = OptionSpec::with_value(
    "image",
    OptionKind::Text,
    "FOLDER",
    "The folder with the developer disk image [default: Xcode's]",
);
const WHAT_IS_KEPT: &str = "the device's model and iOS version, its GPU samples, its heat and battery \
    readings, and the recorded app's process id, CPU and memory. \
    The UDID, serials, names, other apps and paths are left out";
const TICKET_QUESTION: &str = "the device needs a ticket from Apple to mount this image. \
    That sends its chip id (ECID) and model to gs.apple.com, over plain HTTP. Contact Apple?";

/// A device may round the time between its lists of processes up to this.
const MIN_APP_GAP: Duration = Duration::from_millis(500);
/// The longest time between a device's GPU samples at its default rate.
const DEFAULT_GAP: Duration = Duration::from_millis(1020);

pub(super) struct Ios;

impl Source for Ios {
    fn description(&self) -> Description {
        let switch = OptionSpec::switch(NAME, "An iPhone or iPad");
        let options = [switch, UDID, RSD, FRAMES, APP, LAUNCH];
        Description {
            metrics: metrics(true),
            device_option: Some(UDID.name),
            no_device_hint: IosError::NoDevice.to_string(),
            saved_answers: WHAT_IS_KEPT,
            prepare_options: vec![switch, UDID, IMAGE],
            ..Description::new(NAME, TITLE, Role::Device, &options)
        }
    }

    fn check(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        let has_app = request.options.has(APP.name);
        let hint = if has_app { "" } else { ", and with --app, process.cpu and process.memory" };
        let chosen = request.chosen_metrics(TITLE, &metrics(has_app), hint)?;
        // A capture starts with its first sample, so it must have one.
        let is_condition =
            |name: &String| conditions::METRICS.iter().any(|metric| metric.name == *name);
        if !request.metrics.is_empty() && chosen.iter().all(is_condition) {
            return Err(SourceError::Usage(
                "--metrics names nothing of the iPhone's GPU or app; add one of those, or leave the flag out".into(),
            ));
        }
        let refusal = match request.options.text(FRAMES.name).as_deref() {
            Some(KERNEL_FRAMES) if !IOS_FPS.is_chosen(&chosen) => {
                Some("--frames kernel is checked against ios.foreground.fps; add that to --metrics")
            }
            Some(KERNEL_FRAMES) | None => None,
            Some(_) => Some("that choice of --frames is for Android; on an iPhone give kernel"),
        };
        refusal.map_or(Ok(()), |text| Err(SourceError::Usage(text.into())))?;
        let wants_gpu = FIELDS.iter().any(|(_, metric)| metric.is_chosen(&chosen));
        let mut warnings = Vec::new();
        if has_app && request.interval.get() < MIN_APP_GAP {
            warnings.push("a device may list its processes only every 500 ms, so most slots of the app's metrics may be missing; give an --interval of 500ms or more".into());
        } else if has_app {
            warnings.extend(request.empty_slots_warning());
        }
        if wants_gpu && policy(request).is_none() && request.interval.get() < DEFAULT_GAP {
            warnings.push("the policy is off, so the device sends just under once a second, and some slots will be missing".into());
        }
        Ok(warnings)
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let timeline = Timeline::starting_now(context.clock.clone());
        let (route, sink) = (route(&request.options), context.sink.clone());
        let (mut capture, announcements) =
            IosCapture::start(route, request.clone(), timeline.clone(), sink)?;
        let ready = loop {
            match context.receive(&announcements) {
                Ok(Update::Ready(ready)) => break ready,
                Ok(Update::Connected(phone)) => (context.notify)(PLATFORM.connected_notice(&phone)),
                Ok(Update::Events(_)) => {}
                // If the thread ended, its own error is the reason.
                Err(error) => return Err(capture.stop().map_or_else(Into::into, |()| error)),
            }
        };

        let mut opened = Opened {
            timeline: Some(timeline.starting_at(ready.at)),
            first_response: Some(ready.first_response),
            // A sample's time is when it arrives, and it is sent on at once.
            max_delay: Duration::ZERO,
            ..PLATFORM.opened(capture, ready.device, request.options.text(APP.name))
        };
        if let Some(policy) = policy(request) {
            opened.details.insert("policy".into(), policy.name.into());
        }
        Ok(opened)
    }

    fn devices(&self, options: &Options) -> Result<Vec<Device>, SourceError> {
        let listed = blocking::devices(route(options), options.text(APP.name))?;
        Ok(listed.into_iter().map(|phone| PLATFORM.listed(phone)).collect())
    }

    fn prepare(&self, options: &Options, dialog: &mut dyn Dialog) -> Result<(), SourceError> {
        let attempt = |may_contact_apple| {
            let udid = options.text(UDID.name);
            let folder = options.text(IMAGE.name).map(PathBuf::from);
            block_on(async move || {
                prepare(udid.as_deref(), folder.as_deref(), may_contact_apple).await
            })
        };
        let mut prepared = attempt(false)?;
        if prepared == Prepared::NeedsTicket && dialog.agrees(TICKET_QUESTION) {
            prepared = attempt(true)?;
        }
        match prepared {
            Prepared::WasReady => dialog.say("the developer image is already mounted"),
            Prepared::Mounted => {
                dialog.say("mounted the developer image, until the device restarts")
            }
            Prepared::NeedsTicket => {
                let refusal =
                    "Apple was not contacted, so the image is not mounted; answer y, or add --yes";
                return Err(SourceError::Failed(refusal.into()));
            }
        }
        Ok(())
    }

    fn thermal_state(&self, options: &Options) -> Result<Option<f64>, SourceError> {
        Ok(blocking::thermal_state(route(options), options.text(APP.name))?)
    }

    fn channel_faults(&self, channels: &BTreeMap<String, RawStats>) -> Vec<String> {
        let Some(graphics) = channels.get(IOS_GRAPHICS) else { return Vec::new() };
        let mut faults = Vec::new();
        if graphics.policy.is_some() && graphics.source_hz < Some(IOS_POLICY_MIN_HZ) {
            faults.push(format!("its rate is under {IOS_POLICY_MIN_HZ} Hz"));
        }
        if graphics.keys_not_rising > 0 {
            faults.push("its keys do not rise strictly".into());
        }
        faults
    }
}

fn route(options: &Options) -> Route {
    match options.text(RSD.name).and_then(|text| parse_address(&text).ok()) {
        Some((host, port)) => Route::Rsd(host, port),
        None => Route::Usbmuxd(options.text(UDID.name)),
    }
}

/// The metrics that a capture can give.
fn metrics(has_app: bool) -> Vec<Metric> {
    let app_metrics: &[_] = if has_app { &[PROCESS_CPU, PROCESS_MEMORY] } else { &[] };
    [&FIELDS.map(|(_, metric)| metric), app_metrics, &conditions::METRICS].concat()
}
