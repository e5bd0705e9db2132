//! Tells the hooks of the ends that run no exit handlers, so that those are not taken for crashes.

use core::{ffi::c_int, mem};

use crate::loader::{self, Next};

/// In the place of an exit status: the process is about to run another program.
pub const ENDING_EXEC: c_int = -1;
/// In the place of an exit status: the process goes on after all.
pub const ENDING_CANCELLED: c_int = -2;

/// Makes a call that ends the process, and returns only if it has failed.
pub fn announced(ending: c_int, call: impl FnOnce() -> c_int) -> c_int {
    announce(ending);
    let result = call();
    announce(ENDING_CANCELLED);
    result
}

fn announce(ending: c_int) {
    for listener in loader::ending_listeners() {
        // SAFETY: the libraries are built together, and stay loaded. It is safe in a signal handler.
        unsafe { mem::transmute::<usize, extern "C" fn(c_int)>(listener)(ending) };
    }
}

fn exit_through(function: Next, status: c_int) -> ! {
    // SAFETY: both functions take a status.
    announced(status & 0xFF, || unsafe {
        loader::call_next(function, [status as _, 0, 0, 0, 0, 0])
    });
    loader::abort()
}

#[cfg_attr(feature = "export", unsafe(export_name = "_exit"))]
extern "C" fn posix_exit(status: c_int) -> ! {
    exit_through(Next::Exit, status)
}

#[cfg_attr(feature = "export", unsafe(export_name = "_Exit"))]
extern "C" fn c_exit(status: c_int) -> ! {
    exit_through(Next::Exit, status)
}

#[cfg_attr(feature = "export", unsafe(no_mangle))]
extern "C" fn quick_exit(status: c_int) -> ! {
    exit_through(Next::QuickExit, status)
}

/// It ends the caller with status 0, and returns in a child.
#[cfg_attr(feature = "export", unsafe(no_mangle))]
extern "C" fn daemon(keeps_folder: usize, keeps_streams: usize) -> c_int {
    // SAFETY: the app's own arguments go down.
    announced(0, || unsafe {
        loader::call_next(Next::Daemon, [keeps_folder, keeps_streams, 0, 0, 0, 0])
    })
}
