//! Keeps this library loaded. The loader unloads a layer with its instance, while the link's thread
//! is still running its code.

#[cfg(unix)]
pub fn this_library() -> bool {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `info` when it succeeds, with a name that lives as long as the library.
    unsafe {
        libc::dladdr(this_library as *const _, info.as_mut_ptr()) != 0
            && !libc::dlopen(
                info.assume_init().dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            )
            .is_null()
    }
}

#[cfg(windows)]
pub fn this_library() -> bool {
    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    };
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is any address within the library, and it writes only the handle.
    unsafe { GetModuleHandleExW(flags, this_library as *const _, &mut std::ptr::null_mut()) != 0 }
}
