//! Removes what is private from a device's answers, for `qualify --save`.
//!
//! Each command has a rule for the lines to keep. The answer to any other command is left out whole.

use std::collections::BTreeSet;

use super::{
    adb::command_name,
    parse::{self, AppUser, PROPERTIES, names_package},
};

pub const WHAT_IS_KEPT: &str = "the device's model and Android version, its heat and battery readings, \
    and what it said about the recorded app: its package, windows, frames, processes and memory. \
    Serials, the device's name, other apps and paths are left out";

const BATTERY_LABELS: [&str; 6] =
    ["Current ", "(UPDATES STOPPED", "present:", "level:", "scale:", "temperature:"];
const THERMAL_LABELS: [&str; 4] = ["Thermal Status:", "Cached ", "Current ", "Temperature{"];

/// Learns the app's process ids and user id from the answers that pass through it.
#[derive(Default)]
pub struct PrivacyFilter {
    package: String,
    pids: BTreeSet<u32>,
    uid: Option<u32>,
    app_user: Option<AppUser>,
}

impl PrivacyFilter {
    pub fn new(package: &str) -> Self {
        Self { package: package.split(':').next().unwrap_or_default().into(), ..Self::default() }
    }

    /// `None` if even the command must be left out.
    pub fn apply(&mut self, command: &str, answer: &str) -> Option<String> {
        let name = command_name(command);
        match &*name {
            "ps" => self.pids.extend(self.own_processes(answer).iter().map(|process| process.pid)),
            "cat" => self.uid = parse::uid(answer.lines()).or(self.uid),
            "pm" if command.contains(" list ") => {
                self.app_user = AppUser::parse(answer, &self.package);
                let is_own = |line: &&str| line.starts_with(&format!("package:{} ", self.package));
                return Some(answer.split_inclusive('\n').filter(is_own).collect());
            }
            "dumpsys display" => {
                return Some(
                    parse::fastest_mode_hz(answer)
                        .map(|hz| format!("fps={hz}\n"))
                        .unwrap_or_default(),
                );
            }
            "pm" => {
                return Some(if answer.contains("package:") { "package:\n" } else { "" }.into());
            }
            // `--layer` can choose another app's.
            "dumpsys SurfaceFlinger --latency"
                if command != name && !names_package(command, &self.package) =>
            {
                return None;
            }
            _ => {}
        }
        Some(answer.split_inclusive('\n').filter(|line| self.keeps(&name, line.trim())).collect())
    }

    fn own_processes(&self, text: &str) -> Vec<parse::Process> {
        parse::processes(text, &self.package, self.app_user.as_ref())
    }

    fn keeps(&self, name: &str, line: &str) -> bool {
        let has_label = |labels: &[&str]| labels.iter().any(|label| line.starts_with(label));
        let is_numbers = line.split_whitespace().all(|word| word.parse::<f64>().is_ok());
        let is_path = |word: &str| word.starts_with('/') && word.len() > 1;
        let has_path = line.split([' ', '=', ':', '(', '[', '"']).any(is_path);
        let pids = Vec::from_iter(self.pids.iter().copied());
        match name {
            "getprop" => PROPERTIES.iter().any(|name| parse::property(line, name).is_some()),
            "ps" => line.starts_with("USER") || !self.own_processes(line).is_empty(),
            "dumpsys SurfaceFlinger --list" | "cmd" | "am" => {
                (is_numbers || names_package(line, &self.package)) && !has_path
            }
            "dumpsys SurfaceFlinger --latency" | "date" => is_numbers,
            // These are asked about the app's own processes only.
            "dumpsys gfxinfo" | "dumpsys meminfo" | "cat" => !has_path,
            "dumpsys gpu --gpumem" => {
                line.starts_with("Memory snapshot") || parse::driver_memory(line, &pids).is_some()
            }
            "dumpsys gpu --gpuwork" => {
                line.contains("total_active_duration_ns")
                    || self.uid.is_some_and(|uid| !parse::gpu_active_ns(line, uid).is_empty())
            }
            "logcat" => {
                is_numbers || parse::leak_line(line).is_some_and(|(pid, ..)| pids.contains(&pid))
            }
            "dumpsys battery" => has_label(&BATTERY_LABELS),
            "dumpsys thermalservice" => has_label(&THERMAL_LABELS),
            _ => false,
        }
    }
}
