//! Lays out the live view.

use std::{env, time::Duration};

use frametare_report::{LiveFigures, format::UNKNOWN};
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

/// Those of the main stream's figures, and of its last hitch.
const FIGURE_ROWS: u16 = 2;

pub struct View<'a> {
    pub recent: &'a Recent,
    pub figures: Option<LiveFigures>,
    pub now: Duration,
    pub has_keys: bool,
}

impl View<'_> {
    fn figure_rows(&self) -> u16 {
        if self.figures.is_some() { FIGURE_ROWS } else { 0 }
    }

    pub fn height(&self) -> u16 {
        self.recent.lines().take(MAX_ROWS).count() as u16 + self.figure_rows() + 2
    }

    pub fn render(&self, buffer: &mut Buffer) {
        let recent = self.recent;
        let clock = |time: Duration| format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60);
        let limit = recent.limit.map(|limit| format!(" of {}", clock(limit))).unwrap_or_default();
        let title = format!(" Recording {}{limit} to {} ", clock(self.now), recent.file);
        let block = Block::new().borders(Borders::TOP).title(title.bold());
        let [figures, rows, footer] =
            Layout::vertical([Length(self.figure_rows()), Fill(1), Length(1)])
                .areas(block.inner(buffer.area));
        block.render(buffer.area, buffer);

        for (line, area) in
            self.figures.iter().flat_map(|known| figure_lines(known, self.now)).zip(figures.rows())
        {
            line.render(area, buffer);
        }
        let name_width =
            recent.lines().map(|row| row.name.width()).max().unwrap_or(0).clamp(16, 40) as u16;
        for (row, area) in recent.lines().zip(rows.rows()) {
            render_row(row, name_width, area, buffer);
        }
        let parts = [
            self.has_keys.then(|| "m: marker".into()),
            Some("Ctrl-C: stop".into()),
            recent.recorder_cpu().map(|load| format!("recorder's CPU: {load}")),
            (recent.dropped > 0).then(|| format!("dropped: {}", recent.dropped)),
            recent.last_marker.as_ref().map(|name| format!("last marker: {name}")),
        ];
        Line::from(Vec::from_iter(parts.into_iter().flatten()).join("   "))
            .dim()
            .render(footer, buffer);
    }
}

fn figure_lines(figures: &LiveFigures, now: Duration) -> [Line<'static>; FIGURE_ROWS as usize] {
    let known = |text: Option<String>| text.unwrap_or(UNKNOWN.into()).bold();
    let hitch = match &figures.last_hitch {
        Some(hitch) => hitch.describe(now).bold().patch_style(colored(Color::Yellow)),
        None => "none".into(),
    };
    [
        Line::from(vec![
            "p95 ".into(),
            known(figures.p95_ms.map(|ms| format!("{ms:.1} ms"))),
            "   1% low ".into(),
            known(figures.low1_fps.map(|fps| format!("{fps:.0} fps"))),
            "   limited by ".into(),
            known(figures.limit.clone()),
        ]),
        Line::from(vec!["last hitch ".into(), hitch]),
    ]
}

fn render_row(row: &recent::Line, name_width: u16, area: Rect, buffer: &mut Buffer) {
    let columns = [Length(name_width), Length(10), Length(13), Fill(1)];
    let [name, value, remark, spark] = Layout::horizontal(columns).spacing(2).areas(area);
    Line::from(row.name.as_str()).render(name, buffer);
    Line::from(row.latest()).bold().right_aligned().render(value, buffer);
    if row.missing_slots > 0 {
        Line::styled(format!("{} missing", row.missing_slots), colored(Color::Yellow))
            .render(remark, buffer);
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
