//! Which window of X11's or of Wayland's each surface draws on, for `--latency` and the overlay's keys.
#![allow(unsafe_code)]

use std::sync::Mutex;

use frametare_link::hooks::{NativeWindow, WaylandSurface};
use frametare_preload::Function;

use crate::{driver::Call, lock};

/// A surface can go with its window, unseen. Past this many, the oldest is forgotten.
const MAX_SURFACES: usize = 1024;
/// The ids of X11 have 29 bits.
const MAX_X11_ID: usize = (1 << 29) - 1;

struct Surface {
    /// An `EGLSurface`, a GLX drawable or a `wl_egl_window`.
    handle: usize,
    /// The `wl_egl_window` or the X11 window that it goes with.
    owner: usize,
    window: NativeWindow,
    swap_count: u32,
}

static SURFACES: Mutex<Vec<Surface>> = Mutex::new(Vec::new());

/// Follows a call that has returned `result`.
pub fn after(call: &Call, result: usize) {
    let surfaces = &mut *lock(&SURFACES);
    let known = |handle| {
        surfaces.iter().find(|surface| surface.handle == handle).map(|surface| surface.window)
    };
    let (owner, window) = match call.function {
        Function::DestroySurface => {
            return surfaces.retain(|surface| surface.handle != call.word(1));
        }
        Function::DestroyEglWindow => {
            return surfaces.retain(|surface| surface.owner != call.word(0));
        }
        Function::DestroyXWindow => {
            return surfaces.retain(|surface| surface.owner != call.uint(1) as usize);
        }
        _ if result == 0 => return,
        // SAFETY: the app has given a `wl_surface`, which must outlive the window. A proxy's fourth word is its display.
        Function::CreateEglWindow => unsafe {
            let display = *(call.word(0) as *const usize).add(3);
            (result, NativeWindow::Wayland(WaylandSurface::new(display, call.word(0))))
        },
        Function::CreateSurface | Function::CreatePlatformSurface => match known(call.word(2)) {
            Some(window @ NativeWindow::Wayland(_)) => (call.word(2), window),
            _ => {
                let id = match call.function {
                    // SAFETY: on every platform, the driver has just read what this points to.
                    Function::CreatePlatformSurface => unsafe {
                        *(call.word(2) as *const u32) as usize
                    },
                    _ => call.word(2),
                };
                if id > MAX_X11_ID {
                    return surfaces.retain(|surface| surface.handle != result);
                }
                (id, NativeWindow::X11(id as u32))
            }
        },
        _ => return,
    };
    add(surfaces, result, owner, window);
}

fn add(surfaces: &mut Vec<Surface>, handle: usize, owner: usize, window: NativeWindow) {
    surfaces.retain(|surface| surface.handle != handle);
    surfaces.drain(..surfaces.len().saturating_sub(MAX_SURFACES - 1));
    surfaces.push(Surface { handle, owner, window, swap_count: 0 });
}

/// The window that this call is about to swap, and the number of that swap.
pub fn next_swap(call: &Call) -> Option<(NativeWindow, u32)> {
    let (surfaces, handle) = (&mut *lock(&SURFACES), call.word(1));
    // GLX can draw straight on a window.
    if call.function == Function::GlxSwap && surfaces.iter().all(|surface| surface.handle != handle)
    {
        add(surfaces, handle, handle, NativeWindow::X11(handle as u32));
    }
    let surface = surfaces.iter_mut().rfind(|surface| surface.handle == handle)?;
    surface.swap_count = surface.swap_count.wrapping_add(1);
    Some((surface.window, surface.swap_count))
}
