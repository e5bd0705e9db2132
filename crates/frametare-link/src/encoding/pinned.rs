//! The bytes of each message. Deployed apps send them, so a test here that fails must not be updated.
//! Only `ThreadTimes` may change: the hooks that send it come with the recorder.

use std::collections::BTreeSet;

use frametare_core::{Occasion, Phase, Unit};
use serde::Serialize;

use super::*;
use crate::wire::*;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

/// In the order of the variants.
fn messages() -> Vec<(Message, &'static str)> {
    let value = FrameValue { name: cut("g"), unit: Unit::Milliseconds, value: 2.0 };
    vec![
        (Message::Clocks { app: -2, since_boot_ns: 300 }, "04 00 00 03 ac 02"),
        (
            Message::Frame {
                stream: name("w"),
                at: 1,
                requested: Some(2),
                draw_ns: Some(3),
                budget_ns: None,
                warm_up: true,
                thread: None,
            },
            "0a 00 01 01 77 02 01 04 01 03 00 01",
        ),
        (
            Message::Gauge { name: name("g"), unit: Unit::Bytes, at: 3, value: 1.0 },
            "0d 00 02 01 67 02 06 00 00 00 00 00 00 f0 3f",
        ),
        (Message::Marker { name: name("go"), at: 1 }, "05 00 03 02 67 6f 02"),
        (Message::Dropped(7), "02 00 04 07"),
        (Message::Goodbye, "01 00 05"),
        (
            Message::Group {
                census: 1,
                kind: cut("k"),
                label: cut("l"),
                file: cut("f"),
                line: 2,
                count: 3,
                bytes: 4,
            },
            "0b 00 06 01 01 6b 01 6c 01 66 02 03 04",
        ),
        (
            Message::Census {
                census: 1,
                ledger: name("l"),
                occasion: Occasion::Leaked,
                at: 1,
                listed: 5,
                count: 6,
                bytes: 7,
            },
            "09 00 07 01 01 6c 04 02 05 06 07",
        ),
        (
            Message::View { frame: 2, name: name("v"), phase: Phase::Paint, times_ns: [5, 6, 7] },
            "08 00 08 04 01 76 02 05 06 07",
        ),
        (
            Message::Breakdown {
                frame: 4,
                times_ns: [1, 2, 3, 4, 5, 6, 7],
                invalidations: 9,
                input_to_present_ns: Some(10),
                late: Some((11, cut("c"))),
            },
            "10 00 09 08 01 02 03 04 05 06 07 09 01 0a 01 0b 01 63",
        ),
        (Message::Stall { at: 1, length_ns: 3, source: cut("s") }, "05 00 0a 02 03 01 73"),
        (Message::StallWatch { at: 1, threshold_ns: 3 }, "03 00 0b 02 03"),
        (Message::Forked, "01 00 0c"),
        (Message::Hooks(Purpose::Requested), "02 00 0e 01"),
        (
            Message::SplitFrame {
                stream: cut("w"),
                at: 1,
                times: ThreadTimes {
                    thread: 3,
                    running_ns: 4,
                    gpu_wait_ns: 5,
                    compilation_ns: 6,
                    slept_ns: 8,
                    overlay_ns: 11,
                    others_running_ns: 9,
                    others_compilation_ns: 10,
                    core_wait_ns: Some(7),
                    driver_busy_ns: None,
                    drawing_ns: None,
                },
            },
            "10 00 0f 01 77 02 03 04 05 06 08 0b 09 0a 01 07 00 00",
        ),
        (Message::Renderer { name: name("r"), is_software: true }, "04 00 10 01 72 01"),
        (Message::Module { id: 2, path: cut("/") }, "04 00 11 02 01 2f"),
        (
            Message::CallStack { id: 3, frames: [(1, 2); CALL_STACK_DEPTH] },
            "2a 00 12 03 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02 01 02",
        ),
        (Message::FramesFollow { app: -2, since_boot_ns: 300 }, "05 00 00 03 ac 02 01"),
        (Message::WaitsSeen, "01 00 13"),
        (
            Message::EventWait {
                thread: 1,
                from: 2,
                to: 3,
                timeout_ms: Some(4),
                wake: Wake::Display,
                times: None,
            },
            "08 00 14 01 04 06 01 04 01 00",
        ),
        (Message::Parked { thread: 1, at: 2, is_parked: true }, "04 00 15 01 04 01"),
        (Message::Closed { stream: name("w"), at: 2 }, "04 00 16 01 77 04"),
        (Message::DisplayReady { at: 2 }, "02 00 17 04"),
        (Message::Thread { id: 1, name: name("t") }, "04 00 18 01 01 74"),
        (Message::ZoneName { id: 1, name: name("z") }, "04 00 19 01 01 7a"),
        (
            Message::Zones {
                thread: 1,
                at: 2,
                runs: [ZoneRun { id: 1, later_ns: 2, length_ns: 3 }; _],
            },
            "33 00 1a 01 04 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03 01 02 03",
        ),
        (
            Message::PresentCall {
                id: 1,
                frame: 2,
                called: 3,
                x11: Some(X11Present { window: 4, serial: 5 }),
            },
            "07 00 1b 01 04 06 01 04 05",
        ),
        (Message::Outcome { id: 1, outcome: Outcome::Displayed { at: 2 } }, "04 00 1c 01 03 04"),
        (Message::Input { at: 1, read: 2, thread: Some(3) }, "05 00 1d 02 04 01 03"),
        (Message::Polled { from: 1, to: 2 }, "03 00 1e 02 04"),
        (
            Message::Surface {
                stream: name("w"),
                number: 1,
                size: [2, 3],
                format: Err(Obstacle::Format),
            },
            "08 00 1f 01 77 01 02 03 01 02",
        ),
        (Message::OverlayKey { index: 2, is_down: true, time_ms: 3 }, "04 00 20 02 01 03"),
        (Message::Idle { thread: 3, from: 1, to: 2 }, "04 00 21 03 02 04"),
        (
            Message::Frame {
                stream: name("w"),
                at: 1,
                requested: None,
                draw_ns: None,
                budget_ns: None,
                warm_up: false,
                thread: Some(7),
            },
            "09 00 01 01 77 02 00 00 00 00 07",
        ),
        (Message::Failed(101), "02 00 05 65"),
        (Message::DroppedOf(3, frametare_core::RecordKinds::GAUGES), "03 00 04 03 02"),
        (
            Message::FrameValues { frame: 1, values: [Some(value), None, None, None, None] },
            "12 00 0d 02 01 01 67 04 00 00 00 00 00 00 00 40 00 00 00 00",
        ),
    ]
}

