//! The further values that a frame can carry.
//!
//! To add one, add it to the table below and have a source send it. The link, the file, the summary,
//! the exports and the plots carry any field.

use std::borrow::Cow;

use crate::Unit;

/// A named quantity that has a value for each frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FrameField {
    /// Its name in files and in JSON, such as `gpu_time`.
    pub name: Cow<'static, str>,
    /// What its values are in.
    pub unit: Unit,
    /// The title of its plot.
    pub title: Cow<'static, str>,
}

/// The time for which the GPU was busy with the frame.
pub const GPU_TIME: FrameField = FrameField::known("gpu_time", Unit::Milliseconds, "GPU time");

/// The fields that frametare itself names.
const KNOWN: &[FrameField] = &[GPU_TIME];

impl FrameField {
    const fn known(name: &'static str, unit: Unit, title: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), unit, title: Cow::Borrowed(title) }
    }

    /// A field of an app's own, which can be a constant.
    pub const fn of_app(name: &'static str, unit: Unit) -> Self {
        Self::known(name, unit, name)
    }

    /// The field with this name and unit. One that frametare does not know has its name as its title.
    pub fn new(name: &str, unit: Unit) -> Self {
        let known = KNOWN.iter().find(|field| field.name == name && field.unit == unit);
        known.cloned().unwrap_or_else(|| Self {
            name: name.to_owned().into(),
            unit,
            title: name.to_owned().into(),
        })
    }

    /// Its name with its unit, such as `gpu_time_ms`. No two fields of a recording have one key.
    pub fn key(&self) -> String {
        match self.unit {
            Unit::Number => self.name.to_string(),
            Unit::Percent => format!("{}_pct", self.name),
            unit => format!("{}_{}", self.name, unit.name()),
        }
    }
}
