//! A source's options, which are both flags of the command line and keys of a plan.

use std::{collections::BTreeMap, time::Duration};

/// What an option's value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptionKind {
    /// It has no value.
    Switch,
    /// Any text.
    Text,
    /// A time, such as `10s`.
    Time,
    /// A host and a port.
    Address,
    /// A process id.
    Pid,
    /// One of these words, each with its meaning.
    Choice(&'static [(&'static str, &'static str)]),
    /// A path that can be left out.
    OptionalPath,
}

impl OptionKind {
    /// Checks a value.
    /// An error says what is wrong, and how to write it.
    pub fn check(self, value: &str) -> Result<(), String> {
        match self {
            Self::Time => parse_time(value).map(drop),
            Self::Address => parse_address(value).map(drop),
            Self::Pid if !value.parse::<i32>().is_ok_and(|pid| pid > 0) => {
                Err("give a process id, from 1 to 2147483647".into())
            }
            Self::Choice(choices) if !choices.iter().any(|(word, _)| *word == value) => {
                let words = Vec::from_iter(choices.iter().map(|(word, _)| *word));
                Err(format!("give {}", words.join(" or ")))
            }
            _ => Ok(()),
        }
    }
}

/// What a plan for `accept` does with an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InPlan {
    /// The plan may give it.
    Optional,
    /// The plan must give it, because each round needs a fresh app.
    Required,
    /// Every round has it, because each needs a fresh app.
    Always,
    /// The plan may not give it, because each round needs a fresh app.
    Refused,
}

/// One option of a source. Sources that share an option use one constant for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OptionSpec {
    /// The flag without its dashes, and the key in a plan.
    pub name: &'static str,
    /// What its value is.
    pub kind: OptionKind,
    /// What `--help` calls its value.
    pub value_name: &'static str,
    /// Its line in `--help`.
    pub help: &'static str,
    /// An option that must be given with it.
    pub requires: Option<&'static str>,
    /// An option that must not be given with it.
    pub conflicts_with: Option<&'static str>,
    /// What a plan does with it.
    pub in_plan: InPlan,
    /// Its line in the `--help` of `devices`, if that command takes it too.
    pub listing_help: Option<&'static str>,
}

impl OptionSpec {
    /// An option with no value.
    pub const fn switch(name: &'static str, help: &'static str) -> Self {
        Self::with_value(name, OptionKind::Switch, "", help)
    }

    /// An option with a value.
    pub const fn with_value(
        name: &'static str,
        kind: OptionKind,
        value_name: &'static str,
        help: &'static str,
    ) -> Self {
        Self {
            name,
            kind,
            value_name,
            help,
            requires: None,
            conflicts_with: None,
            in_plan: InPlan::Optional,
            listing_help: None,
        }
    }

    /// Sets [`OptionSpec::requires`].
    pub const fn requiring(self, other: &'static str) -> Self {
        Self { requires: Some(other), ..self }
    }

    /// Sets [`OptionSpec::conflicts_with`].
    pub const fn excluding(self, other: &'static str) -> Self {
        Self { conflicts_with: Some(other), ..self }
    }

    /// Sets [`OptionSpec::in_plan`].
    pub const fn planned(self, in_plan: InPlan) -> Self {
        Self { in_plan, ..self }
    }

    /// Sets [`OptionSpec::listing_help`].
    pub const fn listed(self, help: &'static str) -> Self {
        Self { listing_help: Some(help), ..self }
    }
}

/// The options that were given, by name. A switch has no value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(BTreeMap<String, Option<String>>);

impl Options {
    /// Gives an option.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.0.insert(name.into(), value.map(String::from));
    }

    /// Whether an option was given.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// An option's value, if it was given one.
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(name)?.clone()
    }

    /// Each option's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_deref()))
    }
}

/// Reads a time such as `500ms` or `2m`.
/// An error says what is wrong, and how to write it.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text)
        .map_err(|error| format!("{error}; write it as 500ms, 140s or 2m"))?;
    let in_range = !time.is_zero() && time <= Duration::from_secs(365 * 86_400);
    if in_range { Ok(time) } else { Err("give a time above zero, and of a year at most".into()) }
}

/// Reads a host and a port.
pub fn parse_address(text: &str) -> Result<(String, u16), String> {
    let parts = text.rsplit_once(':').filter(|(host, _)| !host.is_empty());
    let parts = parts
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']).into(), port.parse().ok()?)));
    parts.ok_or_else(|| {
        "write it as [fd7b::1]:52345, from the address and port that the tunnel printed".into()
    })
}
