//! The rows that say where time went: the cause, the details, and the frame that is pointed at.

use std::time::Duration;

use frametare_core::{Cause, Grade, LiveBreakdown, short_name, stats::millis};
use gpui::{Pixels, Size};

use super::{
    CONTENT_WIDTH_PX,
    palette::Ink,
    text::{Align, Block, ROW_HEIGHT_PX, Text, TypeSize, WHOLE_ROW, Words, milliseconds, words},
};
use crate::meter::Figures;

/// How many characters fit in a row, and beside a time.
const ROW_CHARACTERS: usize = 25;
const NAME_CHARACTERS: usize = 17;
const BAR_HEIGHT_PX: f32 = 5.;
const STALLS_SHOWN: usize = 3;
const PARTS: [&str; 4] = ["LAYOUT", "PREPAINT", "PAINT", "PRESENT"];
const COLUMNS: [(f32, f32); 2] = [(0., 76.), (84., CONTENT_WIDTH_PX)];

/// Cut at its end, where a name says least.
fn fitted(text: &str, characters: usize) -> Words {
    let is_long = text.chars().nth(characters).is_some();
    let kept = text.chars().take(characters - usize::from(is_long)).chain(is_long.then_some('…'));
    kept.fold(Words::new(), |mut words, character| {
        _ = words.try_push(character);
        words
    })
}

/// A path loses its first folders instead, and keeps its line.
fn cause_words(cause: Cause, characters: usize) -> Words {
    let Cause::Task(file, line) = cause else {
        let whole =
            arrayvec::ArrayString::<256>::try_from(format_args!("{cause}")).unwrap_or_default();
        return fitted(&whole, characters);
    };
    let starts = [0].into_iter().chain(file.match_indices(['/', '\\']).map(|(at, _)| at + 1));
    let room = characters.saturating_sub(2 + line.checked_ilog10().unwrap_or(0) as usize);
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    match starts.map(|start| &file[start..]).find(|path| path.len() + "task: ".len() <= room) {
        Some(path) => words(format_args!("task: {path}:{line}")),
        None => words(format_args!("{}:{line}", fitted(name, room))),
    }
}

/// Three digits, so that it fits in half a row.
fn brief(time: Duration) -> Words {
    let ms = millis(time);
    words(format_args!("{ms:.*}", if ms < 9.995 { 2 } else { usize::from(ms < 99.95) }))
}

impl Text {
    pub(super) fn cause_row(&mut self, cause: Cause) {
        self.baseline += ROW_HEIGHT_PX;
        self.push(
            cause_words(cause, ROW_CHARACTERS),
            Align::StartAt(0.),
            TypeSize::Row,
            Ink::Graded(Grade::Warn),
        );
    }

    pub(super) fn details(
        &mut self,
        Figures { frames, slowness, watches_stalls, lost_entries, .. }: &Figures,
    ) {
        let plain = |words| (words, Ink::Plain);
        self.phases(slowness.mean_phases);
        let late = slowness
            .late_percent
            .map(|late| (words(format_args!("{late:.1}%")), Ink::Graded(Grade::of_drop(late))));
        self.cell(WHOLE_ROW, "LATE", late);
        self.cell(
            WHOLE_ROW,
            "INPUT TO SCREEN",
            slowness
                .input_to_present
                .map(|time| plain(words(format_args!("{:.0} ms", millis(time))))),
        );

        let views = slowness.slowest_views.into_iter().flatten();
        self.list(
            "SLOWEST VIEWS",
            slowness.late_percent.is_some(),
            views.map(|(name, own)| (fitted(short_name(name), NAME_CHARACTERS), own)),
        );
        let stalls = slowness.stalls.into_iter().flatten().take(STALLS_SHOWN);
        self.list(
            "STALLS",
            *watches_stalls,
            stalls.map(|stall| (cause_words(stall.source, NAME_CHARACTERS), stall.length)),
        );
        if *lost_entries > 0 {
            self.cell(
                WHOLE_ROW,
                "ENTRIES LOST",
                Some((words(format_args!("{lost_entries}")), Ink::Graded(Grade::Warn))),
            );
        }
        self.cell(WHOLE_ROW, "HUD", frames.mean_tare.map(milliseconds).map(plain));
    }

    /// In the place of the rows, and within the same size, so that the chart stays under the pointer.
    pub(super) fn of_frame(frame: Option<&LiveBreakdown>, panel_size: Size<Pixels>) -> Self {
        let mut text = Self::with_title(
            frame.map_or(words(format_args!("no frame")), |it| milliseconds(it.total())),
            panel_size,
        );
        let Some(frame) = frame else { return text };
        let [layout, prepaint, paint] = frame.phases;
        text.phases(Some([layout, prepaint, paint, frame.present]));
        text.cell(WHOLE_ROW, "WAITED", Some((milliseconds(frame.waited), Ink::Plain)));
        frame.late.into_iter().for_each(|(_, cause)| text.cause_row(cause));
        for view in frame.views.iter().flatten() {
            if text.baseline + ROW_HEIGHT_PX + 4. <= f32::from(panel_size.height) {
                text.named_time(fitted(short_name(view.name), NAME_CHARACTERS), view.own);
            }
        }
        text
    }

    /// A stacked bar, and its parts in milliseconds, each in the colour of its piece.
    fn phases(&mut self, times: Option<[Duration; 4]>) {
        let total: Duration = times.iter().flatten().sum();
        let mut left = 0.;
        for (part, time) in times.iter().flatten().enumerate().filter(|_| !total.is_zero()) {
            let width = (CONTENT_WIDTH_PX * time.div_duration_f32(total))
                .round()
                .min(CONTENT_WIDTH_PX - left);
            self.blocks.push(Block {
                left,
                top: self.baseline + 3.,
                width,
                height: BAR_HEIGHT_PX,
                ink: Ink::Part(part),
            });
            left += width;
        }
        self.baseline += BAR_HEIGHT_PX + 2.;
        for (part, (label, (start, end))) in
            PARTS.into_iter().zip(COLUMNS.into_iter().cycle()).enumerate()
        {
            self.baseline += if start == 0. { ROW_HEIGHT_PX } else { 0. };
            self.push(
                words(format_args!("{label}")),
                Align::StartAt(start),
                TypeSize::Row,
                Ink::Part(part),
            );
            let time = times.map_or(words(format_args!("-")), |times| brief(times[part]));
            self.push(time, Align::EndAt(end), TypeSize::Row, Ink::Plain);
        }
    }

    fn list(&mut self, title: &str, is_known: bool, rows: impl Iterator<Item = (Words, Duration)>) {
        let mut rows = rows.peekable();
        let none = if rows.peek().is_none() { "none" } else { "" };
        self.cell(WHOLE_ROW, title, is_known.then(|| (words(format_args!("{none}")), Ink::Label)));
        rows.for_each(|(name, time)| self.named_time(name, time));
    }

    fn named_time(&mut self, name: Words, time: Duration) {
        self.baseline += ROW_HEIGHT_PX;
        self.push(name, Align::StartAt(0.), TypeSize::Row, Ink::Plain);
        self.push(
            words(format_args!("{} ms", brief(time))),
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
        let fit = |cause| cause_words(cause, ROW_CHARACTERS).to_string();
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
