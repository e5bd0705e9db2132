use frametare_core::{Timing, Unit};
use frametare_link::protocol::{self, name};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn frame(at_ms: i64, requested_ms: Option<i64>) -> Message {
    let requested = requested_ms.map(|ms| ms * 1_000_000);
    Message::Frame {
        stream: name("w"),
        at: at_ms * 1_000_000,
        requested,
        draw_ns: None,
        budget_ns: None,
        warm_up: false,
        thread: None,
    }
}

fn decode(decoder: &mut Decoder, messages: &[Message], arrived: Duration) -> Vec<Event> {
    let mut events = Vec::new();
    messages.iter().for_each(|message| decoder.decode(*message, arrived, &mut events));
    events
}

fn times_ms(messages: &[Message]) -> Vec<Option<u128>> {
    let mut decoder = Decoder::new(1, Clock::start(), Arc::default());
    decode(&mut decoder, messages, Duration::ZERO)
        .into_iter()
        .filter_map(|event| {
            if let Event::Frame(_, frame, _) = event {
                Some(frame.time.map(|time| time.as_millis()))
            } else {
                None
            }
        })
        .collect()
}

#[test]
fn no_frame_time_is_taken_across_a_loss_or_backwards() {
    let messages = [
        frame(0, None),
        frame(10, None),
        Message::Dropped(5),
        frame(70, None),
        frame(80, None),
        frame(75, None),
    ];
    assert_eq!(times_ms(&messages), [None, Some(10), None, Some(10), None]);
}

#[test]
fn a_frame_after_idle_time_is_timed_from_its_request_and_a_stall_is_not() {
    assert_eq!(
        times_ms(&[frame(0, None), frame(900, Some(895)), frame(1200, Some(901))]),
        [None, Some(5), Some(300)]
    );
}

#[test]
fn two_processes_keep_their_gauges_apart_and_a_successor_carries_on() {
    let names = Arc::<Mutex<Names>>::default();
    let [mut first, mut second, mut third] =
        [1, 2, 3].map(|pid| Decoder::new(pid, Clock::start(), names.clone()));
    let gauge = |decoder: &mut Decoder| match decode(
        decoder,
        &[Message::Gauge { name: name("process.cpu"), unit: Unit::Count, at: 0, value: 0. }],
        Duration::ZERO,
    )
    .pop()
    {
        Some(Event::Sample(metric, sample)) => (metric.name.to_string(), sample.epoch),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        [gauge(&mut first), gauge(&mut second)],
        [("app.process.cpu".into(), 1), ("app.process.cpu (pid 2)".into(), 2)]
    );
    first.release_gauges();
    assert_eq!(gauge(&mut third), ("app.process.cpu".into(), 3));
}

#[test]
fn interleaved_censuses_keep_their_groups_and_one_with_a_hole_is_left_out() {
    let (kind, file) = (protocol::cut("Texture"), protocol::cut("a.rs"));
    let group = |census, label| Message::Group {
        census,
        kind,
        label: protocol::cut(label),
        file,
        line: 1,
        count: 1,
        bytes: 1,
    };
    let census = |census, listed| Message::Census {
        census,
        ledger: name("gpu.memory"),
        occasion: frametare_core::Occasion::Frame,
        at: 0,
        listed,
        count: 2,
        bytes: 2,
    };
    let mut decoder = Decoder::new(1, Clock::start(), Arc::default());
    let messages = [group(1, "a"), group(2, "x"), group(1, "b"), census(2, 2), census(1, 2)];
    let events = decode(&mut decoder, &messages, Duration::ZERO);
    let [Event::Census(census)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(census.groups.iter().map(|group| &*group.label).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn a_stream_keeps_its_process_and_origin_when_its_timing_changes() {
    let renderer = Message::Renderer { name: name("llvmpipe"), is_software: true };
    let hooks = Message::Hooks(protocol::Purpose::Default);
    let mut decoder = Decoder::new(7, Clock::start(), Arc::default());
    let messages = [hooks, renderer, frame(0, None), frame(10, Some(5))];
    let events = decode(&mut decoder, &messages, Duration::ZERO);
    let Some(Event::Frame(stream, ..)) = events.last() else { panic!("{events:?}") };
    assert_eq!(stream.timing, Timing::BetweenPresentsLessRests);
    assert_eq!((stream.fallback_pid(), stream.is_software), (Some(7), true));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_times_or_damage_make_a_record_from_the_future(times in any::<[i64; 4]>(), boot in any::<u64>(), damage in any::<(prop::sample::Index, u8)>()) {
        let mut bytes = Vec::new();
        protocol::append(&Message::Clocks { app: times[0], since_boot_ns: boot }, &mut bytes);
        for at in &times[1..] {
            let most = Some(u64::MAX);
            protocol::append(&Message::Frame { stream: name("w"), at: *at, requested: Some(times[0]), draw_ns: most, budget_ns: most, warm_up: false, thread: None }, &mut bytes);
        }
        *damage.0.get_mut(&mut bytes) = damage.1;
        let (mut decoder, mut input, arrived) = (Decoder::new(1, Clock::start(), Arc::default()), &bytes[..], Duration::from_secs(1));
        while let Ok(message) = protocol::read_message(&mut input) {
            if let Some(Event::Frame(_, frame, _)) = decode(&mut decoder, message.as_slice(), arrived).pop() {
                prop_assert!(frame.at <= arrived);
            }
        }
    }
}

#[test]
fn a_rest_is_reported_while_it_lasts_even_if_the_ring_was_read_before_its_first_message() {
    let clock = Clock::start();
    let (mut decoder, mut events) = (Decoder::new(1, clock, Arc::default()), Vec::new());
    decoder.report_rests(&[], Duration::ZERO, false, &mut events);
    let since_boot_ns = clock.since_boot_of(Duration::ZERO).as_nanos() as u64;
    let times = protocol::ThreadTimes { thread: 7, ..Default::default() };
    let frame = Message::SplitFrame { stream: "w".try_into().unwrap(), at: 1, times };
    let messages = [Message::Clocks { app: 0, since_boot_ns }, Message::WaitsSeen, frame];
    decode(&mut decoder, &messages, Duration::from_millis(1));
    decoder.report_rests(&[(7, 2)], Duration::from_secs(2), false, &mut events);
    assert!(matches!(events[..], [Event::Rest(..)]), "{events:?}");
}
