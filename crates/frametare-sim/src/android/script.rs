//! The device's state: its clock, its app, and the frames that the app has drawn.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    time::{Duration, Instant},
};

use super::options::{App, Options, Refusal};
use crate::flags::FaultPeriod;

pub const PACKAGE: &str = "com.example.demo";
pub const UID: u32 = 10_234;
/// The process and the user id of the app's copy in a work profile.
pub const WORK_PID: u32 = 3200;
pub const WORK_UID: u32 = 1_010_234;
const FIRST_PID: u32 = 4200;
const FIRST_SHORT_PID: u32 = 9000;
pub const NS_PER_MS: i64 = 1_000_000;
/// The uptime at start: large enough that its nanoseconds do not fit in a double.
const BOOTED_NS: i64 = 20_000_000_000_000_123;
const LEAD_IN: Duration = Duration::from_millis(500);
/// How many frames are already in the ring buffers at start, as on a real device.
const OLD_FRAMES: i64 = 130;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The frame's number within its process.
    pub number: i64,
    /// The frame's vsync, and then the end of each of its eight stages.
    pub timestamps_ns: [i64; 9],
    pub presented_ns: i64,
}

/// A stage of a frame that takes longer than usual.
#[derive(Clone, Copy)]
struct SlowStage {
    index: usize,
    extra_ns: i64,
}

pub struct Device {
    pub options: Options,
    pub log: fn(&str),
    booted: Instant,
    script_start: Option<Instant>,
    next_vsync_ns: i64,
    /// No frame starts before this.
    held_until_ns: i64,
    scripted_frames: u64,
    /// How many more frames a swipe makes slow.
    swiped_frames: u32,
    /// Oldest first. The last one may not be finished yet.
    pub frames: VecDeque<Frame>,
    pub is_stopped: bool,
    launches: u32,
    launched: Option<Instant>,
    /// How often each command has been replayed.
    pub replayed: HashMap<String, usize>,
    /// The process that drew `frames`.
    drawn_by: Option<u32>,
}

impl Device {
    pub fn new(options: Options, log: fn(&str)) -> Self {
        let is_stopped = options.refuse == Some(Refusal::AppNotRunning);
        let mut device = Self {
            options,
            log,
            booted: Instant::now(),
            script_start: None,
            next_vsync_ns: BOOTED_NS - 60_000 * NS_PER_MS,
            held_until_ns: 0,
            scripted_frames: 0,
            swiped_frames: 0,
            frames: VecDeque::new(),
            is_stopped,
            launches: 0,
            launched: None,
            replayed: HashMap::new(),
            drawn_by: None,
        };
        device.drawn_by = device.pid();
        (0..OLD_FRAMES).for_each(|_| device.draw(None));
        device
    }

    pub fn period_ns(&self) -> i64 {
        1000 * NS_PER_MS / self.options.hz
    }

    pub fn now_ns(&self) -> i64 {
        BOOTED_NS + self.booted.elapsed().as_nanos() as i64
    }

    pub fn script_time(&self) -> Option<Duration> {
        Instant::now().checked_duration_since(self.script_start?)
    }

    /// The time left in a fault. `None` unless the fault is active.
    pub fn remaining_in(&self, fault_period: &Option<FaultPeriod>) -> Option<Duration> {
        fault_period
            .as_ref()
            .zip(self.script_time())
            .filter(|(fault_period, now)| fault_period.contains(now))
            .map(|(fault_period, now)| fault_period.end - now)
    }

    /// The app's main process id, or `None` if it is not running. Its helper process has the next
    /// id.
    pub fn pid(&self) -> Option<u32> {
        let has_restarted = self
            .options
            .restart_app
            .as_ref()
            .is_some_and(|fault_period| self.script_time() >= Some(fault_period.end));
        let is_running = !self.is_stopped && self.remaining_in(&self.options.restart_app).is_none();
        is_running.then_some(FIRST_PID + 10 * (self.launches + u32::from(has_restarted)))
    }

    pub fn helper_pid(&self) -> Option<u32> {
        self.pid().or(self.options.helper_survives.then_some(FIRST_PID)).map(|pid| pid + 1)
    }

    /// The helper that is running now under `--short-helpers`: its id, and when it started.
    pub fn short_helper(&self) -> Option<(u32, i64)> {
        const LIFE_NS: i64 = 2000 * NS_PER_MS;
        let number = (self.now_ns() - BOOTED_NS) / LIFE_NS;
        self.options
            .short_helpers
            .then_some((FIRST_SHORT_PID + number as u32, BOOTED_NS + number * LIFE_NS))
    }

