//! Gives each new program an `LD_PRELOAD` that names this library if, and only if, it can be read.
//!
//! So the hooks get past a script that overwrites the variable, or a `make` that expands the `$` in
//! it. And the loader has nothing to complain of in a sandbox, or in a child of another user. A
//! program that is given none of frametare's variables, as by `env -i`, is left alone. Our entries in
//! `XDG_DATA_DIRS` and `ASAN_OPTIONS` are put back in the same way.
//!
//! These functions may run in the child of a `vfork`, so they only use the stack.

use core::{
    arch::naked_asm,
    ffi::{c_char, c_int},
    ptr,
};

use crate::{
    announce::{self, ENDING_EXEC},
    environment::{self, Environment, PathBuffer},
    loader::{self, Next, call_next},
};

const PRELOAD: &[u8] = b"LD_PRELOAD";
const OWN_FILE: &[u8] = b"/libframetare_preload.so";
const ASAN_OPTION: &[u8] = b"verify_asan_link_order=0";
const DEFAULT_DATA_DIRS: &[u8] = b"/usr/local/share:/usr/share";
/// A longer environment is passed on as it is.
const MAX_VARIABLES: usize = 1024;

unsafe extern "C" {
    fn access(path: *const c_char, mode: c_int) -> c_int;
}

/// Calls `start` with `list`, or with a corrected copy of it.
unsafe fn with_preload(list: usize, start: &mut dyn FnMut(usize) -> c_int) -> c_int {
    const R_OK: c_int = 4;
    // SAFETY: the app has passed it as an environment.
    let variables = unsafe { Environment::new(list as _) };
    let Some((variables, own)) = variables
        .as_ref()
        .and_then(|variables| Some((variables, variables.value_of(environment::OWN_ENTRY)?)))
    else {
        return start(list);
    };
    // SAFETY: the path is a C string.
    let is_readable = unsafe { access(loader::own_path(), R_OK) } == 0;
    let preload = is_readable.then_some(own);
    let is_preload_right =
        entries(variables, PRELOAD).filter(|entry| entry.ends_with(OWN_FILE)).eq(preload);
    let layer = variables.value_of(environment::LAYER_FOLDER);
    let lists = [
        (&b"XDG_DATA_DIRS"[..], DEFAULT_DATA_DIRS, layer),
        (b"ASAN_OPTIONS", b"", Some(ASAN_OPTION)),
    ];
    let additions = lists.map(|(name, default, entry)| {
        let entry = entry
            .filter(|entry| is_readable && entries(variables, name).all(|other| other != *entry))?;
        Some(Addition { name, default, entry })
    });
    if is_preload_right && additions.iter().all(Option::is_none) {
        return start(list);
    }
    start_with_entries(variables, preload, additions, start).unwrap_or_else(|| start(list))
}

/// An entry that a variable's list lacks.
struct Addition<'a> {
    name: &'a [u8],
    /// What the list stands for while it is unset.
    default: &'a [u8],
    entry: &'a [u8],
}

fn entries<'a>(
    variables: &'a Environment,
    name: &[u8],
) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let list = variables.value_of(name).unwrap_or_default();
    list.split(|byte| matches!(byte, b':' | b' ')).filter(|entry| !entry.is_empty())
}

/// Writes `NAME=entry:entry`, or nothing if there are no entries.
fn write_list<'a>(
    text: &mut PathBuffer,
    name: &[u8],
    entries: impl Iterator<Item = &'a [u8]>,
) -> Option<()> {
    entries.filter(|entry| !entry.is_empty()).enumerate().try_for_each(|(index, entry)| {
        let start: [&[u8]; 2] = if index == 0 { [name, b"="] } else { [b"", b":"] };
        start.into_iter().chain([entry]).try_for_each(|part| text.push(part))
    })
}

/// `None` if the copy does not fit. It is a function of its own, so that only this case takes much stack.
#[inline(never)]
fn start_with_entries(
    variables: &Environment,
    own: Option<&[u8]>,
    additions: [Option<Addition>; 2],
    start: &mut dyn FnMut(usize) -> c_int,
) -> Option<c_int> {
    let mut texts = [const { PathBuffer::new() }; 3];
    let [preload, others @ ..] = &mut texts;
    write_list(
        preload,
        PRELOAD,
        entries(variables, PRELOAD).filter(|entry| !entry.ends_with(OWN_FILE)).chain(own),
    )?;
    for (text, Addition { name, default, entry }) in
        others.iter_mut().zip(additions.iter().flatten())
    {
        let list = variables.value_of(name).filter(|list| !list.is_empty()).unwrap_or(default);
        write_list(text, name, [list, entry].into_iter())?;
    }
    let is_kept = |text: &_| {
        let mut changed = additions.iter().flatten().map(|addition| addition.name).chain([PRELOAD]);
        // SAFETY: each variable is a C string.
        changed.all(|name| unsafe { environment::value_in(*text, name) }.is_none())
    };
    let new =
        texts.iter_mut().filter(|text| !text.is_empty()).map(|text| text.as_mut_ptr().cast_const());
    let mut copy = [ptr::null(); MAX_VARIABLES + 1];
    for (index, variable) in variables.variables().filter(is_kept).chain(new).enumerate() {
        *copy.get_mut(..MAX_VARIABLES)?.get_mut(index)? = variable;
    }
    Some(start(copy.as_ptr() as usize))
}

