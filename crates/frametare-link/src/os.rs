//! The few system calls that the standard library lacks.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    fs::File,
    io,
    path::Path,
    ptr,
    sync::OnceLock,
    time::Duration,
};

/// The time since boot. It is the same in every process, and runs on during a suspend.
#[cfg(unix)]
pub fn since_boot() -> Duration {
    // Apple's monotonic clock counts sleep, and Linux's does not.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let clock = libc::CLOCK_BOOTTIME;
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let clock = libc::CLOCK_MONOTONIC;
    read_clock(clock).unwrap_or_default()
}

/// The time since boot. It is the same in every process, and runs on during a suspend.
#[cfg(windows)]
pub fn since_boot() -> Duration {
    let mut ticks = 0;
    // SAFETY: it writes only to `ticks`, a count of 100 ns.
    unsafe {
        windows_sys::Win32::System::WindowsProgramming::QueryInterruptTimePrecise(&mut ticks)
    };
    Duration::from_nanos(ticks) * 100
}

/// The CPU time that this thread has used. Windows counts it in steps of 15.6 ms, which is too coarse for a frame.
pub fn thread_cpu_time() -> Option<Duration> {
    #[cfg(unix)]
    return read_clock(libc::CLOCK_THREAD_CPUTIME_ID);
    #[cfg(not(unix))]
    None
}

/// The CPU time of all the process's threads.
pub(crate) fn process_cpu_time() -> Option<Duration> {
    #[cfg(unix)]
    return read_clock(libc::CLOCK_PROCESS_CPUTIME_ID);
    #[cfg(not(unix))]
    None
}

#[cfg(unix)]
pub(crate) fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec::default();
    // SAFETY: it writes only to `time`.
    let result = unsafe { libc::clock_gettime(clock, &mut time) };
    (result == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The processor's own count of time, which is read in half the time of `Instant`.
/// It is of use only where [`has_steady_ticks`].
#[inline]
pub(crate) fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every processor of this kind has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}

/// Whether [`ticks`] come at one rate, whatever the core's speed and sleep.
pub(crate) fn has_steady_ticks() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid;
        const POWER_LEAF: u32 = 0x8000_0007;
        __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & (1 << 8) != 0
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The name that the app has given this thread.
pub(crate) fn thread_name() -> Option<String> {
    let of_rust = std::thread::current().name().map(String::from);
    #[cfg(target_os = "linux")]
    let of_rust = of_rust.or_else(|| {
        let name = rustix::thread::name().ok()?.into_string().ok()?;
        // A thread starts with the name of the program, cut to 15 bytes.
        let program = std::env::args_os().next()?;
        let program = Path::new(&program).file_name()?.to_string_lossy();
        (name != program[..program.floor_char_boundary(15)]).then_some(name)
    });
    of_rust
}

/// It is read out of the id of the thread's CPU clock, which unlike `gettid` takes no system call.
#[cfg(target_os = "linux")]
pub(crate) fn thread_id() -> u32 {
    let mut clock = 0;
    // SAFETY: this thread exists, and the call writes only to `clock`.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    !(clock >> 3) as u32
}

/// Only Linux's ids are looked up from outside, so any new number will do.
#[cfg(not(target_os = "linux"))]
pub(crate) fn thread_id() -> u32 {
    static COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(1);
    COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

/// The inode of this process's pid namespace.
#[cfg(target_os = "linux")]
pub fn pid_namespace() -> Option<u64> {
    // SAFETY: it writes only to `status`, which is plain data. `std` would call `statx`, which a sandbox may forbid.
    unsafe {
        let mut status = std::mem::zeroed::<libc::stat>();
        (libc::stat(c"/proc/self/ns/pid".as_ptr(), &mut status) == 0).then_some(status.st_ino as _)
    }
}

/// Only Linux has namespaces.
#[cfg(not(target_os = "linux"))]
pub fn pid_namespace() -> Option<u64> {
    None
}

/// Opens a file to read and write, if it is this user's and has this length.
pub(crate) fn open_own_file(path: &Path, length: u64) -> io::Result<File> {
    let file = File::options().read(true).write(true).open(path)?;
    #[cfg(unix)]
    // SAFETY: it writes only to `status`, which is plain data. `std` would call `statx`, which a sandbox may forbid.
    let is_right = unsafe {
        let mut status = std::mem::zeroed::<libc::stat>();
        libc::fstat(std::os::fd::AsRawFd::as_raw_fd(&file), &mut status) == 0
            && (status.st_uid, status.st_size as u64) == (user_id(), length)
    };
    #[cfg(windows)]
    let is_right = file.metadata()?.len() == length;
    if is_right { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

#[cfg(unix)]
pub(crate) fn user_id() -> libc::uid_t {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Blocks all signals on this thread, so that it handles none of the app's, and a SIGPIPE from a
/// dead recorder cannot kill the app.
pub(crate) fn block_signals() {
    #[cfg(unix)]
    // SAFETY: `sigfillset` initialises the set before it is read, and only this thread's mask changes.
    unsafe {
        let mut all = std::mem::MaybeUninit::uninit();
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), ptr::null_mut());
    }
}

/// The signal to stop whose handler this thread is in, if any. A handler runs with its signal blocked.
pub fn handled_stop_signal() -> Option<i32> {
    #[cfg(unix)]
    // SAFETY: both calls only read the process's state, into locals that are valid when zeroed.
    return unsafe {
        let (mut blocked, mut action) = (std::mem::zeroed(), std::mem::zeroed::<libc::sigaction>());
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut blocked);
        // Some runtimes block every signal before they exit.
        let is_all = libc::sigismember(&blocked, libc::SIGSEGV) == 1;
        [libc::SIGTERM, libc::SIGINT, libc::SIGHUP].into_iter().find(|signal| {
            !is_all
                && libc::sigismember(&blocked, *signal) == 1
                && libc::sigaction(*signal, ptr::null(), &mut action) == 0
                && ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
        })
    };
    #[cfg(not(unix))]
    None
}

/// Keeps the library that this code is in loaded, as its exit handler needs it to be. Returns whether it could.
#[cfg(unix)]
pub fn pin_this_library() -> bool {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
    // SAFETY: `dladdr` fills `info` when it succeeds, with a name that lives as long as the library.
    // The handle is never closed.
    unsafe {
        libc::dladdr(pin_this_library as *const _, info.as_mut_ptr()) != 0
            && !libc::dlopen(info.assume_init().dli_fname, flags | libc::RTLD_NODELETE).is_null()
    }
}

/// Keeps the library that this code is in loaded, as its exit handler needs it to be. Returns whether it could.
#[cfg(windows)]
pub fn pin_this_library() -> bool {
    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    };
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is any address within the library, and it writes only the handle.
    unsafe { GetModuleHandleExW(flags, pin_this_library as *const _, &mut ptr::null_mut()) != 0 }
}

