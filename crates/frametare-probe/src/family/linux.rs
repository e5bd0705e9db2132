//! Finds our descendants in `/proc`.
//!
//! Not every kernel lists a process's children, and reading every process's parent twice a second
//! would cost more than all the rest. So each process is looked at once, when it first appears.

use std::{
    collections::HashMap,
    fs::{self, File},
    os::unix::fs::{DirEntryExt, FileExt},
    process,
    time::Duration,
};

use frametare_core::device::procfs::Stat;

use super::{MAX_OPEN_MEMBERS, Member};

#[derive(Default)]
pub(super) struct Tree {
    seen: HashMap<u32, Seen>,
    /// The last id that the kernel had given out at each of the last two scans.
    newest_ids: [Option<u32>; 2],
    loadavg: ProcFile,
    own_stat: ProcFile,
    session: u32,
    /// The child that all members descend from. With `None`, every new child of ours is a member.
    root: Option<u32>,
    /// Whether the root has been found. Its id may later be another process's.
    has_seen_root: bool,
    /// The ids and start times of the children that we had beforehand.
    inherited: Vec<(u32, u64)>,
}

#[derive(Default)]
struct Seen {
    /// The inode of its folder, which changes if its id is reused.
    inode: u64,
    is_member: bool,
    /// Only a member's is ever opened.
    stat: ProcFile,
}

/// A file in `/proc` that stays open, since opening it costs more than reading it.
#[derive(Default)]
struct ProcFile(Option<File>);

impl ProcFile {
    fn read<T>(
        &mut self,
        path: impl FnOnce() -> String,
        parse: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let file = self.0.take().or_else(|| File::open(path()).ok())?;
        let mut buffer = [0; 1024];
        let length = self.0.insert(file).read_at(&mut buffer, 0).ok()?;
        parse(&buffer[..length])
    }

    fn read_stat(&mut self, pid: u32) -> Option<Stat> {
        self.read(|| format!("/proc/{pid}/stat"), Stat::parse)
    }
}

impl Tree {
    pub fn from_now() -> Self {
        let session = stat(process::id()).map_or(0, |stat| stat.session);
        let inherited =
            Self::default().members().iter().map(|member| (member.pid, member.started)).collect();
        Self { session, inherited, ..Self::default() }
    }

    pub fn below(root: u32) -> Self {
        let session = stat(process::id()).map_or(0, |stat| stat.session);
        Self { session, root: Some(root), ..Self::default() }
    }

    /// Zero where we may have other children, whose time would be mixed into it.
    pub fn own_reaped_cpu_time(&mut self) -> Duration {
        if !self.inherited.is_empty() || self.root.is_some() {
            return Duration::ZERO;
        }
        self.own_stat.read_stat(process::id()).map_or(Duration::ZERO, |stat| stat.reaped)
    }

    pub fn members(&mut self) -> Vec<Member> {
        // A process gets its id a moment before its folder, so one quiet scan follows each busy one.
        let newest = self.loadavg.read(
            || "/proc/loadavg".into(),
            |text| str::from_utf8(text).ok()?.split_whitespace().nth(4)?.parse().ok(),
        );
        // Sandboxes that make this file up say 0.
        if newest.is_none_or(|id| id == 0) || self.newest_ids != [newest; 2] {
            self.scan();
            self.newest_ids = [self.newest_ids[1], newest];
        }
        let mut ours = Vec::from_iter(self.seen.iter_mut().filter(|(_, seen)| seen.is_member));
        // Parents first, as far as ids tell: a child that is reaped meanwhile is then not counted twice.
        ours.sort_unstable_by_key(|(pid, _)| **pid);
        let member = |(place, (&pid, seen)): (usize, (&u32, &mut Seen))| {
            let file =
                if place < MAX_OPEN_MEMBERS { &mut seen.stat } else { &mut ProcFile::default() };
            let (stat, is_frametare) = file.read(
                || format!("/proc/{pid}/stat"),
                |line| {
                    Some((
                        Stat::parse(line)?,
                        line.split(|byte| *byte == b' ').nth(1)? == b"(frametare)",
                    ))
                },
            )?;
            Some(Member {
                pid,
                started: stat.started,
                cpu_time: Some(stat.own),
                reaped_cpu_time: stat.reaped,
                has_exited: stat.has_exited(),
                is_daemon: stat.session != self.session,
                is_mark: is_frametare && is_mark(pid),
                stat,
            })
        };
        ours.into_iter().enumerate().filter_map(member).collect()
    }

    fn scan(&mut self) {
        let Ok(entries) = fs::read_dir("/proc") else { return };
        let mut before = std::mem::take(&mut self.seen);
        let mut parents = HashMap::new();
        for entry in entries.flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let known = before.remove(&pid).filter(|seen| seen.inode == entry.ino());
            if known.is_none() {
                let new = stat(pid).filter(|stat| !self.inherited.contains(&(pid, stat.started)));
                parents.extend(new.map(|stat| (pid, stat.parent)));
            }
            self.seen.insert(
                pid,
                known.unwrap_or_else(|| Seen { inode: entry.ino(), ..Seen::default() }),
            );
        }
        if let Some(root) = self.root.filter(|_| !std::mem::replace(&mut self.has_seen_root, true))
        {
            self.seen.entry(root).and_modify(|seen| seen.is_member = true);
        }
        for (&pid, &parent) in &parents {
            // Up through the other newcomers. The bound is for a loop, which reused ids could make.
            let mut ancestors =
                std::iter::successors(Some(parent), |ancestor| parents.get(ancestor).copied())
                    .take(parents.len() + 1);
            if ancestors.any(|ancestor| {
                (ancestor == process::id() && self.root.is_none())
                    || self.seen.get(&ancestor).is_some_and(|seen| seen.is_member)
            }) {
                self.seen.entry(pid).and_modify(|seen| seen.is_member = true);
            } else if parent != 0 && !self.seen.contains_key(&parent) {
                // Its parent ended as we looked. Next time it will have been adopted.
                self.seen.remove(&pid);
            }
        }
    }
}

fn stat(pid: u32) -> Option<Stat> {
    ProcFile::default().read_stat(pid)
}

fn is_mark(pid: u32) -> bool {
    let is_mark = |words: &[u8]| Some(words.split(|byte| *byte == 0).nth(1)? == b"mark");
    ProcFile::default().read(|| format!("/proc/{pid}/cmdline"), is_mark) == Some(true)
}
