//! Picks key presses and clicks out of the events that an app takes from its display, for `--latency` and the overlay.

use crate::{
    functions::{Arguments, Function},
    loader,
    wait_step::WaitStep,
};

// XInput 2 has the same numbers.
const KEY_PRESS: u32 = 2;
const KEY_RELEASE: u32 = 3;
const BUTTON_PRESS: u32 = 4;
const GENERIC_EVENT: u32 = 35;
/// The words by which an XInput 2 event passes the usual length, at least. Present's events are shorter.
const XINPUT_WORDS: u32 = 12;

/// The part of a key's or a button's event that matters here.
struct Event {
    kind: u32,
    /// The key's code or the button's number.
    detail: u32,
    modifiers: u32,
    time_ms: u32,
}

/// Follows a call that has returned `result`.
///
/// # Safety
/// The arguments and the result are those of `function`.
pub unsafe fn after(function: Function, arguments: &Arguments, result: usize) {
    let has_event = result as u32 != 0;
    // SAFETY: each function has given an event of that type.
    let event = unsafe {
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
    let Some(Event { kind, detail, modifiers, time_ms }) = event else { return };
    // A wheel's steps come as the buttons 4 to 7.
    if kind == KEY_PRESS || (kind == BUTTON_PRESS && !(4..=7).contains(&detail)) {
        loader::tell_all(WaitStep::Input, time_ms as _);
    }
    if kind != BUTTON_PRESS {
        let key =
            u32::from_le_bytes([detail as u8, modifiers as u8, (kind == KEY_PRESS).into(), 0]);
        loader::tell_all(WaitStep::Key, (u64::from(key) << 32 | u64::from(time_ms)) as _);
    }
}

/// `None` unless an event of this kind is a key's, or a button's press.
fn if_wanted(kind: u32, read: impl FnOnce() -> [u32; 3]) -> Option<Event> {
    let [detail, modifiers, time_ms] =
        matches!(kind, KEY_PRESS | KEY_RELEASE | BUTTON_PRESS).then(read)?;
    Some(Event { kind, detail, modifiers, time_ms })
}

unsafe fn field<T>(event: usize, offset: usize) -> T {
    // SAFETY: the callers give offsets within their types of event.
    unsafe { (event.wrapping_add(offset) as *const T).read_unaligned() }
}

/// Reads an `xcb_generic_event_t`.
unsafe fn of_xcb(event: usize) -> Option<Event> {
    // SAFETY: the offsets are those of the protocol, and a generic event is read only up to its length.
    // After its first 32 bytes, libxcb puts four of its own.
    unsafe {
        match u32::from(field::<u8>(event, 0) & 0x7F) {
            GENERIC_EVENT if field::<u32>(event, 4) >= XINPUT_WORDS => {
                if_wanted(field::<u16>(event, 8).into(), || [16, 76, 12].map(|at| field(event, at)))
            }
            kind => if_wanted(kind, || {
                [field::<u8>(event, 1).into(), field::<u16>(event, 28).into(), field(event, 4)]
            }),
        }
    }
}

/// Reads an `XEvent`.
unsafe fn of_xlib(event: usize) -> Option<Event> {
    // SAFETY: the offsets are those of `type`, `keycode`, `state` and `time` in a 64-bit `XKeyEvent`.
    unsafe { if_wanted(field(event, 0), || [84, 80, 56].map(|at| field(event, at))) }
}

/// Reads an `XGenericEventCookie` that has its data.
unsafe fn of_cookie(cookie: usize) -> Option<Event> {
    // SAFETY: the offsets are those of `evtype` and `data`, and of `detail`, `mods.effective` and `time` in an `XIDeviceEvent`.
    unsafe {
        let event = Some(field::<usize>(cookie, 48)).filter(|event| *event != 0)?;
        if_wanted(field(cookie, 36), || [56, 180, 40].map(|at| field(event, at)))
    }
}
