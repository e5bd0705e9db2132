//! The overlay's arguments.

use std::path::PathBuf;

use clap::{Arg, Args, ValueEnum};
use frametare_link::protocol::Key;
use frametare_record::source::Role;

use crate::sources::descriptions;

/// Keys that are in one place on every layout, with X11's codes. F1 to F10 start at 67.
const KEYS: [(&str, u8); 10] = [
    ("F11", 95),
    ("F12", 96),
    ("ScrollLock", 78),
    ("Home", 110),
    ("PageUp", 112),
    ("End", 115),
    ("PageDown", 117),
    ("Insert", 118),
    ("Delete", 119),
    ("Pause", 127),
];
const MODIFIERS: [(&str, u8); 4] =
    [("Shift", Key::SHIFT), ("Ctrl", Key::CONTROL), ("Alt", Key::ALT), ("Super", Key::SUPER)];

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Corner {
    TopLeft,
    #[default]
    TopRight,
    BottomLeft,
    BottomRight,
}

#[derive(Args)]
#[command(next_help_heading = "The overlay")]
pub struct PanelArgs {
    /// The panel's size, from 0.75 to 4 [default: 1, and more in a window over 1,200 pixels high]
    #[arg(long, value_name = "FACTOR", value_parser = scale)]
    pub overlay_scale: Option<f32>,
    /// The key that hides and shows the panel, or none
    #[arg(long, value_name = "KEY", default_value = "Shift+F6", value_parser = key)]
    pub hide_key: NamedKey,
    /// The key that sets a marker, or none
    #[arg(long, value_name = "KEY", default_value = "Shift+F7", value_parser = key)]
    pub mark_key: NamedKey,
    /// The key that saves the last minute as a recording, or none
    #[arg(long, value_name = "KEY", default_value = "Shift+F8", value_parser = key)]
    pub save_key: NamedKey,
    /// The folder that the last minute is saved in [default: the current one]
    #[arg(long, value_name = "DIR", value_parser = folder)]
    pub save_in: Option<PathBuf>,
}

#[derive(Clone)]
pub struct NamedKey {
    pub name: String,
    /// The default is no key.
    pub key: Key,
}

/// Fits a flag of `record` to the help of `overlay`, which leaves out those for which there is no window to draw in.
pub fn reword(flag: Arg) -> Arg {
    let name = flag.get_id().as_str();
    let is_of_a_device = descriptions().iter().any(|source| {
        source.role == Role::Device && source.options.iter().any(|option| option.name == name)
    });
    match name {
        "output" => flag.help("Record into this new file too"),
        "command" => flag.help("The app to launch"),
        "metrics" => flag.hide_possible_values(true),
        "overlay" | "pid" | "no-hooks" => flag.hide(true),
        _ if is_of_a_device => flag.hide(true),
        _ => flag,
    }
}

fn scale(text: &str) -> Result<f32, String> {
    let scale = text.parse().ok().filter(|scale| (0.75..=4.0).contains(scale));
    scale.ok_or_else(|| "give a number from 0.75 to 4".into())
}

fn folder(text: &str) -> Result<PathBuf, String> {
    Some(PathBuf::from(text))
        .filter(|path| path.is_dir())
        .ok_or_else(|| "give a folder that exists".into())
}

fn key(text: &str) -> Result<NamedKey, String> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(NamedKey { name: text.into(), key: Key::default() });
    }
    let find = |table: &[(&str, u8)], word: &str| {
        table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, number)| *number)
    };
    let mut words = text.split('+').map(str::trim);
    let code = words.next_back().and_then(|word| {
        let number = word.strip_prefix(['F', 'f']).and_then(|digits| digits.parse::<u8>().ok());
        number
            .filter(|number| (1..=10).contains(number))
            .map(|number| 66 + number)
            .or(find(&KEYS, word))
    });
    let modifiers = words.try_fold(0, |all, word| Some(all | find(&MODIFIERS, word)?));
    let (code, modifiers) = code.zip(modifiers).ok_or(
        "write it as F3 or Ctrl+Shift+Home. The keys are F1 to F12, Insert, Delete, Home, End, PageUp, PageDown, \
         Pause and ScrollLock, and the modifiers Shift, Ctrl, Alt and Super",
    )?;
    Ok(NamedKey { name: text.into(), key: Key { code, modifiers } })
}
