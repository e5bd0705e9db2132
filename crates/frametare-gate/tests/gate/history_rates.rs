//! How often a history is right about runs like a shared runner's, with hitches and a few slow runs.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use fastrand::Rng;
use frametare_core::{EndCause, Ending, Event, Frame, Info, MemoryRows, Origin, Stream, Timing};
use frametare_gate::{BuildOrder, Direction, HistoryEntry, Scope, history_in_order};

use crate::compare::normal;

const BUILDS: usize = 30;
const TRIALS: usize = 500;

/// Ten seconds at about 16 ms. Runs differ by 2% and frames by 8%. There is a hitch each 5 s, and one of `hitch_ms`.
fn run(slowdown: f64, hitch_ms: f64, has_crashed: bool, random: &mut Rng) -> HistoryEntry {
    let level_ms = 16.0 * slowdown * (0.02 * normal(random)).exp();
    let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
    let (mut at, mut deviation, mut frames) = (Duration::ZERO, 0.0, Vec::new());
    let hitch_frame = random.usize(60..400);
    while at < Duration::from_secs(10) {
        deviation = 0.7 * deviation + 0.057 * normal(random);
        let mut time_ms = level_ms * f64::exp(deviation);
        if random.f64() < time_ms / 5000.0 {
            time_ms += 15.0 + 30.0 * random.f64();
        }
        if frames.len() == hitch_frame {
            time_ms += hitch_ms;
        }
        let time = Duration::from_secs_f64(time_ms / 1e3);
        at += time;
        frames.push(Event::Frame(
            stream.clone(),
            Frame { at, time: Some(time), ..Frame::default() },
            Vec::new(),
        ));
    }
    let mut recording = MemoryRows::from_events(Info::new(Origin::Simulator), at, frames);
    recording.outline.ending = has_crashed.then(|| Ending::new(EndCause::CommandFailed));
    let name = random.u64(..).to_string();
    HistoryEntry::read(&name, &mut recording, &Scope::default(), None, SystemTime::UNIX_EPOCH)
        .unwrap()
}

type Pool = Vec<HistoryEntry>;

fn pool(size: usize, random: &mut Rng, mut make: impl FnMut(&mut Rng) -> HistoryEntry) -> Pool {
    (0..size).map(|_| make(random)).collect()
}

/// The changes of a history whose builds are drawn from pools, each with its build's place.
fn changes<'a>(
    pool_of: &dyn Fn(usize, &mut Rng) -> &'a Pool,
    random: &mut Rng,
) -> Vec<(usize, Direction)> {
    let (mut entries, mut places) = (Vec::new(), HashMap::new());
    while entries.len() < BUILDS {
        let pool = pool_of(entries.len(), random);
        let entry = &pool[random.usize(..pool.len())];
        if !places.contains_key(entry.build().unwrap()) {
            places.insert(entry.build().unwrap().to_owned(), entries.len());
            entries.push(entry.clone());
        }
    }
    let history = history_in_order(entries, &BuildOrder::Git(places.clone()));
    history.changes.iter().map(|change| (places[&change.at], change.verdict)).collect()
}

fn percent(random: &mut Rng, mut holds: impl FnMut(&mut Rng) -> bool) -> f64 {
    100.0 * (0..TRIALS).filter(|_| holds(random)).count() as f64 / TRIALS as f64
}

fn slow_run(random: &mut Rng) -> HistoryEntry {
    run(1.05 + 0.25 * random.f64(), 0.0, false, random)
}

#[test]
fn equal_builds_have_a_change_in_at_most_one_history_in_twenty() {
    let random = &mut Rng::with_seed(1);
    let equal = &pool(1500, random, |random| run(1.0, 0.0, false, random));
    let slow = &pool(300, random, slow_run);
    let stalled =
        &pool(100, random, |random| run(1.0, 100.0 + 400.0 * random.f64(), false, random));
    let crashed = &pool(100, random, |random| run(1.0, 0.0, true, random));
    let cases = [
        ("none", equal, 0.0),
        ("slow", slow, 0.03),
        ("slow", slow, 0.1),
        ("slow", slow, 0.2),
        ("stalled", stalled, 0.1),
        ("stalled", stalled, 0.2),
        ("crashed", crashed, 0.1),
    ];
    let misses = cases.into_iter().filter(|(name, odd, share)| {
        let pool_of = |_, random: &mut Rng| if random.f64() < *share { *odd } else { equal };
        let pct = percent(random, |random| !changes(&pool_of, random).is_empty());
        println!("{share} of runs {name}: {pct}%");
        pct > 5.0
    });
    assert_eq!(misses.count(), 0);
}

#[test]
fn a_slowdown_a_hitch_or_crashes_are_put_on_the_right_build() {
    let random = &mut Rng::with_seed(2);
    let equal = &pool(600, random, |random| run(1.0, 0.0, false, random));
    let slow = &pool(100, random, slow_run);
    let [plus_5, plus_10, hitch, stall, crashed] = &[
        (1.05, 0.0, false),
        (1.1, 0.0, false),
        (1.0, 100.0, false),
        (1.0, 500.0, false),
        (1.0, 0.0, true),
    ]
    .map(|(slowdown, hitch_ms, crashes)| {
        pool(300, random, |random| run(slowdown, hitch_ms, crashes, random))
    });
    let uneven =
        &pool(100, random, |random| run(1.0, 300.0 + 3000.0 * random.f64(), false, random));
    let cases = [
        ("stalls of 0.3 to 3.3 s", uneven, 15, 0.0, 95.0),
        ("stalls of 0.3 to 3.3 s", uneven, 27, 0.0, 95.0),
        ("5% slower", plus_5, 15, 0.0, 70.0),
        ("10% slower", plus_10, 15, 0.0, 95.0),
        ("10% slower", plus_10, 27, 0.0, 90.0),
        ("10% slower, among slow runs", plus_10, 15, 0.1, 75.0),
        ("a hitch of 100 ms", hitch, 15, 0.0, 95.0),
        ("a hitch of 100 ms", hitch, 27, 0.0, 90.0),
        ("a stall of 500 ms", stall, 28, 0.0, 95.0),
        ("crashes", crashed, 15, 0.0, 100.0),
        ("crashes", crashed, 29, 0.0, 100.0),
    ];
    let misses = cases.into_iter().filter(|(name, changed, at, slow_share, least_pct)| {
        let pool_of = |build, random: &mut Rng| match random.f64() < *slow_share {
            true => slow,
            false if build < *at => equal,
            false => *changed,
        };
        let pct =
            percent(random, |random| changes(&pool_of, random).contains(&(*at, Direction::Worse)));
        println!("{name} from build {at}: {pct}%");
        pct < *least_pct
    });
    assert_eq!(misses.count(), 0);
}
