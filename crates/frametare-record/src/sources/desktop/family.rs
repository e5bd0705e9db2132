//! A launched command's processes, which several threads look at.

use std::{
    collections::HashSet,
    io,
    process::{Child, Command},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use frametare_core::Resources;
use frametare_probe::FamilyProbe;

pub(super) struct Member {
    pub pid: u32,
    /// Whether it has left our session. Such a process is neither waited for nor stopped.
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
        let mut state = self.lock();
        state.probe = counts_all_children.then(FamilyProbe::new);
        let child = command.spawn()?;
        state.probe.get_or_insert_with(|| FamilyProbe::of_child(child.id())).running();
        state.seen.insert(child.id());
        Ok(child)
    }

    pub fn leave_out_gpu(&self) {
        let mut state = self.lock();
        state.probe = state.probe.take().map(FamilyProbe::without_gpu);
    }

    /// `foreign_cpu_time` is left out.
    pub fn sample(&self, foreign_cpu_time: Duration) -> Resources {
        let State { probe: Some(probe), seen } = &mut *self.lock() else {
            return Resources::default();
        };
        probe.discount(foreign_cpu_time);
        let resources = probe.sample();
        seen.extend(probe.sampled_pids());
        resources
    }

    pub fn running(&self) -> Vec<Member> {
        let running = self.lock().probe.as_mut().map(FamilyProbe::running).unwrap_or_default();
        running.into_iter().map(|(pid, is_daemon)| Member { pid, is_daemon }).collect()
    }

    /// Whether this process is a member, or was seen to be one.
    pub fn contains(&self, pid: u32) -> bool {
        let was_seen = self.lock().seen.contains(&pid);
        was_seen || self.running().iter().any(|member| member.pid == pid)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
