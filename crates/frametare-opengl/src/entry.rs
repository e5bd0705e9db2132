//! Where each hooked call comes in, and goes on to the driver.
#![allow(unsafe_code)]

use std::{cell::Cell, env, mem, panic, sync::LazyLock};

use frametare_link::hooks::{self, Purpose};
use frametare_preload::{Arguments, Function};

use crate::{calls, driver::Call, windows};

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
    hooks::declare(purpose);
    // This library has its own `std`, so the app's panics are not affected.
    panic::set_hook(Box::new(|_| {}));
    purpose
});

thread_local! {
    /// One hooked function may call another, as MangoHud's swap calls the driver's.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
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
    // SAFETY: the app's own arguments go down.
    let call_driver =
        || unsafe { mem::transmute::<usize, Real>(real)(a, b, c, d, e, f, g, h, i, j) };
    match function {
        Function::Wait => return hooks::wait(call_driver),
        Function::Compile => return hooks::compile(call_driver),
        _ => {}
    }
    let is_swap = matches!(function, Function::GlxSwap | Function::EglSwap);
    if is_swap && IS_INSIDE.replace(true) {
        return call_driver();
    }
    // SAFETY: they are valid, and last as long as this call.
    let call = unsafe { Call::new(function, arguments) };
    let sees_memory = *PURPOSE == Purpose::Requested && !is_swap;
    if sees_memory {
        shielded(|| calls::before(&call));
    }
    let result = if is_swap { hooks::wait(call_driver) } else { call_driver() };
    shielded(|| {
        windows::after(&call, result);
        if *PURPOSE == Purpose::Requested {
            calls::after(&call, result);
        }
    });
    if is_swap {
        IS_INSIDE.set(false);
    }
    result
}

/// Runs our own part of a hook, and keeps its `errno` and its panics from the app.
///
/// It does nothing without a recorder. That includes a forked child, whose locks may be held for ever.
fn shielded(work: impl FnOnce()) {
    // SAFETY: this thread's `errno` lives as long as the thread.
    let errno = unsafe { &*libc::__errno_location().cast::<Cell<i32>>() };
    let saved = errno.get();
    hooks::catch_panic(|| frametare_link::is_recording().then(work));
    errno.set(saved);
}
