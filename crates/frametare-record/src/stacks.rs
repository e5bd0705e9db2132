//! `record --stacks` and `--profile`: samples of an app's threads. They exist only on Linux for x86-64.
//!
//! | Step | Module |
//! | --- | --- |
//! | Receives the app's presenting threads | `presenting` |
//! | Sleeps until a frame is overdue, and decides when to look, and at which threads | `watch` |
//! | Samples all running threads at a steady rate | `profiler` |
//! | Takes one sample of one thread | `sampler`, `thread`, `snapshot` |
//! | Does that for a running thread: through the kernel, or else by stopping it | `perf`, `ptrace`, `cut_call` |
//! | Finds the return addresses in a copy of a stack, and a script's functions | `code`, `unwind`, `module`, `python` |
//! | Names them, on a thread of its own | `names`, `own`, `perf_map` |

mod code;
mod cut_call;
mod module;
mod names;
mod own;
mod perf;
mod perf_map;
mod presenting;
mod profiler;
mod ptrace;
mod python;
mod sampler;
mod snapshot;
mod thread;
mod unwind;
mod watch;

use std::{
    io,
    sync::{Arc, mpsc},
    thread::Builder,
    time::Duration,
};

pub use self::ptrace::reap;
use self::{names::Job, watch::Control};
use crate::link::{CallStack, Hub};

const SAMPLER_TIMEOUT: Duration = Duration::from_secs(2);
const NAMING_TIMEOUT: Duration = Duration::from_secs(60);

/// Samples the overdue frames of a hub's apps, until it is dropped.
pub struct StackSampler {
    control: Arc<Control>,
    jobs: mpsc::Sender<Job>,
    /// It disconnects when the sampler's thread has handed over its last samples.
    ended: mpsc::Receiver<()>,
    hub: Hub,
}

impl StackSampler {
    /// Starts for the process `pid`, or with none for those that connect to `hub`. With `profiles`, it samples between hitches too.
    pub fn start(hub: &Hub, pid: Option<u32>, profiles: bool) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let (is_running, ended) = mpsc::channel::<()>();
        let sampler = Self { control: Arc::new(Control::new()?), jobs, ended, hub: hub.clone() };

        let own_hub = hub.clone();
        Builder::new().name("stack names".into()).spawn(move || names::run(&queue, &own_hub))?;
        let (control, jobs, own_hub) = (sampler.control.clone(), sampler.jobs.clone(), hub.clone());
        Builder::new().name("stack sampler".into()).spawn(move || {
            watch::run(&control, &jobs, &own_hub, profiles);
            drop(is_running);
        })?;

        let (control, jobs) = (sampler.control.clone(), sampler.jobs.clone());
        let name_caller = move |stack: &CallStack| {
            let (answer, name) = mpsc::channel();
            jobs.send(Job::Caller(stack.clone(), answer)).ok()?;
            name.recv().ok()?
        };
        let for_rings = control.clone();
        hub.ask_for_stacks(
            pid,
            Arc::new(move |socket| _ = presenting::receive(socket, |thread| control.add([thread]))),
            Box::new(move |threads| for_rings.add(threads.into_iter().map(Into::into))),
            Arc::new(name_caller),
        )?;
        Ok(sampler)
    }

    /// Stops sampling, and waits until the samples have been named and delivered.
    pub fn finish(&self) {
        self.control.stop();
        _ = self.ended.recv_timeout(SAMPLER_TIMEOUT);
        let (answer, done) = mpsc::channel();
        if self.jobs.send(Job::Flush(answer)).is_err() || done.recv_timeout(NAMING_TIMEOUT).is_err()
        {
            self.hub.warn(format!(
                "the last hitches have no stacks: reading debug information took over {NAMING_TIMEOUT:?}"
            ));
        }
    }
}

impl Drop for StackSampler {
    /// The threads are not joined: one may be waiting for a thread that is stuck in the kernel.
    fn drop(&mut self) {
        self.control.stop();
        _ = self.jobs.send(Job::Stop);
        ptrace::wait_until_released();
    }
}
