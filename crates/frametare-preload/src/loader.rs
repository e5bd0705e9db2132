//! Finds the functions that our exports stand in front of, and loads the hooks.
//!
//! The library is not linked to a version of libc, so that it loads in a child that has an older one.

use core::{
    cell::Cell,
    ffi::{c_char, c_int},
    mem,
    ops::ControlFlow,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::*},
};

use crate::{
    elf,
    environment::{PathBuffer, bytes_of},
    wait_step::{WaitStep, tell},
};

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;
const RTLD_DEEPBIND: c_int = 8;
const RTLD_NODELETE: c_int = 0x1000;

unsafe extern "C" {
    pub safe fn abort() -> !;
    safe fn __errno_location() -> *mut c_int;
}

/// The functions of libc that this library exports too.
#[derive(Clone, Copy)]
pub enum Next {
    Execve,
    Execv,
    Execvpe,
    Execvp,
    Fexecve,
    Execveat,
    Spawn,
    Spawnp,
    Exit,
    QuickExit,
    Prctl,
    Daemon,
    Poll,
    CheckedPoll,
    Ppoll,
    CheckedPpoll,
    Select,
    Pselect,
    EpollWait,
    EpollPwait,
    EpollCtl,
    Usleep,
    Nanosleep,
    ClockNanosleep,
}

/// In the order of [`Next`]. It is one text, since a table of pointers would need relocating in every process.
const NEXT_NAMES: &[u8] = b"execve execv execvpe execvp fexecve execveat posix_spawn posix_spawnp _exit quick_exit prctl daemon \
    poll __poll_chk ppoll __ppoll_chk select pselect epoll_wait epoll_pwait epoll_ctl usleep nanosleep clock_nanosleep";

static NEXT: [AtomicUsize; Next::ClockNanosleep as usize + 1] = [const { AtomicUsize::new(0) }; _];
static LISTENERS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];
static WAIT_LISTENERS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];
static OWN_PATH: AtomicUsize = AtomicUsize::new(0);

/// It runs at the start of the process, since `_exit` and `exec` must take no lock.
pub fn find_next_functions() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.load(Acquire) {
        return;
    }
    let mut is_after_us = false;
    elf::for_each_object(|object| {
        if object.contains(find_next_functions as *const () as usize) {
            OWN_PATH.store(object.path as usize, Relaxed);
            is_after_us = true;
        } else if is_after_us && let Some(tables) = object.tables() {
            for (name, next) in NEXT_NAMES.split(|byte| *byte == b' ').zip(&NEXT) {
                if next.load(Relaxed) == 0 {
                    next.store(tables.function(name).unwrap_or(0), Relaxed);
                }
            }
        }
        ControlFlow::Continue(())
    });
    IS_DONE.store(true, Release);
}

/// The function that the app would have reached without this library. `None` unless the library was preloaded.
pub fn next(function: Next) -> Option<usize> {
    find_next_functions();
    Some(NEXT.get(function as usize)?.load(Relaxed)).filter(|address| *address != 0)
}

/// Calls the function that the app would have reached without this library. It fails with `ENOSYS` if there is none.
///
/// # Safety
/// The arguments are valid for that function.
pub unsafe fn call_next(function: Next, [a, b, c, d, e, f]: [usize; 6]) -> c_int {
    type Any = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> c_int;
    const ENOSYS: c_int = 38;
    // SAFETY: in the C convention, a function ignores further arguments. `errno` is this thread's.
    unsafe {
        match next(function) {
            None => {
                *__errno_location() = ENOSYS;
                -1
            }
            Some(address) => mem::transmute::<usize, Any>(address)(a, b, c, d, e, f),
        }
    }
}

pub fn errno() -> c_int {
    // SAFETY: `errno` is this thread's.
    unsafe { *__errno_location() }
}

/// Keeps what our own work does to `errno` from the app.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: `errno` is this thread's, and lives as long as the thread.
    let errno = unsafe { &*__errno_location().cast::<Cell<c_int>>() };
    let saved = errno.get();
    let result = work();
    errno.set(saved);
    result
}

