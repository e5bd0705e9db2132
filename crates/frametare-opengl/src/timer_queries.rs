//! OpenGL's timestamp queries. A call is made only if the context has it, so none adds an error.
//!
//! Unlike a query of elapsed time, a timestamp is never active, and so cannot get in the way of the app's.
#![allow(unsafe_code)]

use crate::driver::{Api, Queries};

const TIMESTAMP: u32 = 0x8E28;
const COUNTER_BITS: u32 = 0x8864;
const RESULT: u32 = 0x8866;
const RESULT_AVAILABLE: u32 = 0x8867;
const QUERY_BUFFER: u32 = 0x9192;
const QUERY_BUFFER_BINDING: u32 = 0x9193;
/// An old program may use low names for its own queries, without asking for them.
const SKIPPED_NAMES: usize = 4096;

/// The functions of one context, which must be current at each call.
pub struct TimerQueries {
    queries: &'static Queries,
    has_query_buffers: bool,
    pub valid_bits: u32,
    generate: unsafe extern "C" fn(i32, *mut u32),
    delete: unsafe extern "C" fn(i32, *const u32),
    write: unsafe extern "C" fn(u32, u32),
    get_word: unsafe extern "C" fn(u32, u32, *mut u32),
    get_long: unsafe extern "C" fn(u32, u32, *mut u64),
    get_state: unsafe extern "C" fn(u32, *mut u64),
    bind_buffer: unsafe extern "C" fn(u32, u32),
    is_buffer: unsafe extern "C" fn(u32) -> u8,
}

impl TimerQueries {
    /// `None` if the current context has no timestamps.
    pub fn of_current_context(api: Api) -> Option<Self> {
        let queries = Queries::of(api)?;
        let (version, is_es) = (queries.version()?, queries.is_es());
        let has = |extension| queries.has_extension(extension);
        let is_supported = if is_es {
            version >= (3, 0) && has(c"GL_EXT_disjoint_timer_query")
        } else {
            version >= (3, 3)
        };
        if !is_supported {
            return None;
        }
        let pick = |of_desktop, of_es| if is_es { of_es } else { of_desktop };
        // SAFETY: each name has the type that it is given, and the context has these functions.
        unsafe {
            let get_of_target: unsafe extern "C" fn(u32, u32, *mut u32) =
                queries.function(pick(c"glGetQueryiv", c"glGetQueryivEXT"))?;
            let mut valid_bits = 0;
            get_of_target(TIMESTAMP, COUNTER_BITS, &mut valid_bits);
            Some(Self {
                queries,
                has_query_buffers: !is_es
                    && (version >= (4, 4)
                        || has(c"GL_ARB_query_buffer_object")
                        || has(c"GL_AMD_query_buffer_object")),
                valid_bits,
                generate: queries.function(c"glGenQueries")?,
                delete: queries.function(c"glDeleteQueries")?,
                write: queries.function(pick(c"glQueryCounter", c"glQueryCounterEXT"))?,
                get_word: queries.function(c"glGetQueryObjectuiv")?,
                get_long: queries
                    .function(pick(c"glGetQueryObjectui64v", c"glGetQueryObjectui64vEXT"))?,
                get_state: queries.function(c"glGetInteger64v")?,
                bind_buffer: queries.function(c"glBindBuffer")?,
                is_buffer: queries.function(c"glIsBuffer")?,
            })
        }
    }

    /// Names for queries, which last as long as the context.
    pub fn new_names(&self, count: usize) -> Vec<u32> {
        let mut names = vec![0; SKIPPED_NAMES + count];
        // SAFETY: there is room for as many.
        unsafe {
            (self.generate)(names.len() as i32, names.as_mut_ptr());
            (self.delete)(SKIPPED_NAMES as i32, names.as_ptr());
        }
        names.split_off(SKIPPED_NAMES)
    }

    /// Has the GPU note the time once it has done all commands so far.
    pub fn write_timestamp(&self, name: u32) {
        // SAFETY: it takes no pointer.
        unsafe { (self.write)(name, TIMESTAMP) }
    }

    /// The GPU's time now.
    pub fn now(&self) -> Option<u64> {
        let mut stamp = 0;
        // SAFETY: a timestamp is one number.
        unsafe { (self.get_state)(TIMESTAMP, &mut stamp) };
        (stamp != 0).then_some(stamp)
    }

    /// Lends `read` a way to get the results that are there. It never waits for one.
    pub fn with_results(&self, read: impl FnOnce(&dyn Fn(u32) -> Option<u64>)) {
        // While the app has a buffer bound for results, our pointer would be taken for an offset into that.
        let buffer =
            if self.has_query_buffers { self.queries.bound(QUERY_BUFFER_BINDING) } else { 0 };
        // SAFETY: no buffer is bound while results are read, and each is one number.
        unsafe {
            if buffer != 0 {
                // One that another context has deleted could not be bound again.
                if (self.is_buffer)(buffer) == 0 {
                    return;
                }
                (self.bind_buffer)(QUERY_BUFFER, 0);
            }
            read(&|name| {
                let (mut is_available, mut stamp) = (0, 0);
                (self.get_word)(name, RESULT_AVAILABLE, &mut is_available);
                (is_available != 0).then(|| {
                    (self.get_long)(name, RESULT, &mut stamp);
                    stamp
                })
            });
            if buffer != 0 {
                (self.bind_buffer)(QUERY_BUFFER, buffer);
            }
        }
    }
}
