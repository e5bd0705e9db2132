//! What an app sends to the recorder.
#![no_main]

use std::{sync::mpsc, time::Duration};

use frametare_link::{Hub, clock::Clock};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (clock, (sender, batches)) = (Clock::start(), mpsc::channel());
    Hub::new(clock, move |batch| _ = sender.send(batch)).receive_bytes(bytes);
    let length = clock.now() + Duration::from_secs(2);
    frametare_fuzz::read(frametare_fuzz::recording_of(batches.iter().flatten(), length));
});
