//! Prints a benchmark's figures, and holds them to their targets.

use std::process::ExitCode;

use serde_json::{Map, Value};

/// The figures so far.
#[derive(Default)]
pub struct Results {
    figures: Map<String, Value>,
    has_missed: bool,
}

impl Results {
    /// A figure with no target.
    pub fn note(&mut self, name: &str, value: f64) {
        self.add(name, value, String::new());
    }

    /// A figure with an upper limit.
    pub fn at_most(&mut self, name: &str, value: f64, limit: f64) {
        self.judge(name, value, format!("<= {limit}"), value <= limit);
    }

    /// A figure with a lower limit.
    pub fn at_least(&mut self, name: &str, value: f64, limit: f64) {
        self.judge(name, value, format!(">= {limit}"), value >= limit);
    }

    /// Prints all as one line of JSON, and fails if a target was missed.
    pub fn finish(mut self) -> ExitCode {
        self.figures.insert("targets_met".into(), (!self.has_missed).into());
        println!("{}", Value::from(self.figures));
        ExitCode::from(u8::from(self.has_missed))
    }

    fn judge(&mut self, name: &str, value: f64, target: String, met: bool) {
        self.has_missed |= !met;
        self.add(name, value, format!("  {target}: {}", if met { "met" } else { "MISSED" }));
    }

    fn add(&mut self, name: &str, value: f64, verdict: String) {
        println!("{name:<36}{value:>14.3}{verdict}");
        self.figures.insert(name.into(), value.into());
    }
}
