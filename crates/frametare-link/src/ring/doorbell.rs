//! Lets the hooks wake the recorder through a word of shared memory.

use std::{sync::atomic::AtomicU32, time::Duration};

/// Wakes whoever is in [`wait_while`], in any process.
pub fn wake(_word: &AtomicU32) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::futex::wake(_word, rustix::thread::futex::Flags::empty(), 1);
}

/// Waits while the word has this value, but for `timeout` at most. It may return early.
#[cfg(target_os = "linux")]
pub fn wait_while(word: &AtomicU32, value: u32, timeout: Duration) {
    use rustix::thread::futex;
    _ = futex::wait(word, futex::Flags::empty(), value, timeout.try_into().ok().as_ref());
}

/// Other systems cannot wait on a word that processes share, so they look at it now and then.
#[cfg(not(target_os = "linux"))]
pub fn wait_while(word: &AtomicU32, value: u32, timeout: Duration) {
    let start = std::time::Instant::now();
    while word.load(std::sync::atomic::Ordering::Acquire) == value && start.elapsed() < timeout {
        std::thread::sleep(Duration::from_millis(50));
    }
}
