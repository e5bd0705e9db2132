//! A comparison as Markdown for a pull request.

use frametare_report::Table;
use itertools::Itertools;

use super::{Change, Command, Comparison, Direction, output::BY_CHANCE};
use crate::markdown;

const START: &str = "### frametare verdict: ";
const MAX_COMMANDS: usize = 3;

impl Comparison {
    /// For a pull request: the verdict, its reasons, the commands and the few figures that decided it. The rest is folded away.
    pub fn markdown(&self) -> String {
        let paragraph = |text: &String| format!("\n{}\n", markdown::escape(text));
        let [leading, rest] = self.leading_and_rest();

        let mut page = format!("{START}{}\n", self.verdict.words());
        let sides = format!("\n{}", self.sides());
        let reasons = |lead: &str| {
            String::from_iter(
                self.first_reasons().map(|reason| paragraph(&format!("{lead}: {reason}."))),
            )
        };
        // "Unknown" says nothing by itself, and the rows below may seem to contradict it.
        page += &match self.verdict {
            Direction::Unknown => reasons("The sides cannot be compared") + &sides,
            _ => sides + &reasons("Note"),
        };
        page += &self.plain_table(&leading, self.footnotes(&leading, &rest));
        page.extend(self.cost_tables().map(|table| markdown::table(&table)));
        let remarks =
            self.remarks_naming(|name| format!("\"{}\"", self.highlights.plain_name(name)));
        page.extend(remarks.iter().map(paragraph));
        page += &markdown::warnings(&self.warnings);
        let mut folded = self.plain_table(&rest, Vec::new());
        folded.extend(self.notes.iter().map(paragraph));
        page + &markdown::folded("The other figures", &folded)
    }

    /// Whether a file that starts with these bytes is from [`Comparison::markdown`].
    pub fn is_markdown(start: &[u8]) -> bool {
        start.starts_with(START.as_bytes())
    }

    /// A list of what each side ran, and how often.
    fn sides(&self) -> String {
        let list = |commands: Vec<&Command>| {
            let more = (commands.len() > MAX_COMMANDS).then(|| "others".into());
            let shown = commands.iter().take(MAX_COMMANDS);
            shown.map(|command| markdown::code(command.line())).chain(more).join(" and ")
        };
        let side = |title: &str, runs: &[String], commands: &[Command]| {
            let (scripts, apps): (Vec<_>, Vec<_>) =
                commands.iter().partition(|command| command.is_script());
            let mut line =
                format!("- {title}: {} run{}", runs.len(), if runs.len() == 1 { "" } else { "s" });
            for (words, commands) in [(" of", apps), (", driven by", scripts)] {
                if !commands.is_empty() {
                    line += &format!("{words} {}", list(commands));
                }
            }
            line + "\n"
        };
        side("Base", &self.base, &self.commands.base) + &side("New", &self.new, &self.commands.new)
    }

    fn footnotes(&self, leading: &[&Change], rest: &[&Change]) -> Vec<String> {
        let is_worse = |change: &&&Change| change.verdict == Direction::Worse;
        if self.verdict == Direction::NotDistinguishable
            && leading.iter().any(|change| is_worse(&change))
        {
            return vec![BY_CHANCE.into()];
        }
        match rest.iter().filter(is_worse).count() {
            0 => Vec::new(),
            1 => vec!["One of the other figures is worse too.".into()],
            count => vec![format!("{count} of the other figures are worse too.")],
        }
    }

    fn plain_table(&self, changes: &[&Change], footnotes: Vec<String>) -> String {
        let heads = ["Figure", "Verdict", "Base", "New", "Change", "Relative", "95% interval"];
        let rows = changes.iter().map(|change| {
            let mut row = change.row();
            row[0] = self.highlights.plain_name(&change.figure).into();
            if self.highlights.worse_in_some_runs.contains(&change.figure) {
                row[1] = "worse in some runs".into();
            }
            row
        });
        Table::new(&heads, rows.collect(), footnotes).iter().map(markdown::table).collect()
    }
}
