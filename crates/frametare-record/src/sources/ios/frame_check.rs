//! Holds the kernel's frame events against Core Animation's rate, a second at a time. Only a second in which they agree has frames.

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use frametare_core::{
    Event, Frame, Loss, RawEvent, Sample, Stream, Timing,
    catalogue::{IOS_FPS, IOS_FRAMES},
    no_frames::REASON_KEY,
    stats::{median, seconds},
};
use serde_json::json;

const STREAM: &str = "screen";
/// Two of the device's samples under the sampling policy, or one without.
const MIN_WINDOW: Duration = Duration::from_millis(900);
/// A rate that comes later than this after the last does not cover the time between.
const MAX_RATE_GAP: Duration = Duration::from_millis(1600);
/// The device sends its events twice a second. Those that take longer than this are lost.
const MAX_EVENT_DELAY: Duration = Duration::from_secs(2);
/// Core Animation's rate is a whole number, and its second begins a little apart from ours.
const SLACK_FRAMES: f64 = 3.0;
const SLACK_SHARE: f64 = 0.05;
/// A minute at 240 Hz. More can come only while there is no rate to check them against.
const MAX_UNCHECKED: usize = 15_000;
/// So many seconds with frames and no events show that the device sends none.
const SILENT_WINDOWS: u32 = 3;

const NONE_YET: &str =
    "no frame event came. Keep something moving on the screen, and record for longer";
const NOT_AVAILABLE: &str = "the screen moves and the device sends no frame events, so --frames kernel is not available on it";
const DISAGREES: &str = "the kernel's frame events disagreed with Core Animation's rate, so those seconds have no frames";
const UNCHECKED: &str =
    "no rate came from Core Animation to check the kernel's frame events against";

/// One frame event.
#[derive(Clone, Copy)]
pub struct Present {
    pub at: Duration,
    /// On the device's clock, from which frame times come.
    pub device_time: Duration,
}

pub struct FrameCheck {
    stream: Arc<Stream>,
    /// In the order of time.
    unchecked: VecDeque<Present>,
    /// When the kernel last said that it had lost events.
    lost_at: Option<Duration>,
    /// Each with the time that it covers.
    rates: VecDeque<(Range<Duration>, f64)>,
    last_rate: Option<Sample>,
    /// `None` if frames may be missing since.
    last_frame: Option<Present>,
    pub checked_until: Duration,
    /// Tracing began no later than this.
    pub first_event_at: Option<Duration>,
    has_disagreed: bool,
    silent_windows: u32,
}

impl FrameCheck {
    pub fn new() -> Self {
        Self {
            stream: Stream::new(STREAM, Timing::BetweenPresents).into(),
            unchecked: VecDeque::new(),
            lost_at: None,
            rates: VecDeque::new(),
            last_rate: None,
            last_frame: None,
            checked_until: Duration::ZERO,
            first_event_at: None,
            has_disagreed: false,
            silent_windows: 0,
        }
    }

    /// What a recording says if nothing more is learned.
    pub fn first_event() -> Event {
        reason(NONE_YET)
    }

    /// The device has said why it gives no events.
    pub fn refuse(&mut self, text: &str, at: Duration) -> Vec<Event> {
        self.silent_windows = SILENT_WINDOWS;
        vec![reason(text), Event::warning(at, text)]
    }

    /// Takes the rates among the GPU's events, and adds the frames that can now be checked.
    pub fn take_rates(&mut self, events: &mut Vec<Event>, now: Duration) {
        for event in events.iter() {
            let Event::Sample(metric, rate) = event else { continue };
            let is_new =
                self.last_rate.is_none_or(|last| (last.epoch, last.key) < (rate.epoch, rate.key));
            if metric.name == IOS_FPS.name
                && is_new
                && let Some(last) = self.last_rate.replace(*rate)
            {
                let is_whole = last.epoch == rate.epoch
                    && rate.arrived.saturating_sub(last.arrived) <= MAX_RATE_GAP
                    && metric.admits(rate.value);
                self.rates.extend(is_whole.then_some((last.arrived..rate.arrived, rate.value)));
            }
        }
        self.check(now, events);
    }

    /// Takes one message's events, in the order of time.
    pub fn take_presents(
        &mut self,
        presents: impl Iterator<Item = Present>,
        lost_at: Option<Duration>,
        now: Duration,
        out: &mut Vec<Event>,
    ) {
        self.lost_at = self.lost_at.max(lost_at);
        for present in presents.filter(|present| present.at > self.checked_until) {
            self.first_event_at.get_or_insert(present.at);
            let place =
                self.unchecked.partition_point(|other| other.device_time <= present.device_time);
            if self.unchecked.len() < MAX_UNCHECKED {
                self.unchecked.insert(place, present);
            }
        }
        self.check(now, out);
    }