/// `arguments` gives those of `function`, for an environment.
unsafe fn exec(function: Next, list: usize, arguments: impl Fn(usize) -> [usize; 6]) -> c_int {
    // SAFETY: the app's own arguments go down.
    announce::announced(ENDING_EXEC, || unsafe {
        with_preload(list, &mut |list| call_next(function, arguments(list)))
    })
}

/// For a function that passes the process's own environment on. `explicit` is its form that takes one.
unsafe fn exec_inheriting(function: Next, explicit: Next, file: usize, words: usize) -> c_int {
    let own = Environment::current().map_or(0, |variables| variables.0 as usize);
    // SAFETY: the app's own arguments go down.
    announce::announced(ENDING_EXEC, || unsafe {
        with_preload(own, &mut |list| {
            call_next(if list == own { function } else { explicit }, [file, words, list, 0, 0, 0])
        })
    })
}

macro_rules! exports {
    ($(fn $name:ident($($argument:ident),*) $body:block)*) => {$(
        #[cfg_attr(feature = "export", unsafe(no_mangle))]
        unsafe extern "C" fn $name($($argument: usize),*) -> c_int {
            // SAFETY: the app's own arguments go down.
            unsafe { $body }
        }
    )*};
}

exports! {
    fn execve(file, words, list) { exec(Next::Execve, list, |list| [file, words, list, 0, 0, 0]) }
    fn execvpe(file, words, list) { exec(Next::Execvpe, list, |list| [file, words, list, 0, 0, 0]) }
    fn fexecve(file, words, list) { exec(Next::Fexecve, list, |list| [file, words, list, 0, 0, 0]) }
    fn execveat(folder, file, words, list, flags) {
        exec(Next::Execveat, list, |list| [folder, file, words, list, flags, 0])
    }
    fn execv(file, words) { with_words::<false>(file, words) }
    fn execvp(file, words) { with_words::<true>(file, words) }
    fn posix_spawn(pid, file, actions, options, words, list) {
        with_preload(list, &mut |list| call_next(Next::Spawn, [pid, file, actions, options, words, list]))
    }
    fn posix_spawnp(pid, file, actions, options, words, list) {
        with_preload(list, &mut |list| call_next(Next::Spawnp, [pid, file, actions, options, words, list]))
    }
}

unsafe extern "C" fn with_words<const SEARCHES_PATH: bool>(file: usize, words: usize) -> c_int {
    let (function, explicit) =
        if SEARCHES_PATH { (Next::Execvp, Next::Execvpe) } else { (Next::Execv, Next::Execve) };
    // SAFETY: the app's own arguments go down.
    unsafe { exec_inheriting(function, explicit, file, words) }
}

unsafe extern "C" fn with_words_and_list(file: usize, words: *const usize) -> c_int {
    // SAFETY: the words end in a null pointer, and the environment follows that.
    unsafe {
        let count = (0..).take_while(|index| *words.add(*index) != 0).count();
        exec(Next::Execve, *words.add(count + 1), |list| [file, words as usize, list, 0, 0, 0])
    }
}

/// Each takes its words as arguments. Those in registers are put just below those on the stack, which makes an array.
macro_rules! variadic_exports {
    ($($name:ident => $target:expr;)*) => {$(
        #[unsafe(naked)]
        #[cfg_attr(feature = "export", unsafe(no_mangle))]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                "endbr64",
                "pop rax",
                "push r9", "push r8", "push rcx", "push rdx", "push rsi",
                "mov rsi, rsp",
                "push rax",
                "call {target}",
                "pop rcx",
                "add rsp, 40",
                "push rcx",
                "ret",
                target = sym $target,
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!(
                "stp x29, x30, [sp, #-80]!",
                "mov x29, sp",
                "str x1, [sp, #24]",
                "stp x2, x3, [sp, #32]",
                "stp x4, x5, [sp, #48]",
                "stp x6, x7, [sp, #64]",
                "add x1, sp, #24",
                "bl {target}",
                "ldp x29, x30, [sp], #80",
                "ret",
                target = sym $target,
            );
        }
    )*};
}

variadic_exports! {
    execl => with_words::<false>;
    execlp => with_words::<true>;
    execle => with_words_and_list;
}
