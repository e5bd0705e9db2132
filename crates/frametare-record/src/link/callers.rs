//! Names the function that made each group of GPU objects, under `record --stacks`.
//!
//! The hooks number each distinct call stack, and send it once. A group's site ends in that number,
//! and the function's name goes in its place.

use std::{cell::OnceCell, cmp::Reverse, collections::HashMap, path::PathBuf, sync::Arc};

use frametare_core::ObjectGroup;
use frametare_link::protocol::{CALLER_SEPARATOR, MAX_CALL_STACKS, PROGRAM_ID};

/// The calls that made a GPU object.
#[derive(Clone)]
pub struct CallStack {
    /// The process's program.
    pub program: PathBuf,
    /// Each return address as a file and an address in it, the innermost first.
    pub frames: Vec<(PathBuf, u64)>,
}

/// Names the app's own function in a call stack.
pub type NameCaller = dyn Fn(&CallStack) -> Option<String> + Send + Sync;

/// One process's call stacks.
#[derive(Default)]
pub(crate) struct CallStacks {
    pub name: Option<Arc<NameCaller>>,
    modules: HashMap<u16, PathBuf>,
    /// Each with its function, once that has been looked for.
    stacks: HashMap<u32, (CallStack, OnceCell<Option<String>>)>,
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
            let stack = CallStack { program, frames: frames.collect() };
            self.stacks.insert(id, (stack, OnceCell::new()));
        }
    }

    /// Several stacks may lead through one function, and are then one group.
    pub fn name_and_merge(&self, groups: Vec<ObjectGroup>) -> Vec<ObjectGroup> {
        if !groups.iter().any(|group| group.site.contains(CALLER_SEPARATOR)) {
            return groups;
        }
        let mut merged = Vec::<ObjectGroup>::new();
        for mut group in groups {
            if let Some((description, id)) = group.site.rsplit_once(CALLER_SEPARATOR) {
                let made_by = self.name_of(id).map(|name| format!("made by {name}"));
                let parts = [Some(description).filter(|text| !text.is_empty()), made_by.as_deref()];
                group.site = Vec::from_iter(parts.into_iter().flatten()).join(", ");
            }
            let is_alike = |other: &&mut ObjectGroup| {
                (&other.kind, &other.label, &other.site) == (&group.kind, &group.label, &group.site)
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

    fn name_of(&self, id: &str) -> Option<String> {
        let (stack, function) = self.stacks.get(&id.parse().ok()?)?;
        function.get_or_init(|| self.name.as_ref()?(stack)).clone()
    }
}
