//! What recording costs. `docs/performance.md` has the method.

mod in_process;
mod whole_program;

use std::{env, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

/// The figures so far, and whether all have met their targets.
struct Results {
    figures: Map<String, Value>,
    met: bool,
}

impl Results {
    fn note(&mut self, name: &str, value: f64) {
        self.add(name, value, String::new());
    }

    fn at_most(&mut self, name: &str, value: f64, limit: f64) {
        self.judge(name, value, format!("<= {limit}"), value <= limit);
    }

    fn at_least(&mut self, name: &str, value: f64, limit: f64) {
        self.judge(name, value, format!(">= {limit}"), value >= limit);
    }

    fn judge(&mut self, name: &str, value: f64, target: String, met: bool) {
        self.met &= met;
        self.add(name, value, format!("  {target}: {}", if met { "met" } else { "MISSED" }));
    }

    fn add(&mut self, name: &str, value: f64, verdict: String) {
        println!("{name:<36}{value:>14.3}{verdict}");
        self.figures.insert(name.into(), value.into());
    }
}

fn main() -> Result<ExitCode> {
    let argument = env::args().nth(1).context("usage: bench-recorder PATH-OF-FRAMETARE")?;
    if argument == "--app" {
        whole_program::be_an_app();
    }
    let frametare = PathBuf::from(argument);
    let folder = tempfile::tempdir()?;
    let mut results = Results { figures: Map::new(), met: true };
    // First, while the heap holds nothing that the others have freed.
    in_process::eight_hours(folder.path(), &mut results)?;
    in_process::publisher(&mut results);
    in_process::idle_link(&mut results);
    let files = in_process::frames_into_files(folder.path(), &mut results)?;
    whole_program::summary(&frametare, &files, &mut results)?;
    whole_program::recorder(&frametare, folder.path(), &mut results)?;

    results.figures.insert("targets_met".into(), results.met.into());
    println!("{}", Value::from(results.figures));
    Ok(if results.met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
