//! Markdown for a pull request, in which users' text stays text.

use frametare_report::{Table, format::printable};
use itertools::Itertools;

/// GitHub takes so many hexadecimal digits for a commit.
const COMMIT_DIGITS: std::ops::RangeInclusive<usize> = 7..=40;

/// Text for a paragraph or a table's cell.
///
/// GitHub looks for mentions, links and emoji after it has taken the backslashes out, and skips only code.
pub(crate) fn escape(text: &str) -> String {
    // A bar ends a table's cell even in code, so it stays outside.
    let word = |word: &str| word.split('|').map(escape_word).join("\\|");
    printable(text).trim().split(' ').map(word).join(" ")
}

fn escape_word(word: &str) -> String {
    if could_be_linked(word) {
        let rest = word.trim_start_matches(['"', '(']);
        let name = rest.trim_end_matches(['"', ')', ',', '.', ';']);
        return format!(
            "{}{}{}",
            &word[..word.len() - rest.len()],
            code(name),
            &rest[name.len()..]
        );
    }
    let mut escaped = String::new();
    for character in word.chars() {
        if "\\`*_[]<>&~$!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn could_be_linked(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let is_commit = |part: &str| {
        COMMIT_DIGITS.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let may_be_emoji = word.matches(':').count() > 1;
    may_be_emoji
        || ["@", "#", "://", "www.", "gh-"].iter().any(|sign| word.contains(sign))
        || word.split(|sign: char| !sign.is_ascii_alphanumeric()).any(is_commit)
}

/// A code span, for outside a table.
pub(crate) fn code(text: &str) -> String {
    let text = printable(text);
    let longest_run = text.split(|sign| sign != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// `body` behind a title that a reader can click.
pub(crate) fn folded(title: &'static str, body: &str) -> String {
    format!("\n<details><summary>{title}</summary>\n{body}\n</details>\n")
}

/// The table and its footnotes, after an empty line.
pub(crate) fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = format!("\n{}", line(table.heads.iter().map(|head| escape(head)).collect()));
    text += &line(vec!["---".into(); table.heads.len()]);
    text.extend(table.rows.iter().map(|row| line(row.iter().map(|cell| escape(cell)).collect())));
    text.extend(table.footnotes.iter().map(|note| format!("\n- {}\n", escape(note))));
    text
}

pub(crate) fn warnings(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\n- Warning: {}.\n", escape(warning))).collect()
}
