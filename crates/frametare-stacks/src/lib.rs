//! The recorder's side of `record --stacks`. It exists only on Linux for x86-64.
//!
//! | Step | Module |
//! | --- | --- |
//! | Sleeps until a frame is overdue, and decides when to look | `watch` |
//! | Copies a thread's registers and stack | `thread`, `ptrace` |
//! | Finds the return addresses in that copy | `unwind`, `module` |
//! | Names them, on a thread of its own | `names`, `own` |
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod module;
mod names;
mod own;
mod ptrace;
mod thread;
mod unwind;
mod watch;

use std::{
    io,
    sync::{Arc, mpsc},
    thread::Builder,
    time::Duration,
};

use frametare_core::Event;
use frametare_link::{Hub, clock::Clock};

pub use self::ptrace::reap;
use self::{names::Job, watch::Control};

type Deliver = Arc<dyn Fn(Event) + Send + Sync>;

/// Samples the overdue frames of a hub's apps, until it is dropped.
pub struct StackSampler {
    control: Arc<Control>,
    jobs: mpsc::Sender<Job>,
}

impl StackSampler {
    /// Starts for the process `pid`, or with none for those that connect to `hub`. Samples and warnings go to `deliver`.
    ///
    /// # Errors
    /// If a socket cannot be opened, or no thread can be started.
    pub fn start(
        hub: &Hub,
        pid: Option<u32>,
        clock: Clock,
        deliver: impl Fn(Event) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let deliver: Deliver = Arc::new(deliver);
        let (jobs, queue) = mpsc::channel();
        let sampler = Self { control: Arc::new(Control::new()?), jobs };

        let on_sample = deliver.clone();
        Builder::new().name("stack names".into()).spawn(move || names::run(&queue, &*on_sample))?;
        let (control, jobs) = (sampler.control.clone(), sampler.jobs.clone());
        Builder::new()
            .name("stack sampler".into())
            .spawn(move || watch::run(&control, clock, &jobs, &*deliver))?;

        let (control, jobs) = (sampler.control.clone(), sampler.jobs.clone());
        let name_caller = move |stack| {
            let (answer, name) = mpsc::channel();
            jobs.send(Job::Caller(stack, answer)).ok()?;
            name.recv().ok()?
        };
        hub.ask_for_stacks(
            pid,
            Arc::new(move |thread| control.add(thread)),
            Arc::new(name_caller),
        )?;
        Ok(sampler)
    }

    /// Stops sampling, and waits until the samples have been named and delivered. Returns `false` after `timeout`.
    pub fn finish(&self, timeout: Duration) -> bool {
        self.control.stop();
        let (answer, done) = mpsc::channel();
        self.jobs.send(Job::Flush(answer)).is_ok() && done.recv_timeout(timeout).is_ok()
    }
}

impl Drop for StackSampler {
    /// The threads are not joined: one may be waiting for a thread that is stuck in the kernel.
    fn drop(&mut self) {
        self.control.stop();
        _ = self.jobs.send(Job::Stop);
    }
}
