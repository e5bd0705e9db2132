//! Catches the functions that an app finds with `dlsym`.
//!
//! glibc resolves `RTLD_NEXT` and `RTLD_DEFAULT` by its caller's return address. So for any name that
//! is not hooked, our `dlsym` jumps to the real one, and leaves that address as it is.

use core::{
    arch::naked_asm,
    ffi::{CStr, c_char},
};

use crate::{
    Function,
    loader::{self, Handle, RTLD_DEFAULT, RTLD_NEXT},
    thunks,
};

/// It comes back in two registers.
#[repr(C)]
struct Answer {
    result: usize,
    /// Unless it is 0, where to jump instead of returning `result`.
    jump_to: usize,
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[cfg_attr(feature = "export", unsafe(export_name = "dlsym"))]
unsafe extern "C" fn dlsym(handle: Handle, name: *const c_char) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "mov rdx, [rsp]",
        "sub rsp, 24",
        ".cfi_adjust_cfa_offset 24",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "call {answer}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "test rdx, rdx",
        "jz 2f",
        "jmp rdx",
        "2: ret",
        ".cfi_endproc",
        answer = sym answer,
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
#[cfg_attr(feature = "export", unsafe(export_name = "dlsym"))]
unsafe extern "C" fn dlsym(handle: Handle, name: *const c_char) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "mov x2, x30",
        "stp x29, x30, [sp, #-32]!",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        "stp x0, x1, [sp, #16]",
        "bl {answer}",
        "mov x16, x1",
        "mov x17, x0",
        "ldp x0, x1, [sp, #16]",
        "ldp x29, x30, [sp], #32",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "cbz x16, 2f",
        "br x16",
        "2: mov x0, x17",
        "ret",
        ".cfi_endproc",
        answer = sym answer,
    )
}

unsafe extern "C" fn answer(handle: Handle, name: *const c_char, caller: usize) -> Answer {
    // SAFETY: these are the app's arguments to `dlsym`.
    match unsafe { find_hooked(handle, name, caller) } {
        Some(result) => Answer { result, jump_to: 0 },
        None => Answer { result: 0, jump_to: loader::next_dlsym() as usize },
    }
}

/// `None` if the real `dlsym` gives the right answer.
///
/// # Safety
/// `handle` and `name` are valid for `dlsym`.
unsafe fn find_hooked(handle: Handle, name: *const c_char, caller: usize) -> Option<usize> {
    // SAFETY: the name is a C string.
    let (name, function) = unsafe { hooked_name(name) }?;
    if handle == RTLD_NEXT && !loader::comes_before_us(caller) {
        return None;
    }
    if handle != RTLD_DEFAULT && handle != RTLD_NEXT {
        // SAFETY: the app's own arguments go down.
        let found = unsafe { loader::next_dlsym()(handle, name.as_ptr()) };
        if !loader::is_ours(found) {
            return Some(thunks::wrap(function, found));
        }
    }
    // The look-up finds our export, which is right only if there is a function behind it.
    if loader::next(name).is_some() {
        return None;
    }
    let callers_own = (handle == RTLD_DEFAULT).then(|| loader::beside(caller, name)).flatten();
    // Failing once more sets `dlerror`.
    Some(thunks::wrap(function, callers_own.or_else(|| loader::next(name)).unwrap_or(0)))
}

/// # Safety
/// `name` is null or a C string.
pub unsafe fn hooked_name<'a>(name: *const c_char) -> Option<(&'a CStr, Function)> {
    // Sanitizers and allocators call `dlsym` before `strlen` works, so other names get no call to it.
    // SAFETY: a byte is read only if the one before is not the string's end.
    unsafe {
        let byte = |index| name.cast::<u8>().add(index).read_volatile();
        let start = usize::from(!name.is_null() && byte(0) == b'e');
        if name.is_null() || byte(start) != b'g' || byte(start + 1) != b'l' {
            return None;
        }
        let name = CStr::from_ptr(name);
        Some((name, Function::named(name.to_bytes())?))
    }
}
