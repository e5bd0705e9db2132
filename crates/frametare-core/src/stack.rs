//! Samples of an app's threads, taken while a frame was overdue.

use std::{sync::Arc, time::Duration};

use crate::named::named_enum;

/// The most stack samples in a recording. Sampling stops there, with a warning.
pub const MAX_STACK_SAMPLES: usize = 100_000;
/// The most functions in a stack. A deeper one loses its outermost.
pub const MAX_STACK_DEPTH: usize = 128;

/// A place in the code: one line of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StackFrame {
    /// The function's name. Without a symbol, its module and the offset of its start, such as `game+0x1a40`.
    pub function: String,
    /// The file name of the program or library.
    pub module: String,
    /// `file:line`, where there is debug information.
    pub location: Option<String>,
    /// Whether it is the app's own code, and not the system's, a driver's or a standard library's.
    pub is_own: bool,
}

impl StackFrame {
    /// Whether a symbol or a runtime has named it.
    pub fn has_name(&self) -> bool {
        let offset = self.function.strip_prefix(&self.module);
        !offset.is_some_and(|offset| offset.starts_with("+0x"))
    }
}

named_enum! {
    /// Why a thread was sampled.
    #[derive(Default)]
    SampleRole {
        /// Its own frame was overdue.
        #[default]
        Presenting = "presenting",
        /// It was running while that frame was overdue.
        Running = "running",
        /// It held the lock that the presenting thread waited for.
        LockHolder = "lock_holder",
        /// It was still running just after that frame.
        Afterwards = "afterwards",
    }
}

/// One look at a thread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackSample {
    /// When it was taken.
    pub at: Duration,
    /// The time that it stands for: that since the look before it.
    pub weight: Duration,
    /// When the frame became overdue. The samples of one frame share this, on all threads.
    pub overdue_since: Duration,
    /// The thread's process.
    pub pid: u32,
    /// The thread's id.
    pub thread: u32,
    /// The thread's name. Older recordings have none.
    pub thread_name: Option<String>,
    /// Why the thread was sampled.
    pub role: SampleRole,
    /// How long the thread was stopped for it. `None` if it was not.
    pub held: Option<Duration>,
    /// The system call that the thread was blocked in. `None` if it was running.
    pub call: Option<String>,
    /// Whether it was in a hooked call that waits for the GPU or compiles shaders.
    pub is_in_graphics_call: bool,
    /// The name of another thread of the app that kept running while this one was blocked.
    pub busy_thread: Option<String>,
    /// The innermost first.
    pub stack: Vec<Arc<StackFrame>>,
}
