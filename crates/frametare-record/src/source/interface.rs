//! The trait that every source implements.

use std::{collections::BTreeMap, fmt};

use frametare_core::RawStats;
use serde_json::Value;

use super::{
    capture::{Context, Opened},
    description::{Description, Role},
    error::SourceError,
    options::Options,
    request::Request,
};

/// A device that a source has found.
#[derive(Clone, Debug)]
pub struct Device {
    /// Its serial number or UDID.
    pub id: String,
    /// Its model and system, such as `iPhone14,2, iOS 17.4`.
    pub description: String,
    /// What stops it from being recorded. `None` if it is ready.
    pub obstacle: Option<String>,
    /// Its object in `devices --json`.
    pub fields: Value,
}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}  {}  ", self.id, self.description)?;
        match &self.obstacle {
            Some(obstacle) => write!(out, "not ready: {obstacle}"),
            None => write!(out, "ready"),
        }
    }
}

/// One line of `frametare doctor`.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// What was tried.
    pub name: &'static str,
    /// What was found, or why it cannot be recorded and what to do.
    pub outcome: Result<String, String>,
}

impl Diagnosis {
    /// The diagnosis with these values.
    pub fn new(name: &'static str, outcome: Result<String, String>) -> Self {
        Self { name, outcome }
    }
}

/// How a source talks to the user while it prepares a device.
pub trait Dialog {
    /// Reports a step.
    fn say(&mut self, text: &str);

    /// Asks a question, and returns whether the answer was yes.
    fn agrees(&mut self, question: &str) -> bool;
}

/// Something that can be recorded.
pub trait Source: Send + Sync {
    /// Its name, options and metrics.
    fn description(&self) -> Description;

    /// Whether a companion takes part in a recording on this machine.
    fn is_wanted(&self, request: &Request) -> bool {
        request.options.has(self.description().name)
    }

    /// Checks a request without touching a device, and returns warnings about it.
    fn check(&self, _request: &Request) -> Result<Vec<String>, SourceError> {
        Ok(Vec::new())
    }

    /// Connects, and waits until the source is ready. The request has passed [`Source::check`].
    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError>;

    /// The devices that it can see.
    fn devices(&self, _options: &Options) -> Result<Vec<Device>, SourceError> {
        Ok(Vec::new())
    }

    /// Tries the source as far as it can with no app. By default, a source of devices is ready if one of them is.
    fn diagnose(&self) -> Vec<Diagnosis> {
        let description = self.description();
        if description.role != Role::Device {
            return Vec::new();
        }
        let outcome = match self.devices(&Options::default()) {
            Err(error) => Err(error.to_string()),
            Ok(devices) if devices.is_empty() => Err(description.no_device_hint),
            Ok(devices) => {
                let lines = Vec::from_iter(devices.iter().map(Device::to_string)).join("; ");
                if devices.iter().any(|device| device.obstacle.is_none()) {
                    Ok(lines)
                } else {
                    Err(lines)
                }
            }
        };
        vec![Diagnosis::new(description.name, outcome)]
    }

    /// Makes a device ready to be recorded. `options` are among [`Description::prepare_options`].
    /// Fails if the device is still not ready. The message says what to do next.
    fn prepare(&self, _options: &Options, _dialog: &mut dyn Dialog) -> Result<(), SourceError> {
        Ok(())
    }

    /// The device's thermal state now, in which 0 is normal. `None` if it reports none.
    fn thermal_state(&self, _options: &Options) -> Result<Option<f64>, SourceError> {
        Ok(None)
    }

    /// What `qualify` should object to in the figures of the source's channels, by channel.
    fn channel_faults(&self, _channels: &BTreeMap<String, RawStats>) -> Vec<String> {
        Vec::new()
    }
}
