//! The rows that say where time went: the cause, the details, and the frame that is pointed at.

use std::time::Duration;

use frametare_core::{Cause, short_name, stats::millis};
use frametare_hud::{
    Grade, LiveBreakdown, LiveCause,
    text::{ShortText, format_ms, short_text},
};
use gpui::{Pixels, Size};

use super::{
    CONTENT_WIDTH_PX,
    palette::Ink,
    text::{Align, Block, Column, ROW_HEIGHT_PX, Text, TypeSize, WHOLE_ROW},
};
use crate::meter::Figures;

/// How many characters fit in a row, and beside a time.
const ROW_CHARACTERS: usize = 25;
const NAME_CHARACTERS: usize = 17;
const BAR_HEIGHT_PX: f32 = 5.;
const STALLS_SHOWN: usize = 3;
const PHASE_LABELS: [&str; 4] = ["LAYOUT", "PREPAINT", "PAINT", "PRESENT"];
const COLUMNS: [Column; 2] =
    [Column { start_px: 0., end_px: 76. }, Column { start_px: 84., end_px: CONTENT_WIDTH_PX }];

/// Truncates at the end, which is the least distinctive part of a name.
fn truncated(text: &str, characters: usize) -> ShortText {
    let is_long = text.chars().nth(characters).is_some();
    let kept = text.chars().take(characters - usize::from(is_long)).chain(is_long.then_some('…'));
    kept.fold(ShortText::new(), |mut text, character| {
        _ = text.try_push(character);
        text
    })
}

/// Fits a cause into `characters`. A task's path is truncated at the start, to keep its file name
/// and line.
fn format_cause(cause: LiveCause, characters: usize) -> ShortText {
    let Cause::Task(file, line) = cause else {
        let whole =
            arrayvec::ArrayString::<256>::try_from(format_args!("{cause}")).unwrap_or_default();
        return truncated(&whole, characters);
    };
    let starts = [0].into_iter().chain(file.match_indices(['/', '\\']).map(|(at, _)| at + 1));
    let max_path_length =
        characters.saturating_sub(2 + line.checked_ilog10().unwrap_or(0) as usize);
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    match starts
        .map(|start| &file[start..])
        .find(|path| path.len() + "task: ".len() <= max_path_length)
    {
        Some(path) => short_text(format_args!("task: {path}:{line}")),
        None => short_text(format_args!("{}:{line}", truncated(name, max_path_length))),
    }
}

/// Three digits, so that it fits in half a row.
fn format_short_ms(time: Duration) -> ShortText {
    let ms = millis(time);
    short_text(format_args!("{ms:.*}", if ms < 9.995 { 2 } else { usize::from(ms < 99.95) }))
}

impl Text {
    /// The cause of slowness, after how slow the window is: the rows above show only draws, and can
    /// be green while every frame is late.
    pub(super) fn cause_rows(&mut self, Figures { frames, slowness, .. }: &Figures) {
        let Some(cause) = slowness.cause.map(|cause| format_cause(cause, ROW_CHARACTERS)) else {
            return;
        };
        let Some(late) = slowness.late_percent.filter(|late| *late > 0. && frames.fps > 0.) else {
            return self.graded_row(cause, Grade::Warn);
        };
        let grade = Grade::for_drop_percent(late);
        let rate = short_text(format_args!("{:.0} FPS, {:.0}% late:", frames.fps, late.max(1.)));
        // The row may reach one character into the padding.
        if rate.len() + cause.chars().count() <= ROW_CHARACTERS {
            self.graded_row(short_text(format_args!("{rate} {cause}")), grade);
        } else {
            self.graded_row(rate, grade);
            self.graded_row(cause, grade);
        }
    }

    fn graded_row(&mut self, text: ShortText, grade: Grade) {
        self.baseline += ROW_HEIGHT_PX;
        self.push(text, Align::StartAt(0.), TypeSize::Row, Ink::Graded(grade));
    }

    pub(super) fn details(
        &mut self,
        Figures { frames, slowness, watches_stalls, lost_entries, .. }: &Figures,
    ) {
        let plain = |text| (text, Ink::Plain);
        self.phases(slowness.mean_phases);
        let late = slowness.late_percent.map(|late| {
            (short_text(format_args!("{late:.1}%")), Ink::Graded(Grade::for_drop_percent(late)))
        });
        self.cell(WHOLE_ROW, "LATE", late);
        self.cell(
            WHOLE_ROW,
            "INPUT TO SCREEN",
            slowness
                .input_to_present
                .map(|time| plain(short_text(format_args!("{:.0} ms", millis(time))))),
        );

        let views = slowness.slowest_views.into_iter().flatten();
        self.list(
            "SLOWEST VIEWS",
            slowness.late_percent.is_some(),
            views.map(|(name, own)| (truncated(short_name(name), NAME_CHARACTERS), own)),
        );
        let stalls = slowness.stalls.into_iter().flatten().take(STALLS_SHOWN);
        self.list(
            "STALLS",
            *watches_stalls,
            stalls.map(|stall| (format_cause(stall.cause, NAME_CHARACTERS), stall.length)),
        );
        if *lost_entries > 0 {
            self.cell(
                WHOLE_ROW,
                "ENTRIES LOST",
                Some((short_text(format_args!("{lost_entries}")), Ink::Graded(Grade::Warn))),
            );
        }
        self.cell(WHOLE_ROW, "HUD", frames.mean_tare.map(format_ms).map(plain));
    }

