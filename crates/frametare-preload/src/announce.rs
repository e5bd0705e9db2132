//! Tells the hooks what the process is about to do.
//!
//! An end that runs no exit handlers would otherwise be taken for a crash. And a seccomp filter may
//! kill the process for any system call that the app does not make itself.

use core::{
    ffi::c_int,
    mem,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use crate::loader::{self, Hooks, Next};

/// In the place of an exit status: the process is about to run another program.
pub const ENDING_EXEC: c_int = -1;
/// In the place of an exit status: the process goes on after all.
pub const ENDING_CANCELLED: c_int = -2;

/// In the place of an exit status: the process may be about to forbid itself system calls.
pub const LOCKING_DOWN: c_int = -3;

static IS_LOCKED_DOWN: AtomicBool = AtomicBool::new(false);

/// Loads a library of hooks, tells it what it has missed, and returns its entry point.
pub fn load_hooks(hooks: Hooks) -> Option<usize> {
    let entry = loader::load_hooks(hooks);
    if IS_LOCKED_DOWN.load(SeqCst) {
        announce(LOCKING_DOWN);
    }
    entry
}

/// Makes a call that ends the process, and returns only if it has failed.
pub fn announced(ending: c_int, call: impl FnOnce() -> c_int) -> c_int {
    announce(ending);
    let result = call();
    announce(ENDING_CANCELLED);
    result
}

fn announce(ending: c_int) {
    for listener in loader::listeners() {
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

/// Without privileges, every way to set a filter starts with `PR_SET_NO_NEW_PRIVS`.
#[cfg_attr(feature = "export", unsafe(no_mangle))]
unsafe extern "C" fn prctl(option: c_int, a: usize, b: usize, c: usize, d: usize) -> c_int {
    const PR_SET_SECCOMP: c_int = 22;
    const PR_SET_NO_NEW_PRIVS: c_int = 38;
    if matches!(option, PR_SET_SECCOMP | PR_SET_NO_NEW_PRIVS) {
        IS_LOCKED_DOWN.store(true, SeqCst);
        announce(LOCKING_DOWN);
    }
    // SAFETY: the app's own arguments go down.
    unsafe { loader::call_next(Next::Prctl, [option as _, a, b, c, d, 0]) }
}
