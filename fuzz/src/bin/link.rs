//! What an app sends to the recorder.
#![no_main]

use std::{sync::mpsc, time::Duration};

use frametare_record::{
    link::{Clock, Hub},
    source::{Message, Sink},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (clock, (sender, batches)) = (Clock::start(), mpsc::channel());
    let sink = Sink::new(move |message| {
        if let Message::Events(events) = message {
            _ = sender.send(events);
        }
    });
    Hub::new(clock, sink).receive_bytes(bytes);
    let length = clock.now() + Duration::from_secs(2);
    frametare_fuzz::read_events(batches.iter().flatten(), length);
});
