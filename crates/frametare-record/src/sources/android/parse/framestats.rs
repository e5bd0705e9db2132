//! The frames of `dumpsys gfxinfo PACKAGE framestats`.

use std::time::Duration;

use super::{
    layer_name::stable_title,
    text::{lines, number_after},
};

/// A frame can end a little after the dump has printed its `Uptime`.
const UPTIME_SLACK_NS: i64 = 5_000_000_000;
/// A limit on a frame's length, since a pasted block may have no `Uptime` to check its rows
/// against.
const MAX_FRAME_NS: i64 = 600_000_000_000;
/// The columns of the timestamps that bound a frame's stages.
const TIMESTAMP_COLUMNS: [&str; 9] = [
    "IntendedVsync",
    "HandleInputStart",
    "AnimationStart",
    "PerformTraversalsStart",
    "DrawStart",
    "SyncQueued",
    "IssueDrawCommandsStart",
    "SwapBuffers",
    "FrameCompleted",
];
const MAX_COLUMNS: usize = 64;
/// So many of the last rows may be of frames that are still under way.
const MAX_UNDER_WAY: usize = 3;

/// One dump, or several in a row.
#[derive(Debug, Default)]
pub struct Framestats<'a> {
    /// The device's monotonic clock at the start of the first dump. `None` if there is no `Uptime`
    /// line.
    pub uptime_ns: Option<i64>,
    /// The blocks of rows, one for each window in each dump.
    pub windows: Vec<Window<'a>>,
}

/// One window's block of rows.
#[derive(Debug, Default)]
pub struct Window<'a> {
    pub pid: u32,
    /// The window's name, such as `com.example/com.example.Main/android.view.ViewRootImpl@76031ac`.
    pub name: &'a str,
    /// How many frames the window has ever drawn. `None` if the dump does not say.
    pub total_frames: Option<u64>,
    /// The intended vsync of every row, valid or not.
    pub all_vsyncs_ns: Vec<i64>,
    /// The rows of the frames that were drawn.
    pub rows: Vec<FrameRow>,
}

/// A frame. Times are on the device's monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct FrameRow {
    /// The vsync at which the frame was meant to start.
    pub intended_ns: i64,
    /// When it was complete, or if that is not known when it was swapped.
    pub completed_ns: i64,
    pub kind: RowKind,
    /// The time in each of [`STAGES`](frametare_core::STAGES). `None` if timestamps are missing or
    /// out of order.
    pub stages: Option<[Duration; 8]>,
    /// How long after its intended vsync the frame had to be complete. `None` before Android 12, or
    /// if it is not from 1 ms to 1 s.
    pub deadline: Option<Duration>,
    /// The display's refresh interval. `None` before Android 12, or if it is not from 1 ms to 1 s.
    pub refresh: Option<Duration>,
}

/// How much a row says of its frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowKind {
    Complete,
    /// It has a vsync, and no frame time.
    NoCompletion,
    /// Android says that its time is no measure, since its window's layout changed. It has a vsync too.
    LayoutChange,
}

/// The index of each column that we read. `None` for a column that the header lacks.
struct Columns {
    count: usize,
    timestamps: [Option<usize>; 9],
    flags: Option<usize>,
    deadline: Option<usize>,
    interval: Option<usize>,
    start_time: Option<usize>,
}

impl<'a> Framestats<'a> {
    /// Parses the output of one or more dumps. A window may have no rows, and a dump no windows.
    pub fn parse(text: &'a str) -> Self {
        let mut dump = Self::default();
        let mut next = Window::default();
        let mut columns = None::<Columns>;
        let mut latest_ns = i64::MAX;
        for line in lines(text) {
            if line.starts_with(|first: char| first.is_ascii_digit()) {
                if let (Some(columns), Some(window)) = (&columns, dump.windows.last_mut()) {
                    columns.add(line, latest_ns, window);
                }
            } else if line.starts_with("Flags,") {
                columns = Some(Columns::from_header(line));
                dump.windows.push(Window {
                    pid: next.pid,
                    name: next.name,
                    total_frames: next.total_frames.take(),
                    ..Window::default()
                });
            } else if line == "---PROFILEDATA---" {
                columns = None;
            } else if let Some(ms) = number_after::<i64>(line, "Uptime:") {
                dump.uptime_ns = dump.uptime_ns.or(ms.checked_mul(1_000_000));
                latest_ns = ms.saturating_mul(1_000_000).saturating_add(UPTIME_SLACK_NS);
            } else if let Some(pid) = number_after(line, "** Graphics info for pid") {
                next = Window { pid, ..Window::default() };
            } else if let Some(total) = number_after(line, "Total frames rendered:") {
                next.total_frames = Some(total);
            } else if let Some((name, _)) = line.rsplit_once(" (visibility=") {
                // A count from before the window's name is the whole process's.
                next.name = name;
                next.total_frames = None;
            }
        }
        for Window { rows, .. } in &mut dump.windows {
            let last_rows = rows.iter().rev().take(MAX_UNDER_WAY);
            rows.truncate(
                rows.len() - last_rows.take_while(|row| row.kind != RowKind::Complete).count(),
            );
        }
        dump
    }
}

