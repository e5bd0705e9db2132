//! An iPhone as a source for `frametare-record`.

use std::{collections::BTreeMap, path::PathBuf, sync::mpsc, time::Duration};

use frametare_core::{
    Event, Origin, RawStats, Record,
    device::ios::{IOS_GRAPHICS, IOS_POLICY_MIN_HZ},
};
use frametare_source::{
    self as source, APP, Capture, Context, Description, Dialog, End, LAUNCH, Message, Notice,
    Opened, OptionKind, OptionSpec, Options, Request, Role, SourceError, Timeline, parse_address,
};
use serde_json::json;

use crate::{
    Device, IosError, Route, Settings, Source, Update, conditions,
    graphics::FIELDS,
    prepare::{Prepared, prepare},
    source::{block_on, thermal_state},
};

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

/// Records an iPhone or iPad: `--ios`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ios;

/// A record has no facts, so a metric's are added here.
fn event_of(record: Record) -> Event {
    match record {
        Record::Expect(metric) => Event::expect(metric),
        other => other.into(),
    }
}

impl source::Source for Ios {
    fn description(&self) -> Description {
        let switch = OptionSpec::switch(NAME, "An iPhone or iPad");
        let options = [switch, UDID, RSD, APP, LAUNCH];
        let mut description = Description::new(NAME, TITLE, Role::Device, &options);
        description.metrics =
            Settings { app: Some(String::new()), ..Settings::default() }.available();
        description.device_option = Some(UDID.name);
        description.no_device_hint = IosError::NoDevice.to_string();
        description.saved_answers = WHAT_IS_KEPT;
        description.prepare_options = vec![switch, UDID, IMAGE];
        description
    }

    fn check(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        let settings = settings(request)?;
        let wants_gpu = FIELDS.iter().any(|(_, metric)| settings.wants(metric));
        let is_too_slow =
            wants_gpu && settings.policy().is_none() && settings.interval.get() < DEFAULT_GAP;
        let slow = "the policy is off, so the device sends just under once a second, and some slots will be missing";
        let rounded = "a device may list its processes only every 500 ms, so most slots of the app's metrics may be missing; give an --interval of 500ms or more";
        let rounded = (settings.interval.get() < MIN_APP_GAP).then(|| rounded.into());
        let of_app = rounded.or(request.empty_slots_warning()).filter(|_| settings.app.is_some());
        Ok(of_app.into_iter().chain(is_too_slow.then(|| slow.into())).collect())
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let settings = settings(request)?;
        let timeline = Timeline::starting_now(context.clock.clone());
        let (announce, announcements) = mpsc::channel();
        let clock = timeline.clone();
        let [sink, failure_sink] = [context.sink.clone(), context.sink.clone()];
        let source = Source::new(
            route(&request.options),
            move || clock.now(),
            move |update| match update {
                Update::Records(records) => {
                    sink.events(records.into_iter().map(event_of).collect())
                }
                other => _ = announce.send(other),
            },
            move |error| failure_sink.send(Message::End(End::SourceFailed(error.to_string()))),
        );
        let source = source.map_err(SourceError::failed)?;

        source.open();
        let ready = loop {
            match context.receive(&announcements) {
                Ok(Update::Ready(ready)) => break ready,
                Ok(Update::Opened(device)) => {
                    (context.notify)(Notice::Progress(format!(
                        "connected to {}",
                        describe(&device)
                    )));
                    let facts = json!({ "model": device.model, "os_version": device.os_version });
                    request.answers.add("device", || Some(facts));
                    source.start_keeping(settings.clone(), request.answers.clone());
                }
                Ok(Update::Records(_)) => {}
                // If the source's thread ended, its own error is the reason.
                Err(error) => {
                    return Err(source.stop().map_or_else(SourceError::failed, |()| error));
                }
            }
        };

        let mut opened = Opened::new(Running(Some(source)));
        opened.origin = if ready.device.is_simulator { Origin::Simulator } else { Origin::Device };
        opened.timeline = Some(timeline.starting_at(ready.at));
        opened.first_response = Some(ready.first_response);
        // A sample's time is when it arrives, and it is sent on at once.
        opened.max_delay = Duration::ZERO;
        let details = [
            ("policy", settings.policy().map(|policy| policy.name.into())),
            ("app", settings.app),
            ("device", Some(describe(&ready.device))),
            ("device_udid", Some(ready.device.udid)),
        ];
        opened
            .details
            .extend(details.into_iter().filter_map(|(name, it)| Some((name.into(), it?))));
        Ok(opened)
    }

    fn devices(&self, options: &Options) -> Result<Vec<source::Device>, SourceError> {
        let listed = crate::devices(route(options), options.text(APP.name));
        let devices = listed.map_err(SourceError::failed)?.into_iter().map(|listed| {
            let obstacle = listed.obstacle.map(|error| error.to_string());
            let fields = json!(listed.device);
            source::Device::new(
                listed.device.udid.clone(),
                describe(&listed.device),
                obstacle,
                fields,
            )
        });
        Ok(devices.collect())
    }

    fn prepare(&self, options: &Options, dialog: &mut dyn Dialog) -> Result<(), SourceError> {
        let attempt = |may_contact_apple| {
            let udid = options.text(UDID.name);
            let folder = options.text(IMAGE.name).map(PathBuf::from);
            let work =
                async move || prepare(udid.as_deref(), folder.as_deref(), may_contact_apple).await;
            block_on(work).map_err(|error| match error {
                IosError::NoImageFiles(_) => SourceError::Usage(error.to_string()),
                _ => SourceError::failed(error),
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
        thermal_state(route(options), options.text(APP.name)).map_err(SourceError::failed)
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

struct Running(Option<Source>);

impl Running {
    /// A failure has been sent already, as the recording's end.
    fn stop(&mut self) {
        _ = self.0.take().map(Source::stop);
    }
}

impl Capture for Running {
    fn flush(&mut self, _: &End) -> Result<(), String> {
        self.stop();
        Ok(())
    }

    fn close(&mut self, _: Option<&End>, _: &mut dyn FnMut(Notice)) {
        self.stop();
    }
}

fn route(options: &Options) -> Route {
    match options.text(RSD.name).and_then(|text| parse_address(&text).ok()) {
        Some((host, port)) => Route::Rsd(host, port),
        None => Route::Usbmuxd(options.text(UDID.name)),
    }
}

fn describe(device: &Device) -> String {
    let version = device.os_version.as_deref();
    source::describe_device(device.model.as_deref(), "iOS", version, device.is_simulator)
}

fn settings(request: &Request) -> Result<Settings, SourceError> {
    let mut settings = Settings {
        metrics: Vec::new(),
        app: request.options.text(APP.name),
        launch: request.options.has(LAUNCH.name),
        interval: request.interval,
        source_interval: request.sampling_interval(),
    };
    let hint = if settings.app.is_none() {
        ", and with --app, process.cpu and process.memory"
    } else {
        ""
    };
    settings.metrics = request.chosen_metrics(TITLE, &settings.available(), hint)?;
    // A capture starts with its first sample, so it must have one.
    let is_condition = |name: &String| conditions::METRICS.iter().any(|it| it.name == *name);
    if !request.metrics.is_empty() && settings.metrics.iter().all(is_condition) {
        return Err(SourceError::Usage(
            "--metrics names nothing of the iPhone's GPU or app; add one of those, or leave the flag out".into(),
        ));
    }
    Ok(settings)
}
