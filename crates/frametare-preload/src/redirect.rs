//! Points the symbols of an OpenGL library at our thunks, and those of the libraries that show waits for events.
//!
//! Every later look-up then finds a thunk: that of a library which is linked to OpenGL, of `dlsym`,
//! and of a plug-in that was opened with `RTLD_DEEPBIND`. What was bound before is bound again.

use core::{
    ops::ControlFlow,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::{
    elf::{self, Object, Tables},
    environment::{self, Environment},
    functions::{FOR_INPUT, FOR_MEMORY, FOR_OVERLAY, Function},
    thunks, waits,
};

/// Every OpenGL library that has hooked functions has one of these.
const SIGNS_OF_OPENGL: [&[u8]; 3] = [b"glXSwapBuffers", b"eglSwapBuffers", b"glFinish"];
/// ANGLE is an OpenGL on top of the system's OpenGL or Vulkan, where its frames and memory are seen.
const SIGNS_OF_ANGLE: [&[u8]; 2] = [b"eglQueryStringiANGLE", b"EGL_QueryStringiANGLE"];
const SIGN_OF_XCB: &[u8] = b"xcb_wait_for_event";
const SIGN_OF_WAYLAND: &[u8] = b"wl_display_dispatch";
const SIGN_OF_WAYLAND_EGL: &[u8] = b"wl_egl_window_create";
/// Of those two, Xlib, SDL and Qt. It is one text, since a table of pointers would need relocating in every process.
const SIGNS_OF_EVENTS: &[u8] =
    b"xcb_wait_for_event wl_display_dispatch XDestroyWindow SDL_GL_SwapWindow _ZN14QWaitCondition4waitEP6QMutexm";

pub fn hook_new_libraries() {
    static SEEN_LOAD_COUNT: AtomicU64 = AtomicU64::new(0);
    // Before libc has started there is no environment, and a later call does the work.
    let Some(variables) = Environment::current() else { return };
    let load_count = elf::find_in_objects(|object| Some(object.load_count)).unwrap_or(0);
    if SEEN_LOAD_COUNT.swap(load_count, Relaxed) == load_count {
        return;
    }
    let wants_overlay = variables.value_of(environment::OVERLAY).is_some();
    if wants_overlay {
        thunks::add_group(FOR_OVERLAY);
    }
    let wants_input = wants_overlay || variables.value_of(environment::LATENCY).is_some();
    if wants_input {
        thunks::add_group(FOR_INPUT);
    }
    elf::for_each_object(|library| {
        let Some(tables) = library.tables() else { return ControlFlow::Continue(()) };
        if is_unhooked_opengl(&tables)
            && let Some(mode) = variables.value_of(environment::OPENGL)
        {
            if mode == b"memory" {
                thunks::add_group(FOR_MEMORY);
            }
            hook(library, &tables);
        } else if has_unhooked(&tables, SIGNS_OF_EVENTS.split(|byte| *byte == b' ')) {
            hook(library, &tables);
            set_polls_apart(library, &tables);
        } else if wants_input && has_unhooked(&tables, [SIGN_OF_WAYLAND_EGL].into_iter()) {
            hook(library, &tables);
        }
        ControlFlow::Continue(())
    });
    if wants_input {
        elf::find_in_objects(|library| hide_reads_of_xlib(library, &library.tables()?));
    }
}

/// Xlib reads events from libxcb whenever it waits for a reply, and the app has not taken those yet. `None` for another library.
fn hide_reads_of_xlib(library: &Object, tables: &Tables) -> Option<()> {
    tables.function(b"XNextEvent")?;
    for relocation in tables.relocations.into_iter().flatten().filter(|entry| entry.symbol != 0) {
        let name = tables.name_of(tables.symbol(relocation.symbol));
        if thunks::function_named(name) == Some(Function::PollForEvent) {
            let real =
                thunks::real_of(elf::find_in_objects(|other| other.tables()?.function(name))?);
            // SAFETY: the place is for the address of that function.
            unsafe { library.write(library.base.wrapping_add(relocation.offset), real) };
        }
    }
    Some(())
}

fn is_unhooked_opengl(tables: &Tables) -> bool {
    has_unhooked(tables, SIGNS_OF_OPENGL.into_iter())
        && SIGNS_OF_ANGLE.iter().all(|name| tables.function(name).is_none())
}

fn has_unhooked<'a>(tables: &Tables, mut signs: impl Iterator<Item = &'a [u8]>) -> bool {
    signs.find_map(|name| tables.function(name)).is_some_and(|address| !thunks::is_thunk(address))
}

/// libxcb and libwayland poll the display for replies and for buffers, which is no wait for events.
fn set_polls_apart(library: &Object, tables: &Tables) {
    let is_wayland = tables.function(SIGN_OF_WAYLAND).is_some();
    if !is_wayland && tables.function(SIGN_OF_XCB).is_none() {
        return;
    }
    for relocation in tables.relocations.into_iter().flatten().filter(|entry| entry.symbol != 0) {
        let name = tables.name_of(tables.symbol(relocation.symbol));
        if let Some(poll) = waits::poll_for_library(name, is_wayland) {
            // SAFETY: the place is for the address of a function that does the same.
            unsafe { library.write(library.base.wrapping_add(relocation.offset), poll) };
        }
    }
}

fn hook(library: &Object, tables: &Tables) {
    thunks::free_unloaded(|address| {
        elf::find_in_objects(|object| object.contains(address).then_some(())).is_some()
    });
    for symbol in tables.all_symbols().map(|index| tables.symbol(index)) {
        if let Some(real) = tables.address_of(symbol)
            && let Some(function) = thunks::function_named(tables.name_of(symbol))
            && let Some(thunk) = thunks::wrap(function, real, true)
        {
            // SAFETY: the loader adds the library's base to the value, and gets the thunk.
            unsafe {
                library.write(&raw const symbol.value as usize, thunk.wrapping_sub(library.base))
            };
        }
    }
    elf::for_each_object(|user| {
        user.tables().inspect(|tables| bind_again(user, tables, library));
        ControlFlow::Continue(())
    });
}

/// Puts a thunk wherever the loader has given `user` a hooked function of `library`.
fn bind_again(user: &Object, tables: &Tables, library: &Object) {
    for relocation in tables.relocations.into_iter().flatten().filter(|entry| entry.symbol != 0) {
        let place = user.base.wrapping_add(relocation.offset);
        if !place.is_multiple_of(size_of::<usize>()) {
            continue;
        }
        // SAFETY: the loader has written there, and an aligned word lies within one page.
        let bound = unsafe { (place as *const usize).read_volatile() };
        if library.contains(bound)
            && let Some(function) =
                thunks::function_named(tables.name_of(tables.symbol(relocation.symbol)))
            && let Some(thunk) = thunks::find(function, bound)
        {
            // SAFETY: the thunk does what the function that was there does.
            unsafe { user.write(place, thunk) };
        }
    }
}
