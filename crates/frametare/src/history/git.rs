//! The order of builds in the git repository of the current folder.

use std::{
    collections::HashMap,
    io::Write,
    process::{Command, Stdio},
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

/// The place of each build that names a commit. A commit comes after all its ancestors.
pub fn places<'a>(builds: impl Iterator<Item = &'a str>) -> Result<HashMap<String, usize>> {
    let builds = builds.unique().collect_vec();
    let Some(example) = builds.first() else { return Ok(HashMap::new()) };
    // Names go to git's input, where none is an option. Each must be one line.
    let asked = builds.iter().filter(|name| !name.contains(char::is_control)).collect_vec();
    let questions = String::from_iter(asked.iter().map(|name| format!("{name}^{{commit}}\n")));
    let answers = git(&["cat-file", "--batch-check=%(objecttype) %(objectname)"], &questions)?;
    let commits = asked.into_iter().zip(answers.lines()).filter_map(|(name, answer)| {
        // A name that git does not know comes back with " missing" after it.
        let hash = answer.strip_prefix("commit ")?;
        hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some((name, hash))
    });
    let commits = commits.collect_vec();
    ensure!(
        !commits.is_empty(),
        "no build, such as {example:?}, is a commit of this repository; check --by, and in a shallow clone run `git fetch --unshallow`"
    );
    let tips = String::from_iter(commits.iter().map(|(_, hash)| format!("{hash}\n")));
    let ancestry = git(&["rev-list", "--topo-order", "--reverse", "--stdin"], &tips)?;
    let places: HashMap<&str, usize> = ancestry.lines().zip(0..).collect();
    Ok(commits
        .into_iter()
        .filter_map(|(name, hash)| Some((name.to_string(), *places.get(hash)?)))
        .collect())
}

fn git(arguments: &[&str], input: &str) -> Result<String> {
    let mut command = Command::new("git");
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut git = command.spawn().map_err(|error| {
        anyhow!("--order git cannot run git ({error}); install it, or choose another --order")
    })?;
    let mut pipe = git.stdin.take().context("git has no input")?;
    // Git answers as it reads, so a long input would fill both pipes.
    let output = thread::scope(|scope| {
        scope.spawn(move || pipe.write_all(input.as_bytes()));
        git.wait_with_output()
    });
    let output = output.context("cannot read git's answer")?;
    ensure!(
        output.status.success(),
        "--order git failed: {}; run it in the repository that the builds are from",
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
