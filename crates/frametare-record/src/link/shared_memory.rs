//! Makes the memory of an arena.
//!
//! A page that the system could not supply would end the app with SIGBUS. So a ring in a file is
//! written to once, which fails cleanly, before any process may claim it.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    mem::offset_of,
    ops::Deref,
    path::{Path, PathBuf},
};

use frametare_link::protocol::{Arena, Mapping, Panel, Ring};

const PREFIX: &str = "frametare-rings-";

pub(super) struct SharedMemory {
    mapping: Mapping,
    backing: Backing,
}

enum Backing {
    /// The file is locked for as long as its recorder runs.
    File(File, PathBuf),
    #[cfg(target_os = "linux")]
    Segment(i32),
}

impl SharedMemory {
    /// Also removes the files of recorders that were killed.
    pub fn in_file() -> io::Result<Self> {
        let folder = if cfg!(target_os = "linux") { "/dev/shm".into() } else { env::temp_dir() };
        remove_abandoned(&folder);
        // Only its owner can open it. It gets its real name once it is locked.
        let unnamed = tempfile::Builder::new()
            .prefix(&format!(".{PREFIX}"))
            .rand_bytes(12)
            .tempfile_in(&folder)?;
        unnamed.as_file().lock()?;
        unnamed.as_file().set_len(size_of::<Arena>() as u64)?;
        write_zeros(unnamed.as_file(), 0, offset_of!(Arena, rings))?;
        let mapping = Mapping::of_file(unnamed.as_file())?;
        let name = unnamed.path().file_name().unwrap_or_default().to_string_lossy();
        let path = folder.join(name.trim_start_matches('.'));
        let file = unnamed.persist_noclobber(&path).map_err(|error| error.error)?;
        Ok(Self { mapping, backing: Backing::File(file, path) })
    }

    #[cfg(target_os = "linux")]
    pub fn in_segment() -> io::Result<Self> {
        Mapping::new_segment().map(|(mapping, id)| Self { mapping, backing: Backing::Segment(id) })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn in_segment() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// What the hooks find it by.
    pub fn name(&self) -> OsString {
        match &self.backing {
            Backing::File(_, path) => path.into(),
            #[cfg(target_os = "linux")]
            Backing::Segment(id) => id.to_string().into(),
        }
    }

    pub fn allocate_ring(&self, index: usize) -> io::Result<()> {
        self.allocate(offset_of!(Arena, rings) + index * size_of::<Ring>(), size_of::<Ring>())
    }

    pub fn allocate_panel(&self) -> io::Result<()> {
        self.allocate(offset_of!(Arena, panel), size_of::<Panel>())
    }

    fn allocate(&self, offset: usize, length: usize) -> io::Result<()> {
        match &self.backing {
            Backing::File(file, _) => write_zeros(file, offset, length),
            // No file system limits it.
            #[cfg(target_os = "linux")]
            Backing::Segment(_) => Ok(()),
        }
    }

    /// The processes that have it mapped keep their memory.
    pub fn remove_file(&self) {
        match &self.backing {
            Backing::File(_, path) => _ = fs::remove_file(path),
            #[cfg(target_os = "linux")]
            Backing::Segment(_) => {}
        }
    }
}

impl Deref for SharedMemory {
    type Target = Arena;

    fn deref(&self) -> &Arena {
        &self.mapping
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        self.remove_file();
    }
}

fn write_zeros(mut file: &File, offset: usize, length: usize) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset as u64))?;
    io::copy(&mut io::repeat(0).take(length as u64), &mut file).map(drop)
}

fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_file());
        if is_ours && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = fs::remove_file(entry.path());
        }
    }
}
