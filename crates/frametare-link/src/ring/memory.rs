//! Maps an arena.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io,
    ops::Deref,
    ptr::NonNull,
    slice,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use memmap2::{MmapOptions, MmapRaw};

use super::layout::{Arena, Ring};

/// An arena in shared memory. It holds no descriptor, except on Windows.
pub struct Mapping {
    arena: NonNull<Arena>,
    /// `None` for a System V segment.
    file: Option<MmapRaw>,
}

// SAFETY: an arena has only atomic fields.
unsafe impl Send for Mapping {}
// SAFETY: see above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// The file must have the size of an arena.
    pub fn of_file(file: &File) -> io::Result<Self> {
        let mapped = MmapOptions::new().len(size_of::<Arena>()).map_raw(file)?;
        let arena = NonNull::new(mapped.as_mut_ptr().cast()).ok_or(io::ErrorKind::Other)?;
        Ok(Self { arena, file: Some(mapped) })
    }

    /// Makes a System V segment, and gives its id. It is gone once no process has it, however they end.
    #[cfg(target_os = "linux")]
    pub fn new_segment() -> io::Result<(Self, i32)> {
        let flags = libc::IPC_CREAT | libc::SHM_NORESERVE | 0o600;
        // SAFETY: neither call is given a pointer. Linux lets a removed segment be attached while it exists.
        unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, size_of::<Arena>(), flags);
            let mapping =
                if id < 0 { Err(io::Error::last_os_error()) } else { Self::of_segment(id) };
            libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
            Ok((mapping?, id))
        }
    }

    /// Only the token may be read, until that has shown the segment to be an arena.
    #[cfg(target_os = "linux")]
    pub(crate) fn of_segment(id: i32) -> io::Result<Self> {
        // SAFETY: the system chooses the address.
        let address = unsafe { libc::shmat(id, std::ptr::null(), 0) };
        let arena = NonNull::new(address.cast()).filter(|_| address as isize != -1);
        Ok(Self { arena: arena.ok_or_else(io::Error::last_os_error)?, file: None })
    }
}

impl Deref for Mapping {
    type Target = Arena;

    #[inline]
    fn deref(&self) -> &Arena {
        // SAFETY: it is mapped for as long as `self` lives, and any bytes are a valid arena.
        unsafe { self.arena.as_ref() }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.file.take().is_none() {
            #[cfg(target_os = "linux")]
            // SAFETY: nothing borrows the arena any more.
            unsafe {
                libc::shmdt(self.arena.as_ptr().cast())
            };
        }
    }
}

impl Ring {
    /// Sets the ring's first words to these, and the rest to 0. The caller must be alone in using it.
    pub fn fill(&self, words: impl IntoIterator<Item = u64>) {
        // SAFETY: a ring is atomic integers and padding, and is aligned for words.
        let places: &[AtomicU64] = unsafe {
            slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>() / 8)
        };
        let mut words = words.into_iter();
        places.iter().for_each(|place| place.store(words.next().unwrap_or(0), Relaxed));
    }

    /// A ring of zeros in this process's own memory. It is for tests and the fuzz target.
    pub fn unshared() -> Box<Self> {
        // SAFETY: any bytes are a valid ring.
        unsafe { Box::new_zeroed().assume_init() }
    }
}
