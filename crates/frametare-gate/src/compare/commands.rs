//! What each side ran, without values that may be secrets, since a comparison is posted where all can read it.

use std::{collections::BTreeMap, path::Path};

use frametare_core::command_line::{self, ARGUMENTS_KEY, KEYS};
use itertools::Itertools;
use serde::Serialize;

use super::run::Run;

const SHELL_OPERATORS: [&str; 5] = ["&&", "||", ";", "|", "&"];

/// The commands of both sides, each once.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Commands {
    /// Those of the base runs.
    pub base: Vec<Command>,
    /// Those of the new runs.
    pub new: Vec<Command>,
}

/// A command line, with `…` for each value that may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Command {
    line: String,
    /// Whether it drove the app, and was not measured.
    is_script: bool,
}

impl Commands {
    pub(super) fn of_sides(base: &[&Run], new: &[&Run]) -> Self {
        let [base, new] = [base, new]
            .map(|runs| runs.iter().flat_map(|run| &run.commands).unique().cloned().collect());
        Self { base, new }
    }
}

fn quote(word: &str) -> String {
    // A shell reads these as they are, and `shlex` would quote some of them.
    let is_plain = |sign: char| sign.is_alphanumeric() || "-_=./:,+".contains(sign);
    match SHELL_OPERATORS.contains(&word) || (!word.is_empty() && word.chars().all(is_plain)) {
        true => word.into(),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    }
}

impl Command {
    pub(super) fn in_details(details: &BTreeMap<String, String>) -> Vec<Self> {
        let has_all_values = details.get(ARGUMENTS_KEY).is_none_or(|values| values == "kept");
        let commands = KEYS.into_iter().filter_map(|key| {
            let line = details.get(key)?;
            // The id differs from run to run.
            let pid_at = line.rfind(" (pid ").filter(|_| key == "process");
            let mut line = line[..pid_at.unwrap_or(line.len())].to_owned();
            if has_all_values {
                let words = Vec::from_iter(shlex::Shlex::new(&line));
                line = command_line::without_secrets(&words, |_| false, quote);
            }
            Some(Self { line, is_script: key == "script" })
        });
        commands.filter(|command| !command.line.is_empty()).collect()
    }

    /// A script's program and arguments. Those that name files stay.
    pub fn of_script(words: &[String]) -> Self {
        let line = command_line::without_secrets(words, |word| Path::new(word).exists(), quote);
        Self { line, is_script: true }
    }

    /// A line for a shell. Its operators, its programs, and the arguments that name files stay.
    pub fn of_shell_line(line: &str) -> Self {
        // The first word is always shown, and here it may set a variable.
        let words = Vec::from_iter([";".to_owned()].into_iter().chain(shlex::Shlex::new(line)));
        let is_operator = |word: &str| SHELL_OPERATORS.contains(&word);
        let commands = words.split(|word| is_operator(word));
        let programs = commands.filter_map(|words| words.iter().find(|word| !word.contains('=')));
        let programs = programs.map(String::as_str).collect_vec();
        let stays =
            |word: &str| is_operator(word) || programs.contains(&word) || Path::new(word).exists();
        let line = command_line::without_secrets(&words, stays, quote);
        Self { line: line.trim_start_matches([';', ' ']).into(), is_script: false }
    }

    pub(super) fn line(&self) -> &str {
        &self.line
    }

    pub(super) fn is_script(&self) -> bool {
        self.is_script
    }
}
