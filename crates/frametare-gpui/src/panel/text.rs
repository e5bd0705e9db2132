//! The panel's labels and figures, with their positions. Two equal [`Text`] values paint the same
//! pixels.

use std::time::Duration;

use arrayvec::ArrayVec;
use frametare_hud::{
    Grade,
    text::{ShortText, format_gpu_memory, format_load, format_memory, format_ms, short_text},
};
use gpui::{Pixels, Size, px, size};

use super::{CHART_HEIGHT_PX, CONTENT_WIDTH_PX, CONTROL_HEIGHT_PX, Mode, PADDING_PX, palette::Ink};
use crate::{Headline, meter::Figures};

pub(super) const ROW_HEIGHT_PX: f32 = 15.;
pub(super) const WHOLE_ROW: Column = Column { start_px: 0., end_px: CONTENT_WIDTH_PX };
const LEFT_HALF: Column = Column { start_px: 0., end_px: 80. };
const RIGHT_HALF: Column = Column { start_px: 94., end_px: CONTENT_WIDTH_PX };

/// Where a label starts and its value ends, from the left of the content.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub start_px: f32,
    pub end_px: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum TypeSize {
    Row,
    Headline,
}

/// Figures end at a fixed place, so that their digits and units never move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Align {
    StartAt(f32),
    EndAt(f32),
}

/// A piece of text. Its place is in logical pixels from the top left of the panel.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Span {
    pub text: ShortText,
    pub align: Align,
    pub baseline: f32,
    pub size: TypeSize,
    pub ink: Ink,
}

/// A rectangle, from the left of the content and the top of the panel.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Block {
    pub left: f32,
    pub top: f32,
    pub width: f32,
    pub height: f32,
    pub ink: Ink,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Text {
    pub spans: ArrayVec<Span, 64>,
    pub blocks: ArrayVec<Block, 4>,
    pub panel_size: Size<Pixels>,
    pub baseline: f32,
}

impl Text {
    pub fn new(figures: &Figures, mode: Mode) -> Self {
        let mut text = Self::default();
        if mode.folded {
            text.baseline = 15.;
            text.headline(figures, mode.headline, TypeSize::Row, 66., 126.);
            text.panel_size = size(px(126. + 2. * PADDING_PX), px(22.));
        } else {
            text.baseline = PADDING_PX + 16.;
            text.headline(figures, mode.headline, TypeSize::Headline, 106., CONTENT_WIDTH_PX - 2.);
            text.baseline = PADDING_PX + CHART_HEIGHT_PX + 1.;
            text.rows(figures);
            text.cause_rows(figures);
            if mode.details {
                text.baseline += 3.;
                text.details(figures);
            }
            text.baseline += CONTROL_HEIGHT_PX - 5.;
            text.label(
                if mode.details { "▲" } else { "▼" },
                Align::StartAt(CONTENT_WIDTH_PX / 2. - 3.),
            );
            text.panel_size = size(px(CONTENT_WIDTH_PX + 2. * PADDING_PX), px(text.baseline + 5.));
        }
        text
    }

    /// Starts the text of a held chart: `title` replaces the headline, and the caller adds the
    /// rows.
    pub(super) fn with_title(title: ShortText, panel_size: Size<Pixels>) -> Self {
        let mut text = Self { baseline: PADDING_PX + 16., panel_size, ..Self::default() };
        text.label("HELD", Align::StartAt(2.));
        text.push(title, Align::EndAt(CONTENT_WIDTH_PX - 2.), TypeSize::Headline, Ink::Plain);
        text.baseline = PADDING_PX + CHART_HEIGHT_PX + 1.;
        text
    }

    fn headline(
        &mut self,
        figures: &Figures,
        headline: Headline,
        size: TypeSize,
        number_end: f32,
        end: f32,
    ) {
        let (label, rate) = match headline {
            Headline::MaxFps => ("MAX", figures.frames.max_fps),
            Headline::Fps => ("", figures.frames.fps),
        };
        self.label(label, Align::StartAt(2.));
        self.push(
            short_text(format_args!("{rate:.0}")),
            Align::EndAt(number_end),
            size,
            Ink::Plain,
        );
        self.label("FPS", Align::StartAt(number_end + 5.));
        if figures.frames.idle {
            self.label("idle", Align::EndAt(end));
        }
    }

    fn rows(&mut self, Figures { frames, budget, resources, gpu_memory, .. }: &Figures) {
        let graded =
            |time: Duration| (format_ms(time), Ink::Graded(Grade::for_draw(time, *budget)));
        let plain = |text| (text, Ink::Plain);
        self.cell(WHOLE_ROW, "INTERVAL", frames.interval.map(format_ms).map(plain));
        self.cell(WHOLE_ROW, "FRAME", frames.mean_draw.map(graded));
        self.cell(WHOLE_ROW, "P95", frames.p95_draw.map(graded));
        self.cell(
            LEFT_HALF,
            "DROP",
            frames.drop_percent.map(|drop| {
                (short_text(format_args!("{drop:.1}%")), Ink::Graded(Grade::for_drop_percent(drop)))
            }),
        );
        self.cell(
            RIGHT_HALF,
            "INV",
            frames.mean_invalidations.map(|mean| plain(short_text(format_args!("{mean:.1}")))),
        );
        if let Some(resources) = resources {
            self.cell(LEFT_HALF, "CPU", resources.cpu_percent.map(format_load).map(plain));
            self.cell(RIGHT_HALF, "MEM", resources.memory_bytes.map(format_memory).map(plain));
            if let Some(percent) = resources.gpu_percent {
                self.cell(LEFT_HALF, "GPU", Some(plain(format_load(percent))));
            }
        }
        if let Some(totals) = gpu_memory {
            self.cell(WHOLE_ROW, "GPU MEM", Some(plain(format_gpu_memory(totals.bytes))));
        }
    }

