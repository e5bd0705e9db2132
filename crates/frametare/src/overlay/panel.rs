//! What the overlay looks like. Lengths are those of the GPUI HUD, and its text lies on a grid of characters.

use std::time::Duration;

use frametare_core::timeline::Activity;
use frametare_hud::{
    Chart, Grade,
    palette::{BUDGET_LINE, GRADES, GRADES_BEHIND_TEXT, LABEL, PANEL, PLAIN},
    text::{format_gpu_memory, format_load, format_memory, format_ms},
};
use frametare_report::{LiveFigures, format::UNKNOWN};

use super::{
    canvas::{Canvas, Font},
    resources::Readings,
};

const COLUMNS: usize = 30;
const LEFT_HALF: [usize; 2] = [0, 13];
const RIGHT_HALF: [usize; 2] = [15, COLUMNS];
const ROW_COUNT: usize = 6;
const CHARTED_FRAMES: usize = 210;
/// At a scale of 1, in pixels.
const PADDING: f32 = 8.0;
const CHART_HEIGHT: f32 = 46.0;
const HEADLINE_HEIGHT: f32 = 21.0;
const ROW_HEIGHT: f32 = 15.0;
const ROW_TYPE: f32 = 11.5;
const HEADLINE_TYPE: f32 = 20.0;
/// A hitch is in colour for this long.
const FRESH_HITCH: Duration = Duration::from_secs(10);

pub struct Content<'a> {
    pub figures: Option<&'a LiveFigures>,
    pub readings: Readings,
    /// It stands in the place of the last hitch.
    pub message: Option<&'a str>,
    /// They stand there until there is a hitch.
    pub hints: &'a str,
    pub now: Duration,
}

pub struct Layout {
    scale: f32,
    /// In pixels.
    pub size: [u32; 2],
}

/// The panel takes as much of a large window as of one of 1920 × 1080.
pub fn scale_for([width, height]: [u32; 2]) -> f32 {
    let ratio = (width as f32 / 1920.0).min(height as f32 / 1080.0);
    ((ratio * 4.0).round() / 4.0).clamp(1.0, 4.0)
}

impl Layout {
    pub fn new(scale: f32) -> Self {
        let mut layout = Self { scale, size: [0; 2] };
        let corner = [layout.x_of(COLUMNS), layout.baseline_of(ROW_COUNT - 1)];
        layout.size = corner.map(|pixels| (pixels + layout.pixels(PADDING)) as u32);
        layout
    }

    pub fn fits(&self, [width, height]: [u32; 2]) -> bool {
        self.size[0] <= width && self.size[1] <= height
    }

    pub fn margin(&self) -> u32 {
        self.pixels(PADDING) as u32
    }

    fn pixels(&self, length: f32) -> i32 {
        (length * self.scale).round() as i32
    }

    fn x_of(&self, column: usize) -> i32 {
        self.pixels(PADDING) + column as i32 * Font::character_width(ROW_TYPE * self.scale)
    }

    fn baseline_of(&self, row: usize) -> i32 {
        self.pixels(PADDING + CHART_HEIGHT + 1.0) + (row as i32 + 1) * self.pixels(ROW_HEIGHT)
    }

    pub fn paint(&self, content: &Content, font: &mut Font) -> Canvas {
        let mut canvas = Canvas::new(self.size, PANEL);
        content.figures.inspect(|figures| self.paint_chart(figures, &mut canvas));

        let rate = content
            .figures
            .and_then(|figures| figures.fps)
            .map_or(UNKNOWN.into(), |fps| format!("{fps:.0}"));
        let (baseline, size) = (self.pixels(PADDING + 16.0), HEADLINE_TYPE * self.scale);
        let start =
            self.x_of(17) - self.pixels(5.0) - rate.len() as i32 * Font::character_width(size);
        canvas.write(font, &rate, [start, baseline], size, PLAIN);
        let mut write = |text: &str, column: usize, baseline: i32, color: u32| {
            canvas.write(font, text, [self.x_of(column), baseline], ROW_TYPE * self.scale, color);
        };
        write("FPS", 17, baseline, LABEL);
        let state = match content.figures.map(|figures| figures.activity) {
            Some(Activity::Idle) => "idle",
            Some(Activity::Frozen) => "frozen",
            _ => "",
        };
        write(state, COLUMNS - state.len(), baseline, LABEL);

        for (row, [start, end], label, value) in cells(content) {
            let (text, color) = value.unwrap_or((UNKNOWN.into(), LABEL));
            write(label, start, self.baseline_of(row), LABEL);
            write(&text, end.saturating_sub(text.chars().count()), self.baseline_of(row), color);
        }
        let (text, color) = last_lines(content);
        for (row, line) in (ROW_COUNT - 2..).zip(in_two_lines(&text)) {
            write(&line, 0, self.baseline_of(row), color);
        }
        canvas
    }

    fn paint_chart(
        &self,
        LiveFigures { frame_times, budget, .. }: &LiveFigures,
        canvas: &mut Canvas,
    ) {
        let times = frame_times[frame_times.len().saturating_sub(CHARTED_FRAMES)..].iter().copied();
        let ([left, right], height) =
            ([0, COLUMNS].map(|column| self.x_of(column)), self.pixels(CHART_HEIGHT));
        let (bottom, text_bottom) =
            (self.pixels(PADDING) + height, self.pixels(PADDING + HEADLINE_HEIGHT));
        let chart = Chart::new((right - left) as u32, height as u32, times.clone(), *budget);
        chart.for_each_bar(
            times,
            CHARTED_FRAMES,
            |time| Grade::for_interval(time, *budget),
            |bar| {
                let (edges, top) =
                    ([bar.left, bar.right].map(|x| left + x as i32), bottom - bar.height as i32);
                canvas.fill(edges, [top, text_bottom], GRADES_BEHIND_TEXT[bar.grade as usize]);
                canvas.fill(edges, [top.max(text_bottom), bottom], GRADES[bar.grade as usize]);
            },
        );
        let line = bottom - chart.height_of(*budget) as i32;
        canvas.fill([left, right], [line, line + self.pixels(1.0)], BUDGET_LINE);
    }
}

