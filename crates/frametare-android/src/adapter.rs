//! An Android app as a source for `frametare-record`.

use std::{cell::Cell, sync::mpsc, thread, time::Duration};

use frametare_core::{
    Event, LossFacts, Metric, Origin, RecordKinds,
    metric::{CONDITION_METRICS, THERMAL_STATE},
};
use frametare_source::{
    self as source, APP, Context, Description, End, LAUNCH, Message, Notice, Opened, OptionKind,
    OptionSpec, Options, Request, Role, Sink, SourceError, Timeline, parse_time,
};
use serde_json::json;

use crate::{
    AndroidError, Capture, Device, FrameSource, Phone, Server, Settings, capture::FRAMES_FROM,
    capture_thread::CaptureThread, command_log::CommandLog, conditions, parse, privacy,
};

const NAME: &str = "android";
const TITLE: &str = "an Android device";
const MIN_COMMIT_INTERVAL: Duration = Duration::from_millis(400);
const SERIAL: OptionSpec = OptionSpec::with_value(
    "serial",
    OptionKind::Text,
    "S",
    "Which Android device, if there are several [default: ANDROID_SERIAL]",
);
const FRAMES: OptionSpec = OptionSpec::with_value(
    "frames",
    OptionKind::Choice(&[
        ("gfxinfo", "The windows that Android's own renderer draws"),
        ("surfaceflinger", "The layers on the screen, as for a game"),
    ]),
    "SOURCE",
    "Where an Android app's frames are read [default: wherever it makes any]",
)
.excluding(LAYER.name);
const LAYER: OptionSpec = OptionSpec::with_value(
    "layer",
    OptionKind::Text,
    "TEXT",
    "Read frames only from the Android layers with this in their name",
);
const MEMINFO: OptionSpec = OptionSpec::with_value(
    "meminfo",
    OptionKind::Time,
    "TIME",
    "Also read an Android app's PSS and graphics memory this often, which forces a garbage collection",
);

/// Records an app on an Android device: `--android`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Android;

impl source::Source for Android {
    fn description(&self) -> Description {
        let switch = OptionSpec::switch(NAME, "An app on an Android device, through adb")
            .requiring(APP.name);
        let options = [switch, SERIAL, FRAMES, LAYER, MEMINFO, APP, LAUNCH];
        let mut description = Description::new(NAME, TITLE, Role::Device, &options);
        description.metrics = metrics();
        description.no_frames_hint =
            Some("keep the app drawing during the test, or name its layer with --layer");
        description.saved_answers = privacy::WHAT_IS_KEPT;
        description.device_option = Some(SERIAL.name);
        description.no_device_hint = AndroidError::NoDevice.to_string();
        description
    }

    fn check(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        settings(request).map(|_| request.empty_slots_warning().into_iter().collect())
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let settings = settings(request)?;
        let package = settings.package.clone();
        let serial = request.options.text(SERIAL.name);
        let commands = CommandLog::keeping(request.answers.clone(), &package);
        let choose = move || Phone::choose_with(&Server::find()?, serial, commands);
        let phone = unless_stopped(context, choose)?;
        let device = phone.device.clone();
        (context.notify)(Notice::Progress(format!("connected to {}", describe(&device))));
        if request.options.has(LAUNCH.name) {
            let (phone, package) = (phone.clone(), package.clone());
            unless_stopped(context, move || phone.launch(&package))?;
        }
        let asked = Timeline::starting_now(context.clock.clone());
        let capture = unless_stopped(context, move || Capture::new(phone, settings))?;

        let first_response = asked.now();
        let timeline = asked.starting_at(first_response);
        let mut opened =
            Opened::new(Running::start(capture, timeline.clone(), context.sink.clone()));
        opened.origin = if device.is_simulator { Origin::Simulator } else { Origin::Device };
        opened.timeline = Some(timeline);
        opened.first_response = Some(first_response);
        // So that a script's `adb` reaches the device that is recorded.
        opened.environment.push(("ANDROID_SERIAL", device.serial.clone().into()));
        opened.details.extend([
            ("app".into(), package),
            ("device".into(), describe(&device)),
            ("device_udid".into(), device.serial),
        ]);
        Ok(opened)
    }