/// The path that this library was loaded by.
pub fn own_path() -> *const c_char {
    find_next_functions();
    OWN_PATH.load(Relaxed) as _
}

/// A library of hooks, in the folder of this one.
#[derive(Clone, Copy)]
pub enum Hooks {
    OpenGl,
    Vulkan,
}

/// Loads the hooks, and returns their entry point.
///
/// `RTLD_DEEPBIND` binds them straight to libc. So they never enter the app's allocator, or a
/// sanitizer, which would report faults in code that it has not instrumented.
pub fn load_hooks(hooks: Hooks) -> Option<usize> {
    let (file, entry): (&[u8], &[u8]) = match hooks {
        Hooks::OpenGl => (b"libframetare_opengl.so", b"frametare_opengl_call"),
        Hooks::Vulkan => (b"libframetare_vulkan.so", b"vkNegotiateLoaderLayerInterfaceVersion"),
    };
    let [realpath, dlopen, dlerror] = [&b"realpath"[..], b"dlopen", b"dlerror"].map(of_libc);
    // SAFETY: each function has the type that it is given, and gets C strings. `realpath` gets room
    // for the longest path. `errno` is this thread's.
    let is_loaded = unsafe {
        let realpath: unsafe extern "C" fn(*const c_char, *mut c_char) -> usize =
            mem::transmute(realpath?);
        let dlopen: unsafe extern "C" fn(*const c_char, c_int) -> usize = mem::transmute(dlopen?);
        let dlerror: unsafe extern "C" fn() -> usize = mem::transmute(dlerror?);
        let errno = *__errno_location();
        // The Vulkan loader unloads its layers, and the hooks keep a pointer into this one.
        dlopen(own_path(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
        // Steam's container loads this library through a link in a folder of its own.
        let mut path = PathBuffer::new();
        let is_loaded = realpath(own_path(), path.as_mut_ptr()) != 0
            && path.set_file_name(file).is_some()
            && dlopen(path.as_mut_ptr(), RTLD_NOW | RTLD_DEEPBIND | RTLD_NODELETE) != 0;
        // The app's `dlerror` must not report our failure.
        dlerror();
        *__errno_location() = errno;
        is_loaded
    };
    let ((entry, listener), wait_listener) = is_loaded.then(|| {
        elf::find_in_objects(|object| {
            let tables = is_named(object, file).then(|| object.tables())??;
            tables
                .function(entry)
                .zip(tables.function(b"frametare_announce"))
                .zip(tables.function(b"frametare_wait"))
        })
    })??;
    LISTENERS.get(hooks as usize)?.store(listener, Release);
    if next(Next::Poll).is_some() {
        keeping_errno(|| tell(wait_listener, WaitStep::Available, 0));
        WAIT_LISTENERS.get(hooks as usize)?.store(wait_listener, Release);
    }
    Some(entry)
}

/// The `frametare_wait` of each library of hooks, or 0.
pub fn wait_listeners() -> [usize; 2] {
    WAIT_LISTENERS.each_ref().map(|place| place.load(Acquire))
}

/// Tells every library of hooks that is loaded.
pub fn tell_all(step: WaitStep, number: isize) {
    for listener in wait_listeners() {
        keeping_errno(|| tell(listener, step, number));
    }
}

/// The `frametare_announce` of each library of hooks that is loaded.
pub fn listeners() -> impl Iterator<Item = usize> {
    LISTENERS.iter().map(|place| place.load(Acquire)).filter(|found| *found != 0)
}

/// libc's own function, and not one that a sanitizer or an overlay has put in front of it.
fn of_libc(name: &[u8]) -> Option<usize> {
    elf::find_in_objects(|object| {
        let is_libc = is_named(object, b"libc.so.6") || is_named(object, b"libdl.so.2");
        is_libc.then(|| object.tables()?.function(name))?
    })
}

fn is_named(object: &elf::Object, file: &[u8]) -> bool {
    // SAFETY: the loader's path is a C string.
    unsafe { bytes_of(object.path) }.rsplit(|byte| *byte == b'/').next() == Some(file)
}