/// Has the child of each `fork` call this. Like a signal handler, it may do very little.
pub(crate) fn in_forked_child(_callback: extern "C" fn()) {
    #[cfg(unix)]
    // SAFETY: the callback is a plain function, and is unregistered with the library that it is in.
    unsafe {
        libc::pthread_atfork(None, None, Some(_callback))
    };
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
unsafe extern "C" {
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// The callback gets the exit status. Only glibc can tell it, and elsewhere it reads 0.
pub(crate) fn at_exit(callback: fn(i32)) {
    static CALLBACK: OnceLock<fn(i32)> = OnceLock::new();
    extern "C" fn exiting(status: c_int, _: *mut c_void) {
        CALLBACK.get().inspect(|callback| callback(status));
    }
    _ = CALLBACK.set(callback);

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: the function ignores its argument. Its code stays loaded, as the link's thread needs it to.
        unsafe { on_exit(exiting, ptr::null_mut()) };
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    {
        extern "C" fn exiting_somehow() {
            exiting(0, ptr::null_mut());
        }
        at_normal_exit(exiting_somehow);
    }
    // `process::exit` is `ExitProcess` here, which runs none of a program's `atexit` functions. The
    // loader does call the functions in this section, for a program as for a library.
    #[cfg(windows)]
    {
        const PROCESS_DETACH: u32 = 0;
        #[used]
        // SAFETY: the section holds pointers to functions of this type.
        #[unsafe(link_section = ".CRT$XLB")]
        static ON_DETACH: extern "system" fn(*mut c_void, u32, *mut c_void) = on_detach;
        extern "system" fn on_detach(_: *mut c_void, reason: u32, _: *mut c_void) {
            if reason == PROCESS_DETACH {
                exiting(0, ptr::null_mut());
            }
        }
        // The linker drops what nothing refers to.
        std::hint::black_box(&ON_DETACH);
    }
}

/// Call it from an exit handler. The callback runs as the last thing that the process does.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn after_destructors(status: i32, callback: fn(i32)) {
    static PENDING: OnceLock<(i32, fn(i32))> = OnceLock::new();
    extern "C" fn last(_: c_int, _: *mut c_void) {
        PENDING.get().inspect(|(status, callback)| callback(*status));
    }
    // The loader runs all libraries' destructors as one exit handler. A handler that is added meanwhile comes after it.
    extern "C" fn destructor() {
        // SAFETY: the process is exiting, so its code stays loaded.
        PENDING.get().inspect(|_| _ = unsafe { on_exit(last, ptr::null_mut()) });
    }
    // SAFETY: the section holds pointers to functions of this type.
    #[unsafe(link_section = ".fini_array")]
    static DESTRUCTOR: extern "C" fn() = destructor;
    // The linker drops what nothing refers to.
    std::hint::black_box(&DESTRUCTOR);
    _ = PENDING.set((status, callback));
}

/// Other systems have no later moment.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn after_destructors(status: i32, callback: fn(i32)) {
    callback(status);
}

#[cfg(any(test, not(all(target_os = "linux", target_env = "gnu"))))]
pub(crate) fn at_normal_exit(callback: extern "C" fn()) {
    // SAFETY: the callback is a plain function, which lives as long as the code that it is in.
    unsafe { libc::atexit(callback) };
}

#[cfg(target_vendor = "apple")]
pub(crate) fn set_no_sigpipe(socket: &impl std::os::fd::AsRawFd) -> std::io::Result<()> {
    let on: c_int = 1;
    let (value, length) = (ptr::from_ref(&on).cast(), size_of_val(&on) as libc::socklen_t);
    // SAFETY: it reads only `on`, whose length it is given.
    let result = unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_NOSIGPIPE, value, length)
    };
    if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// A number that no other living thread of the process has. It takes no system call.
pub(crate) fn thread_handle() -> usize {
    #[cfg(unix)]
    // SAFETY: it has no preconditions.
    return unsafe { libc::pthread_self() } as usize;
    #[cfg(not(unix))]
    return thread_id() as usize;
}
