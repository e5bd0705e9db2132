//! From events to a recording.

use std::{sync::Arc, time::Duration};

use frametare_core::{Marker, Occasion::*, catalogue::*, *};

use crate::support::{first_mismatch, ms, published, samples};

fn recorded(length_ms: u64, events: impl IntoIterator<Item = Event>) -> MemoryRows {
    MemoryRows::from_events(Info::new(Origin::Desktop), ms(length_ms), events)
}

fn census(at_ms: u64, occasion: Occasion, bytes: u64, subject: u32) -> Event {
    let ledger = APP_LEDGER.prefix.into();
    Event::Census(Box::new(Census {
        at: ms(at_ms),
        ledger,
        subject,
        occasion,
        marker: None,
        count: 1,
        bytes,
        groups: vec![],
    }))
}

fn marker(at_ms: u64, name: &str) -> Event {
    Event::Marker(Marker { at: ms(at_ms), name: name.into() })
}

fn frame(name: &str, budget: Option<Duration>) -> Event {
    let stream = Stream { budget, ..Stream::new(name, Timing::BetweenPresents) };
    Event::Frame(Arc::new(stream), frametare_core::Frame::default(), Vec::new())
}

#[test]
fn the_censuses_kept_are_the_first_frames_the_markers_the_peak_and_the_last() {
    let kept = |events: &[Event]| {
        let censuses = recorded(9000, events.to_vec()).outline.censuses;
        Vec::from_iter(censuses.iter().map(|it| (it.at.as_millis(), it.occasion, it.bytes)))
    };
    let at = |at_ms, occasion, bytes| census(at_ms, occasion, bytes, 1);
    let run = [
        at(1, Passing, 70),
        at(2, Frame, 60),
        at(3, Passing, 99),
        at(4, Frame, 20),
        at(5, Frame, 30),
        at(6, Frame, 30),
        at(7, Frame, 25),
        at(8, Swept, 1),
        at(9, Passing, 5),
    ];
    assert_eq!(kept(&run), [(2, Frame, 60), (8, Swept, 1), (5, Peak, 30), (9, End, 5)]);
    assert_eq!(kept(&run[..6]), [(2, Frame, 60), (6, End, 30)]);
    let marked = [&run[..7], &[marker(2007, "fresh"), marker(2008, "stale")]].concat();
    assert_eq!(kept(&marked), [(2, Frame, 60), (2007, Occasion::Marker, 25), (7, End, 25)]);
    assert_eq!(recorded(9000, marked).outline.censuses[1].marker.as_deref(), Some("fresh"));
}

/// The name and bytes of each marker's census, and of the peak.
fn at_markers(events: impl IntoIterator<Item = Event>) -> Vec<String> {
    let censuses = recorded(9000, events).outline.censuses.into_iter();
    let named = censuses.filter(|census| matches!(census.occasion, Occasion::Marker | Peak));
    named
        .map(|census| format!("{} {}", census.marker.unwrap_or("peak".into()), census.bytes))
        .collect()
}

#[test]
fn a_marker_has_the_last_census_before_it_whichever_arrives_first() {
    let censuses = [(10, 1), (100, 90), (200, 3), (300, 40), (400, 5)]
        .map(|(at_ms, bytes)| census(at_ms, Frame, bytes, 1));
    for first in 0..=censuses.len() {
        for second in first..=censuses.len() {
            let mut events = censuses.to_vec();
            events.insert(second, marker(250, "b"));
            events.splice(first..first, [marker(5, "too early"), marker(50, "a")]);
            assert_eq!(at_markers(events), ["a 1", "b 3", "peak 40"], "{first} {second}");
        }
    }
}

#[test]
fn a_markers_census_is_stored_once_its_ledger_has_reported_past_it() {
    let (mut pipeline, mut stored) = (Pipeline::new(PublishInterval::default()), Vec::new());
    let events = [census(1, Passing, 7, 1), census(1, Passing, 8, 2), marker(2, "a")];
    for event in events.into_iter().chain([census(3, Leaked, 0, 2)]) {
        pipeline.push(event, &mut |row| {
            if let Row::Census(census) = row {
                stored.push((census.occasion, census.bytes));
            }
        });
    }
    assert_eq!(stored, [(Occasion::Marker, 8), (Leaked, 0)]);
}

#[test]
fn each_of_a_flood_of_markers_has_its_census() {
    let markers = (0..3000).map(|number| marker(2, &number.to_string()));
    let events = [census(1, Passing, 7, 1)].into_iter().chain(markers);
    let expected = Vec::from_iter((0..3000).map(|number| format!("{number} 7")));
    assert_eq!(at_markers(events.chain([census(3, Passing, 9, 1)])), expected);
}

#[test]
fn what_is_past_a_limit_is_dropped_and_counted() {
    let gauges = (0..MAX_METRICS + 1)
        .map(|it| Event::Metric(Metric::gauge(&it.to_string(), Unit::Count).into()));
    let streams = (0..MAX_STREAMS + 2).map(|it| frame(&it.to_string(), None));
    let ledgers = (0..MAX_METRICS as u32 + 4).map(|it| census(0, Passing, 1, it));
    let recording = recorded(1, gauges.chain(streams).chain(ledgers)).outline;
    assert_eq!(
        [recording.metrics.len(), recording.streams.len(), recording.censuses.len()],
        [1024, 16_384, 1024]
    );
    assert_eq!(Vec::from_iter(recording.losses.iter().map(|it| it.count)), [7]);
    assert!(recorded(1, []).outline.losses.is_empty());
}