impl Window<'_> {
    /// The window's name without what changes with each start, such as its view root's address.
    pub fn title(&self) -> &str {
        let title = self
            .name
            .rsplit_once("/android.view.ViewRootImpl")
            .map_or(self.name, |(title, _)| title);
        if title.is_empty() { "window" } else { stable_title(title) }
    }
}

impl Columns {
    fn from_header(header: &str) -> Self {
        let names = || header.trim_end_matches(',').split(',').take(MAX_COLUMNS);
        let index_of = |wanted| names().position(|name| name.trim() == wanted);
        Self {
            count: names().count(),
            timestamps: TIMESTAMP_COLUMNS.map(index_of),
            flags: index_of("Flags"),
            deadline: index_of("FrameDeadline"),
            interval: index_of("FrameInterval"),
            start_time: index_of("FrameStartTime"),
        }
    }

    fn add(&self, line: &str, latest_ns: i64, window: &mut Window) -> Option<()> {
        let mut cells = [""; MAX_COLUMNS];
        let mut count = 0;
        for (slot, cell) in cells.iter_mut().zip(line.split(',')) {
            *slot = cell;
            count += 1;
        }
        // A row that is truncated within its last cell is usable, because we never read that cell.
        let is_whole =
            count > self.count || (count == self.count && self.timestamps[8]? + 1 < count);
        let number =
            |column: Option<usize>| cells[column.filter(|_| is_whole)?].trim().parse::<i64>().ok();
        let timestamps = self.timestamps.map(number);
        let intended_ns = timestamps[0]?;
        let swapped_ns = timestamps[7]?;
        let completed_ns = timestamps[8]?;
        window.all_vsyncs_ns.push(intended_ns);
        let latest_ns = latest_ns.min(intended_ns.saturating_add(MAX_FRAME_NS));
        // Flag 1 is a change of layout, and 2 an animation on the render thread. The others mark no frame.
        let kind = match number(self.flags)? {
            _ if !(0 < intended_ns && intended_ns < swapped_ns && swapped_ns <= latest_ns) => {
                return None;
            }
            0 | 2 if (swapped_ns..=latest_ns).contains(&completed_ns) => RowKind::Complete,
            0 | 2 => RowKind::NoCompletion,
            1 | 3 => RowKind::LayoutChange,
            _ => return None,
        };
        let between = |from: Option<i64>, to: Option<i64>| {
            Some(Duration::from_nanos(to?.checked_sub(from?)?.try_into().ok()?))
        };
        let stages: [_; 8] =
            std::array::from_fn(|stage| between(timestamps[stage], timestamps[stage + 1]));
        let is_plausible =
            |time: &Duration| (Duration::from_millis(1)..=Duration::from_secs(1)).contains(time);
        window.rows.push(FrameRow {
            intended_ns,
            completed_ns: if kind == RowKind::Complete { completed_ns } else { swapped_ns },
            kind,
            stages: (kind == RowKind::Complete && stages.iter().all(Option::is_some))
                .then(|| stages.map(Option::unwrap_or_default)),
            deadline: between(Some(intended_ns), number(self.deadline)).filter(is_plausible),
            // Some versions swap these two labels.
            refresh: [self.interval, self.start_time]
                .into_iter()
                .filter_map(|column| between(Some(0), number(column)))
                .find(is_plausible),
        });
        Some(())
    }
}
