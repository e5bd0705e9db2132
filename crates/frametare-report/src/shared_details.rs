//! A recording's details, as they go into a page or an export.

use std::collections::BTreeMap;

use frametare_core::command_line::{self, ARGUMENTS_KEY, KEYS};

/// Formats 1 to 3 hold the whole command line. Its values are left out here, as they are from a new recording.
pub(crate) fn without_secrets(details: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut details = details.clone();
    if details.contains_key(ARGUMENTS_KEY) {
        return details;
    }
    for (_, line) in details.iter_mut().filter(|(key, _)| KEYS.contains(&key.as_str())) {
        let pid_at = line.rfind(" (pid ").filter(|_| line.ends_with(')'));
        let (command, pid) = line.split_at(pid_at.unwrap_or(line.len()));
        let words = Vec::from_iter(shlex::Shlex::new(command));
        let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        *line = command_line::without_secrets(&words, |_| false, quote) + pid;
    }
    details
}
