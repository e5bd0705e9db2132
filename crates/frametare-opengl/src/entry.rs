//! Where each hooked call comes in, and goes on to the driver.
#![allow(unsafe_code)]

use std::{cell::Cell, env, mem, sync::LazyLock};

use frametare_link::hooks::{self, PresentCall, Purpose, Running, wait_step};
use frametare_preload::{Arguments, Function, WaitStep};

use crate::{calls, driver::Call, gpu_time, overlay, share_group::ACCOUNT, windows};

/// As `frametare_preload::AnyFunction`, but a thread that is cancelled inside the driver may unwind.
type Real = unsafe extern "C-unwind" fn(
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> usize;

static PURPOSE: LazyLock<Purpose> = LazyLock::new(|| {
    let is_requested =
        env::var_os(hooks::OPENGL_VARIABLE).is_some_and(|value| value == hooks::MEMORY);
    let purpose = if is_requested { Purpose::Requested } else { Purpose::Default };
    keeping_errno(|| hooks::attach(purpose));
    purpose
});

thread_local! {
    /// One hooked function may call another, as MangoHud's swap calls the driver's.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    /// The overlay's own calls come here too.
    static IS_IN_OVERLAY: Cell<bool> = const { Cell::new(false) };
}

const _: () = assert!(
    frametare_preload::ENDING_EXEC == hooks::ENDING_EXEC
        && frametare_preload::ENDING_CANCELLED == hooks::ENDING_CANCELLED
        && frametare_preload::LOCKING_DOWN == hooks::LOCKING_DOWN
);

const _: () = assert!(
    WaitStep::Available as i32 == wait_step::AVAILABLE
        && WaitStep::Ask as i32 == wait_step::ASK
        && WaitStep::Begin as i32 == wait_step::BEGIN
        && WaitStep::TimedOut as i32 == wait_step::TIMED_OUT
        && WaitStep::WokenByDisplay as i32 == wait_step::WOKEN_BY_DISPLAY
        && WaitStep::Woken as i32 == wait_step::WOKEN
        && WaitStep::EnterLoop as i32 == wait_step::ENTER_LOOP
        && WaitStep::LeaveLoop as i32 == wait_step::LEAVE_LOOP
        && WaitStep::Park as i32 == wait_step::PARK
        && WaitStep::Unpark as i32 == wait_step::UNPARK
        && WaitStep::OpenCallback as i32 == wait_step::OPEN_CALLBACK
        && WaitStep::CloseCallback as i32 == wait_step::CLOSE_CALLBACK
        && WaitStep::Sleep as i32 == wait_step::SLEEP
        && WaitStep::Slept as i32 == wait_step::SLEPT
        && WaitStep::EnterPresent as i32 == wait_step::ENTER_PRESENT
        && WaitStep::LeavePresent as i32 == wait_step::LEAVE_PRESENT
        && WaitStep::Input as i32 == wait_step::INPUT
        && WaitStep::EventsRead as i32 == wait_step::EVENTS_READ
        && WaitStep::Disconnect as i32 == wait_step::DISCONNECT
        && WaitStep::Polled as i32 == wait_step::POLLED
        && WaitStep::Key as i32 == wait_step::KEY
        && frametare_preload::IN_EVENT_LOOP == wait_step::IN_EVENT_LOOP
);

/// `frametare-preload` calls this around a thread's waits for events.
#[unsafe(no_mangle)]
extern "C" fn frametare_wait(step: i32, number: isize) -> i32 {
    hooks::note_wait(step, number)
}

/// `frametare-preload` calls this before an end that runs no exit handlers, and before a seccomp filter is set.
#[unsafe(no_mangle)]
extern "C" fn frametare_announce(event: i32) {
    keeping_errno(|| hooks::announce(event));
}

/// A `frametare_preload::Handler`.
///
/// # Safety
/// `real` is the driver's `function`, and the arguments are valid for it.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn frametare_opengl_call(
    function: Function,
    real: usize,
    arguments: &Arguments,
) -> usize {
    let &[a, b, c, d, e, f, g, h, i, j] = arguments;
    // SAFETY: the app's own arguments go down, or a valid list of rectangles in the place of its own.
    let call_driver_with =
        |c, d| unsafe { mem::transmute::<usize, Real>(real)(a, b, c, d, e, f, g, h, i, j) };
    let call_driver = || call_driver_with(c, d);
    match function {
        _ if IS_IN_OVERLAY.get() => return call_driver(),
        // With no rectangles, all of the surface may be drawn on.
        Function::SetDamageRegion => return call_driver_with(0, 0),
        Function::QuerySurface => {
            let result = call_driver();
            // SAFETY: they are valid, and last as long as this call.
            shielded(|| overlay::after_query(&unsafe { Call::new(function, arguments) }));
            return result;
        }
        Function::Wait if hooks::wants_gpu_time() && !IS_INSIDE.get() => {
            let is_timed = shielded(gpu_time::before_wait) == Some(true);
            let result = hooks::wait(call_driver);
            if is_timed {
                shielded(gpu_time::after_wait);
            }
            return result;
        }
        Function::Wait => return hooks::wait(call_driver),
        Function::Clear => return hooks::may_wait(Running::IsWaiting, call_driver),
        Function::Draw => return hooks::may_wait(Running::IsWork, call_driver),
        Function::Compile => return hooks::compile(call_driver),
        Function::DestroyXWindow => {
            // SAFETY: they are valid, and last as long as this call.
            shielded(|| windows::after(&unsafe { Call::new(function, arguments) }, 0));
            return call_driver();
        }
        _ => {}
    }
    let is_swap = function.is_swap();
    if is_swap && IS_INSIDE.replace(true) {
        return call_driver();
    }
    // SAFETY: they are valid, and last as long as this call.
    let call = unsafe { Call::new(function, arguments) };
    // A forked child is not recording: its ledgers are its parent's.
    let sees_memory = *PURPOSE == Purpose::Requested && frametare_link::is_recording();
    let may_change_memory = sees_memory && !is_swap && function != Function::BindTexture;
    if may_change_memory {
        shielded(|| {
            ACCOUNT.before_change();
            calls::before(&call);
        });
    }
    let damage = (is_swap && hooks::wants_overlay()).then(|| draw_overlay(&call)).flatten();
    let timed = is_swap.then(|| PresentCall::begin(1)).flatten();
    let timed = timed.and_then(|present| shielded(|| windows::before_swap(&call, present)));
    let result = match &damage {
        Some(damage) => hooks::wait(|| call_driver_with(damage.as_ptr() as _, damage.len())),
        None if is_swap => hooks::wait(call_driver),
        None => call_driver(),
    };
    if is_swap {
        keeping_errno(|| _ = hooks::catch_panic(|| windows::after_swap(&call, result, timed)));
    }
    if sees_memory || !is_swap {
        shielded(|| {
            windows::after(&call, result);
            if sees_memory {
                calls::after(&call, result);
            }
            if may_change_memory {
                ACCOUNT.after_change();
            }
        });
    }
    if is_swap {
        IS_INSIDE.set(false);
    }
    result
}

/// Returns the damage that the swap is to name in the place of the app's.
fn draw_overlay(swap: &Call) -> Option<overlay::Damage> {
    IS_IN_OVERLAY.set(true);
    let damage = shielded(|| hooks::draw_overlay(|| windows::draw_overlay(swap)));
    IS_IN_OVERLAY.set(false);
    damage?
}

/// Runs our own part of a hook, and keeps its `errno` and its panics from the app.
fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    keeping_errno(|| hooks::guarded(work))
}

fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: this thread's `errno` lives as long as the thread.
    let errno = unsafe { &*libc::__errno_location().cast::<Cell<i32>>() };
    let saved = errno.get();
    let result = work();
    errno.set(saved);
    result
}