    /// Takes the main thread, from the app's next frame on, for as long as a dump does. Returns when that began.
    pub fn hold_main_thread(&mut self) -> i64 {
        std::thread::sleep(std::mem::take(&mut self.options.first_dump_delay));
        let now_ns = self.catch_up();
        self.held_until_ns = now_ns + self.options.dump_cost.as_nanos() as i64;
        std::thread::sleep(self.options.dump_cost);
        now_ns
    }

    pub fn launch(&mut self) {
        self.launches += u32::from(std::mem::take(&mut self.is_stopped));
        self.launched = Some(Instant::now());
    }

    /// The app scrolls badly: its next ten frames take 40 ms longer.
    pub fn swipe(&mut self) {
        self.catch_up();
        self.swiped_frames = 10;
    }

    pub fn has_surfaces(&self) -> bool {
        self.launched.is_none_or(|at| at.elapsed() >= self.options.surface_delay)
    }

    pub fn is_throttling(&self) -> bool {
        let now = self.script_time().unwrap_or_default();
        self.options.throttle.as_ref().is_some_and(|period| period.contains(&now))
    }

    /// A time of the script, on the device's clock. Before the script starts, that is in the far future.
    pub fn script_ns(&self, time: Duration) -> i64 {
        let since_boot = self.script_start.map(|start| start - self.booted + time);
        since_boot.map_or(i64::MAX, |time| BOOTED_NS.saturating_add(time.as_nanos() as i64))
    }

    /// The vsyncs of the frames that hwui draws into the app's window.
    pub fn window_frames_ns(&self) -> Range<i64> {
        match (self.options.app, &self.options.window_draws) {
            (App::View, _) => 0..i64::MAX,
            (App::Game, Some(period)) => self.script_ns(period.start)..self.script_ns(period.end),
            _ => 0..0,
        }
    }

    /// Draws the frames that are due, and returns the current time.
    pub fn catch_up(&mut self) -> i64 {
        let now_ns = self.now_ns();
        if self.script_start.is_none() {
            self.script_start = Some(Instant::now() + LEAD_IN);
            self.next_vsync_ns = now_ns + LEAD_IN.as_nanos() as i64;
        }
        let pid = self.pid();
        if std::mem::replace(&mut self.drawn_by, pid) != pid {
            self.frames.clear();
            self.next_vsync_ns = self.next_vsync_ns.max(now_ns);
        }
        while pid.is_some()
            && self.next_vsync_ns <= now_ns
            && self.options.frames.is_none_or(|all| self.scripted_frames < all)
        {
            let slow_stage = match self.scripted_frames % 200 {
                _ if self.swiped_frames > 0 => {
                    self.swiped_frames -= 1;
                    Some(SlowStage { index: 3, extra_ns: 40 * NS_PER_MS })
                }
                _ if self.options.steady => None,
                50 => Some(SlowStage { index: 3, extra_ns: 95 * NS_PER_MS }),
                150 => Some(SlowStage { index: 6, extra_ns: 145 * NS_PER_MS }),
                _ => None,
            };
            self.draw(slow_stage);
            self.scripted_frames += 1;
        }
        now_ns
    }

    fn draw(&mut self, slow_stage: Option<SlowStage>) {
        let mut timestamps_ns = [self.next_vsync_ns; 9];
        let hang = self
            .options
            .hang
            .as_ref()
            .map(|hang| self.script_ns(hang.start)..self.script_ns(hang.end));
        let free_ns = hang
            .filter(|hang| hang.contains(&self.next_vsync_ns))
            .map_or(self.held_until_ns, |hang| hang.end);
        let delay_ns = (free_ns - self.next_vsync_ns).max(0);
        for (stage, us) in [200, 100, 200, 1000, 1000, 500, 1500, 500].into_iter().enumerate() {
            timestamps_ns[stage + 1] = timestamps_ns[stage]
                + us * 1000
                + if stage == 0 { delay_ns } else { 0 }
                + slow_stage.filter(|slow| slow.index == stage).map_or(0, |slow| slow.extra_ns);
        }
        self.next_vsync_ns +=
            ((timestamps_ns[8] - timestamps_ns[0] - 1) / self.period_ns() + 1) * self.period_ns();
        let number = self.frames.back().map_or(0, |last| last.number + 1);
        self.frames.drain(..self.frames.len().saturating_sub(1300));
        self.frames.push_back(Frame { number, timestamps_ns, presented_ns: self.next_vsync_ns });
    }
}
