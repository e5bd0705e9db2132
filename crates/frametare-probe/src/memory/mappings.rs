//! A process's mappings of shared memory, and which of their pages it has touched.
//!
//! The `procfs` crate is not used: it gives up on a process that maps a file whose name is not UTF-8.

use std::{fs, ops::Range, os::unix::fs::FileExt};

use rustix::param::page_size;

/// How `maps` names shared memory that is in no file system of ours.
const SHARED_NAMES: [&str; 5] = ["/dev/zero", "/dev/shm/", "/memfd:", "/SYSV", "[anon_shmem:"];
/// In an entry of `pagemap`: the page is in memory, and is no private copy.
const PRESENT_AND_SHARED: u64 = 1 << 63 | 1 << 61;
const ENTRY_BYTES: usize = 8;
const ENTRIES_PER_READ: u64 = 4096;

/// The major and minor number of a file system.
pub(super) type Device = (u32, u32);

/// A piece of shared memory, whichever process maps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Object {
    device: Device,
    inode: u64,
    /// A System V segment has its id for an inode, which a `memfd` may have too.
    is_segment: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mapping {
    pub object: Object,
    /// The bytes of the object that are mapped.
    pub range: Range<u64>,
    pub is_private: bool,
    address: u64,
}

/// The file systems whose files are shared memory.
pub(super) fn tmpfs_devices() -> Vec<Device> {
    let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let mounts = String::from_utf8_lossy(&mounts);
    let of_tmpfs = mounts.lines().filter(|line| line.contains(" - tmpfs "));
    of_tmpfs.filter_map(|line| parse_device(line.split(' ').nth(2)?, 10)).collect()
}

/// This walks no page table. `None` if the process has gone, or hides its mappings.
pub(super) fn read(pid: u32, tmpfs: &[Device]) -> Option<Vec<Mapping>> {
    let maps = fs::read(format!("/proc/{pid}/maps")).ok()?;
    Some(String::from_utf8_lossy(&maps).lines().filter_map(|line| parse(line, tmpfs)).collect())
}

fn parse(line: &str, tmpfs: &[Device]) -> Option<Mapping> {
    let mut words = line.split_ascii_whitespace();
    let [addresses, access, offset, device, inode, name] = std::array::from_fn(|_| words.next());
    let (name, device) = (name?, parse_device(device?, 16)?);
    if !tmpfs.contains(&device) && !SHARED_NAMES.iter().any(|start| name.starts_with(start)) {
        return None;
    }
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (start, end) = addresses?.split_once('-')?;
    let (address, offset) = (hex(start)?, hex(offset?)?);
    Some(Mapping {
        object: Object {
            device,
            inode: inode?.parse().ok()?,
            is_segment: name.starts_with("/SYSV"),
        },
        range: offset..offset.checked_add(hex(end)?.checked_sub(address)?)?,
        is_private: access?.ends_with('p'),
        address,
    })
}

fn parse_device(text: &str, radix: u32) -> Option<Device> {
    let (major, minor) = text.split_once(':')?;
    u32::from_str_radix(major, radix).ok().zip(u32::from_str_radix(minor, radix).ok())
}

/// The parts of the objects that count in the process's `RssShmem`. It walks the page tables of these mappings only.
pub(super) fn touched(pid: u32, mappings: &[Mapping]) -> Option<Vec<(Object, Range<u64>)>> {
    let mut parts: Vec<(Object, Range<u64>)> = Vec::new();
    if mappings.is_empty() {
        return Some(parts);
    }
    let pagemap = fs::File::open(format!("/proc/{pid}/pagemap")).ok()?;
    let page_bytes = page_size() as u64;
    let mut buffer = vec![0; ENTRIES_PER_READ as usize * ENTRY_BYTES];
    for Mapping { object, range, address, .. } in mappings {
        for start in range.clone().step_by((ENTRIES_PER_READ * page_bytes) as usize) {
            let count = ENTRIES_PER_READ.min((range.end - start) / page_bytes) as usize;
            let entries = &mut buffer[..count * ENTRY_BYTES];
            let first_page = (address + (start - range.start)) / page_bytes;
            pagemap.read_exact_at(entries, first_page * ENTRY_BYTES as u64).ok()?;
            for (index, entry) in (0..).zip(entries.as_chunks::<ENTRY_BYTES>().0) {
                if u64::from_ne_bytes(*entry) & PRESENT_AND_SHARED != PRESENT_AND_SHARED {
                    continue;
                }
                let offset = start + index * page_bytes;
                match parts.last_mut() {
                    Some((last, part)) if last == object && part.end == offset => {
                        part.end += page_bytes;
                    }
                    _ => parts.push((*object, offset..offset + page_bytes)),
                }
            }
        }
    }
    Some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_memory_is_known_by_its_name_or_its_file_system() {
        let parsed = |rest| parse(&format!("7f00a000-7f00c000 rw-s 00001000 {rest}"), &[(0, 26)]);
        let memfd = parsed("00:01 7     /memfd:pool (deleted)").unwrap();
        assert_eq!((memfd.address, memfd.range), (0x7f00_a000, 0x1000..0x3000));
        assert_ne!(parsed("00:01 7     /SYSV00000000 (deleted)").unwrap().object, memfd.object);
        assert!(parsed("00:1a 9     /run/user/1000/a pool").is_some());
        assert_eq!([parsed("00:26 9     /home/a/pool"), parsed("00:00 0")], [None, None]);
    }
}
