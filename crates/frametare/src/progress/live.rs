//! Lays out the live view.

use std::{env, time::Duration};

use ratatui::{
    buffer::Buffer,
    layout::{Constraint::*, Layout, Rect},
    style::{Color, Style, Stylize},
    text::Line,
    widgets::{Block, Borders, Sparkline, Widget},
};
use unicode_width::UnicodeWidthStr;

use super::recent::{self, Recent};

const MAX_ROWS: usize = 12;
/// A sparkline's top. Its bottom is an eighth of that, so that zero differs from missing.
const FULL: f64 = 800.0;

pub fn height(recent: &Recent) -> u16 {
    recent.lines().take(MAX_ROWS).count() as u16 + 2
}

pub fn render(recent: &Recent, now: Duration, has_keys: bool, buffer: &mut Buffer) {
    let clock = |time: Duration| format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60);
    let limit = recent.limit.map(|limit| format!(" of {}", clock(limit))).unwrap_or_default();
    let title = format!(" Recording {}{limit} to {} ", clock(now), recent.file);
    let block = Block::new().borders(Borders::TOP).title(title.bold());
    let [rows, footer] = Layout::vertical([Fill(1), Length(1)]).areas(block.inner(buffer.area));
    block.render(buffer.area, buffer);

    let name_width =
        recent.lines().map(|row| row.name.width()).max().unwrap_or(0).clamp(22, 40) as u16;
    for (row, area) in recent.lines().zip(rows.rows()) {
        render_row(row, name_width, area, buffer);
    }
    let keys = if has_keys { "m: marker   Ctrl-C: stop" } else { "Ctrl-C: stop" };
    let marker = recent.last_marker.as_ref().map(|name| format!("   last marker: {name}"));
    let text = format!("{keys}   dropped: {}{}", recent.dropped, marker.unwrap_or_default());
    Line::from(text).dim().render(footer, buffer);
}

fn render_row(row: &recent::Line, name_width: u16, area: Rect, buffer: &mut Buffer) {
    let columns = [Length(name_width), Length(10), Length(13), Fill(1)];
    let [name, value, remark, spark] = Layout::horizontal(columns).spacing(2).areas(area);
    Line::from(row.name.as_str()).render(name, buffer);
    Line::from(row.latest()).bold().right_aligned().render(value, buffer);
    match row.p95_ms {
        Some(p95_ms) => Line::from(format!("p95 {p95_ms:.1} ms")).render(remark, buffer),
        None if row.missing_slots > 0 => {
            Line::styled(format!("{} missing", row.missing_slots), colored(Color::Yellow))
                .render(remark, buffer)
        }
        None => {}
    }

    let shown = || row.history.iter().skip(row.history.len().saturating_sub(spark.width.into()));
    let (low, high) = shown()
        .flatten()
        .fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(*value), high.max(*value)));
    let bar = |value: f64| {
        (FULL * (1.0 + 7.0 * (value - low) / (high - low).max(f64::MIN_POSITIVE)) / 8.0).round()
            as u64
    };
    let bars: Vec<Option<u64>> = shown().map(|value| value.map(bar)).collect();
    Sparkline::default()
        .data(bars)
        .max(FULL as u64)
        .style(colored(Color::Cyan))
        .absent_value_symbol("·")
        .render(spark, buffer);
}

fn colored(color: Color) -> Style {
    let is_off = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_off { Style::new() } else { Style::new().fg(color) }
}