    fn thermal_state(&self, options: &Options) -> Result<Option<f64>, SourceError> {
        let read = || -> Result<_, AndroidError> {
            let phone = Phone::choose(&Server::find()?, options.text(SERIAL.name))?;
            Ok(parse::thermal(&phone.shell(conditions::THERMAL)?))
        };
        let mut values = read().map_err(SourceError::failed)?.into_iter();
        Ok(values.find(|(metric, _)| *metric == THERMAL_STATE).map(|(_, state)| state))
    }

    fn devices(&self, options: &Options) -> Result<Vec<source::Device>, SourceError> {
        let package = options.text(APP.name);
        let listed = Server::find().and_then(|server| crate::devices(&server, package.as_deref()));
        let devices = listed.map_err(SourceError::failed)?.into_iter().map(|listed| {
            let Device { serial, model, os_version, is_simulator } = &listed.device;
            let fields = json!({ "serial": serial, "model": model, "os_version": os_version, "is_simulator": is_simulator });
            let obstacle = listed.obstacle.map(|error| error.to_string());
            source::Device::new(serial.clone(), describe(&listed.device), obstacle, fields)
        });
        Ok(devices.collect())
    }
}

struct Running {
    thread: Option<CaptureThread>,
    timeline: Timeline,
    sink: Sink,
}

impl Running {
    fn start(capture: Capture, timeline: Timeline, sink: Sink) -> Self {
        let clock = timeline.clone();
        let clock_of_commits = timeline.clone();
        let committed_at = Cell::new(Duration::ZERO);
        let thread_sink = sink.clone();
        let deliver = move |events: Vec<Event>| {
            if let [Event::Detail(name, sources)] = &events[..]
                && name == FRAMES_FROM
            {
                thread_sink
                    .send(Message::Notice(Notice::Progress(format!("frames from {sources}"))));
            }
            // A window's frames have waited in its ring for most of the second that a crash may lose.
            let was_held = events.iter().any(|event| matches!(event, Event::Breakdown(..)));
            thread_sink.events(events);
            if was_held && clock_of_commits.now() >= committed_at.get() + MIN_COMMIT_INTERVAL {
                committed_at.set(clock_of_commits.now());
                thread_sink.send(Message::Commit);
            }
        };
        let thread = CaptureThread::start(capture, move || clock.now(), deliver);
        Self { thread: Some(thread), timeline, sink }
    }
}

impl source::Capture for Running {
    fn flush(&mut self, _: &End) -> Result<(), String> {
        let at = self.timeline.now();
        match self.thread.take().map(CaptureThread::stop) {
            Some(Some(Err(error))) => return Err(error.to_string()),
            Some(None) => {
                let reason = "the device did not give its last frames in time";
                let facts = LossFacts::of(RecordKinds::FRAMES);
                self.sink.events(vec![Event::loss(at, 1, reason, facts)]);
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, _: Option<&End>, _: &mut dyn FnMut(Notice)) {
        self.thread.take().map(CaptureThread::stop);
    }
}

fn describe(device: &Device) -> String {
    let version = device.os_version.as_deref();
    source::describe_device(device.model.as_deref(), "Android", version, device.is_simulator)
}

fn metrics() -> Vec<Metric> {
    [&Settings::METRICS, CONDITION_METRICS].concat()
}

fn settings(request: &Request) -> Result<Settings, SourceError> {
    request.chosen_metrics(TITLE, &metrics(), "")?;
    let options = &request.options;
    let layer = options.text(LAYER.name);
    let frames = match (options.text(FRAMES.name).as_deref(), &layer) {
        (None, None) => FrameSource::Auto,
        (Some("gfxinfo"), _) => FrameSource::Gfxinfo,
        _ => FrameSource::SurfaceFlinger,
    };
    let meminfo_every = options.text(MEMINFO.name).and_then(|text| parse_time(&text).ok());
    Ok(Settings {
        package: options.text(APP.name).unwrap_or_default(),
        frames,
        layer,
        meminfo_every: meminfo_every.map(|every| every.max(Duration::from_secs(1))),
        metrics: request.metrics.clone(),
        source_interval: request.sampling_interval(),
    })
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
