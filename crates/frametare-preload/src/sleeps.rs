//! Tells the hooks when a thread sleeps. Such a thread waits for no other, whatever those do meanwhile.

use core::ffi::c_int;

use crate::{
    loader::{self, Next, call_next},
    wait_step::WaitStep,
    waits::between,
};

/// Shorter sleeps are often a way of waiting for another thread.
const MIN_SLEEP_NS: u64 = 4_000_000;
const TIMER_ABSTIME: usize = 1;

/// `is_long` is asked only in a process that draws.
#[inline(always)]
fn slept(function: Next, arguments: [usize; 6], is_long: impl Fn() -> bool) -> c_int {
    // SAFETY: the app's own arguments go down.
    let call = || unsafe { call_next(function, arguments) };
    if loader::wait_listeners() != [0; 2] && is_long() {
        between([WaitStep::Sleep, WaitStep::Slept], call)
    } else {
        call()
    }
}

fn is_long(timespec: usize) -> bool {
    // SAFETY: the app has passed null, or a time of two words.
    let time = unsafe { (timespec as *const [u64; 2]).as_ref() };
    time.is_some_and(|[seconds, ns]| *seconds > 0 || *ns >= MIN_SLEEP_NS)
}

#[cfg_attr(feature = "export", unsafe(no_mangle))]
unsafe extern "C" fn usleep(time_us: u32) -> c_int {
    let is_long = || u64::from(time_us) * 1000 >= MIN_SLEEP_NS;
    slept(Next::Usleep, [time_us as usize, 0, 0, 0, 0, 0], is_long)
}

#[cfg_attr(feature = "export", unsafe(no_mangle))]
unsafe extern "C" fn nanosleep(time: usize, rest: usize) -> c_int {
    slept(Next::Nanosleep, [time, rest, 0, 0, 0, 0], || is_long(time))
}

#[cfg_attr(feature = "export", unsafe(no_mangle))]
unsafe extern "C" fn clock_nanosleep(
    clock: usize,
    flags: usize,
    time: usize,
    rest: usize,
) -> c_int {
    let is_long = || flags & TIMER_ABSTIME != 0 || is_long(time);
    slept(Next::ClockNanosleep, [clock, flags, time, rest, 0, 0], is_long)
}
