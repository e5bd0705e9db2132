//! The looks at a process's other threads, while a frame is overdue and just after it.
//!
//! The frame may be waiting for any of them. One that is at the same work after the frame was not waited for.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use frametare_core::{SampleRole, StackSample};

use crate::stacks::{
    code::{Code, RawStack},
    sampler::{Look, ThreadSampler},
    thread::Thread,
};

/// Each takes a buffer of locked memory, of which an ordinary user has little.
const MAX_THREADS: usize = 24;
/// How long the kernel's samples are waited for. One that comes later is taken at the next look.
pub const SAMPLE_TIMEOUT: Duration = Duration::from_millis(1);

/// Those that have been seen to run since a frame became overdue.
#[derive(Default)]
pub struct OtherThreads(HashMap<u32, (ThreadSampler, String)>);

pub fn with_look(template: &StackSample, look: Look) -> (StackSample, RawStack) {
    let call = look.blocked.map(|wait| wait.name().into());
    (StackSample { weight: look.weight, held: look.held, call, ..template.clone() }, look.stack)
}

impl OtherThreads {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Samples the running threads, and the one that holds the presenting thread's lock whatever it does.
    pub fn look(
        &mut self,
        presenting: &Thread,
        lock_holder: Option<u32>,
        template: &StackSample,
        code: &mut Code,
    ) -> Vec<(StackSample, RawStack)> {
        let mut ids = presenting.all_ids();
        ids.retain(|id| {
            *id != presenting.id
                && (Some(*id) == lock_holder || presenting.sibling(*id).is_running())
        });
        ids.sort_by_key(|id| Some(*id) != lock_holder);
        if self.0.len() >= MAX_THREADS {
            self.0.retain(|id, _| ids.contains(id));
        }
        for thread in ids.iter().map(|id| presenting.sibling(*id)) {
            // A software rasteriser's threads are the GPU, and there may be dozens.
            let name = thread.name().filter(|name| !name.starts_with("llvmpipe-"));
            match (name, self.0.len() < MAX_THREADS, self.0.get_mut(&thread.id)) {
                (Some(name), _, Some(known)) => known.1 = name,
                (Some(name), true, None) => {
                    _ = self.0.insert(thread.id, (ThreadSampler::new(thread), name))
                }
                _ => {}
            }
        }
        let role =
            |id| if Some(id) == lock_holder { SampleRole::LockHolder } else { SampleRole::Running };
        self.sample(&ids, template, role, code)
    }

    /// Samples those that are still running after the frame.
    pub fn look_afterwards(
        &mut self,
        template: &StackSample,
        code: &mut Code,
    ) -> Vec<(StackSample, RawStack)> {
        self.0.retain(|_, (sampler, _)| sampler.thread.is_running());
        self.sample(
            &Vec::from_iter(self.0.keys().copied()),
            template,
            |_| SampleRole::Afterwards,
            code,
        )
    }

    /// Forgets the samples that are on their way.
    pub fn restart(&mut self) {
        self.0.values_mut().for_each(|(sampler, _)| sampler.restart());
    }

    fn sample(
        &mut self,
        ids: &[u32],
        template: &StackSample,
        role: impl Fn(u32) -> SampleRole,
        code: &mut Code,
    ) -> Vec<(StackSample, RawStack)> {
        let mut chosen = Vec::from_iter(self.0.iter_mut().filter(|(id, _)| ids.contains(id)));
        chosen.iter_mut().for_each(|(_, (sampler, _))| sampler.ask());
        let deadline = Instant::now() + SAMPLE_TIMEOUT;
        let samples = chosen.into_iter().filter_map(|(&thread, (sampler, name))| {
            // What keeps one of these from being sampled keeps the presenting thread too, and is reported there.
            let (sample, stack) =
                with_look(template, sampler.look(template.weight, deadline, code).ok()??);
            Some((
                StackSample {
                    thread,
                    thread_name: Some(name.clone()),
                    role: role(thread),
                    ..sample
                },
                stack,
            ))
        });
        samples.collect()
    }
}
