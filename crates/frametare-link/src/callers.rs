//! Groups GPU objects by the function that made them, under `record --stacks`.
//!
//! The hooks number each distinct call stack, and send it once. A group's site ends in that number,
//! and the recorder puts the function's name in its place.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod capture;

use std::{cmp::Reverse, collections::HashMap, path::PathBuf, sync::Arc};

use frametare_core::Group;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::capture::current;

/// Set for a command that is recorded with `--stacks`.
pub const VARIABLE: &str = "FRAMETARE_STACKS";
/// Comes before the number. No description has it.
const SEPARATOR: char = '\u{1f}';
/// Objects from further stacks have no function.
const MAX_CALL_STACKS: usize = 4096;
const PROGRAM_ID: u16 = 1;

/// The number of the calling thread's stack. `None` without `--stacks`.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn current() -> Option<u32> {
    None
}

/// The site of a group that has this description, and was made by this call stack.
pub fn site(description: &str, caller: u32) -> String {
    format!("{description}{SEPARATOR}{caller}")
}

/// A call stack in a recorded process.
#[derive(Clone, Debug)]
pub struct CallStack {
    /// The process's program.
    pub program: PathBuf,
    /// Each return address, as a file and an address in it. The innermost comes first.
    pub frames: Vec<(PathBuf, u64)>,
}

/// Names the app's own function in a call stack.
pub type NameCaller = dyn Fn(CallStack) -> Option<String> + Send + Sync;

enum Known {
    Unnamed(CallStack),
    Named(Option<String>),
}

/// The recorder's table of one process's call stacks.
#[derive(Default)]
pub(crate) struct CallStacks {
    pub name: Option<Arc<NameCaller>>,
    modules: HashMap<u16, PathBuf>,
    stacks: HashMap<u32, Known>,
}

impl CallStacks {
    pub fn add_module(&mut self, id: u16, path: &str) {
        self.modules.insert(id, path.into());
    }

    pub fn add(&mut self, id: u32, frames: &[(u16, u32)]) {
        let frames = frames.iter().map_while(|(module, address)| {
            Some((self.modules.get(module)?.clone(), u64::from(*address)))
        });
        let program = self.modules.get(&PROGRAM_ID).cloned().unwrap_or_default();
        if self.stacks.len() < MAX_CALL_STACKS {
            self.stacks.insert(id, Known::Unnamed(CallStack { program, frames: frames.collect() }));
        }
    }

    /// Several stacks may lead through one function, and are then one group.
    pub fn name_and_merge(&mut self, groups: Vec<Group>) -> Vec<Group> {
        if !groups.iter().any(|group| group.site.contains(SEPARATOR)) {
            return groups;
        }
        let mut merged = Vec::<Group>::new();
        for mut group in groups {
            if let Some((description, id)) = group.site.rsplit_once(SEPARATOR) {
                let made_by = self.name_of(id).map(|name| format!("made by {name}"));
                let parts = [Some(description).filter(|it| !it.is_empty()), made_by.as_deref()];
                group.site = Vec::from_iter(parts.into_iter().flatten()).join(", ");
            }
            let is_alike = |it: &&mut Group| {
                (&it.kind, &it.label, &it.site) == (&group.kind, &group.label, &group.site)
            };
            match merged.iter_mut().find(is_alike) {
                Some(known) => {
                    known.count = known.count.saturating_add(group.count);
                    known.bytes = known.bytes.saturating_add(group.bytes);
                }
                None => merged.push(group),
            }
        }
        merged.sort_by_key(|group| Reverse(group.bytes));
        merged
    }

    fn name_of(&mut self, id: &str) -> Option<String> {
        let known = self.stacks.get_mut(&id.parse().ok()?)?;
        let name = match known {
            Known::Named(name) => return name.clone(),
            Known::Unnamed(stack) => self.name.as_ref()?(stack.clone()),
        };
        *known = Known::Named(name.clone());
        name
    }
}
