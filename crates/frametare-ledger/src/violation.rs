//! The rules that a renderer can break, and what happens then.

use std::{
    fmt,
    io::{self, Write},
    panic::{self, AssertUnwindSafe, Location},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use crate::{growth::Growth, object::Object};

/// A mistake that is made in every frame must not fill the log, or slow the frames.
const MAX_LOGGED: u64 = 100;

/// A broken rule. `Display` says what happened and what to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Violation {
    /// A native object was tracked again. It is counted once.
    TrackedTwice {
        /// The object as it was first tracked.
        first: Object,
        /// Where it was tracked again.
        site: &'static Location<'static>,
    },
    /// An object was tracked from another thread than the context's. It is counted.
    WrongThread {
        /// The object that was tracked.
        object: Object,
        /// The name of the context's thread.
        render_thread: String,
    },
    /// An object was tracked with no live context. It is counted.
    NoContext {
        /// The object that was tracked.
        object: Object,
    },
    /// A context was created over a live one.
    SecondContext {
        /// The name of the live context's thread.
        render_thread: String,
        /// Where the second context was created.
        site: &'static Location<'static>,
    },
    /// Objects were alive when their context was destroyed.
    Leaked {
        /// The leaked objects, except those already reported for an earlier context.
        leaks: Growth,
        /// The ledger's dump at that moment.
        dump: String,
    },
    /// A texture that was marked for clean-up outlived its frame. It has been released.
    NotCleanedUp {
        /// The texture.
        object: Object,
        /// The texture's width in pixels.
        width: u32,
        /// The texture's height in pixels.
        height: u32,
    },
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TrackedTwice { first, site } => write!(
                out,
                "{first} was tracked again at {}:{}; drop its handle before its id is used again",
                site.file(),
                site.line()
            ),
            Self::WrongThread { object, render_thread } => write!(
                out,
                "{object} was tracked off the render thread, {render_thread}; \
                 if that is by design, build the ledger with any_thread(true)"
            ),
            Self::NoContext { object } => write!(
                out,
                "{object} was tracked with no live context; \
                 call create_context() on the render thread first, and keep what it returns"
            ),
            Self::SecondContext { render_thread, site } => write!(
                out,
                "a context was created at {}:{} while that of thread {render_thread} is alive; \
                 destroy that first, or give each context its own ledger",
                site.file(),
                site.line()
            ),
            Self::Leaked { leaks, dump } => write!(
                out,
                "GPU objects leaked: these were alive when their context was destroyed\n{leaks}{}",
                dump.trim_end()
            ),
            Self::NotCleanedUp { object, width, height } => write!(
                out,
                "{object}, {width}x{height}, was marked for clean-up and outlived its frame, \
                 so it has been released"
            ),
        }
    }
}

impl std::error::Error for Violation {}

/// What a ledger does on a violation.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum OnViolation {
    /// Logs an error through the `log` crate, or to standard error if no logger accepts it. After
    /// the first 100 violations, only leaks are logged.
    #[default]
    Log,
    /// Panics, or logs if the thread is already unwinding.
    Panic,
    /// Calls a function on the thread that broke the rule. The function may use the ledger.
    Call(Arc<dyn Fn(&Violation) + Send + Sync>),
}

impl OnViolation {
    /// Wraps a closure in [`OnViolation::Call`].
    pub fn call(callback: impl Fn(&Violation) + Send + Sync + 'static) -> Self {
        Self::Call(Arc::new(callback))
    }
}

impl fmt::Debug for OnViolation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Log => "Log",
            Self::Panic => "Panic",
            Self::Call(_) => "Call",
        })
    }
}

pub(crate) struct Reporter {
    on_violation: OnViolation,
    count: AtomicU64,
}

impl Reporter {
    pub fn new(on_violation: OnViolation) -> Self {
        Self { on_violation, count: AtomicU64::new(0) }
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    #[cold]
    pub fn report(&self, violation: Violation) {
        let earlier_count = self.count.fetch_add(1, Relaxed);
        match &self.on_violation {
            OnViolation::Call(callback) => call_app(|| callback(&violation)),
            OnViolation::Panic if !thread::panicking() => panic!("{violation}"),
            _ if earlier_count < MAX_LOGGED || matches!(violation, Violation::Leaked { .. }) => {
                log(&violation)
            }
            _ if earlier_count == MAX_LOGGED => {
                log(&"further violations are counted and not logged")
            }
            _ => {}
        }
    }
}

fn log(message: &dyn fmt::Display) {
    if log::log_enabled!(target: "frametare_ledger", log::Level::Error) {
        call_app(|| log::error!(target: "frametare_ledger", "{message}"));
    } else {
        _ = writeln!(io::stderr(), "frametare-ledger: {message}");
    }
}

/// Runs an app callback. During unwinding its panics are caught, since a second panic would abort
/// the process.
pub(crate) fn call_app(callback: impl FnOnce()) {
    if thread::panicking() {
        _ = panic::catch_unwind(AssertUnwindSafe(callback));
    } else {
        callback();
    }
}