    /// A cell at the left edge starts a new row.
    pub(super) fn cell(&mut self, column: Column, label: &str, value: Option<(ShortText, Ink)>) {
        if column.start_px == 0. {
            self.baseline += ROW_HEIGHT_PX;
        }
        self.label(label, Align::StartAt(column.start_px));
        match value {
            Some((text, ink)) => self.push(text, Align::EndAt(column.end_px), TypeSize::Row, ink),
            None => self.label("-", Align::EndAt(column.end_px)),
        }
    }

    fn label(&mut self, label: &str, align: Align) {
        self.push(short_text(format_args!("{label}")), align, TypeSize::Row, Ink::Label);
    }

    pub(super) fn push(&mut self, text: ShortText, align: Align, size: TypeSize, ink: Ink) {
        let align = match align {
            Align::StartAt(x) => Align::StartAt(PADDING_PX + x),
            Align::EndAt(x) => Align::EndAt(PADDING_PX + x),
        };
        self.spans.push(Span { text, align, baseline: self.baseline, size, ink });
    }
}

#[cfg(test)]
mod tests {
    use frametare_core::{Cause, Resources};
    use frametare_hud::{AppDraw, FrameHistory};

    use super::*;

    fn text(draw_ms: u64, resources: Option<Resources>, mode: Mode) -> Text {
        Text::new(&figures(draw_ms, resources), mode)
    }

    fn figures(draw_ms: u64, resources: Option<Resources>) -> Figures {
        let mut history = FrameHistory::new(4);
        let budget = Duration::from_millis(10);
        for _ in 0..12 {
            history.push_draw(AppDraw {
                net: Duration::from_millis(draw_ms),
                invalidations: 2,
                ..AppDraw::default()
            });
        }
        Figures {
            frames: history.figures(Duration::from_secs(5), budget, None),
            budget,
            resources,
            gpu_memory: None,
            slowness: Default::default(),
            watches_stalls: true,
            lost_entries: 0,
        }
    }

    fn read(text: &Text) -> String {
        text.spans
            .iter()
            .map(|span| span.text.as_str())
            .collect::<Vec<_>>()
            .join(" ")
            .trim_matches([' ', '▼'])
            .to_owned()
    }

    #[test]
    fn missing_is_a_dash_and_no_counter_is_no_row() {
        let frames = "MAX 250 FPS idle INTERVAL - FRAME 4.00 ms P95 4.00 ms DROP 0.0% INV 2.0";
        let read_with = |resources| read(&text(4, resources, Mode::default()));
        assert_eq!(read_with(None), frames);
        assert_eq!(read_with(Some(Resources::default())), format!("{frames} CPU - MEM -"));
        let all = Resources {
            cpu_percent: Some(140.),
            memory_bytes: Some(84 << 20),
            gpu_percent: Some(0.),
        };
        assert_eq!(read_with(Some(all)), format!("{frames} CPU 140% MEM 84 MiB GPU 0.0%"));
    }

    #[test]
    fn late_frames_are_stated_beside_their_cause() {
        let rows = |fps, late_percent, cause| {
            let mut figures = figures(4, None);
            figures.frames.fps = fps;
            figures.slowness.late_percent = Some(late_percent);
            figures.slowness.cause = cause;
            let spans = Text::new(&figures, Mode::default()).spans.into_iter();
            let rows = spans.skip_while(|span| span.text.as_str() != "2.0").skip(1);
            let rows = rows.filter(|span| span.ink != Ink::Label);
            Vec::from_iter(rows.map(|span| format!("{} {:?}", span.text, span.ink)))
        };
        let (present, task) = (Some(Cause::Present), Some(Cause::Task("src/sync.rs", 88)));
        assert_eq!(rows(23.2, 100., present), ["23 FPS, 100% late: present Graded(Bad)"]);
        assert_eq!(
            rows(59., 0.2, task),
            ["59 FPS, 1% late: Graded(Warn)", "task: src/sync.rs:88 Graded(Warn)"]
        );
        // A stall in an idle window, and frames that were late long ago.
        assert_eq!(rows(0., 50., task), ["task: src/sync.rs:88 Graded(Warn)"]);
        assert_eq!(rows(60., 50., None), [""; 0]);
    }

    #[test]
    fn the_tag_has_only_the_headline() {
        assert_eq!(
            read(&text(4, None, Mode { folded: true, headline: Headline::Fps, details: false })),
            "0 FPS idle"
        );
    }

    #[test]
    fn only_frame_p95_and_drop_are_coloured() {
        let graded: Vec<_> = (text(15, None, Mode::default()).spans.into_iter())
            .filter_map(|span| {
                if let Ink::Graded(grade) = span.ink {
                    Some((span.text.to_string(), grade))
                } else {
                    None
                }
            })
            .collect();
        assert_eq!(
            graded,
            [
                ("15.00 ms".into(), Grade::Warn),
                ("15.00 ms".into(), Grade::Warn),
                ("100.0%".into(), Grade::Bad)
            ]
        );
    }
}