    fn check(&mut self, now: Duration, out: &mut Vec<Event>) {
        let newest = self.unchecked.back().map(|present| present.at).unwrap_or_default();
        let complete_until = newest.max(now.saturating_sub(MAX_EVENT_DELAY));
        while let Some((count, window)) =
            self.next_window().filter(|(_, window)| window.end <= complete_until)
        {
            let expected = self
                .rates
                .drain(..count)
                .map(|(times, fps)| fps * seconds(times.end - times.start))
                .sum();
            let (since, skipped) = (self.checked_until, self.take_until(window.start));
            if since < window.start && self.was_tracing_at(since) {
                self.lose(since..window.start, skipped.len() as f64, UNCHECKED, out);
            }
            self.check_window(window, expected, out);
        }
    }

    /// How many rates make up the next second, and its times. It is shorter if the rates break off.
    fn next_window(&self) -> Option<(usize, Range<Duration>)> {
        let start = self.rates.front()?.0.start;
        self.rates.iter().zip(1..).find_map(|((times, _), count)| {
            let breaks_off = self.rates.get(count).is_some_and(|(next, _)| next.start != times.end);
            (times.end.saturating_sub(start) >= MIN_WINDOW || breaks_off)
                .then_some((count, start..times.end))
        })
    }

    /// Tracing starts a while after the samples do, and the frames before that are no loss.
    fn was_tracing_at(&self, time: Duration) -> bool {
        self.first_event_at.is_some_and(|first| first <= time)
    }

    fn take_until(&mut self, end: Duration) -> Vec<Present> {
        self.checked_until = end;
        let count = self.unchecked.iter().take_while(|present| present.at <= end).count();
        self.unchecked.drain(..count).collect()
    }

    fn check_window(&mut self, window: Range<Duration>, expected: f64, out: &mut Vec<Event>) {
        let presents = self.take_until(window.end);
        let fields = json!({ "kernel_frames": presents.len(), "core_animation_frames": (expected * 10.0).round() / 10.0 }).to_string();
        let key = Some(window.end.as_millis() as i64);
        out.push(Event::Raw(RawEvent {
            arrived: window.end,
            channel: IOS_FRAMES.into(),
            epoch: 0,
            key,
            fields,
            policy: None,
        }));
        if self.first_event_at.is_none() {
            self.silent_windows =
                self.silent_windows.saturating_add((expected > SLACK_FRAMES).into());
            if self.silent_windows == SILENT_WINDOWS && expected > SLACK_FRAMES {
                out.extend(self.refuse(NOT_AVAILABLE, window.end));
            }
        } else if agrees(&presents, &window, expected)
            && self
                .lost_at
                .is_none_or(|at| at <= window.start || at > window.end + MAX_EVENT_DELAY / 4)
        {
            for present in presents {
                let last = self.last_frame.replace(present);
                let at = last.map_or(present.at, |last| last.at.max(present.at));
                let time = last.map(|last| present.device_time.saturating_sub(last.device_time));
                out.push(Event::Frame(
                    self.stream.clone(),
                    Frame { at, time, ..Frame::default() },
                    Vec::new(),
                ));
            }
        } else if self.was_tracing_at(window.start) {
            if !std::mem::replace(&mut self.has_disagreed, true) {
                let text = format!(
                    "from {:.1} s to {:.1} s the kernel gave {} frames and Core Animation {expected:.0}. Events may be lost on a slow connection, \
                     and on some 120 Hz devices Core Animation reads 60 at most",
                    seconds(window.start),
                    seconds(window.end),
                    presents.len()
                );
                out.extend([reason(DISAGREES), Event::warning(window.end, text)]);
            }
            self.lose(window, expected.max(presents.len() as f64), DISAGREES, out);
        }
    }

    fn lose(&mut self, times: Range<Duration>, count: f64, why: &str, out: &mut Vec<Event>) {
        self.last_frame = None;
        let loss = Loss::in_stream(times.end, (count.round() as u64).max(1), why, STREAM);
        out.push(Event::Loss(Loss { since: Some(times.start), ..loss }));
    }
}

fn reason(text: &str) -> Event {
    Event::Detail(REASON_KEY.into(), text.into())
}

/// A few lost events in a row would pass for a hitch, so Core Animation must have missed a long gap's frames too.
fn agrees(presents: &[Present], window: &Range<Duration>, expected: f64) -> bool {
    let missing = expected - presents.len() as f64;
    let times = Vec::from_iter(
        [window.start]
            .into_iter()
            .chain(presents.iter().map(|present| present.at))
            .chain([window.end]),
    );
    let mut gaps = Vec::from_iter(times.array_windows().map(|[from, to]| to.saturating_sub(*from)));
    let longest = gaps.iter().copied().max().unwrap_or_default();
    let skipped = median(&mut gaps).map_or(0.0, |usual| longest.div_duration_f64(usual) - 1.0);
    let is_gap_unconfirmed = skipped > 1.5 && missing >= (skipped / 2.0).max(1.5);
    missing.abs() <= SLACK_FRAMES.max(SLACK_SHARE * expected) && !is_gap_unconfirmed
}
