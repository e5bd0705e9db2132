//! An app on an Android device: `--android`. It talks to the user's adb server, and installs nothing.
//!
//! [`parse`] reads what the device prints, with no I/O, and [`DumpEvents`] reads the same text from
//! a file. `docs/android.md` says where each figure comes from.
// What is public here is for tests and fuzz targets.
#![doc(hidden)]

mod adb;
mod background;
mod cache_samples;
mod capture;
mod command_log;
mod conditions;
pub(crate) mod dump;
mod dump_times;
mod error;
mod frames;
mod gpu;
mod launch;
mod layer_ring;
mod layers;
pub mod parse;
mod phone;
mod poller;
mod presence;
mod privacy;
mod processes;
mod settings;
mod stream;
mod window_ring;
mod windows;

use std::{sync::mpsc, thread, time::Duration};

use frametare_core::catalogue::THERMAL_STATE;

pub use self::dump::DumpEvents;
use self::{
    capture::AndroidCapture,
    command_log::CommandLog,
    error::AndroidError,
    phone::Phone,
    poller::AppPoller,
    settings::{FrameSource, Settings, metrics},
};
use super::phone::{APP, FRAMES, KERNEL_FRAMES, LAUNCH, Platform};
use crate::source::{
    Context, Description, Device, Opened, OptionKind, OptionSpec, Options, Request, Role, Source,
    SourceError, Timeline, parse_time,
};

const PLATFORM: Platform = Platform { name: "Android", id_key: "serial" };
const NAME: &str = "android";
const TITLE: &str = "an Android device";
const SERIAL: OptionSpec = OptionSpec::with_value(
    "serial",
    OptionKind::Text,
    "S",
    "Which Android device, if there are several [default: ANDROID_SERIAL]",
);
const LAYER: OptionSpec = OptionSpec::with_value(
    "layer",
    OptionKind::Text,
    "TEXT",
    "Read frames only from the Android layers with this in their name",
)
.excluding(FRAMES.name);
const MEMINFO: OptionSpec = OptionSpec::with_value(
    "meminfo",
    OptionKind::Time,
    "TIME",
    "Also read an Android app's PSS and graphics memory this often, which forces a garbage collection",
);

pub(super) struct Android;

impl Source for Android {
    fn description(&self) -> Description {
        let switch = OptionSpec::switch(NAME, "An app on an Android device, through adb")
            .requiring(APP.name);
        let options = [switch, SERIAL, FRAMES, LAYER, MEMINFO, APP, LAUNCH];
        Description {
            metrics: metrics(),
            no_frames_hint: Some(
                "keep the app drawing during the test, or name its layer with --layer",
            ),
            saved_answers: privacy::WHAT_IS_KEPT,
            device_option: Some(SERIAL.name),
            no_device_hint: AndroidError::NoDevice.to_string(),
            ..Description::new(NAME, TITLE, Role::Device, &options)
        }
    }

    fn check(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        if request.options.text(FRAMES.name).is_some_and(|source| source == KERNEL_FRAMES) {
            return Err(SourceError::Usage("--frames kernel is for an iPhone; on Android give gfxinfo or surfaceflinger, or leave the flag out".into()));
        }
        request.chosen_metrics(TITLE, &metrics(), "")?;
        Ok(request.empty_slots_warning().into_iter().collect())
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let settings = settings(request);
        let package = settings.package.clone();
        let serial = request.options.text(SERIAL.name);
        let commands = CommandLog::keeping(request.answers.clone(), &package);
        let choose = move || Phone::choose(serial, commands);
        let phone = unless_stopped(context, choose)?;
        let info = phone.info.clone();
        (context.notify)(PLATFORM.connected_notice(&info));
        let is_launched = settings.launch;
        if is_launched {
            let (phone, package) = (phone.clone(), package.clone());
            unless_stopped(context, move || phone.launch(&package))?;
        }
        let asked = Timeline::starting_now(context.clock.clone());
        let poller = unless_stopped(context, move || AppPoller::new(phone, settings))?;

        let first_response = asked.now();
        let timeline = asked.starting_at(first_response);
        let capture = AndroidCapture::start(poller, timeline.clone(), context.sink.clone());
        let mut opened = PLATFORM.opened(capture, info.clone(), Some(package));
        if is_launched {
            opened.details.insert("launched".into(), "yes".into());
        }
        Ok(Opened {
            timeline: Some(timeline),
            first_response: Some(first_response),
            // So that a script's `adb` reaches the device that is recorded.
            environment: vec![("ANDROID_SERIAL", info.id.into())],
            ..opened
        })
    }

    fn thermal_state(&self, options: &Options) -> Result<Option<f64>, SourceError> {
        let phone = Phone::choose(options.text(SERIAL.name), CommandLog::default());
        let answer = phone.and_then(|phone| Ok(phone.shell(conditions::THERMAL)?));
        let mut values = parse::thermal(&answer.map_err(SourceError::failed)?).into_iter();
        Ok(values.find(|(metric, _)| *metric == THERMAL_STATE).map(|(_, state)| state))
    }

    fn devices(&self, options: &Options) -> Result<Vec<Device>, SourceError> {
        let listed = phone::devices(options.text(APP.name)).map_err(SourceError::failed)?;
        Ok(listed.into_iter().map(|phone| PLATFORM.listed(phone)).collect())
    }
}

fn settings(request: &Request) -> Settings {
    let options = &request.options;
    let layer = options.text(LAYER.name);
    let frames = match (options.text(FRAMES.name).as_deref(), &layer) {
        (None, None) => FrameSource::Auto,
        (Some("gfxinfo"), _) => FrameSource::Gfxinfo,
        _ => FrameSource::SurfaceFlinger,
    };
    let meminfo_every = options.text(MEMINFO.name).and_then(|text| parse_time(&text).ok());
    Settings {
        launch: options.has(LAUNCH.name),
        package: options.text(APP.name).unwrap_or_default(),
        frames,
        layer,
        meminfo_every: meminfo_every.map(|every| every.max(Duration::from_secs(1))),
        metrics: request.metrics.clone(),
        source_interval: request.sampling_interval(),
    }
}

/// adb's calls block, so they get a thread. After a request to stop, it ends at adb's next timeout.
fn unless_stopped<T: Send + 'static>(
    context: &Context,
    call: impl FnOnce() -> Result<T, AndroidError> + Send + 'static,
) -> Result<T, SourceError> {
    let (sender, answers) = mpsc::channel();
    let thread = thread::spawn(move || _ = sender.send(call()));
    let answer = context.receive(&answers)?;
    _ = thread.join();
    answer.map_err(|error| match error {
        AndroidError::BadPackage(_) | AndroidError::BadSetting(..) => {
            SourceError::Usage(error.to_string())
        }
        _ => SourceError::failed(error),
    })
}
