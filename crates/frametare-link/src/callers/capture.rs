//! Takes the calling thread's stack, in the app.
#![allow(unsafe_code)]

use std::{
    collections::BTreeMap,
    env,
    ffi::{CStr, OsStr, c_int, c_void},
    os::unix::ffi::OsStrExt,
    path::{self, PathBuf},
    ptr, slice,
    sync::{LazyLock, Mutex},
};

use crate::{
    sender::{self, Channel},
    state::lock,
    wire::{self, CALL_STACK_DEPTH, MAX_CALL_STACKS, Message, PROGRAM_ID, STACKS_VARIABLE},
};

/// Room for the hooks' own frames, which are left out.
const DEPTH_WITH_HOOKS: usize = CALL_STACK_DEPTH + 8;

struct Sent {
    stacks: BTreeMap<[usize; DEPTH_WITH_HOOKS], u32>,
    /// A module's id is its place here, from [`PROGRAM_ID`].
    modules: Vec<PathBuf>,
}

/// The number of the calling thread's stack. `None` without `--stacks`.
pub fn current() -> Option<u32> {
    static IS_WANTED: LazyLock<bool> = LazyLock::new(|| env::var_os(STACKS_VARIABLE).is_some());
    static SENT: Mutex<Sent> = Mutex::new(Sent { stacks: BTreeMap::new(), modules: Vec::new() });
    let channel = IS_WANTED.then(sender::channel)??;
    let mut addresses = [ptr::null_mut(); DEPTH_WITH_HOOKS];
    // SAFETY: it writes at most so many addresses.
    unsafe { libc::backtrace(addresses.as_mut_ptr(), DEPTH_WITH_HOOKS as c_int) };
    let addresses = addresses.map(|address| address as usize);

    let mut sent = lock(&SENT);
    if let Some(id) = sent.stacks.get(&addresses) {
        return Some(*id);
    }
    let id = Some(sent.stacks.len()).filter(|count| *count < MAX_CALL_STACKS)? as u32;
    sent.stacks.insert(addresses, id);
    sent.module_id(env::current_exe().ok()?, channel);
    let is_ours = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libframetare_"))
    };
    let places = addresses.into_iter().map_while(place_of).filter(|(path, _)| !is_ours(path));
    let mut frames = [(0, 0); CALL_STACK_DEPTH];
    for (frame, (path, address)) in frames.iter_mut().zip(places) {
        *frame = (sent.module_id(path, channel), address);
    }
    channel.push(Message::CallStack { id, frames });
    Some(id)
}

impl Sent {
    fn module_id(&mut self, path: PathBuf, channel: Channel) -> u16 {
        let known = self.modules.iter().position(|other| *other == path);
        let id = (known.unwrap_or(self.modules.len()) as u16).saturating_add(PROGRAM_ID);
        if known.is_none() {
            channel.push(Message::Module { id, path: wire::cut_start(&path.to_string_lossy()) });
            self.modules.push(path);
        }
        id
    }
}

/// The file that has this code, and its address there.
fn place_of(address: usize) -> Option<(PathBuf, u32)> {
    struct Search {
        address: u64,
        found: Option<(PathBuf, u64)>,
    }
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: `data` is the search below, and the loader describes an object that stays loaded meanwhile.
        let (search, object, segments, name) = unsafe {
            let object = &*object;
            let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            (&mut *data.cast::<Search>(), object, segments, CStr::from_ptr(object.dlpi_name))
        };
        let in_file = search.address.wrapping_sub(object.dlpi_addr as _);
        let mut loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        if loaded.any(|segment| in_file.wrapping_sub(segment.p_vaddr as _) < segment.p_memsz as _) {
            search.found = Some((OsStr::from_bytes(name.to_bytes()).into(), in_file));
        }
        search.found.is_some().into()
    }
    let mut search = Search { address: address as u64, found: None };
    // SAFETY: `visit` gets the type that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    let (name, in_file) = search.found?;
    // The loader has no name for the program.
    let path = if name.as_os_str().is_empty() { env::current_exe() } else { path::absolute(name) };
    Some((path.ok()?, in_file.try_into().ok()?))
}
