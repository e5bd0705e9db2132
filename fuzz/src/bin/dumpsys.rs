//! What an Android device prints.
#![no_main]

use frametare_core::device::procfs;
use frametare_record::sources::android::{DumpEvents, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    _ = (parse::Meminfo::parse(text), parse::Caches::parse(text), parse::layers(text).count());
    _ = (parse::driver_memory(text, &[1, 2]), parse::gpu_active_ns(text, 1));
    _ = (parse::gpu_busy_percent(text), parse::property(text, "a"));
    _ = (
        parse::processes(text, "a", parse::AppUser::parse(text, "a").as_ref()),
        parse::fastest_mode_hz(text),
    );
    _ = (parse::thermal(text), parse::battery(text), parse::cpu_frequency(text));
    _ = (procfs::Stat::parse(bytes), procfs::anonymous_bytes(text));
    _ = (text.lines().filter_map(parse::leak_line).count(), DumpEvents::is_dump(text));
    if let Ok(dump) = DumpEvents::read(text) {
        frametare_fuzz::read_events(dump.events, dump.duration);
    }
});
