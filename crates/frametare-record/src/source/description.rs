//! What a source says of itself.

use frametare_core::Metric;

use super::options::OptionSpec;

/// A source's part in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It records an app on this machine. It is the main source unless a device is chosen.
    Desktop,
    /// It records a device, and is then the main source. The switch of its own name chooses it.
    Device,
    /// It adds to a recording on this machine. The option of its own name chooses it.
    Companion,
}

/// A source's name, options and metrics.
#[derive(Clone, Debug)]
pub struct Description {
    /// Its name as a flag, in a plan and in `doctor`, such as `ios`.
    pub name: &'static str,
    /// What messages call it, such as `an iPhone`.
    pub title: &'static str,
    /// Its part in a recording.
    pub role: Role,
    /// Its options, with the one that chooses it.
    pub options: Vec<OptionSpec>,
    /// The metrics that `--metrics` can choose from.
    pub metrics: Vec<Metric>,
    /// The option that chooses one of several devices.
    pub device_option: Option<&'static str>,
    /// What to say when it finds no device.
    pub no_device_hint: String,
    /// What to say if it delivers no frames. `None` for a source that has none to give.
    pub no_frames_hint: Option<&'static str>,
    /// What a file of its saved answers holds, and what is left out.
    pub saved_answers: &'static str,
    /// The options of `prepare`, with the one that chooses it. Empty if its devices need no preparing.
    pub prepare_options: Vec<OptionSpec>,
}

impl Description {
    /// A description with no metrics, and nothing about devices.
    pub fn new(
        name: &'static str,
        title: &'static str,
        role: Role,
        options: &[OptionSpec],
    ) -> Self {
        Self {
            name,
            title,
            role,
            options: options.into(),
            metrics: Vec::new(),
            device_option: None,
            no_device_hint: String::new(),
            no_frames_hint: None,
            saved_answers: "no answers",
            prepare_options: Vec::new(),
        }
    }

    /// Its option of this name.
    pub fn option(&self, name: &str) -> Option<&OptionSpec> {
        self.options.iter().find(|option| option.name == name)
    }
}
