//! `frametare-link` for other languages. `include/frametare.h` documents each function.
//!
//! In each function that takes a name, that is null or a C string.
#![allow(unsafe_code)]

mod zones;

use std::{
    ffi::{CStr, c_char, c_int},
    sync::Once,
    time::Instant,
};

use frametare_link::{Frame, Unit};

/// By their numbers in the header.
const UNITS: [Unit; 6] =
    [Unit::Number, Unit::Count, Unit::Bytes, Unit::Percent, Unit::Milliseconds, Unit::Fps];

/// The link's thread must outlive a `dlclose`.
#[inline]
fn pin_library() {
    static PIN: Once = Once::new();
    PIN.call_once(|| _ = frametare_link::hooks::pin_this_library());
}

#[unsafe(no_mangle)]
extern "C" fn frametare_is_recording() -> bool {
    pin_library();
    frametare_link::is_recording()
}

#[unsafe(no_mangle)]
extern "C" fn frametare_frame() {
    if frametare_is_recording() {
        frametare_link::frame();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn frametare_frame_of(stream: *const c_char) {
    let send = |stream: &str| frametare_link::frame_of(stream, Frame::presented_at(Instant::now()));
    // SAFETY: see the top of this file.
    unsafe { with_name(stream, send) }
}

#[unsafe(no_mangle)]
extern "C" fn frametare_idle_begin() {
    pin_library();
    frametare_link::idle_begin();
}

#[unsafe(no_mangle)]
extern "C" fn frametare_idle_end() {
    pin_library();
    frametare_link::idle_end();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn frametare_zone_begin(name: *const c_char) {
    if frametare_is_recording() {
        let mut zone = None;
        // SAFETY: see the top of this file.
        unsafe { with_name(name, |name| zone = Some(frametare_link::zone(name))) }
        zones::push(zone);
    }
}

#[unsafe(no_mangle)]
extern "C" fn frametare_zone_end() {
    zones::pop();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn frametare_marker(name: *const c_char) {
    // SAFETY: see the top of this file.
    unsafe { with_name(name, frametare_link::marker) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn frametare_gauge(name: *const c_char, value: f64) {
    // SAFETY: see the top of this file.
    unsafe { with_name(name, |name| frametare_link::gauge(name, value)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn frametare_gauge_in(name: *const c_char, unit: c_int, value: f64) {
    let unit = UNITS.get(unit as usize).copied().unwrap_or(Unit::Number);
    // SAFETY: see the top of this file.
    unsafe { with_name(name, |name| frametare_link::gauge_in(name, unit, value)) }
}

#[unsafe(no_mangle)]
extern "C" fn frametare_flush() {
    if frametare_is_recording() {
        frametare_link::flush();
    }
}

/// Reads the name only if there is a recorder. It allocates only for one that is not UTF-8.
unsafe fn with_name(name: *const c_char, send: impl FnOnce(&str)) {
    if frametare_is_recording() && !name.is_null() {
        // SAFETY: see the top of this file.
        send(&unsafe { CStr::from_ptr(name) }.to_string_lossy());
    }
}
