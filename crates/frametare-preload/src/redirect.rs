//! Points the symbols of an OpenGL library at our thunks.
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
    thunks,
};

/// Every library that has hooked functions has one of these.
const SIGNS_OF_OPENGL: [&[u8]; 3] = [b"glXSwapBuffers", b"eglSwapBuffers", b"glFinish"];
/// ANGLE is an OpenGL on top of the system's OpenGL or Vulkan, where its frames and memory are seen.
const SIGNS_OF_ANGLE: [&[u8]; 2] = [b"eglQueryStringiANGLE", b"EGL_QueryStringiANGLE"];

pub fn hook_new_libraries() {
    static SEEN_LOAD_COUNT: AtomicU64 = AtomicU64::new(0);
    // Before libc has started there is no environment, and a later call does the work.
    let Some(variables) = Environment::current() else { return };
    let load_count = elf::find_in_objects(|object| Some(object.load_count)).unwrap_or(0);
    if SEEN_LOAD_COUNT.swap(load_count, Relaxed) == load_count {
        return;
    }
    elf::for_each_object(|library| {
        if let Some(tables) = library.tables().filter(is_unhooked_opengl)
            && let Some(mode) = variables.value_of(environment::OPENGL)
        {
            if mode == b"memory" {
                thunks::see_memory();
            }
            hook(library, &tables);
        }
        ControlFlow::Continue(())
    });
}

fn is_unhooked_opengl(tables: &Tables) -> bool {
    let sign = SIGNS_OF_OPENGL.iter().find_map(|name| tables.function(name));
    sign.is_some_and(|address| !thunks::is_thunk(address))
        && SIGNS_OF_ANGLE.iter().all(|name| tables.function(name).is_none())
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
