//! The functions that an app is given in place of the driver's.
//!
//! One name can stand for several functions in a process, such as libGL's and MangoHud's. So each
//! function gets a thunk of its own, which remembers it.

use core::{
    ffi::CStr,
    mem,
    sync::atomic::{AtomicU8, AtomicUsize, Ordering::*},
};

use crate::{AnyFunction, Arguments, Function, Handler, loader, lookup};

const ROW: usize = 16;
/// Enough for three libraries to provide each hooked name.
const ROWS: usize = if cfg!(feature = "memory") { 32 } else { 6 };

struct Slot {
    /// The driver's function, or 0 while the slot is free.
    real: AtomicUsize,
    /// One more than the [`Function`], or 0 until that is stored.
    function: AtomicU8,
}

static SLOTS: [Slot; ROWS * ROW] =
    [const { Slot { real: AtomicUsize::new(0), function: AtomicU8::new(0) } }; ROWS * ROW];

/// The thunk for `real`. That is `real` itself if it is null, if it should not be hooked, or if there is no thunk left.
pub fn wrap(function: Function, real: usize) -> usize {
    if real == 0 || loader::is_ours(real) || is_of_angle(real) {
        return real;
    }
    let tag = function as u8 + 1;
    let index =
        SLOTS.iter().position(|slot| match slot.real.compare_exchange(0, real, AcqRel, Acquire) {
            Ok(_) => {
                slot.function.store(tag, Release);
                true
            }
            Err(other) => other == real && slot.function.load(Acquire) == tag,
        });
    index.and_then(thunk_at).map_or(real, |thunk| thunk as usize)
}

/// ANGLE is an OpenGL on top of the system's OpenGL or Vulkan, where its frames and memory are seen.
fn is_of_angle(address: usize) -> bool {
    const SIGNS: [&CStr; 2] = [c"eglQueryStringiANGLE", c"EGL_QueryStringiANGLE"];
    SIGNS.iter().any(|name| loader::beside(address, name).is_some())
}

macro_rules! thunk_of_row {
    ($row:ident, $column:ident: $($known:literal)*) => {
        match $column {
            $($known => Some(thunk::<$row, $known> as AnyFunction),)*
            _ => None,
        }
    };
}

macro_rules! thunk_at {
    ($index:ident: $($row:literal)*) => {
        match $index / ROW {
            $($row if $row < ROWS => thunk_of_row::<$row>($index % ROW),)*
            _ => None,
        }
    };
}

fn thunk_at(index: usize) -> Option<AnyFunction> {
    thunk_at!(index: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
}

fn thunk_of_row<const R: usize>(column: usize) -> Option<AnyFunction> {
    thunk_of_row!(R, column: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
}

unsafe extern "C" fn thunk<const R: usize, const COLUMN: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
    i: usize,
    j: usize,
) -> usize {
    // SAFETY: the app calls a thunk as it would the function that it stands for.
    unsafe { on_call(R * ROW + COLUMN, &[a, b, c, d, e, f, g, h, i, j]) }
}

#[inline(never)]
unsafe fn on_call(index: usize, arguments: &Arguments) -> usize {
    let Some(slot) = SLOTS.get(index) else { return 0 };
    let real = slot.real.load(Acquire);
    let function = Function::ALL.get(usize::from(slot.function.load(Acquire)).wrapping_sub(1));
    // SAFETY: the arguments are the app's for `real`. A function that finds another has its name first.
    unsafe {
        match function {
            Some(Function::GetProcAddress) => {
                let found = call(real, arguments);
                let hooked = lookup::hooked_name(arguments[0] as *const _);
                hooked.map_or(found, |(_, function)| wrap(function, found))
            }
            _ => match function.and_then(|&function| Some((function, handler(function)?))) {
                Some((function, handler)) => handler(function, real, arguments),
                None => call(real, arguments),
            },
        }
    }
}

/// # Safety
/// `address` is a function that takes these arguments.
pub unsafe fn call(address: usize, &[a, b, c, d, e, f, g, h, i, j]: &Arguments) -> usize {
    // SAFETY: in the C convention, a function ignores further arguments.
    unsafe { mem::transmute::<usize, AnyFunction>(address)(a, b, c, d, e, f, g, h, i, j) }
}

/// Loads `frametare-opengl` when `function` is the first that needs it. `None` until then, and if it fails.
fn handler(function: Function) -> Option<Handler> {
    const NOT_TRIED: usize = 0;
    const FAILED: usize = 1;
    static HANDLER: AtomicUsize = AtomicUsize::new(NOT_TRIED);
    let is_needed =
        cfg!(feature = "memory") || matches!(function, Function::GlxSwap | Function::EglSwap);
    if is_needed && HANDLER.load(Acquire) == NOT_TRIED {
        let found = loader::in_sibling(c"libframetare_opengl.so", c"frametare_opengl_call");
        HANDLER.store(found.unwrap_or(FAILED), Release);
    }
    let address = Some(HANDLER.load(Acquire)).filter(|address| *address > FAILED)?;
    // SAFETY: the two libraries are built together, and that function has this type.
    Some(unsafe { mem::transmute::<usize, Handler>(address) })
}
