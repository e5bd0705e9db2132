//! Questions for the dynamic loader.
//!
//! None goes through the `dlsym` that this library exports. The library is not linked to a version of
//! libc, and finds each function at its first call, so that it loads in a child that has an older one.

use core::{
    ffi::{CStr, c_char, c_int, c_void},
    mem, ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

pub type Handle = *mut c_void;
pub type Dlsym = unsafe extern "C" fn(Handle, *const c_char) -> usize;

pub const RTLD_DEFAULT: Handle = ptr::null_mut();
pub const RTLD_NEXT: Handle = ptr::without_provenance_mut(usize::MAX);
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;
const RTLD_DL_LINKMAP: c_int = 2;
const MAX_PATH_BYTES: usize = 4096;

/// The first version of `dlsym`, which every later glibc keeps.
const DLSYM_VERSION: &CStr =
    if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };

/// The public start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: usize,
    next: *const LinkMap,
    previous: *const LinkMap,
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct LoadedObject {
    base: usize,
    name: *const c_char,
}

type Visit = unsafe extern "C" fn(*const LoadedObject, usize, *mut c_void) -> c_int;

unsafe extern "C" {
    fn dlvsym(handle: Handle, name: *const c_char, version: *const c_char) -> usize;
    fn dlopen(path: *const c_char, flags: c_int) -> Handle;
    fn dlclose(handle: Handle) -> c_int;
    safe fn dlerror() -> *const c_char;
    fn dladdr1(
        address: usize,
        info: *mut [usize; 4],
        map: *mut *const LinkMap,
        flags: c_int,
    ) -> c_int;
    fn dl_iterate_phdr(visit: Visit, data: *mut c_void) -> c_int;
    pub safe fn abort() -> !;
}

/// Forgets the error of a look-up of our own, which the app's `dlerror` would otherwise report.
pub fn clear_error() {
    dlerror();
}

fn cached(cache: &AtomicUsize, find: impl FnOnce() -> usize) -> Dlsym {
    if cache.load(Relaxed) == 0 {
        cache.store(find(), Relaxed);
    }
    // SAFETY: both callers find a `dlsym`. A process that is asking for one has one.
    unsafe { mem::transmute(cache.load(Relaxed)) }
}

fn libc_dlsym() -> Dlsym {
    static CACHE: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: both are C strings.
    cached(&CACHE, || unsafe { dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), DLSYM_VERSION.as_ptr()) })
}

/// The `dlsym` that the app would have called: libc's, or that of another preloaded library.
pub fn next_dlsym() -> Dlsym {
    static CACHE: AtomicUsize = AtomicUsize::new(0);
    cached(&CACHE, || next(c"dlsym").unwrap_or(libc_dlsym() as usize))
}

/// glibc looks at who its caller is, so this must never become a tail call.
#[inline(never)]
fn find(handle: Handle, name: &CStr) -> Option<usize> {
    // SAFETY: the callers give `RTLD_NEXT`, or a handle that is open.
    Some(unsafe { libc_dlsym()(handle, name.as_ptr()) }).filter(|address| *address != 0)
}

/// A function of the libraries that come after this one for everybody. A failure sets `dlerror`.
pub fn next(name: &CStr) -> Option<usize> {
    find(RTLD_NEXT, name)
}

/// A function of a loaded library or its dependencies, other than our own.
fn in_library(path: *const c_char, name: &CStr) -> Option<usize> {
    // SAFETY: the path is a C string, and the handle is closed only once.
    unsafe {
        let handle = ptr::NonNull::new(dlopen(path, RTLD_LAZY | RTLD_NOLOAD))?.as_ptr();
        let found = find(handle, name);
        dlclose(handle);
        found.filter(|address| !is_ours(*address))
    }
}

/// A function of the library that `address` is in, or of its dependencies. It leaves no error behind.
pub fn beside(address: usize, name: &CStr) -> Option<usize> {
    let found = library_of(address).and_then(|library| in_library(library.name, name));
    clear_error();
    found
}

/// A function of the first library that has it. A plug-in that was opened with `RTLD_LOCAL` binds to
/// our exports, though [`next`] cannot see its OpenGL.
pub fn in_any_library(name: &CStr) -> Option<usize> {
    struct Search {
        skip: usize,
        path: Path,
    }
    // The loader is locked meanwhile, so this only copies a path.
    unsafe extern "C" fn visit(object: *const LoadedObject, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: `data` is the search below, and the loader's name is a C string.
        let (search, path) =
            unsafe { (&mut *data.cast::<Search>(), CStr::from_ptr((*object).name)) };
        if search.skip > 0 {
            search.skip -= 1;
            return 0;
        }
        search.path = Path::join(path.to_bytes(), c"");
        1
    }
    let paths = (1..).map_while(|skip| {
        let mut search = Search { skip, path: Path::join(b"", c"") };
        // SAFETY: `visit` gets the type that it expects.
        (unsafe { dl_iterate_phdr(visit, (&raw mut search).cast()) } == 1).then_some(search.path)
    });
    paths.into_iter().find_map(|path| in_library(path.as_ptr(), name))
}

/// Keeps the library that `address` is in loaded, so that the address can be kept.
pub fn pin_library_of(address: usize) {
    if let Some(library) = library_of(address) {
        // SAFETY: the name is a C string, and the handle is never closed.
        unsafe { dlopen(library.name, RTLD_LAZY | RTLD_NOLOAD) };
    }
    clear_error();
}

/// Loads the library of this name from our own folder, and finds a function in it.
pub fn in_sibling(file: &CStr, name: &CStr) -> Option<usize> {
    // SAFETY: the loader's name is a C string.
    let own = unsafe { CStr::from_ptr(this_library()?.name) }.to_bytes();
    let folder = own.get(..=own.iter().rposition(|byte| *byte == b'/')?)?;
    // SAFETY: the path is a C string, and the recorder put both libraries there.
    let handle = unsafe { dlopen(Path::join(folder, file).as_ptr(), RTLD_LAZY) };
    let found = ptr::NonNull::new(handle).and_then(|handle| find(handle.as_ptr(), name));
    clear_error();
    found
}

pub fn is_ours(address: usize) -> bool {
    library_of(address).zip(this_library()).is_some_and(|(its, ours)| ptr::eq(its, ours))
}

/// Whether `address` is in the program, or in a library that was preloaded before this one.
pub fn comes_before_us(address: usize) -> bool {
    // SAFETY: what was loaded before a preloaded library is never unloaded.
    let previous = |map: &&LinkMap| unsafe { map.previous.as_ref() };
    let Some(its) = library_of(address) else { return false };
    core::iter::successors(this_library(), previous).any(|map| ptr::eq(map, its))
}

fn this_library() -> Option<&'static LinkMap> {
    library_of(this_library as *const () as usize)
}

/// The result lasts as long as the app may use `address`.
fn library_of(address: usize) -> Option<&'static LinkMap> {
    let mut map = ptr::null();
    // SAFETY: it writes only to its two results, and `Dl_info` is four pointers.
    unsafe {
        dladdr1(address, &mut [0; 4], &mut map, RTLD_DL_LINKMAP);
        map.as_ref()
    }
}

/// A C string that needs no allocator.
struct Path([u8; MAX_PATH_BYTES]);

impl Path {
    /// One that is too long is cut, and then names no library.
    fn join(start: &[u8], end: &CStr) -> Self {
        let mut path = Self([0; MAX_PATH_BYTES]);
        let places = path.0.iter_mut().take(MAX_PATH_BYTES - 1);
        places.zip(start.iter().chain(end.to_bytes())).for_each(|(place, byte)| *place = *byte);
        path
    }

    fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}
