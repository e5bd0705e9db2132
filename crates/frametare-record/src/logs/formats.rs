//! The formats that are read. Each has a file in `formats/`, and a line here.

use crate::logs::format::Format;

mod android;
mod capframex;
mod chrome;
mod fraps;
mod mangohud;
mod metal;
pub(crate) mod presentmon;
mod unreal;

/// Of two formats that both recognise a file, the earlier gets it.
pub(crate) const FORMATS: &[Format] = &[
    chrome::FORMAT,
    capframex::FORMAT,
    metal::FORMAT,
    mangohud::FORMAT,
    presentmon::FORMAT,
    unreal::FORMAT,
    fraps::FORMAT,
    android::FORMAT,
];

/// The tools whose logs are read, as a list for a sentence: `A, B or C`.
pub fn format_names() -> String {
    let mut names = Vec::from_iter(FORMATS.iter().map(|format| format.name));
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}
