//! Tells a press of a key from the repeats of one that is held, and from a second report of the same press.

/// X11 repeats a held key after 660 ms at most. Without a release, a later press is a new one.
const LONGEST_REPEAT_MS: i32 = 700;
/// X11 sends a release just before each repeat.
const SHORTEST_RELEASE_MS: i32 = 2;

/// The times are the display's, which wrap.
#[derive(Default)]
pub(super) struct KeyPresses {
    pressed_ms: Option<u32>,
    released_ms: Option<u32>,
}

impl KeyPresses {
    pub fn is_new_press(&mut self, is_down: bool, time_ms: u32) -> bool {
        let since = |earlier: u32| time_ms.wrapping_sub(earlier) as i32;
        let since_press_ms = self.pressed_ms.map_or(i32::MAX, since);
        if (-LONGEST_REPEAT_MS..i32::from(is_down)).contains(&since_press_ms) {
            return false;
        }
        if !is_down {
            self.released_ms = Some(time_ms);
            return false;
        }
        self.pressed_ms = Some(time_ms);
        let was_released =
            self.released_ms.take().is_some_and(|at| since(at) >= SHORTEST_RELEASE_MS);
        was_released || !(0..=LONGEST_REPEAT_MS).contains(&since_press_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of the new presses. A negative time is a release.
    fn presses(times_ms: &[i32]) -> Vec<i32> {
        let mut key = KeyPresses::default();
        times_ms.iter().copied().filter(|ms| key.is_new_press(*ms > 0, ms.unsigned_abs())).collect()
    }

    #[test]
    fn a_held_key_counts_once_and_a_double_tap_twice() {
        assert_eq!(presses(&[10, -670, 670, -710, 710, -720]), [10]);
        assert_eq!(presses(&[10, 670, 710, 2000]), [10, 2000]);
        assert_eq!(presses(&[10, -60, 120, -170]), [10, 120]);
        assert_eq!(presses(&[10, -60, 120, -170, 10, -60, 120, -170]), [10, 120]);
    }
}
