//! Works out when a window's frames were asked for, and which presents are frames of an animation.
//!
//! GPUI can move an animation on and present it with no draw. It also presents an unchanged scene:
//! after fast input, and when an X11 window is uncovered. The journal has one entry for all of
//! these, so they are told apart by what came before.

use std::{ops::RangeInclusive, time::Duration};

use gpui::{
    FrameRequestSource,
    profiler::journal::{FRAME_DEADLINE, PlatformSignal, PresentedFrame},
};
use web_time::Instant;

/// GPUI keeps presenting for a second after six inputs in 100 ms. It reads its clock a little
/// apart from the journal, so both times have a margin.
const FAST_INPUT_COUNT: usize = 6;
const FAST_INPUT_SPAN: Duration = Duration::from_millis(120);
const FAST_INPUT_SUSTAIN: Duration = Duration::from_millis(1050);

/// On X11 a signal has the time for which it was scheduled, however late the main thread takes it.
/// So a gap of this length between signals means that the window was not being shown.
const X11_PAUSE: Duration = Duration::from_millis(100);

/// The latest inputs that invalidated a window. The journal does not say which window.
pub(crate) struct InputRate {
    /// The oldest first.
    times: [Option<Instant>; FAST_INPUT_COUNT],
    /// The latest period in which GPUI may have presented because of fast input.
    fast: RangeInclusive<Instant>,
}

impl InputRate {
    /// There may have been fast input before `now`, in entries that were not read.
    pub fn unknown_before(now: Instant) -> Self {
        Self { times: [None; FAST_INPUT_COUNT], fast: now..=now + FAST_INPUT_SUSTAIN }
    }

    pub fn on_input(&mut self, at: Instant) {
        self.times.rotate_left(1);
        self.times[FAST_INPUT_COUNT - 1] = Some(at);
        let Some(first) = self.times[0] else { return };
        if at.saturating_duration_since(first) <= FAST_INPUT_SPAN {
            let start = if first <= *self.fast.end() { *self.fast.start() } else { first };
            self.fast = start..=at + FAST_INPUT_SUSTAIN;
        }
    }

    /// When the fast input began, if GPUI may still be presenting because of it.
    fn fast_since(&self, now: Instant) -> Option<Instant> {
        (now <= *self.fast.end()).then(|| *self.fast.start())
    }
}

#[derive(Default)]
pub(crate) struct Pacing {
    /// When the platform's frame callback last ran.
    callback_at: Option<Instant>,
    /// When the platform signalled that callback. Earlier than `callback_at` if the main thread was
    /// busy.
    signal_at: Option<Instant>,
    /// Whether that callback only asked to show the window's content again.
    is_exposure: bool,
    presented_at: Option<Instant>,
    /// The end of the main thread's latest long work, which holds back the platform's signal on some systems.
    stalled_until: Option<Instant>,
    has_unpresented_draw: bool,
    /// Whether the platform has stopped asking for frames for a while since the last present.
    was_paused: bool,
    /// The last present that can only have been an animation's.
    animated_at: Option<Instant>,
    /// Whether the app has not drawn since then. Only a draw can end an animation.
    scene_animates: bool,
}

impl Pacing {
    pub fn on_signal(&mut self, signal: &PlatformSignal, is_x11: bool) {
        let signal_at = signal.signal_at.unwrap_or(signal.handled_at);
        self.note_pause_until(signal_at, is_x11);
        self.callback_at = Some(signal.handled_at);
        self.signal_at = Some(signal_at);
        // On X11 every other callback comes from GPUI's own timer.
        self.is_exposure = is_x11 && signal.source == FrameRequestSource::NativeCallback;
    }

    /// Notes work that held the main thread.
    pub fn on_stall(&mut self, during: RangeInclusive<Instant>, is_x11: bool) {
        self.note_pause_until(*during.start(), is_x11);
        self.stalled_until = self.stalled_until.max(Some(*during.end()));
    }

