//! Finds a frame that stayed on screen while the app presented others.

use std::time::Duration;

/// It must stay this much longer than any frame took meanwhile.
const MIN_EXCESS: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HeldFrame {
    pub presented: Duration,
    pub on_screen: Duration,
    longest_frame: Duration,
}

#[derive(Default)]
pub(super) struct HeldFrames {
    open: Option<HeldFrame>,
    longest: Option<HeldFrame>,
}

impl HeldFrames {
    #[inline]
    pub fn push_frame(&mut self, at: Duration, time: Duration) {
        let Some(open) = &mut self.open else { return };
        open.longest_frame = open.longest_frame.max(time);
        if at >= open.presented.saturating_add(open.on_screen) {
            self.close();
        }
    }

    /// Adds the time on screen of the last frame, which took `time`.
    #[inline]
    pub fn push_displayed(&mut self, at: Duration, time: Duration, on_screen: Duration) {
        if on_screen > MIN_EXCESS {
            self.close();
            self.open = Some(HeldFrame { presented: at, on_screen, longest_frame: time });
        }
    }

    pub fn finish(mut self) -> Option<HeldFrame> {
        self.close();
        self.longest
    }

    fn close(&mut self) {
        let is_held =
            |open: &HeldFrame| open.on_screen.saturating_sub(open.longest_frame) > MIN_EXCESS;
        let held = self.open.take().filter(is_held);
        self.longest = self.longest.into_iter().chain(held).max_by_key(|frame| frame.on_screen);
    }
}
