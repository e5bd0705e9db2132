//! Environment variables and paths, with no allocator.

use core::{ffi::c_char, slice};

/// Its value is `frames` or `memory`. Without it, OpenGL is left alone.
pub const OPENGL: &[u8] = b"FRAMETARE_OPENGL";
/// It is set with `--latency`.
pub const LATENCY: &[u8] = b"FRAMETARE_LATENCY";
/// It is set with the overlay.
pub const OVERLAY: &[u8] = b"FRAMETARE_OVERLAY";
/// Its value is this library's entry in `LD_PRELOAD`.
pub const OWN_ENTRY: &[u8] = b"FRAMETARE_PRELOAD";
/// Its value is the folder in which the Vulkan loader is to find the layer.
pub const LAYER_FOLDER: &[u8] = b"FRAMETARE_LAYER";

const MAX_PATH_BYTES: usize = 4096;

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// A list of `NAME=value` that ends in a null pointer.
#[derive(Clone, Copy)]
pub struct Environment(pub *const *const c_char);

impl Environment {
    /// `None` before libc has started, and after `clearenv`.
    pub fn current() -> Option<Self> {
        // SAFETY: libc keeps a valid list there, or null.
        unsafe { Self::new((&raw const environ).read_volatile()) }
    }

    /// # Safety
    /// `list` is null or such a list, and outlives the result.
    pub unsafe fn new(list: *const *const c_char) -> Option<Self> {
        (!list.is_null()).then_some(Self(list))
    }

    pub fn variables(self) -> impl Iterator<Item = *const c_char> {
        // SAFETY: nothing is read past the null pointer.
        (0..).map(move |index| unsafe { *self.0.add(index) }).take_while(|text| !text.is_null())
    }

    /// The last one counts, as it does for the loader.
    pub fn value_of(&self, name: &[u8]) -> Option<&[u8]> {
        // SAFETY: each variable is a C string.
        self.variables().filter_map(|variable| unsafe { value_in(variable, name) }).last()
    }
}

/// The variable's value, if it has this name.
///
/// # Safety
/// `variable` is a C string that outlives the result.
pub unsafe fn value_in<'a>(variable: *const c_char, name: &[u8]) -> Option<&'a [u8]> {
    // SAFETY: a byte is read only if all before it were of the name, and so not the string's end.
    unsafe {
        let mut expected = name.iter().chain(b"=").enumerate();
        let has_name = expected.all(|(index, byte)| *variable.add(index).cast::<u8>() == *byte);
        has_name.then(|| bytes_of(variable.add(name.len() + 1)))
    }
}

/// A C string without its zero. It calls no `strlen`, which a sanitizer may not have set up yet.
///
/// # Safety
/// `text` is null, or a C string that outlives the result.
pub unsafe fn bytes_of<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: nothing is read past the zero.
    unsafe {
        let length = (0..).take_while(|index| text.add(*index).read_volatile() != 0).count();
        slice::from_raw_parts(text.cast(), length)
    }
}

/// A C string with room for the longest path.
pub struct PathBuffer {
    bytes: [u8; MAX_PATH_BYTES],
    length: usize,
}

impl PathBuffer {
    pub const fn new() -> Self {
        Self { bytes: [0; MAX_PATH_BYTES], length: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// `None` if it does not fit.
    pub fn push(&mut self, text: &[u8]) -> Option<()> {
        let places = self.bytes.get_mut(self.length..=self.length + text.len())?;
        places.iter_mut().zip(text.iter().chain(&[0])).for_each(|(place, byte)| *place = *byte);
        self.length += text.len();
        Some(())
    }

    /// Replaces the last part of the path that a C function has written here.
    pub fn set_file_name(&mut self, name: &[u8]) -> Option<()> {
        let path = self.bytes.split(|byte| *byte == 0).next()?;
        self.length = path.iter().rposition(|byte| *byte == b'/')? + 1;
        self.push(name)
    }

    pub fn as_mut_ptr(&mut self) -> *mut c_char {
        self.bytes.as_mut_ptr().cast()
    }
}
