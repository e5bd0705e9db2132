//! The functions that an app is given in place of the driver's.
//!
//! One name can stand for several functions in a process, such as libGL's and MangoHud's. So each
//! function gets a thunk of its own, which remembers it.

use core::{
    arch::naked_asm,
    ffi::c_int,
    mem,
    sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::*},
};

use crate::{
    announce, environment, first_draw,
    functions::{AnyFunction, Arguments, FOR_FRAMES, FOR_INPUT, Function, Handler},
    input, loader, waits,
};

/// Enough for seven libraries to provide each hooked name.
const THUNK_COUNT: usize = 1024;
const THUNK_BYTES: usize = 16;

/// The thunks read its first two fields.
#[repr(C, align(16))]
struct Slot {
    /// The driver's function, or 0 while the slot is free.
    real: AtomicUsize,
    /// One more than the [`Function`], or 0 until that is stored.
    function: AtomicU8,
    /// Whether `real` is a library's symbol. Other functions may be in code that a driver generated.
    is_symbol: AtomicBool,
}

/// The address of the slots, or 0. They are mapped at need, so that other processes start sooner.
static SLOTS: AtomicUsize = AtomicUsize::new(0);
/// No slot from here on has ever been used.
static USED_SLOTS: AtomicUsize = AtomicUsize::new(0);
static GROUPS: AtomicU8 = AtomicU8::new(FOR_FRAMES);

unsafe extern "C" {
    fn mmap(
        address: usize,
        bytes: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> isize;
}

fn slots() -> &'static [Slot] {
    // SAFETY: the address is null or that of the mapping below, which stays. Zeros are free slots.
    unsafe { (SLOTS.load(Acquire) as *const [Slot; THUNK_COUNT]).as_ref() }.map_or(&[], |all| all)
}

fn map_slots() {
    const READ_WRITE: c_int = 3;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    if SLOTS.load(Acquire) == 0 {
        // SAFETY: the system chooses the address.
        let address = unsafe {
            mmap(0, THUNK_COUNT * size_of::<Slot>(), READ_WRITE, PRIVATE_ANONYMOUS, -1, 0)
        };
        _ = SLOTS.compare_exchange(0, address.max(0) as usize, AcqRel, Acquire);
    }
}

/// Has this group of functions hooked too.
pub fn add_group(group: u8) {
    GROUPS.fetch_or(group, Relaxed);
}

/// `None` unless the function of this name is hooked.
pub fn function_named(name: &[u8]) -> Option<Function> {
    let may_be_hooked = matches!(
        name,
        [b'g' | b'w', b'l', ..]
            | [b'e', b'g', b'l', ..]
            | [b'x', b'c', b'b', ..]
            | [b'X', ..]
            | [b'S', b'D', b'L', ..]
            | [b'_', b'Z', b'N', _, _, b'Q', ..]
    );
    may_be_hooked.then(|| Function::named(name, GROUPS.load(Relaxed)))?
}

fn used_slots() -> impl Iterator<Item = &'static Slot> {
    slots().iter().take(USED_SLOTS.load(Acquire))
}

pub fn is_thunk(address: usize) -> bool {
    (address_of(0)..address_of(THUNK_COUNT)).contains(&address)
}

/// The function behind a thunk. Any other address is its own.
pub fn real_of(address: usize) -> usize {
    let slot = slots().get(address.wrapping_sub(address_of(0)) / THUNK_BYTES);
    slot.map_or(address, |slot| slot.real.load(Acquire))
}

/// The thunk for `real`, if it has one.
pub fn find(function: Function, real: usize) -> Option<usize> {
    let has_it = |slot: &Slot| {
        slot.real.load(Acquire) == real && slot.function.load(Acquire) == function as u8 + 1
    };
    used_slots().position(has_it).map(address_of)
}

/// The thunk for `real`. `None` if that is null or a thunk itself, or if there is no thunk left.
pub fn wrap(function: Function, real: usize, is_symbol: bool) -> Option<usize> {
    if real == 0 || is_thunk(real) {
        return None;
    }
    map_slots();
    find(function, real).or_else(|| {
        let take = |(_, slot): &(usize, &Slot)| {
            slot.real.compare_exchange(0, real, AcqRel, Acquire).is_ok()
        };
        let (index, slot) = slots().iter().enumerate().find(take)?;
        slot.is_symbol.store(is_symbol, Relaxed);
        slot.function.store(function as u8 + 1, Release);
        USED_SLOTS.fetch_max(index + 1, AcqRel);
        Some(address_of(index))
    })
}

/// Frees the thunks of libraries that have been unloaded.
pub fn free_unloaded(is_loaded: impl Fn(usize) -> bool) {
    for slot in used_slots().filter(|slot| slot.is_symbol.load(Relaxed)) {
        if !is_loaded(slot.real.load(Acquire)) {
            slot.is_symbol.store(false, Relaxed);
            slot.function.store(0, Release);
            slot.real.store(0, Release);
        }
    }
}

