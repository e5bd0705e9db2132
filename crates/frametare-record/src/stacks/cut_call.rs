//! What is left to do of a system call that a stop has cut short.
//!
//! Some calls that move bytes return early when their thread is stopped, with part of the work done.
//! Only those are listed here in which going on gives what the call would have given by itself.

use std::{
    fs::{self, File},
    os::unix::fs::{FileExt, FileTypeExt, MetadataExt},
};

use libc::user_regs_struct;
use syscalls::Sysno;

/// No call moves more, so this result is never cut.
const MAX_TRANSFER_BYTES: u64 = 0x7FFF_F000;
const MAX_BUFFERS: u64 = 1024;
/// That of `/dev/zero` and `/dev/urandom`.
const MEMORY_DEVICES: u32 = 1;
const WITHOUT_WAITING: u64 = libc::SPLICE_F_NONBLOCK as u64;

/// A call to make in the thread, which moves `bytes` if it is whole.
pub struct Call {
    pub number: Sysno,
    pub arguments: [u64; 6],
    pub bytes: u64,
}

/// The calls that finish the one which the thread is returning from. There are none if that was whole.
pub fn rest_of(registers: &user_regs_struct, pid: i32, memory: &File) -> Vec<Call> {
    calls_after(registers, pid, memory).unwrap_or_default()
}

fn calls_after(registers: &user_regs_struct, pid: i32, memory: &File) -> Option<Vec<Call>> {
    use Sysno::*;
    let number = Sysno::new(registers.orig_rax as usize)?;
    let done = Some(registers.rax).filter(|done| (1..MAX_TRANSFER_BYTES).contains(done))?;
    let &user_regs_struct { rdi: a, rsi: b, rdx: c, r10: d, r8: e, r9: f, .. } = registers;
    let path = format!("/proc/{pid}/fd/{}", a as i32);
    let file = || fs::metadata(&path).ok();
    // Reads and writes of a plain file go on through a stop, and most reads are short by nature.
    let is_stream = || file().is_some_and(|file| !file.is_file());
    let is_endless = || {
        file().is_some_and(|file| {
            file.file_type().is_char_device() && libc::major(file.rdev()) == MEMORY_DEVICES
        })
    };
    let waits_for_all = |flags: u64| {
        flags as i32 & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL
            && is_stream_socket(&path)
    };
    let whole =
        |arguments, bytes: u64| (bytes > 0).then(|| vec![Call { number, arguments, bytes }]);
    let in_message = || {
        words_at(memory, b.checked_add(16)?, 2)
            .and_then(|words| buffers_at(memory, words[0], words[1]))
    };
    let (scalar, flags, buffers) = match number {
        getrandom => return whole([a + done, b.checked_sub(done)?, c, d, e, f], b - done),
        copy_file_range => return whole([a, b, c, d, e.checked_sub(done)?, f], e - done),
        getdents64 => return whole([a, b + done, c.checked_sub(done)?, d, e, f], c - done),
        // Into a pipe these move only what fits, and out of a socket only what has come.
        splice if !file()?.file_type().is_socket() => {
            return whole([a, b, c, d, e.checked_sub(done)?, f | WITHOUT_WAITING], e - done);
        }
        sendfile if file()?.file_type().is_fifo() => {
            let bytes = d.checked_sub(done).filter(|bytes| *bytes > 0)?;
            return Some(vec![Call {
                number: splice,
                arguments: [b, c, a, 0, bytes, WITHOUT_WAITING],
                bytes,
            }]);
        }
        sendfile => {
            return whole([a, b, c, d.checked_sub(done)?, e, f], d - done);
        }
        read | pread64 if is_endless() => (read, 0, vec![[b, c]]),
        readv | preadv | preadv2 if is_endless() => (read, 0, buffers_at(memory, b, c)?),
        write if is_stream() => (write, 0, vec![[b, c]]),
        writev if is_stream() => (write, 0, buffers_at(memory, b, c)?),
        sendto => (sendto, d, vec![[b, c]]),
        sendmsg => (sendto, c, in_message()?),
        recvfrom if waits_for_all(d) => (recvfrom, d, vec![[b, c]]),
        recvmsg if waits_for_all(c) => (recvfrom, c, in_message()?),
        _ => return None,
    };
    let mut to_skip = done;
    let calls = buffers.into_iter().filter_map(|[start, length]| {
        let skipped = to_skip.min(length);
        to_skip -= skipped;
        let bytes = length - skipped;
        (bytes > 0).then(|| Call {
            number: scalar,
            arguments: [a, start.wrapping_add(skipped), bytes, flags, 0, 0],
            bytes,
        })
    });
    Some(calls.collect())
}

/// Going on with a datagram socket would take the next datagram.
fn is_stream_socket(path: &str) -> bool {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(path, "system.sockprotoname", &mut name[..]).unwrap_or(0);
    [&b"TCP"[..], b"MPTCP", b"UNIX-STREAM"].iter().any(|known| name[..length].starts_with(known))
}

/// The start and the length of each `iovec`.
fn buffers_at(memory: &File, address: u64, count: u64) -> Option<Vec<[u64; 2]>> {
    Some(words_at(memory, address, 2 * count.min(MAX_BUFFERS))?.as_chunks().0.into())
}

fn words_at(memory: &File, address: u64, count: u64) -> Option<Vec<u64>> {
    let mut words = vec![[0; 8]; count as usize];
    memory.read_exact_at(words.as_flattened_mut(), address).ok()?;
    Some(words.into_iter().map(u64::from_le_bytes).collect())
}
