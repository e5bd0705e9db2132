//! Reads a call's arguments, and asks the driver what is bound.
//!
//! No query changes any state. Each is one that the context must have for the app's own call to be
//! valid, so none adds an error either.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_void},
    mem, slice,
    sync::OnceLock,
};

use frametare_preload::{Arguments, Function};

const RENDERER: u32 = 0x1F01;
const VERSION: u32 = 0x1F02;
const EXTENSIONS: u32 = 0x1F03;
const EXTENSION_COUNT: u32 = 0x821D;
const MAX_LABEL_BYTES: usize = 1024;

type GetProcAddress = unsafe extern "C" fn(*const c_char) -> *mut c_void;

/// One call of the app's.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: Function,
    arguments: &'a [usize],
}

impl<'a> Call<'a> {
    /// # Safety
    /// The arguments are valid for `function`.
    pub unsafe fn new(function: Function, arguments: &'a Arguments) -> Self {
        Self { function, arguments }
    }

    /// The same call, with its arguments numbered from the second.
    pub fn without_first(&self) -> Self {
        Self { function: self.function, arguments: &self.arguments[1..] }
    }

    /// A pointer, a handle or a `GLsizeiptr`.
    pub fn word(&self, index: usize) -> usize {
        self.arguments[index]
    }

    /// A `GLenum` or a `GLuint`.
    pub fn uint(&self, index: usize) -> u32 {
        self.arguments[index] as u32
    }

    /// A `GLsizei` or a `GLint`. `None` if it is negative, which makes the call an error.
    pub fn size(&self, index: usize) -> Option<u32> {
        (self.arguments[index] as i32).try_into().ok()
    }

    /// The objects that the call creates or deletes. Empty for other functions.
    pub fn names(&self) -> &[u32] {
        let count_at = match self.function {
            Function::CreateTextures => 1,
            Function::DeleteTextures | Function::DeleteRenderbuffers | Function::DeleteBuffers => 0,
            _ => return &[],
        };
        let first = self.word(count_at + 1) as *const u32;
        let count = self.size(count_at).filter(|_| !first.is_null() && first.is_aligned());
        // SAFETY: these functions have a count, and then as many names.
        count.map_or(&[], |count| unsafe { slice::from_raw_parts(first, count as usize) })
    }

    /// The label that the call sets. It is empty if the call removes one, and for other functions.
    pub fn label(&self) -> String {
        let length = match self.function {
            Function::ObjectLabel => self.size(2),
            Function::LabelObject => self.size(2).filter(|length| *length > 0),
            _ => return String::new(),
        };
        let text = self.word(3) as *const c_char;
        if text.is_null() {
            return String::new();
        }
        let limit = length.map_or(MAX_LABEL_BYTES, |length| MAX_LABEL_BYTES.min(length as usize));
        // SAFETY: the text has that length, or without one it ends in a zero.
        let bytes = unsafe { slice::from_raw_parts(text.cast(), libc::strnlen(text, limit)) };
        String::from_utf8_lossy(bytes).into_owned()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Glx,
    Egl,
}

impl Api {
    pub fn of_swap(function: Function) -> Self {
        if function == Function::GlxSwap { Self::Glx } else { Self::Egl }
    }
}

/// This thread's context. `None` if it has none of this API.
pub fn current_context(api: Api) -> Option<usize> {
    static FUNCTIONS: [OnceLock<Option<extern "C" fn() -> usize>>; 2] =
        [const { OnceLock::new() }; 2];
    let name = if api == Api::Egl { c"eglGetCurrentContext" } else { c"glXGetCurrentContext" };
    // SAFETY: both have that type.
    let function =
        FUNCTIONS[api as usize].get_or_init(|| unsafe { Queries::of(api)?.function(name) });
    Some((*function)?()).filter(|context| *context != 0)
}

/// The queries of one context. It must be current when they are made.
pub struct Queries {
    find: GetProcAddress,
    get_integer: unsafe extern "C" fn(u32, *mut i32),
    get_string: unsafe extern "C" fn(u32) -> *const c_char,
}

impl Queries {
    /// `None` if the context is not from one of the system's libraries. The first call may open files.
    pub fn of(api: Api) -> Option<&'static Self> {
        static LOADED: [OnceLock<Option<Queries>>; 2] = [const { OnceLock::new() }; 2];
        LOADED[api as usize].get_or_init(|| Self::load(api)).as_ref()
    }

    fn load(api: Api) -> Option<Self> {
        let (libraries, finder): (&[&CStr], _) = match api {
            Api::Glx => (&[c"libGLX.so.0", c"libGL.so.1"], c"glXGetProcAddressARB"),
            Api::Egl => (&[c"libEGL.so.1"], c"eglGetProcAddress"),
        };
        // SAFETY: each name has the type that it is given, or is null. The library is never closed.
        unsafe {
            let open =
                |name: &&CStr| libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let library = libraries.iter().map(open).find(|library| !library.is_null());
            let find: Option<GetProcAddress> =
                library.and_then(|library| typed(libc::dlsym(library, finder.as_ptr())));
            // The app's `dlerror` must not report our look-ups.
            libc::dlerror();
            let find = find?;
            Some(Self {
                find,
                get_integer: typed(find(c"glGetIntegerv".as_ptr()))?,
                get_string: typed(find(c"glGetString".as_ptr()))?,
            })
        }
    }

    /// # Safety
    /// `F` is the function's real type.
    pub unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
        // SAFETY: see above.
        unsafe { typed((self.find)(name.as_ptr())) }
    }

    /// The major and the minor version.
    pub fn version(&self) -> Option<(u32, u32)> {
        let text = self.string(VERSION)?;
        let mut numbers = text
            .split(|sign: char| !sign.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok());
        numbers.next().zip(numbers.next())
    }

    /// The object that is bound, given the name of a binding such as `GL_TEXTURE_BINDING_2D`.
    pub fn bound(&self, binding: u32) -> u32 {
        let mut name = 0;
        // SAFETY: a binding is one integer.
        unsafe { (self.get_integer)(binding, &mut name) };
        name as u32
    }

    pub fn has_extension(&self, wanted: &CStr) -> bool {
        if self.version() < Some((3, 0)) {
            let names = self.string(EXTENSIONS).unwrap_or_default();
            return names.split(' ').any(|name| name.as_bytes() == wanted.to_bytes());
        }
        // SAFETY: the function has that type, and gives null or a C string.
        unsafe {
            let get: Option<unsafe extern "C" fn(u32, u32) -> *const c_char> =
                self.function(c"glGetStringi");
            let mut names = get.into_iter().flat_map(|get| {
                (0..self.bound(EXTENSION_COUNT)).map(move |index| get(EXTENSIONS, index))
            });
            names.any(|name| !name.is_null() && CStr::from_ptr(name) == wanted)
        }
    }

    pub fn is_es(&self) -> bool {
        self.string(VERSION).is_some_and(|version| version.starts_with("OpenGL ES"))
    }

    /// `None` if no context is current.
    pub fn renderer(&self) -> Option<String> {
        self.string(RENDERER)
    }

    fn string(&self, name: u32) -> Option<String> {
        // SAFETY: the result is null or a C string that the driver keeps.
        unsafe {
            let text = (self.get_string)(name);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}

/// # Safety
/// `F` is the function's real type.
unsafe fn typed<F>(function: *mut c_void) -> Option<F> {
    // SAFETY: see above.
    (!function.is_null()).then(|| unsafe { mem::transmute_copy(&function) })
}
