//! The trait that every source implements.

use std::{collections::BTreeMap, fmt};

use frametare_core::RawStats;
use serde_json::Value;

use crate::{Context, Description, Opened, Options, Request, Role};

/// Why a source cannot be recorded. Each message says what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The request is wrong.
    #[error("{0}")]
    Usage(String),
    /// The device, the app or the system failed.
    #[error("{0}")]
    Failed(String),
    /// The recorder was asked to stop while the source was opening.
    #[error("interrupted before the device's first sample; nothing was recorded")]
    Interrupted,
}

impl SourceError {
    /// A failure with this cause.
    pub fn failed(cause: impl fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// A device that a source has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Device {
    /// Its serial number or UDID.
    pub id: String,
    /// Its model and system, from [`describe_device`].
    pub description: String,
    /// What stops it from being recorded. `None` if it is ready.
    pub obstacle: Option<String>,
    /// Its object in `devices --json`.
    pub fields: Value,
}

impl Device {
    /// The device with these values.
    pub fn new(id: String, description: String, obstacle: Option<String>, fields: Value) -> Self {
        Self { id, description, obstacle, fields }
    }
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

/// A phone in a few words, such as `iPhone14,2, iOS 17.4`.
pub fn describe_device(
    model: Option<&str>,
    system: &str,
    version: Option<&str>,
    is_simulator: bool,
) -> String {
    let version = version.map(|version| format!("{system} {version}"));
    let parts = [model, version.as_deref(), is_simulator.then_some("simulated")];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// One line of `frametare doctor`.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
    ///
    /// # Errors
    /// If the request asks for something that the source cannot do.
    fn check(&self, _request: &Request) -> Result<Vec<String>, SourceError> {
        Ok(Vec::new())
    }

    /// Connects, and waits until the source is ready. The request has passed [`Source::check`].
    ///
    /// # Errors
    /// If the source cannot be reached, or if the wait is interrupted.
    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError>;

    /// The devices that it can see.
    ///
    /// # Errors
    /// If the service that knows them cannot be reached.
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
                if devices.iter().any(|it| it.obstacle.is_none()) { Ok(lines) } else { Err(lines) }
            }
        };
        vec![Diagnosis::new(description.name, outcome)]
    }

    /// Makes a device ready to be recorded. `options` are among [`Description::prepare_options`].
    ///
    /// # Errors
    /// If the device is still not ready. The message says what to do next.
    fn prepare(&self, _options: &Options, _dialog: &mut dyn Dialog) -> Result<(), SourceError> {
        Ok(())
    }

    /// The device's thermal state now, in which 0 is normal. `None` if it reports none.
    ///
    /// # Errors
    /// If the device cannot be reached.
    fn thermal_state(&self, _options: &Options) -> Result<Option<f64>, SourceError> {
        Ok(None)
    }

    /// What `qualify` should object to in the figures of the source's channels, by channel.
    fn channel_faults(&self, _channels: &BTreeMap<String, RawStats>) -> Vec<String> {
        Vec::new()
    }
}
