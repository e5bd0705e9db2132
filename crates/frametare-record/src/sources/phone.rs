//! What the sources for iOS and Android share.

use std::time::Duration;

use frametare_core::{Event, Metric, Note, NoteKind, Origin, Sample};
use serde_json::json;

use crate::source::{Capture, Device, InPlan, Notice, Opened, OptionKind, OptionSpec};

/// The app on a phone.
pub const APP: OptionSpec = OptionSpec::with_value(
    "app",
    OptionKind::Text,
    "APP",
    "The Android package to record, or an iOS bundle whose CPU and memory to add",
)
.planned(InPlan::Required)
.listed("Also see whether this app is running");

/// Whether to restart the app on a phone.
pub const LAUNCH: OptionSpec =
    OptionSpec::switch("launch", "Start that app afresh first, ending it if it is running")
        .requiring(APP.name)
        .planned(InPlan::Always);

/// The one choice of [`FRAMES`] on an iPhone.
pub const KERNEL_FRAMES: &str = "kernel";

/// Where a phone's frames are read.
pub const FRAMES: OptionSpec = OptionSpec::with_value(
    "frames",
    OptionKind::Choice(&[
        ("gfxinfo", "Android: the windows that its own renderer draws"),
        ("surfaceflinger", "Android: the layers on the screen, as for a game"),
        (
            KERNEL_FRAMES,
            "iPhone: the screen's frames from the kernel's trace, which Apple does not document",
        ),
    ]),
    "SOURCE",
    "Where a phone's frames are read [default: on Android wherever the app makes any, and on an iPhone nowhere]",
);

/// A phone's properties. The name that its owner gave it is never read.
#[derive(Clone, Debug, Default)]
pub struct PhoneInfo {
    /// Its UDID, or the serial that adb knows it by.
    pub id: String,
    /// Its model, such as `iPhone14,2`, if it could be read.
    pub model: Option<String>,
    /// The version of its system, such as `17.4.1`, if it could be read.
    pub os_version: Option<String>,
    /// Whether it is `frametare-sim` or an emulator.
    pub is_simulator: bool,
}

/// The words in which iOS and Android differ.
pub struct Platform {
    pub name: &'static str,
    /// The key of a phone's id in `devices --json`.
    pub id_key: &'static str,
}

impl Platform {
    /// A phone in a few words, such as `iPhone14,2, iOS 17.4`.
    fn describe(&self, phone: &PhoneInfo) -> String {
        let version = phone.os_version.as_ref().map(|version| format!("{} {version}", self.name));
        let parts =
            [phone.model.as_deref(), version.as_deref(), phone.is_simulator.then_some("simulated")];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    pub fn connected_notice(&self, phone: &PhoneInfo) -> Notice {
        Notice::Progress(format!("connected to {}", self.describe(phone)))
    }

    /// A phone's entry in `frametare devices`.
    pub fn listed(&self, (phone, obstacle): (PhoneInfo, Option<impl ToString>)) -> Device {
        Device {
            description: self.describe(&phone),
            obstacle: obstacle.map(|error| error.to_string()),
            fields: json!({
                self.id_key: phone.id,
                "model": phone.model,
                "os_version": phone.os_version,
                "is_simulator": phone.is_simulator,
            }),
            id: phone.id,
        }
    }

    /// A capture, with the origin and the details that follow from its phone and app.
    pub fn opened(
        &self,
        capture: impl Capture + 'static,
        phone: PhoneInfo,
        app: Option<String>,
    ) -> Opened {
        let origin = if phone.is_simulator { Origin::Simulator } else { Origin::Device };
        let details = [("device".into(), self.describe(&phone)), ("device_udid".into(), phone.id)];
        let app = app.map(|app| ("app".into(), app));
        Opened { origin, details: details.into_iter().chain(app).collect(), ..Opened::new(capture) }
    }
}

pub fn device_back_note(at: Duration) -> Event {
    let text = format!("the device was back at {:.1} s, in a new epoch", at.as_secs_f64());
    Event::note(at, text, NoteKind::Back)
}

pub fn app_back_note(at: Duration, text: String, pid: u32) -> Event {
    Event::Note(Note { at, text, kind: NoteKind::Back, pid: Some(pid) })
}

/// What the samples of one answer to a poll share.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub at: Duration,
    pub epoch: u32,
    pub pid: u32,
}

impl Stamp {
    /// For values of the whole phone, which a restart of the app does not concern.
    pub fn whole_device(at: Duration) -> Self {
        Self { at, epoch: 0, pid: 0 }
    }

    /// Each answer is a new one, so its time serves as its key.
    pub fn sample(self, metric: Metric, value: f64) -> Event {
        let sample = Sample::polled(self.at, self.pid, self.at.as_nanos() as i64, value);
        Event::Sample(metric.into(), Sample { epoch: self.epoch, ..sample })
    }
}

/// Leaves out the values that are missing, and the impossible ones of a sensor that is absent.
pub fn plausible(values: impl IntoIterator<Item = (Metric, Option<f64>)>) -> Vec<(Metric, f64)> {
    let known = values.into_iter().filter_map(|(metric, value)| Some((metric, value?)));
    known.filter(|(metric, value)| metric.admits(*value)).collect()
}
