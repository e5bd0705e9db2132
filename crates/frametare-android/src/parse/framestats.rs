//! The frames of `dumpsys gfxinfo PACKAGE framestats`.

use std::time::Duration;

use super::{lines, number_after};

/// A frame can end a little after the dump has printed its `Uptime`.
const SLACK_NS: i64 = 5_000_000_000;
/// A pasted block may have no `Uptime` to hold its rows to.
const LONGEST_FRAME_NS: i64 = 600_000_000_000;
/// The moments between which a frame's stages lie.
const MOMENTS: [&str; 9] = [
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
const OTHERS: [&str; 4] = ["Flags", "FrameDeadline", "FrameInterval", "FrameStartTime"];
const MOST_COLUMNS: usize = 64;

/// One dump, or several in a row.
#[derive(Debug, Default)]
pub struct Framestats<'a> {
    /// The device's monotonic clock as the first began.
    pub uptime_ns: Option<i64>,
    /// Each block of rows.
    pub windows: Vec<Window<'a>>,
}

/// One block of rows.
#[derive(Debug, Default)]
pub struct Window<'a> {
    /// Its process.
    pub pid: u32,
    /// Such as `com.example/com.example.Main/android.view.ViewRootImpl@76031ac`.
    pub name: &'a str,
    /// How many frames it has ever drawn, if the dump says.
    pub total_frames: Option<u64>,
    /// The intended vsync of every row, valid or not.
    pub all_vsyncs_ns: Vec<i64>,
    /// The valid rows.
    pub rows: Vec<Row>,
}

/// A frame. Times are on the device's monotonic clock.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Row {
    pub intended_ns: i64,
    pub completed_ns: i64,
    /// `None` if its moments are out of order.
    pub stages: Option<[Duration; 8]>,
    /// How long after its intended vsync it had to be complete. From Android 12 on.
    pub deadline: Option<Duration>,
    /// The display's period. From Android 12 on.
    pub refresh: Option<Duration>,
}

struct Columns {
    count: usize,
    moments: [Option<usize>; 9],
    others: [Option<usize>; 4],
}

impl<'a> Framestats<'a> {
    /// A window may have no rows, and a dump no windows.
    pub fn parse(text: &'a str) -> Self {
        let (mut dump, mut next, mut columns) =
            (Self::default(), Window::default(), None::<Columns>);
        let mut latest_ns = i64::MAX;
        for line in lines(text) {
            if line.starts_with(|first: char| first.is_ascii_digit()) {
                columns
                    .iter()
                    .zip(dump.windows.last_mut())
                    .for_each(|(columns, window)| _ = columns.add(line, latest_ns, window));
            } else if line.starts_with("Flags,") {
                columns = Some(Columns::of(line));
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
                latest_ns = ms.saturating_mul(1_000_000).saturating_add(SLACK_NS);
            } else if let Some(pid) = number_after(line, "** Graphics info for pid") {
                next = Window { pid, ..Window::default() };
            } else if let Some(total) = number_after(line, "Total frames rendered:") {
                next.total_frames = Some(total);
            } else if let Some((name, _)) = line.rsplit_once(" (visibility=") {
                // A count from before the window's name is the whole process's.
                (next.name, next.total_frames) = (name, None);
            }
        }
        dump
    }
}

impl Window<'_> {
    /// Its name without the view root's address, which changes with each start.
    pub fn title(&self) -> &str {
        let title = self
            .name
            .rsplit_once("/android.view.ViewRootImpl")
            .map_or(self.name, |(title, _)| title);
        if title.is_empty() { "window" } else { title }
    }
}

impl Columns {
    fn of(header: &str) -> Self {
        let names = || header.trim_end_matches(',').split(',').take(MOST_COLUMNS);
        let place = |wanted| names().position(|name| name.trim() == wanted);
        Self { count: names().count(), moments: MOMENTS.map(place), others: OTHERS.map(place) }
    }

    fn add(&self, line: &str, latest_ns: i64, window: &mut Window) -> Option<()> {
        let (mut cells, mut count) = ([""; MOST_COLUMNS], 0);
        for (place, cell) in cells.iter_mut().zip(line.split(',')) {
            (*place, count) = (cell, count + 1);
        }
        // A row that is cut within its last cell is whole enough: that cell is never one of ours.
        let is_whole = count > self.count || (count == self.count && self.moments[8]? + 1 < count);
        let number =
            |place: Option<usize>| cells[place.filter(|_| is_whole)?].trim().parse::<i64>().ok();
        let (moments, [flags, deadline, one, other]) =
            (self.moments.map(number), self.others.map(number));
        let (intended_ns, swapped_ns, completed_ns) = (moments[0]?, moments[7]?, moments[8]?);
        window.all_vsyncs_ns.push(intended_ns);
        // Flag 2 is an animation on the render thread. The others mark a layout change, or no frame.
        let is_valid = matches!(flags?, 0 | 2)
            && 0 < intended_ns
            && intended_ns < swapped_ns
            && swapped_ns <= completed_ns
            && completed_ns <= latest_ns.min(intended_ns.saturating_add(LONGEST_FRAME_NS));
        let between = |from: Option<i64>, to: Option<i64>| {
            Some(Duration::from_nanos(to?.checked_sub(from?)?.try_into().ok()?))
        };
        let stages: [_; 8] =
            std::array::from_fn(|stage| between(moments[stage], moments[stage + 1]));
        let is_short =
            |time: &Duration| (Duration::from_millis(1)..=Duration::from_secs(1)).contains(time);
        window.rows.extend(is_valid.then(|| Row {
            intended_ns,
            completed_ns,
            stages:
                stages.iter().all(Option::is_some).then(|| stages.map(Option::unwrap_or_default)),
            deadline: between(Some(intended_ns), deadline).filter(is_short),
            // Some versions swap these two labels.
            refresh: [one, other].into_iter().filter_map(|ns| between(Some(0), ns)).find(is_short),
        }));
        Some(())
    }
}