#[test]
fn each_message_has_its_bytes() {
    assert_eq!(hex(&greeting(7)), "46 54 4c 4b 02 00 07 00 00 00");
    for (message, expected) in messages() {
        let mut bytes = Vec::new();
        append(&message, &mut bytes);
        assert_eq!(hex(&bytes), expected, "{message:?}");
        assert_eq!(read_message(&mut &bytes[..]).unwrap(), Some(message));
    }
}

#[test]
fn every_message_is_pinned_and_the_next_is_skipped() {
    // A message's number follows its two bytes of length.
    let number = |bytes: &str| u32::from_str_radix(bytes.split(' ').nth(2).unwrap(), 16).unwrap();
    let pinned = BTreeSet::from_iter(messages().iter().map(|(_, bytes)| number(bytes)));
    assert_eq!(pinned, BTreeSet::from_iter(0..KNOWN_MESSAGES));
    let next = [KNOWN_MESSAGES as u8, 0, 0, 0];
    assert_eq!(postcard::from_bytes::<Message>(&next), Err(postcard::Error::SerdeDeCustom));
    let mut bytes = &[&[4, 0][..], &next, &[1, 0, 5]].concat()[..];
    assert_eq!(read_message(&mut bytes).unwrap(), None);
    assert_eq!(read_message(&mut bytes).unwrap(), Some(Message::Goodbye));
}

#[test]
fn core_enums_keep_their_numbers() {
    fn numbers(variants: &[impl Serialize]) -> Vec<u8> {
        variants.iter().map(|it| postcard::to_slice(it, &mut [0; 1]).unwrap()[0]).collect()
    }
    use {Occasion::*, Phase::*, Unit::*};
    assert_eq!(numbers(&[Number, Count, Bytes, Percent, Milliseconds, Fps]), [0, 1, 2, 3, 4, 5]);
    assert_eq!(numbers(&[Layout, Prepaint, Paint]), [0, 1, 2]);
    assert_eq!(
        numbers(&[Passing, Frame, Marker, End, Leaked, Swept, Created, Peak, Exit]),
        [0, 1, 2, 3, 4, 5, 6, 7, 8]
    );
}

#[test]
fn a_place_in_the_queue_has_its_documented_size() {
    assert_eq!(size_of::<(u64, usize, Message)>(), 288);
}
