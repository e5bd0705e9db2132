//! Finds the return addresses in a copy of a stack. It uses `.eh_frame`, and so needs no frame pointers.

use std::{collections::HashMap, fs::File, os::unix::fs::FileExt, path::Path, sync::Arc};

use framehop::{
    FrameAddress, Unwinder,
    x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64},
};
use frametare_core::MAX_STACK_DEPTH;
use procfs::process::{MMPermissions, MMapPath, MemoryMap};

use super::{module::Module, own::is_own_module, snapshot::Snapshot, thread::Thread};

/// Stands for a frame pointer that is not known. Nothing can be read there.
const UNKNOWN_BP: u64 = 1 << 62;

/// An address in a module's file. For a caller, it lies within the call.
#[derive(Clone)]
pub struct CodeAddress {
    pub module: Arc<Module>,
    pub address: u64,
    /// Whether the module can hold the app's own code.
    pub is_own: bool,
}

/// A module, as one process has it.
#[derive(Clone)]
struct Mapped {
    module: Arc<Module>,
    /// Kept, since working it out takes far longer than unwinding a frame.
    is_own: bool,
}

pub struct Unwound {
    pub places: Vec<CodeAddress>,
    /// Whether it ended early for lack of the frame pointer.
    pub needs_bp: bool,
    /// Whether it ended at an address with no known code, as in a library that has just been loaded.
    pub met_unknown_code: bool,
}

/// The files that have been read, by device and inode. Processes share them.
#[derive(Default)]
pub struct Modules {
    files: HashMap<((i32, i32), u64), Arc<Module>>,
    generated: Option<Arc<Module>>,
}

/// The code of one process.
#[derive(Default)]
pub struct AddressSpace {
    pub program: Option<Arc<Path>>,
    /// Each with its module, once an address has been found in it.
    mappings: Vec<(MemoryMap, Option<Mapped>)>,
    unwinder: UnwinderX86_64<Arc<[u8]>>,
    cache: CacheX86_64,
}

impl AddressSpace {
    /// Libraries come and go.
    pub fn refresh(&mut self, thread: &Thread) {
        let Ok(maps) = thread.process.maps() else { return };
        let code = Vec::from_iter(
            maps.into_iter().filter(|map| map.perms.contains(MMPermissions::EXECUTE)),
        );
        if !code.is_empty() && !code.iter().eq(self.mappings.iter().map(|(map, _)| map)) {
            self.program = thread.process.exe().ok().map(Into::into).or(self.program.take());
            self.mappings = code.into_iter().map(|map| (map, None)).collect();
            self.unwinder = UnwinderX86_64::new();
        }
    }

    /// The file names of its program and its libraries.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.mappings.iter().filter_map(|(map, _)| match &map.pathname {
            MMapPath::Path(path) => path.file_name()?.to_str(),
            _ => None,
        })
    }

    pub fn unwind(
        &mut self,
        snapshot: &Snapshot,
        thread: &Thread,
        modules: &mut Modules,
    ) -> Unwound {
        let position = snapshot.position;
        let mut registers =
            UnwindRegsX86_64::new(position.ip, position.sp, snapshot.bp.unwrap_or(UNKNOWN_BP));
        let mut address = FrameAddress::from_instruction_pointer(position.ip);
        let mut places = Vec::new();
        while places.len() < MAX_STACK_DEPTH
            && let Some(place) = self.place_of(address.address_for_lookup(), thread, modules)
        {
            places.push(place);
            let read = &mut |address| snapshot.word_at(address).ok_or(());
            match self.unwinder.unwind_frame(address, &mut registers, &mut self.cache, read) {
                Ok(caller)
                    if let Some(caller) = caller.and_then(FrameAddress::from_return_address) =>
                {
                    address = caller
                }
                ended => {
                    return Unwound {
                        places,
                        met_unknown_code: false,
                        needs_bp: ended.is_err() && registers.bp() == UNKNOWN_BP,
                    };
                }
            }
        }
        Unwound { met_unknown_code: places.len() < MAX_STACK_DEPTH, places, needs_bp: false }
    }

    /// `None` if there is no code at `address`.
    fn place_of(
        &mut self,
        address: u64,
        thread: &Thread,
        modules: &mut Modules,
    ) -> Option<CodeAddress> {
        let has_address = |map: &MemoryMap| (map.address.0..map.address.1).contains(&address);
        let (map, mapped) = self.mappings.iter_mut().find(|(map, _)| has_address(map))?;
        let is_new = mapped.is_none();
        let load = || {
            let program = self.program.as_deref();
            let module = modules.load(map, thread, program);
            Mapped { is_own: is_own_module(&module.path, program.unwrap_or("".as_ref())), module }
        };
        let Mapped { module, is_own } = mapped.get_or_insert_with(load).clone();
        if module.is_generated {
            return Some(CodeAddress { module, address, is_own });
        }
        let in_file = module.address_of(address - map.address.0 + map.offset);
        if is_new {
            let (range, bias) = (map.address.0..map.address.1, address.wrapping_sub(in_file));
            self.unwinder.add_module(framehop::Module::new(
                module.name(),
                range,
                bias,
                module.unwind_tables(),
            ));
        }
        Some(CodeAddress { module, address: in_file, is_own })
    }
}

impl Modules {
    fn load(&mut self, map: &MemoryMap, thread: &Thread, program: Option<&Path>) -> Arc<Module> {
        match &map.pathname {
            // .NET maps the code that it makes from a file in memory.
            MMapPath::Path(path) if !path.to_string_lossy().starts_with("/memfd:") => {
                // The process may have a root of its own, and its program may have been replaced.
                let in_proc = if Some(&**path) == program {
                    "exe".into()
                } else {
                    format!("root{}", path.display())
                };
                let open = || File::open(format!("/proc/{}/{in_proc}", thread.process.pid)).ok();
                let known = self.files.entry((map.dev, map.inode));
                known.or_insert_with(|| Module::from_file(path, open()).into()).clone()
            }
            MMapPath::Vdso => {
                let mut bytes = vec![0; (map.address.1 - map.address.0) as usize];
                _ = thread.memory.read_exact_at(&mut bytes, map.address.0);
                Module::from_image("[vdso]", &bytes).into()
            }
            _ => self.generated.get_or_insert_with(|| Module::of_generated_code().into()).clone(),
        }
    }
}
