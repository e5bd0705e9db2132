//! A check for a terminal, a pull request, and a CI server.

use std::fmt;

use frametare_report::{Table, format::printable};
use itertools::{Itertools, chain};

use super::{Check, Outcome};
use crate::markdown;

/// The most runs of missing slots that are written out. JSON has all.
const MAX_RUNS: usize = 30;

impl Outcome {
    fn title(&self) -> String {
        self.scope.as_ref().map_or(self.rule.clone(), |scope| format!("{} [{scope}]", self.rule))
    }

    /// What there is to say beyond the figure and the limit.
    fn explanation(&self) -> Option<String> {
        let words = |(first, last): &(u64, u64)| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        };
        let mut runs = self.missing_slots.iter().take(MAX_RUNS).map(words).collect_vec();
        if self.missing_slots.len() > MAX_RUNS {
            runs.push("and more".into());
        }
        let missing = (!runs.is_empty()).then(|| format!("missing slots {}", runs.join(", ")));
        Some(chain(&self.reason, &missing).join("; ")).filter(|words| !words.is_empty())
    }

    /// The rule and its outcome in one line, if it failed.
    pub fn failure(&self) -> Option<String> {
        (!self.passed).then(|| format!("{}: {}", self.title(), self.finding()))
    }

    fn finding(&self) -> String {
        let explanation = self.explanation().map(|words| format!("; {words}")).unwrap_or_default();
        format!("measured {}, limit {}{explanation}", self.measured_words, self.limit_words)
    }
}

fn table_of_rules(rules: &[&Outcome]) -> Option<Table> {
    let rows = rules.iter().map(|rule| {
        let verdict = if rule.passed { "pass" } else { "FAIL" };
        let (measured, limit) = (rule.measured_words.clone(), rule.limit_words.clone());
        vec![verdict.into(), rule.title(), measured, limit]
    });
    let reason = |rule: &&Outcome| Some(format!("{}: {}.", rule.rule, rule.explanation()?));
    let reasons = rules.iter().filter_map(reason).collect();
    Some(
        Table::new(&["verdict", "rule", "measured", "limit"], rows.collect(), reasons)?
            .with_names(2),
    )
}

impl Check {
    /// The table of the rules, and that of the figures that are only shown.
    pub fn tables(&self) -> Vec<Table> {
        chain(table_of_rules(&self.rules.iter().collect_vec()), self.table_of_shown()).collect()
    }

    fn table_of_shown(&self) -> Option<Table> {
        let shown =
            self.shown.iter().map(|shown| chain([&shown.figure], &shown.words).cloned().collect());
        Table::new(&["shown apart", "measured", "baseline"], shown.collect(), vec![])
    }

    /// For a pull request or a job's summary. If a rule failed, those that passed are folded away.
    pub fn markdown(&self, file: &str) -> String {
        let mut page = format!("### {}: {}\n", markdown::escape(file), self.verdict);
        let (passed, failed): (Vec<_>, Vec<_>) = self.rules.iter().partition(|rule| rule.passed);
        let (leading, folded) = if failed.is_empty() { (passed, failed) } else { (failed, passed) };
        page.extend(
            chain(table_of_rules(&leading), self.table_of_shown())
                .map(|table| markdown::table(&table)),
        );
        page += &markdown::warnings(&self.warnings);
        page.extend(
            table_of_rules(&folded)
                .map(|table| markdown::folded("The rules that passed", &markdown::table(&table))),
        );
        page
    }

    /// Whether a file that starts with these bytes is from [`Check::markdown`].
    pub fn is_markdown(start: &[u8]) -> bool {
        let start = String::from_utf8_lossy(start);
        start.starts_with("### ")
            && start.lines().nth(2).is_some_and(|line| line.starts_with("| verdict | rule |"))
    }

    /// Whether a file that starts with these bytes is from [`Check::junit`].
    pub fn is_junit(start: &[u8]) -> bool {
        let start = String::from_utf8_lossy(start);
        start.starts_with("<?xml") && start.contains(r#"<properties><property name="origin""#)
    }

    /// JUnit XML, with a test suite for each file's check and a test case for each rule.
    pub fn junit(checks: &[(&str, &Self)]) -> String {
        let all = Vec::from_iter(checks.iter().map(|(_, check)| *check));
        let suites = String::from_iter(checks.iter().map(|(file, check)| check.junit_suite(file)));
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n{suites}</testsuites>\n",
            junit_counts(&all)
        )
    }

    fn junit_suite(&self, file: &str) -> String {
        let escape = |text: &str| {
            let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
                .replace('"', "&quot;")
        };
        let mut xml =
            format!("  <testsuite name=\"{}\" {}>\n", escape(file), junit_counts(&[self]));
        let origin = self.origin.name();
        xml += &format!(
            "    <properties><property name=\"origin\" value=\"{origin}\"/></properties>\n"
        );
        for rule in &self.rules {
            let (gate, title, finding) =
                (escape(&rule.gate), escape(&rule.title()), escape(&rule.finding()));
            let body = match rule.passed {
                true => format!("<system-out>{finding}</system-out>"),
                false => format!(r#"<failure message="{finding}">{finding}</failure>"#),
            };
            xml +=
                &format!("    <testcase classname=\"{gate}\" name=\"{title}\">{body}</testcase>\n");
        }
        xml + "  </testsuite>\n"
    }
}

fn junit_counts(checks: &[&Check]) -> String {
    let rules = checks.iter().flat_map(|check| &check.rules);
    let failures = rules.clone().filter(|rule| !rule.passed).count();
    format!(r#"tests="{}" failures="{failures}" errors="0""#, rules.count())
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.tables().iter().try_for_each(|table| writeln!(out, "{table}"))?;
        writeln!(out, "Verdict: {}.", self.verdict)
    }
}
