//! Picks out a frame's first clear or draw, and the first on its window. Mesa waits for the display there.
//!
//! A frame may have thousands of draws, so the others go straight to the driver.

use core::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use crate::functions::{Arguments, Function};

const READ_FRAMEBUFFER: u32 = 0x8CA8;
/// A thunk's number for its function is one more than the [`Function`].
const DRAW: u8 = Function::Draw as u8 + 1;
const NONE: u8 = u8::MAX;

/// The function whose thunks jump to the driver at once.
pub static PASSED_FUNCTION: AtomicU8 = AtomicU8::new(DRAW);
static IS_WINDOW_BOUND: AtomicBool = AtomicBool::new(true);
static HAS_DRAWN_ON_WINDOW: AtomicBool = AtomicBool::new(false);

/// Follows a call, and returns whether the hooks are to see it.
#[inline(always)]
pub fn is_for_hooks(function: Function, arguments: &Arguments) -> bool {
    match function {
        Function::BindFramebuffer if arguments[0] as u32 == READ_FRAMEBUFFER => false,
        Function::BindFramebuffer => {
            let is_window = arguments[1] as u32 == 0;
            IS_WINDOW_BOUND.store(is_window, Relaxed);
            if is_window && !HAS_DRAWN_ON_WINDOW.load(Relaxed) {
                PASSED_FUNCTION.store(NONE, Relaxed);
            }
            false
        }
        Function::Clear | Function::Draw if PASSED_FUNCTION.load(Relaxed) == DRAW => false,
        Function::Clear | Function::Draw => {
            PASSED_FUNCTION.store(DRAW, Relaxed);
            HAS_DRAWN_ON_WINDOW.store(IS_WINDOW_BOUND.load(Relaxed), Relaxed);
            true
        }
        _ => true,
    }
}

/// Follows a call that the hooks have seen. A frame starts after the swap, in which an overlay may draw.
#[inline(always)]
pub fn after(function: Function) {
    if function.is_swap() {
        HAS_DRAWN_ON_WINDOW.store(false, Relaxed);
        PASSED_FUNCTION.store(NONE, Relaxed);
    }
}
