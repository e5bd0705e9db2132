//! Picks key presses and clicks out of the events that an app takes from its display, for `--latency`.

use crate::{
    functions::{Arguments, Function},
    loader,
    wait_step::WaitStep,
};

// XInput 2 has the same numbers.
const KEY_PRESS: u32 = 2;
const BUTTON_PRESS: u32 = 4;
const GENERIC_EVENT: u32 = 35;
/// The words by which an XInput 2 event passes the usual length, at least. Present's events are shorter.
const XINPUT_WORDS: u32 = 12;

/// Follows a call that has returned `result`.
///
/// # Safety
/// The arguments and the result are those of `function`.
pub unsafe fn after(function: Function, arguments: &Arguments, result: usize) {
    let has_event = result as u32 != 0;
    // SAFETY: each function has given an event of that type.
    let time_ms = unsafe {
        match function {
            Function::ReadWayland | Function::DispatchWayland => {
                return loader::tell_all(WaitStep::EventsRead, arguments[0] as _);
            }
            Function::WaitForEvent | Function::PollForEvent if result != 0 => of_xcb(result),
            Function::NextEvent => of_xlib(arguments[1]),
            Function::MaskEvent => of_xlib(arguments[2]),
            Function::WindowEvent => of_xlib(arguments[3]),
            Function::CheckIfEvent if has_event => of_xlib(arguments[1]),
            Function::CheckMaskEvent if has_event => of_xlib(arguments[2]),
            Function::CheckWindowEvent if has_event => of_xlib(arguments[3]),
            Function::GetEventData if has_event => of_cookie(arguments[1]),
            Function::LookForEvents
            | Function::PollForEvent
            | Function::CheckIfEvent
            | Function::CheckMaskEvent => {
                return loader::tell_all(WaitStep::Polled, 0);
            }
            _ => None,
        }
    };
    if let Some(time_ms) = time_ms {
        loader::tell_all(WaitStep::Input, time_ms as _);
    }
}

/// A wheel's steps come as the buttons 4 to 7.
fn is_press(kind: u32, button: impl FnOnce() -> u32) -> bool {
    kind == KEY_PRESS || (kind == BUTTON_PRESS && !(4..=7).contains(&button()))
}

unsafe fn field<T>(event: usize, offset: usize) -> T {
    // SAFETY: the callers give offsets within their types of event.
    unsafe { (event.wrapping_add(offset) as *const T).read_unaligned() }
}

/// The time of an `xcb_generic_event_t`, if it is a press.
unsafe fn of_xcb(event: usize) -> Option<u32> {
    // SAFETY: the offsets are those of the protocol, and a generic event is read only up to its length.
    unsafe {
        match u32::from(field::<u8>(event, 0) & 0x7F) {
            GENERIC_EVENT if field::<u32>(event, 4) >= XINPUT_WORDS => {
                is_press(field::<u16>(event, 8).into(), || field(event, 16))
                    .then(|| field(event, 12))
            }
            kind => is_press(kind, || field::<u8>(event, 1).into()).then(|| field(event, 4)),
        }
    }
}

/// The same, of an `XEvent`.
unsafe fn of_xlib(event: usize) -> Option<u32> {
    // SAFETY: the offsets are those of `type`, `button` and `time` in a 64-bit `XButtonEvent`.
    unsafe {
        is_press(field(event, 0), || field(event, 84)).then(|| field::<u64>(event, 56) as u32)
    }
}

/// The same, of an `XGenericEventCookie` that has its data.
unsafe fn of_cookie(cookie: usize) -> Option<u32> {
    // SAFETY: the offsets are those of `evtype` and `data`, and of `detail` and `time` in an `XIDeviceEvent`.
    unsafe {
        let event = Some(field::<usize>(cookie, 48)).filter(|event| *event != 0)?;
        is_press(field(cookie, 36), || field(event, 56)).then(|| field::<u64>(event, 40) as u32)
    }
}
