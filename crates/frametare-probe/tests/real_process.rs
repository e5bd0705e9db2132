//! The probe against real processes.

use std::{hint::black_box, process};

use frametare_probe::{Probe, ProbeError};

#[test]
fn touching_64_mib_raises_memory_by_about_that() {
    let mut probe = Probe::new(process::id()).unwrap();
    let before = probe.sample().unwrap().memory_bytes.unwrap();
    let block = black_box(vec![1_u8; 64 << 20]);
    let risen_mib = (probe.sample().unwrap().memory_bytes.unwrap() - before) >> 20;
    assert!((60..=70).contains(&risen_mib), "rose by {risen_mib} MiB");
    drop(block);
}

#[test]
fn a_process_that_is_not_there_is_named() {
    let error = Probe::new(i32::MAX as u32 - 3).err().unwrap();
    assert!(matches!(error, ProbeError::Gone { .. }));
    assert_eq!(error.to_string(), "no process 2147483644 is running; check the id");
}

#[cfg(target_os = "linux")]
#[test]
fn another_process_reads_the_cpu_time_that_the_kernel_counts_until_it_ends() {
    use std::{fs, process::Command, thread, time::Instant};

    let mut child = Command::new("sh").args(["-c", "while :; do :; done"]).spawn().unwrap();
    let pid = child.id();
    let kernel_s = || {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        stat.split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
            .sum::<f64>()
    };
    let mut probe = Probe::new(pid).unwrap();
    let first = probe.sample().unwrap();
    let (start, before_s) = (Instant::now(), kernel_s());
    while kernel_s() - before_s < 0.5 {
        thread::sleep(frametare_probe::MIN_INTERVAL);
    }
    let second = probe.sample().unwrap();
    let expected = 100.0 * (kernel_s() - before_s) / start.elapsed().as_secs_f64();
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(first.cpu_percent, None);
    let read = second.cpu_percent.unwrap();
    assert!((read / expected - 1.0).abs() < 0.2, "read {read}%, and the kernel says {expected}%");
    assert!(matches!(probe.sample(), Err(ProbeError::Gone { .. })));
}
