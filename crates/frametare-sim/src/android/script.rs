//! The device's state: its clock, its app, and the frames that the app has drawn.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::options::{Options, Refusal};
use crate::flags::Spell;

pub const PACKAGE: &str = "com.example.demo";
pub const UID: u32 = 10_234;
pub const MS: i64 = 1_000_000;
/// Long enough that its nanoseconds do not fit in a double.
const BOOTED_NS: i64 = 20_000_000_000_000_123;
const LEAD_IN: Duration = Duration::from_millis(500);
/// Those that are in the rings from before, as on a real device.
const OLD_FRAMES: i64 = 130;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// Counted over the life of its process.
    pub number: i64,
    /// Its vsync, and then the end of each of its eight stages.
    pub moments_ns: [i64; 9],
    pub presented_ns: i64,
}

pub struct Device {
    pub options: Options,
    pub log: fn(&str),
    booted: Instant,
    script_start: Option<Instant>,
    next_vsync_ns: i64,
    scripted: u64,
    /// The latest last. It may not be finished yet.
    pub frames: VecDeque<Frame>,
    pub is_stopped: bool,
    pub launches: u32,
    /// The process whose frames those are.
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
            next_vsync_ns: BOOTED_NS - 60_000 * MS,
            scripted: 0,
            frames: VecDeque::new(),
            is_stopped,
            launches: 0,
            drawn_by: None,
        };
        device.drawn_by = device.pid();
        (0..OLD_FRAMES).for_each(|_| device.draw(None));
        device
    }

    pub fn period_ns(&self) -> i64 {
        1000 * MS / self.options.hz
    }

    pub fn now_ns(&self) -> i64 {
        BOOTED_NS + self.booted.elapsed().as_nanos() as i64
    }

    pub fn script_time(&self) -> Option<Duration> {
        Instant::now().checked_duration_since(self.script_start?)
    }

    /// How much is left of it, if it is under way.
    pub fn left_of(&self, spell: &Option<Spell>) -> Option<Duration> {
        spell
            .as_ref()
            .zip(self.script_time())
            .filter(|(spell, now)| spell.contains(now))
            .map(|(spell, now)| spell.end - now)
    }

    /// The main process's id. That of its helper is the next.
    pub fn pid(&self) -> Option<u32> {
        let has_restarted = self
            .options
            .restart_app
            .as_ref()
            .is_some_and(|spell| self.script_time() >= Some(spell.end));
        let is_running = !self.is_stopped && self.left_of(&self.options.restart_app).is_none();
        is_running.then_some(4200 + 10 * (self.launches + u32::from(has_restarted)))
    }

    /// Draws what is due by now, and gives that time.
    pub fn catch_up(&mut self) -> i64 {
        let now_ns = self.now_ns();
        if self.script_start.is_none() {
            (self.script_start, self.next_vsync_ns) =
                (Some(Instant::now() + LEAD_IN), now_ns + LEAD_IN.as_nanos() as i64);
        }
        let pid = self.pid();
        if std::mem::replace(&mut self.drawn_by, pid) != pid {
            self.frames.clear();
            self.next_vsync_ns = self.next_vsync_ns.max(now_ns);
        }
        while pid.is_some()
            && self.next_vsync_ns <= now_ns
            && self.options.frames.is_none_or(|all| self.scripted < all)
        {
            let slow_stage = match self.scripted % 200 {
                50 => Some((3, 95 * MS)),
                150 => Some((6, 145 * MS)),
                _ => None,
            };
            self.draw(slow_stage);
            self.scripted += 1;
        }
        now_ns
    }

    fn draw(&mut self, slow_stage: Option<(usize, i64)>) {
        let mut moments_ns = [self.next_vsync_ns; 9];
        for (stage, us) in [200, 100, 200, 1000, 1000, 500, 1500, 500].into_iter().enumerate() {
            moments_ns[stage + 1] = moments_ns[stage]
                + us * 1000
                + slow_stage.filter(|it| it.0 == stage).map_or(0, |it| it.1);
        }
        self.next_vsync_ns +=
            ((moments_ns[8] - moments_ns[0] - 1) / self.period_ns() + 1) * self.period_ns();
        let number = self.frames.back().map_or(0, |last| last.number + 1);
        self.frames.drain(..self.frames.len().saturating_sub(1300));
        self.frames.push_back(Frame { number, moments_ns, presented_ns: self.next_vsync_ns });
    }
}