/// Its row, its columns, its label, and its value with a colour.
type Cell = (usize, [usize; 2], &'static str, Option<(String, u32)>);

fn cells(&Content { figures, readings, .. }: &Content) -> [Cell; 7] {
    let graded = |text: String, time: Duration| {
        Some((text, GRADES[Grade::for_interval(time, figures?.budget) as usize]))
    };
    let p95 = figures.and_then(|figures| {
        let time = Duration::try_from_secs_f64(figures.p95_ms? / 1e3).ok()?;
        graded(
            if time.as_millis() < 100 {
                format_ms(time).to_string()
            } else {
                format!("{} ms", time.as_millis())
            },
            time,
        )
    });
    let low = figures.and_then(|figures| {
        graded(
            format!("{:.*} FPS", usize::from(figures.low1_fps? < 9.95), figures.low1_fps?),
            Duration::try_from_secs_f64(1.0 / figures.low1_fps?).ok()?,
        )
    });
    let load = |percent: Option<f64>| Some((format_load(percent?).to_string(), PLAIN));
    let memory = |bytes: Option<f64>| Some((format_memory(bytes? as u64).to_string(), PLAIN));
    let (memory_label, gpu_memory) = match readings.gpu_memory_bytes {
        Some(bytes) => ("GMEM", Some((format_gpu_memory(bytes as u64).to_string(), PLAIN))),
        None => ("VRAM", memory(readings.vram_bytes)),
    };
    [
        (0, LEFT_HALF, "P95", p95),
        (0, RIGHT_HALF, "1% LOW", low),
        (1, LEFT_HALF, "CPU", load(readings.cpu_percent)),
        (1, RIGHT_HALF, "MEM", memory(readings.memory_bytes)),
        (2, LEFT_HALF, "GPU", load(readings.gpu_percent)),
        (2, RIGHT_HALF, memory_label, gpu_memory),
        (
            3,
            [0, COLUMNS],
            "LIMIT",
            figures.and_then(|figures| {
                Some((figures.limit.as_ref()?.chars().take(COLUMNS - 6).collect(), PLAIN))
            }),
        ),
    ]
}

fn last_lines(content: &Content) -> (String, u32) {
    match (content.message, content.figures.and_then(|figures| figures.last_hitch.as_ref())) {
        (Some(message), _) => (message.into(), PLAIN),
        (None, Some(hitch)) => {
            let is_fresh = content.now < hitch.at + FRESH_HITCH;
            (
                hitch.describe(content.now),
                if is_fresh { GRADES[Grade::Warn as usize] } else { LABEL },
            )
        }
        (None, None) => (content.hints.into(), LABEL),
    }
}

/// A second line that is too long keeps its end, where a function's own name is.
fn in_two_lines(text: &str) -> [String; 2] {
    let characters = Vec::from_iter(text.chars());
    let first = &characters[..characters.len().min(COLUMNS + 1)];
    let is_whole = characters.len() <= COLUMNS;
    let space = first
        .iter()
        .position(|sign| *sign == '\n')
        .or_else(|| first.iter().rposition(|sign| *sign == ' ' && !is_whole));
    let (first, second) = match space {
        Some(space) => (&characters[..space], &characters[space + 1..]),
        None => characters.split_at(characters.len().min(COLUMNS)),
    };
    let second = match second.len().checked_sub(COLUMNS + 1) {
        Some(excess) => {
            // The last word of a cause may have run over.
            let cause_end = second.windows(2).take(COLUMNS / 2).position(|pair| pair == [',', ' ']);
            let (cause, function) = second.split_at(cause_end.map_or(0, |end| end + 2));
            format!("{}…{}", String::from_iter(cause), String::from_iter(&function[excess + 2..]))
        }
        None => String::from_iter(second),
    };
    [String::from_iter(first), second]
}

#[cfg(test)]
mod tests {
    use frametare_link::protocol::MAX_PICTURE_BYTES;

    use super::*;

    #[test]
    fn the_largest_panel_fits_into_the_shared_memory() {
        let [width, height] = Layout::new(scale_for([u32::MAX; 2])).size;
        assert!(8 * (width * height) as usize <= MAX_PICTURE_BYTES);
        assert_eq!(
            [[1920, 1080], [2560, 1440], [3840, 2160], [600, 4000]].map(scale_for),
            [1.0, 1.25, 2.0, 1.0]
        );
    }

    #[test]
    fn a_long_function_keeps_its_own_name() {
        assert_eq!(in_two_lines("182 ms, 3 s ago: CPU"), ["182 ms, 3 s ago: CPU", ""]);
        assert_eq!(
            in_two_lines("182 ms, 3 s ago: CPU, rebuild_navmesh"),
            ["182 ms, 3 s ago: CPU,", "rebuild_navmesh"]
        );
        assert_eq!(
            in_two_lines("182 ms, 3 s ago: CPU, game::world::navigation::rebuild_navmesh")[1],
            "…::navigation::rebuild_navmesh"
        );
        assert_eq!(
            in_two_lines("13 ms, 0 s ago: GPU or display, game::world::navigation::rebuild")[1],
            "display, …:navigation::rebuild"
        );
        assert_eq!(
            in_two_lines("Saved frametare-20270102-080000.tare"),
            ["Saved", "frametare-20270102-080000.tare"]
        );
    }
}
