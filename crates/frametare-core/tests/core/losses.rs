//! Losses are merged, and still say all that they did.

use std::time::Duration;

use frametare_core::{
    Event, Info, Loss, MemoryRows, Origin, Pipeline, PublishInterval, RecordKinds, Row,
};
use proptest::prelude::*;

use crate::support::ms;

/// A pipeline as the recorder drives it, with the losses that it has stored.
struct Recorder {
    pipeline: Pipeline,
    stored: Vec<Loss>,
}

impl Recorder {
    fn new() -> Self {
        Self { pipeline: Pipeline::new(PublishInterval::default()), stored: Vec::new() }
    }

    fn run(&mut self, step: impl FnOnce(&mut Pipeline, &mut dyn FnMut(Row))) {
        step(&mut self.pipeline, &mut |row| {
            if let Row::Loss(loss) = row {
                self.stored.push(loss);
            }
        });
    }

    fn lose(&mut self, loss: Loss) {
        self.run(|pipeline, mut keep| pipeline.push(Event::Loss(loss), &mut keep));
    }

    fn commit(&mut self, now: Duration) {
        self.run(|pipeline, mut keep| pipeline.close_slots(now, &mut keep));
    }

    fn lose_each_second(&mut self, seconds: std::ops::Range<u64>, kinds: RecordKinds) {
        for at in seconds.map(Duration::from_secs) {
            self.lose(Loss::new(at, 1, format!("process {at:?}"), kinds));
            self.commit(at);
        }
    }

    fn finish(mut self) -> Vec<Loss> {
        self.run(|pipeline, mut keep| pipeline.flush(&mut keep));
        self.stored
    }
}

fn total(losses: &[Loss]) -> u64 {
    losses.iter().map(|loss| loss.count).sum()
}

#[test]
fn a_burst_is_one_loss_that_stays_apart_from_a_later_one() {
    let loss =
        |at_ms| Loss { since: Some(ms(at_ms - 1)), ..Loss::in_stream(ms(at_ms), 2, "full", "a") };
    let events = (100..600).chain([60_000]).map(|at_ms| Event::Loss(loss(at_ms)));
    let recording = MemoryRows::from_events(Info::new(Origin::Import), ms(70_000), events);
    let burst = Loss { count: 1000, since: Some(ms(99)), ..loss(599) };
    assert_eq!(recording.outline.losses, [burst, loss(60_000)]);
}

#[test]
fn a_week_of_losses_for_ever_new_reasons_is_a_few_thousand_with_the_exact_count() {
    const WEEK_S: u64 = 7 * 24 * 3600;
    for (kinds, most) in [(RecordKinds::GAUGES, 1600), (RecordKinds::FRAMES, 5400)] {
        let mut recorder = Recorder::new();
        recorder.lose_each_second(0..WEEK_S, kinds);
        let stored = recorder.finish();
        assert!(stored.len() < most, "{}", stored.len());
        assert_eq!(total(&stored), WEEK_S);
    }
}

#[test]
fn a_loss_of_frames_is_in_the_next_commit_even_after_floods() {
    let mut recorder = Recorder::new();
    recorder.lose_each_second(0..10_000, RecordKinds::GAUGES);
    for second in 10_000..13_600 {
        recorder.lose_each_second(second..second + 1, RecordKinds::FRAMES);
        let of_frames = recorder.stored.iter().rfind(|loss| loss.kinds == RecordKinds::FRAMES);
        assert_eq!(of_frames.unwrap().at.as_secs(), second);
    }
    recorder.lose_each_second(13_600..20_000, RecordKinds::FRAMES);
    // What was held back is stored with its own time, so it does not touch the quiet that follows.
    recorder.commit(Duration::from_secs(25_000));
    assert_eq!(total(&recorder.stored), 20_000);
    assert!(recorder.stored.iter().all(|loss| loss.at.as_secs() < 20_000));
    recorder.lose_each_second(30_000..30_001, RecordKinds::FRAMES);
    assert_eq!(total(&recorder.stored), 20_001);
}

fn any_loss() -> impl Strategy<Value = Loss> {
    let since = proptest::option::of(0..3000_u64);
    (0..3000_u64, 1..9_u64, 0..40_u8, 0..64_u32, proptest::option::of(0..3_u8), since).prop_map(
        |(at_ms, count, reason, kinds, stream, since_ms)| Loss {
            stream: stream.map(|stream| stream.to_string()),
            since: since_ms.map(ms),
            ..Loss::new(ms(at_ms), count, reason.to_string(), RecordKinds::from_bits_retain(kinds))
        },
    )
}

proptest! {
    #[test]
    fn every_loss_is_covered_by_one_that_is_stored(losses in prop::collection::vec(any_loss(), 0..300)) {
        let mut recorder = Recorder::new();
        losses.iter().for_each(|loss| recorder.lose(loss.clone()));
        let stored = recorder.finish();
        prop_assert_eq!(total(&stored), total(&losses));
        for loss in &losses {
            let covers = |stored: &Loss| {
                stored.kinds.contains(loss.kinds)
                    && stored.at >= loss.at
                    && stored.since.is_none_or(|since| loss.since.is_some_and(|own| since <= own))
                    && (stored.stream.is_none() || stored.stream == loss.stream)
            };
            prop_assert!(stored.iter().any(covers), "{:?}", loss);
        }
    }
}