fn address_of(index: usize) -> usize {
    (thunks as *const () as usize).next_multiple_of(THUNK_BYTES) + index * THUNK_BYTES
}

/// All the thunks. Each passes its index and its arguments to [`on_call`]. Written in Rust, they
/// would need a table of addresses, which the loader would have to relocate in every process.
#[unsafe(naked)]
unsafe extern "C" fn thunks() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        ".set .Lindex, 0",
        ".rept {count}",
        ".balign {bytes}",
        "endbr64",
        "mov r11d, OFFSET .Lindex",
        "jmp 2f",
        ".set .Lindex, .Lindex + 1",
        ".endr",
        "2: mov r10d, r11d",
        "shl r10, 4",
        "add r10, [rip + {slots}]",
        "movzx eax, byte ptr [r10 + 8]",
        "cmp al, [rip + {passed}]",
        "jne 3f",
        "jmp [r10]",
        "3: push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push [rbp + 40]", "push [rbp + 32]", "push [rbp + 24]", "push [rbp + 16]",
        "push r9", "push r8", "push rcx", "push rdx", "push rsi", "push rdi",
        "mov edi, r11d",
        "mov rsi, rsp",
        "call {on_call}",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        count = const THUNK_COUNT,
        bytes = const THUNK_BYTES,
        on_call = sym on_call,
        slots = sym SLOTS,
        passed = sym first_draw::PASSED_FUNCTION,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        ".set .Lindex, 0",
        ".rept {count}",
        ".balign {bytes}",
        "mov x17, #.Lindex",
        "b 2f",
        ".set .Lindex, .Lindex + 1",
        ".endr",
        "2: stp x29, x30, [sp, #-96]!",
        ".cfi_def_cfa_offset 96",
        ".cfi_offset x29, -96",
        ".cfi_offset x30, -88",
        "mov x29, sp",
        "ldp x9, x10, [sp, #96]",
        "stp x0, x1, [sp, #16]", "stp x2, x3, [sp, #32]", "stp x4, x5, [sp, #48]",
        "stp x6, x7, [sp, #64]", "stp x9, x10, [sp, #80]",
        "mov x0, x17",
        "add x1, sp, #16",
        "bl {on_call}",
        "ldp x29, x30, [sp], #96",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        count = const THUNK_COUNT,
        bytes = const THUNK_BYTES,
        on_call = sym on_call,
    );
}

unsafe extern "C" fn on_call(index: usize, arguments: &Arguments) -> usize {
    let Some(slot) = slots().get(index) else { return 0 };
    let real = slot.real.load(Acquire);
    let function = Function::ALL.get(usize::from(slot.function.load(Acquire)).wrapping_sub(1));
    // SAFETY: the arguments are the app's for `real`. A function that finds another has its name first.
    unsafe {
        match function {
            Some(Function::GetProcAddress) => {
                let found = call(real, arguments);
                let hooked = function_named(environment::bytes_of(arguments[0] as *const _));
                hooked.and_then(|function| wrap(function, found, false)).unwrap_or(found)
            }
            Some(function) if function.is_about_events() => {
                let result =
                    waits::call_for_events(*function, arguments[0], || call(real, arguments));
                if GROUPS.load(Relaxed) & FOR_INPUT != 0 {
                    input::after(*function, arguments, result);
                }
                result
            }
            Some(function) if !first_draw::is_for_hooks(*function, arguments) => {
                call(real, arguments)
            }
            _ => match function.and_then(|&function| Some((function, handler(function)?))) {
                Some((function, handler)) => {
                    let result = handler(function, real, arguments);
                    first_draw::after(function);
                    result
                }
                None => call(real, arguments),
            },
        }
    }
}

/// # Safety
/// `address` is a function that takes these arguments.
unsafe fn call(address: usize, &[a, b, c, d, e, f, g, h, i, j]: &Arguments) -> usize {
    // SAFETY: in the C convention, a function ignores further arguments.
    unsafe { mem::transmute::<usize, AnyFunction>(address)(a, b, c, d, e, f, g, h, i, j) }
}

/// Loads `frametare-opengl` when `function` is the first that needs it. `None` until then, and if it fails.
///
/// A driver opens files to make a context. By the first swap, the app may have forbidden itself that.
fn handler(function: Function) -> Option<Handler> {
    const NOT_TRIED: usize = 0;
    const FAILED: usize = 1;
    static HANDLER: AtomicUsize = AtomicUsize::new(NOT_TRIED);
    let is_needed = function.creates_context() || function.creates_surface() || function.is_swap();
    if is_needed && HANDLER.load(Acquire) == NOT_TRIED {
        let found = announce::load_hooks(loader::Hooks::OpenGl);
        HANDLER.store(found.unwrap_or(FAILED), Release);
    }
    let address = Some(HANDLER.load(Acquire)).filter(|address| *address > FAILED)?;
    // SAFETY: the two libraries are built together, and that function has this type.
    Some(unsafe { mem::transmute::<usize, Handler>(address) })
}
