//! Catches the calls of code that is linked to OpenGL, by exporting the same names.

use core::{
    ffi::CStr,
    sync::atomic::{AtomicUsize, Ordering::*},
};

use crate::{Arguments, Function, loader, thunks};

macro_rules! export {
    ($name:literal, $function:expr) => {
        const _: () = {
            #[cfg_attr(feature = "export", unsafe(export_name = $name))]
            unsafe extern "C" fn export(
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
                use core::{ffi::CStr, sync::atomic::AtomicUsize};
                static TARGET: AtomicUsize = AtomicUsize::new(0);
                // SAFETY: the name has one zero, at its end, and the arguments are the app's for that name.
                unsafe {
                    let name = CStr::from_bytes_with_nul_unchecked(concat!($name, "\0").as_bytes());
                    crate::exports::forward(
                        &TARGET,
                        name,
                        $function,
                        &[a, b, c, d, e, f, g, h, i, j],
                    )
                }
            }
        };
    };
}
pub(crate) use export;

/// Calls the function that the app would have reached without this library.
///
/// # Safety
/// The arguments are valid for that function.
#[inline(never)]
pub unsafe fn forward(
    target: &AtomicUsize,
    name: &CStr,
    function: Function,
    arguments: &Arguments,
) -> usize {
    if target.load(Acquire) == 0 {
        // Only a weak reference can bind to a function that no library has.
        let Some(real) = loader::next(name).or_else(|| loader::in_any_library(name)) else {
            loader::clear_error();
            return 0;
        };
        loader::pin_library_of(real);
        target.store(thunks::wrap(function, real), Release);
    }
    // SAFETY: the target is that function, or a thunk for it.
    unsafe { thunks::call(target.load(Acquire), arguments) }
}
