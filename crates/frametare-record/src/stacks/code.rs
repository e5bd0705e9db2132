//! One process's code: what turns a copy of a thread's stack into places and script functions.

use std::{
    cell::RefCell,
    path::Path,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use frametare_core::StackFrame;

use super::{
    python::{self, Python},
    snapshot::Snapshot,
    thread::Thread,
    unwind::{AddressSpace, CodeAddress, Modules},
};

/// Reading a process's mappings takes a millisecond, and its lock. One library may take another's place meanwhile.
const MAX_MAPPINGS_AGE: Duration = Duration::from_secs(2);
/// They are read this much sooner if an address is in none.
const MIN_MAPPINGS_AGE: Duration = Duration::from_millis(20);

/// A stack whose native functions have no names yet.
pub struct RawStack {
    pub pid: u32,
    pub program: Arc<Path>,
    /// The innermost first, as in `script`.
    pub places: Vec<CodeAddress>,
    /// The functions that an interpreter was running.
    pub script: Vec<StackFrame>,
    /// Whether it ended early for lack of the frame pointer.
    pub needs_bp: bool,
}

pub struct Code {
    space: AddressSpace,
    refreshed_at: Instant,
    modules: Rc<RefCell<Modules>>,
    python: Option<Python>,
}

impl Code {
    /// Also returns why its scripts cannot be read, if it runs some.
    pub fn open(thread: &Thread, modules: Rc<RefCell<Modules>>) -> (Self, Option<String>) {
        let mut space = AddressSpace::default();
        space.refresh(thread);
        let python =
            space.file_names().any(python::is_interpreter).then(|| Python::attach(thread.pid()));
        let (python, failure) = match python.transpose() {
            Ok(python) => (python, None),
            Err(reason) => (None, Some(reason)),
        };
        (Self { space, refreshed_at: Instant::now(), modules, python }, failure)
    }

    /// Whether a stack must be read at once, since a part of it is read from the running process.
    pub fn is_interpreted(&self) -> bool {
        self.python.is_some()
    }

    pub fn stack_of(&mut self, snapshot: &Snapshot, thread: &Thread) -> RawStack {
        let script = self.python.as_mut().map(|python| python.stack_of(thread)).unwrap_or_default();
        self.refresh_after(MAX_MAPPINGS_AGE, thread);
        let mut unwound = self.space.unwind(snapshot, thread, &mut self.modules.borrow_mut());
        // A stack that cannot be unwound also ends at such an address, and must not keep the mappings being read.
        let min_age = MIN_MAPPINGS_AGE * if unwound.places.is_empty() { 1 } else { 10 };
        if unwound.met_unknown_code && self.refresh_after(min_age, thread) {
            unwound = self.space.unwind(snapshot, thread, &mut self.modules.borrow_mut());
        }
        let program = self.space.program.clone().unwrap_or_else(|| Path::new("").into());
        RawStack {
            pid: thread.pid(),
            program,
            places: unwound.places,
            script,
            needs_bp: unwound.needs_bp,
        }
    }

    fn refresh_after(&mut self, age: Duration, thread: &Thread) -> bool {
        let is_due = self.refreshed_at.elapsed() >= age;
        if is_due {
            self.space.refresh(thread);
            self.refreshed_at = Instant::now();
        }
        is_due
    }
}
