//! A process and its descendants, read as one.

mod cpu_account;
#[cfg_attr(target_os = "linux", path = "family/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "family/portable.rs")]
mod tree;

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use self::{
    cpu_account::{CpuAccount, Usage},
    tree::Tree,
};
use crate::{
    Resources,
    gpu::{self, Gpu, GpuCondition},
    load_percent,
    memory::MemoryAccount,
    process::Process,
};

/// How many members keep their files open between samples. A large family must leave descriptors
/// for the recording.
const MAX_OPEN_MEMBERS: usize = 16;

/// Reads the children that this process gets from now on, their children, and so on.
///
/// Children that it has already, which a shell can hand down through `exec`, are not counted.
///
/// On Linux a page that several members hold counts once. Shared memory that this process has mapped
/// when it makes the probe is its own, and is left out.
///
/// On Linux, make this process a subreaper to keep the orphans of a launcher that exits in view.
pub struct FamilyProbe {
    tree: Tree,
    members: HashMap<u32, Option<Process>>,
    cpu: CpuAccount,
    memory: MemoryAccount,
    /// The CPU time that is still to be left out.
    discount: Duration,
    gpu: Option<Gpu>,
    sampled_at: Instant,
}

impl Default for FamilyProbe {
    fn default() -> Self {
        Self::new()
    }
}

impl FamilyProbe {
    /// Reads all children from now on. Call it just before the launch: all of a member's CPU time counts from now.
    pub fn new() -> Self {
        Self::from_tree(Tree::from_now())
    }

    /// Reads only this new child and its descendants, and none of this process's other children.
    ///
    /// A descendant that is orphaned before a call has seen it is missed.
    pub fn for_child(pid: u32) -> Self {
        Self::from_tree(Tree::below(pid))
    }

    fn from_tree(mut tree: Tree) -> Self {
        Self {
            cpu: CpuAccount::starting_at(tree.own_reaped_cpu_time()),
            memory: MemoryAccount::new(),
            discount: Duration::ZERO,
            tree,
            members: HashMap::new(),
            gpu: Some(Gpu::new()),
            sampled_at: Instant::now(),
        }
    }

    /// Skips the GPU counters, which cost the most to read.
    pub fn without_gpu(self) -> Self {
        Self { gpu: None, ..self }
    }

    /// Leaves out so much of the members' CPU time, which they spent for the recorder.
    pub fn discount(&mut self, cpu_time: Duration) {
        self.discount += cpu_time;
    }

    /// The ids of the members that are running, each with whether it has left our session, as a daemon does.
    pub fn running(&mut self) -> Vec<(u32, bool)> {
        self.tree
            .members()
            .iter()
            .filter(|member| !member.has_exited)
            .map(|member| (member.pid, member.is_daemon))
            .collect()
    }

    /// The ids of the members that the last [`FamilyProbe::sample`] read.
    pub fn sampled_pids(&self) -> impl Iterator<Item = u32> {
        self.members.keys().copied()
    }

    /// Whether a sample may have counted pages twice, because it could not read which of them the members share.
    pub fn may_have_overcounted(&self) -> bool {
        self.memory.may_have_overcounted()
    }

    /// As [`Probe::gpu_condition`](crate::Probe::gpu_condition).
    pub fn gpu_condition(&mut self) -> GpuCondition {
        gpu::condition_of(self.gpu.as_mut(), Instant::now())
    }

    /// The members' memory now, and their loads since the previous call or since [`FamilyProbe::new`].
    pub fn sample(&mut self) -> Resources {
        let own_reaped = self.tree.own_reaped_cpu_time();
        let found = self.tree.members();
        let mut known = std::mem::take(&mut self.members);
        let (mut usages, mut all_read) = (HashMap::new(), true);
        for member in found.into_iter().filter(|member| !member.is_mark) {
            // Kept from before, a `Process` fails if its id has gone to another.
            let mut process = known.remove(&member.pid).flatten();
            let counters = process.as_mut().and_then(|process| process.read().ok()).or_else(|| {
                process = Process::open(member.pid).ok();
                process.as_mut()?.read().ok()
            });
            let own = counters.as_ref().and_then(|counters| counters.cpu_time).or(member.cpu_time);
            all_read &= own.is_some();
            if let Some(own) = own {
                let usage = Usage { own, reaped: member.reaped_cpu_time };
                usages.insert((member.pid, member.started), usage);
            }
            if let Some(counters) = &counters {
                #[cfg(target_os = "linux")]
                self.memory.add_member(member.pid, &member.stat, counters);
                #[cfg(not(target_os = "linux"))]
                self.memory.add(member.pid, counters);
            }
            let stays_open = self.members.len() < MAX_OPEN_MEMBERS;
            if let Some(process) = process {
                self.members.insert(member.pid, stays_open.then_some(process));
            }
        }

        let now = Instant::now();
        let wall = now - std::mem::replace(&mut self.sampled_at, now);
        let has_reading = all_read && !usages.is_empty();
        let cpu_time = self.cpu.time_since_last(usages, own_reaped);
        let discounted = self.discount.min(cpu_time);
        self.discount -= discounted;
        Resources {
            cpu_percent: load_percent(cpu_time - discounted, wall).filter(|_| has_reading),
            memory_bytes: self.memory.take_total(now),
            gpu_percent: self.gpu.as_mut().and_then(|gpu| {
                gpu.busiest_percent(&Vec::from_iter(self.members.keys().copied()), now)
            }),
        }
    }
}

/// A descendant, as the list of processes has it.
struct Member {
    pid: u32,
    /// In any unit. With the id, it tells one process from every other.
    started: u64,
    /// Coarse, but there even for a process that has exited and waits to be reaped.
    cpu_time: Option<Duration>,
    /// The CPU time of the children that it has reaped, where the system adds that up.
    reaped_cpu_time: Duration,
    has_exited: bool,
    is_daemon: bool,
    /// Whether it is `frametare mark`, which a script runs and which is no part of the app.
    is_mark: bool,
    #[cfg(target_os = "linux")]
    stat: frametare_core::device::procfs::Stat,
}
