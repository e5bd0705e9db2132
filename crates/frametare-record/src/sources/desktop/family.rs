//! A launched command's processes, which several threads look at.

use std::{
    collections::HashSet,
    io,
    process::{Child, Command},
    sync::Mutex,
    time::Duration,
};

use frametare_core::Resources;
use frametare_probe::{FamilyProbe, GpuCondition};

use crate::lock::lock;

pub(super) struct Member {
    pub pid: u32,
    /// Whether it has left our session. Such a process is waited for and stopped only if it draws.
    pub is_daemon: bool,
}

#[derive(Default)]
pub(super) struct Family(Mutex<State>);

#[derive(Default)]
struct State {
    probe: Option<FamilyProbe>,
    /// Every process that has been seen in it.
    seen: HashSet<u32>,
}

impl Family {
    /// With `counts_all_children`, any child that this process gets from now on is a member.
    pub fn spawn(&self, command: &mut Command, counts_all_children: bool) -> io::Result<Child> {
        let mut state = lock(&self.0);
        state.probe = counts_all_children.then(FamilyProbe::new);
        let child = command.spawn()?;
        state.probe.get_or_insert_with(|| FamilyProbe::for_child(child.id())).running();
        state.seen.insert(child.id());
        Ok(child)
    }

    pub fn leave_out_gpu(&self) {
        let mut state = lock(&self.0);
        state.probe = state.probe.take().map(FamilyProbe::without_gpu);
    }

    /// `foreign_cpu_time` is left out.
    pub fn sample(&self, foreign_cpu_time: Duration) -> Resources {
        let State { probe: Some(probe), seen } = &mut *lock(&self.0) else {
            return Resources::default();
        };
        probe.discount(foreign_cpu_time);
        let resources = probe.sample();
        seen.extend(probe.sampled_pids());
        resources
    }

    pub fn gpu_condition(&self) -> GpuCondition {
        lock(&self.0).probe.as_mut().map(FamilyProbe::gpu_condition).unwrap_or_default()
    }

    pub fn may_have_overcounted(&self) -> bool {
        lock(&self.0).probe.as_ref().is_some_and(FamilyProbe::may_have_overcounted)
    }

    pub fn running(&self) -> Vec<Member> {
        let running = lock(&self.0).probe.as_mut().map(FamilyProbe::running).unwrap_or_default();
        running.into_iter().map(|(pid, is_daemon)| Member { pid, is_daemon }).collect()
    }

    /// Whether this process is a member, or was seen to be one.
    pub fn contains(&self, pid: u32) -> bool {
        let was_seen = lock(&self.0).seen.contains(&pid);
        was_seen || self.running().iter().any(|member| member.pid == pid)
    }
}