#[test]
fn a_stream_keeps_its_number_and_takes_its_latest_budget_and_markers_are_in_order() {
    let recording = recorded(
        9,
        [
            frame("a", None),
            frame("b", None),
            frame("a", Some(ms(8))),
            marker(5, "2"),
            marker(5, "3"),
            marker(1, "1"),
        ],
    );
    let of_frames = recording.rows.iter().map(|row| matches!(row, Row::Frame(0, ..)));
    assert_eq!(Vec::from_iter(of_frames), [true, false, true]);
    let Outline { streams, markers, .. } = recording.outline;
    assert_eq!(Vec::from_iter(streams.iter().map(|stream| stream.budget)), [Some(ms(8)), None]);
    assert_eq!(String::from_iter(markers.iter().map(|marker| &*marker.name)), "123");

    let (mut pipeline, mut rows) = (Pipeline::new(PublishInterval::default()), 0);
    (0..3).for_each(|_| pipeline.push(frame("a", None), &mut |_| rows += 1));
    assert_eq!(rows, 4, "an unchanged stream is stored once");
}

#[test]
fn published_values_are_derived_again_however_their_gaps_were_split() {
    let sample =
        |at_ms, key| Event::Sample(PROCESS_CPU.into(), Sample::polled(ms(at_ms), 1, key, 5.0));
    let recording = recorded(6000, [sample(500, 1), sample(4500, 2)]);
    assert_eq!(Vec::from_iter(samples(&recording).iter().map(|it| it.0)), [1, 2]);
    assert_eq!(published(&recorded(1000, [sample(500, 1)])).len(), 1, "no run of no slots");
    let with = |change: fn(&mut Vec<Published>)| first_mismatch(&recording, change);
    fn split(published: &mut Vec<Published>, second: u64) {
        published[1].slots = 1;
        published.insert(2, Published { slot: second, slots: 2, ..published[1] });
    }
    assert_eq!([with(|_| {}), with(|it| split(it, 2))], [None, None]);
    assert_eq!(
        [with(|it| split(it, 3)), with(|it| it[2].value = Ok(6.0)), with(|it| _ = it.pop())],
        [Some(1), Some(4), Some(5)]
    );
}

#[test]
fn a_channels_figures_come_from_its_arrivals_and_keys() {
    let policy = Some(Policy { name: "p".into(), requested: 5.0 });
    let mut events = [
        (0, 0, Some(5)),
        (400, 0, Some(5)),
        (1000, 0, Some(3)),
        (1500, 0, Some(6)),
        (1800, 1, Some(1)),
        (2500, 1, None),
    ]
    .map(|(at_ms, epoch, key)| RawEvent {
        arrived: ms(1000 + at_ms),
        channel: "c".into(),
        epoch,
        key,
        fields: String::new(),
        policy: policy.clone(),
    });
    let stats_of = |events: &[RawEvent]| {
        let mut channel = RawAccumulator::default();
        events.iter().for_each(|event| channel.push(event));
        channel.finish()
    };
    let stats = stats_of(&events);
    assert_eq!([stats.events, stats.epochs, stats.keys_not_rising], [6, 2, 3]);
    assert_eq!(
        [
            stats.span_s,
            stats.source_hz,
            stats.min_arrival_gap_s,
            stats.max_arrival_gap_s,
            stats.requested
        ],
        [2.5, 2.0, 0.3, 0.7, 5.0].map(Some)
    );
    assert_eq!(stats_of(&events[2..4]).keys_not_rising, 0);
    events[3].policy = None;
    assert_eq!(stats_of(&events).policy, None);
}

#[test]
fn an_app_cannot_pass_for_the_recorder_and_its_gauges_may_be_negative() {
    let gauge = Metric::gauge("process.cpu", Unit::Number);
    assert!(gauge.name == "app.process.cpu" && gauge.min < 0.0);
    assert!(catalogue().any(|it| it == IOS_RENDERER && it.max == 100.0));
    assert!(
        catalogue()
            .any(|it| it.name == "vulkan.memory.device.heap0.count" && it.unit == Unit::Count)
    );
}

#[test]
fn rows_in_memory_are_scanned_by_kind_and_grouped_on_request() {
    let stream = |name| Arc::new(Stream::new(name, Timing::BetweenPresents));
    let frame = |name, at_ms| {
        let frame = frametare_core::Frame { at: ms(at_ms), ..Default::default() };
        Event::Frame(stream(name), frame, Vec::new())
    };
    let breakdown = Breakdown { at: ms(3), ..Breakdown::default() };
    let breakdown = Event::Breakdown(stream("a"), breakdown.into());
    let events = [frame("a", 1), frame("b", 2), frame("a", 3), breakdown, marker(4, "m")];
    let mut recording = recorded(9, events);
    let mut scanned = |wanted| {
        let mut words = Vec::new();
        let reader: &mut dyn RowReader = &mut recording;
        let visit = |row| match row {
            Row::Frame(_, frame, _) => words.push(frame.at.as_millis().to_string()),
            Row::Breakdown(..) => words.push("why".into()),
            Row::Marker(marker) => words.push(marker.name),
            _ => {}
        };
        reader.for_each(wanted, visit).unwrap();
        words.join(" ")
    };
    assert_eq!(scanned(Wanted::FRAMES), "1 2 3");
    assert_eq!(scanned(Wanted::all()), "m 1 why 3 2");
    assert_eq!(MemoryRows::load(&mut recording).unwrap(), recording);
}