    /// The text for the frame under the pointer. It replaces the rows and keeps the panel's size,
    /// so that the chart stays under the pointer.
    pub(super) fn for_frame(frame: Option<&LiveBreakdown>, panel_size: Size<Pixels>) -> Self {
        let mut text = Self::with_title(
            frame.map_or(short_text(format_args!("no frame")), |frame| format_ms(frame.total())),
            panel_size,
        );
        let Some(frame) = frame else { return text };
        let [layout, prepaint, paint] = frame.phases;
        text.phases(Some([layout, prepaint, paint, frame.present]));
        text.cell(WHOLE_ROW, "WAITED", Some((format_ms(frame.waited), Ink::Plain)));
        if let Some((_, cause)) = frame.late {
            text.graded_row(format_cause(cause, ROW_CHARACTERS), Grade::Warn);
        }
        for view in frame.views.iter().flatten() {
            if text.baseline + ROW_HEIGHT_PX + 4. <= f32::from(panel_size.height) {
                text.named_time(truncated(short_name(view.name), NAME_CHARACTERS), view.own);
            }
        }
        text
    }

    /// A stacked bar of the phases, and each phase's milliseconds with a label in its segment's
    /// colour.
    fn phases(&mut self, times: Option<[Duration; 4]>) {
        let total: Duration = times.iter().flatten().sum();
        let mut left = 0.;
        for (phase, time) in times.iter().flatten().enumerate().filter(|_| !total.is_zero()) {
            let width = (CONTENT_WIDTH_PX * time.div_duration_f32(total))
                .round()
                .min(CONTENT_WIDTH_PX - left);
            self.blocks.push(Block {
                left,
                top: self.baseline + 3.,
                width,
                height: BAR_HEIGHT_PX,
                ink: Ink::Phase(phase),
            });
            left += width;
        }
        self.baseline += BAR_HEIGHT_PX + 2.;
        for (phase, (label, column)) in
            PHASE_LABELS.into_iter().zip(COLUMNS.into_iter().cycle()).enumerate()
        {
            self.baseline += if column.start_px == 0. { ROW_HEIGHT_PX } else { 0. };
            self.push(
                short_text(format_args!("{label}")),
                Align::StartAt(column.start_px),
                TypeSize::Row,
                Ink::Phase(phase),
            );
            let time =
                times.map_or(short_text(format_args!("-")), |times| format_short_ms(times[phase]));
            self.push(time, Align::EndAt(column.end_px), TypeSize::Row, Ink::Plain);
        }
    }

    fn list(
        &mut self,
        title: &str,
        is_known: bool,
        rows: impl Iterator<Item = (ShortText, Duration)>,
    ) {
        let mut rows = rows.peekable();
        let none = if rows.peek().is_none() { "none" } else { "" };
        self.cell(
            WHOLE_ROW,
            title,
            is_known.then(|| (short_text(format_args!("{none}")), Ink::Label)),
        );
        rows.for_each(|(name, time)| self.named_time(name, time));
    }

    fn named_time(&mut self, name: ShortText, time: Duration) {
        self.baseline += ROW_HEIGHT_PX;
        self.push(name, Align::StartAt(0.), TypeSize::Row, Ink::Plain);
        self.push(
            short_text(format_args!("{} ms", format_short_ms(time))),
            Align::EndAt(CONTENT_WIDTH_PX),
            TypeSize::Row,
            Ink::Plain,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_that_is_too_long_keeps_what_finds_it() {
        let fit = |cause| format_cause(cause, ROW_CHARACTERS).to_string();
        assert_eq!(fit(Cause::Task("crates/editor/src/sync.rs", 88)), "task: src/sync.rs:88");
        assert_eq!(
            fit(Cause::Task("src\\a_module_with_a_very_long_name.rs", 1234)),
            "a_module_with_a_ver…:1234"
        );
        assert_eq!(fit(Cause::View("app::ui::TableView<app::Row>")), "draw: TableView");
        assert_eq!(
            fit(Cause::Action("éditeur::SaveEveryOpenDocumentAgain")),
            "action: SaveEveryOpenDoc…"
        );
    }
}
