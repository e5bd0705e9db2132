//! Markdown for a pull request, in which users' text stays text.

use frametare_report::{Table, format::printable};

/// Also keeps GitHub from making a mention, a link or an emoji of it.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).trim().chars() {
        if "\\`*_[]<>|&~@#$!:".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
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