    fn note_pause_until(&mut self, at: Instant, is_x11: bool) {
        // Elsewhere a slow GPU can delay the signal too, and must not pass for a pause.
        let pause = if is_x11 { X11_PAUSE } else { FRAME_DEADLINE };
        let last_active = self.callback_at.max(self.presented_at).max(self.stalled_until);
        self.was_paused |=
            last_active.is_some_and(|last| at.saturating_duration_since(last) >= pause);
    }

    /// Notes a callback that had nothing to draw. If it presented nothing either, nothing animates.
    pub fn on_nothing_to_draw(&mut self) {
        if self.presented_at < self.callback_at {
            self.scene_animates = false;
        }
    }

    pub fn on_draw(&mut self) {
        self.has_unpresented_draw = true;
    }

    /// When a frame that was requested at this time could first have been drawn.
    pub fn due_at(&self, requested: Instant) -> Instant {
        self.signal_at.map_or(requested, |signal| requested.max(signal))
    }

    /// Notes the present of a frame that the app drew, and returns when it was first asked for.
    ///
    /// An animation requests the next frame during the current one, but the window only becomes
    /// dirty in the platform's callback. Using that time would make every stall of an animation
    /// look like idle time.
    pub fn on_app_frame(
        &mut self,
        PresentedFrame { frame, presentation }: &PresentedFrame,
        input: &InputRate,
    ) -> Instant {
        let dirty_at = frame.dirty_at.unwrap_or(frame.draw_start);
        // GPUI reports animation only for the active window. Any other window is taken to be
        // animating if it became dirty inside the platform's callback. A long wait is idle time
        // only if the window was not being shown.
        let seems_animated = |last: &Instant| {
            frame.dirty_at.zip(self.callback_at).is_some_and(|(dirty, called)| dirty >= called)
                && (!self.was_paused || dirty_at.saturating_duration_since(*last) < FRAME_DEADLINE)
        };
        let requested = (self.presented_at)
            .filter(|last| presentation.animation_interval.is_some() || seems_animated(last))
            .or_else(|| self.last_present_if_shown().filter(|_| self.animates(input)))
            .unwrap_or(dirty_at);
        self.scene_animates = false;
        self.note_present(presentation.present_end);
        requested
    }

    /// Notes the present of a frame that only the HUD drew. If that also moved the app's animation
    /// on, returns when the animation's frame was asked for.
    pub fn on_hud_frame(&mut self, at: Instant, input: &InputRate) -> Option<Instant> {
        let requested = self.animates(input).then(|| self.animation_requested_at(at));
        self.note_present(at);
        requested
    }

    /// Notes a present with no new draw. If it is a frame of an animation, returns when that was
    /// asked for.
    pub fn on_bare_present(&mut self, at: Instant, input: &InputRate) -> Option<Instant> {
        // GPUI also leaves a draw out of its present if the window was hidden in between.
        let is_repeat = std::mem::take(&mut self.has_unpresented_draw)
            || self.is_exposure
            || self.callback_at.and_then(|called| input.fast_since(called)).is_some();
        if !is_repeat {
            self.scene_animates = true;
            self.animated_at = Some(at);
        }
        self.animates(input).then(|| {
            let requested = self.animation_requested_at(at);
            self.note_present(at);
            requested
        })
    }

    /// During fast input a present proves nothing, so an animation that ran up to it is taken to go on.
    fn animates(&self, input: &InputRate) -> bool {
        let fast_since = self.callback_at.and_then(|called| input.fast_since(called));
        let ran_up_to = |(last, since): (Instant, Instant)| last + FAST_INPUT_SPAN >= since;
        self.scene_animates || self.animated_at.zip(fast_since).is_some_and(ran_up_to)
    }

    fn animation_requested_at(&self, present: Instant) -> Instant {
        self.last_present_if_shown().or(self.signal_at).unwrap_or(present)
    }

    fn last_present_if_shown(&self) -> Option<Instant> {
        self.presented_at.filter(|_| !self.was_paused)
    }

    fn note_present(&mut self, at: Instant) {
        self.has_unpresented_draw = false;
        self.was_paused = false;
        self.presented_at = Some(at);
    }
}
