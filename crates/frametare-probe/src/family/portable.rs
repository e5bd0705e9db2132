//! Finds our descendants in the system's list of processes.
//!
//! These systems keep no total that we can use for reaped children, so one that lives between two
//! samples is missed.

use std::{collections::HashSet, process, time::Duration};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Member;

#[derive(Default)]
pub(super) struct Tree {
    system: Option<System>,
    /// Ids and start times. A member stays one when its parent goes.
    ours: HashSet<(Pid, u64)>,
    /// The children that we had beforehand.
    inherited: HashSet<(Pid, u64)>,
    /// The process that all members descend from, until it has been looked up.
    root: Option<Pid>,
}

impl Tree {
    pub fn from_now() -> Self {
        let root = Some(Pid::from_u32(process::id()));
        let inherited = Self { root, ..Self::default() }
            .members()
            .iter()
            .map(|member| (Pid::from_u32(member.pid), member.started))
            .collect();
        Self { inherited, root, ..Self::default() }
    }

    pub fn below(root: u32) -> Self {
        Self { root: Some(Pid::from_u32(root)), ..Self::default() }
    }

    pub fn own_reaped_cpu_time(&mut self) -> Duration {
        Duration::ZERO
    }

    pub fn members(&mut self) -> Vec<Member> {
        self.system = self.system.take().or_else(|| System::new().ok());
        let Some(system) = &mut self.system else { return Vec::new() };
        system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing(),
        );

        let identity = |process: &sysinfo::Process| (process.pid(), process.start_time());
        self.ours.extend(self.root.take().and_then(|root| system.process(root)).map(identity));
        loop {
            // Windows keeps naming a dead parent, whose id may now be that of a younger process.
            let is_child = |process: &sysinfo::Process| {
                self.ours.iter().any(|(pid, started)| {
                    process.parent() == Some(*pid) && *started <= process.start_time()
                })
            };
            let new: Vec<_> = system
                .processes()
                .values()
                .filter(|process| is_child(process))
                .map(identity)
                .filter(|child| !self.ours.contains(child) && !self.inherited.contains(child))
                .collect();
            if new.is_empty() {
                break;
            }
            self.ours.extend(new);
        }
        self.ours.retain(|(pid, started)| {
            system.process(*pid).is_some_and(|process| process.start_time() == *started)
        });

        let is_frametare = |pid: &Pid| {
            system.process(*pid).is_some_and(|process| {
                process.name() == "frametare" || process.name() == "frametare.exe"
            })
        };
        let tools = Vec::from_iter(self.ours.iter().map(|(pid, _)| *pid).filter(is_frametare));
        if !tools.is_empty() {
            let command = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&tools), false, command);
        }
        let Some(this) = system.process(Pid::from_u32(process::id())) else { return Vec::new() };

        (self.ours.iter().filter_map(|(pid, _)| system.process(*pid)))
            .filter(|process| process.pid() != this.pid())
            .map(|process| Member {
                pid: process.pid().as_u32(),
                started: process.start_time(),
                cpu_time: (process.status() == ProcessStatus::Zombie).then_some(Duration::ZERO),
                reaped_cpu_time: Duration::ZERO,
                has_exited: process.status() == ProcessStatus::Zombie,
                is_daemon: process.session_id() != this.session_id(),
                is_mark: process.cmd().get(1).is_some_and(|word| word == "mark"),
            })
            .collect()
    }
}
