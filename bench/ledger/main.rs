//! What the ledger costs. `docs/reference/performance.md` has the method.

mod peer;

use std::{
    alloc::System,
    hint::black_box,
    io,
    process::{self, ExitCode},
    thread,
    time::Instant,
};

use bench_support::Results;
use frametare_core::stats;
use frametare_ledger::{Handle, Kind, Ledger};
use frametare_link::protocol;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ROUNDS: usize = 101;
/// The resolution of a ratio of two equal loops on a shared machine.
const NOISE: f64 = 1.05;

/// Something to time, which does this many repeats.
type Contender<'a> = &'a mut dyn FnMut(u64);

/// Times the contenders in turns. It gives each one's median ns for a repeat, and the median of the
/// first one's time over its own in the same round.
fn race<const COUNT: usize>(repeats: u64, mut all: [Contender; COUNT]) -> [(f64, f64); COUNT] {
    let time = |contender: &mut Contender| {
        let start = Instant::now();
        contender(repeats);
        start.elapsed().as_nanos() as f64 / repeats as f64
    };
    let rounds: Vec<[f64; COUNT]> = (0..ROUNDS).map(|_| all.each_mut().map(time)).collect();
    let median = |figure: &dyn Fn(&[f64; COUNT]) -> f64| {
        let mut figures: Vec<f64> = rounds.iter().map(figure).collect();
        stats::median(&mut figures).expect("a round")
    };
    std::array::from_fn(|which| {
        (median(&|round| round[which]), median(&|round| round[0] / round[which]))
    })
}

/// Ids as a driver gives them: aligned addresses.
fn address(number: u64) -> u64 {
    0x7f00_0000_0000 + number * 64
}

fn track(ledger: &Ledger, number: u64) -> Handle {
    ledger.track_native(black_box(Kind::Texture), black_box("texture"), 500, address(number))
}

/// Each repeat tracks an object, resizes it, and drops the oldest of `live`.
fn churn<Object>(live: u64, mut make: impl FnMut(u64) -> Object) -> impl FnMut(u64) {
    let mut objects: Vec<_> = (0..live).map(&mut make).collect();
    let (mut next, mut oldest) = (live, 0);
    move |repeats| {
        for number in next..next + repeats {
            objects[oldest] = make(number);
            oldest = if oldest + 1 == objects.len() { 0 } else { oldest + 1 };
        }
        next += repeats;
    }
}

fn peer_churn(tracker: &peer::Tracker, live: u64) -> impl FnMut(u64) {
    churn(live, |number| {
        let mut object = tracker.track(black_box(0), 500, address(number));
        object.resize(black_box(1000));
        object
    })
}

fn life_cycle(live: u64, results: &mut Results) {
    let ledger = Ledger::new();
    let _context = ledger.create_context();
    let mut ours = churn(live, |number| {
        let handle = track(&ledger, number);
        handle.resize(black_box(1000));
        handle
    });
    let peer = peer::Tracker::default();
    let [ours, standard] = race(50_000, [&mut ours, &mut peer_churn(&peer, live)]);
    results.note(&format!("live_{live}_ledger_ns"), ours.0);
    results.note(&format!("live_{live}_peer_ns"), standard.0);
    results.at_most(&format!("live_{live}_ratio"), standard.1, 0.75);
}

/// A recorder gets the sum of all ledgers, so only one is alive at a time.
fn frames(name: &str, live: [u64; 2], results: &mut Results) {
    let time_ns = |live| {
        let ledger = Ledger::builder().any_thread(true).build();
        let _handles: Vec<_> = (0..live).map(|number| track(&ledger, number)).collect();
        race(2000, [&mut |repeats| (0..repeats).for_each(|_| black_box(&ledger).frame_completed())])
            [0]
        .0
    };
    let rounds: Vec<_> = (0..9).map(|_| live.map(time_ns)).collect();
    let [many, few] =
        [0, 1].map(|which| rounds.iter().map(|round| round[which]).fold(f64::MAX, f64::min));
    results.note(&format!("{name}_hundred_ns"), few);
    results.note(&format!("{name}_million_ns"), many);
    results.at_most(&format!("{name}_ratio"), many / few, NOISE);
}

fn peer_frames(live: [u64; 2], results: &mut Results) {
    let trackers = live.map(|_| peer::Tracker::default());
    let [mut many, mut few] = [0, 1].map(|which| {
        let tracker = &trackers[which];
        let objects: Vec<_> = (0..live[which]).map(|id| tracker.track(0, 1, id)).collect();
        move |repeats| (0..repeats).for_each(|_| black_box((tracker, &objects)).0.frame_completed())
    });
    let [many, few] = race(5, [&mut many, &mut few]);
    results.note("peer_frame_hundred_ns", few.0);
    results.note("peer_frame_million_ns", many.0);
}

/// The most, at any number of objects from a thousand to a million, and with the handle.
fn bytes_per_object() -> f64 {
    let ledger = Ledger::builder().any_thread(true).build();
    let mut handles = Vec::with_capacity(1_000_000);
    let (region, mut most) = (Region::new(ALLOCATOR), 0_f64);
    for count in 1..=1_000_000 {
        handles.push(track(&ledger, count));
        let change = region.change();
        if count >= 1000 {
            most =
                most.max((change.bytes_allocated - change.bytes_deallocated) as f64 / count as f64);
        }
    }
    most + size_of::<Handle>() as f64
}

/// Connects to this process as `record --pid` does, and discards what it sends.
fn attach_recorder() {
    let mut stream = protocol::connect(&protocol::address_of_app(process::id()))
        .expect("cannot attach; unset FRAMETARE_LINK");
    thread::spawn(move || io::copy(&mut stream, &mut io::sink()));
    let start = Instant::now();
    while !frametare_link::is_recording() {
        assert!(start.elapsed().as_secs() < 10, "the link did not switch on");
        thread::yield_now();
    }
}

fn main() -> ExitCode {
    let mut results = Results::default();
    [100, 10_000].into_iter().for_each(|live| life_cycle(live, &mut results));
    let live = [1_000_000, 100];
    frames("frame", live, &mut results);
    peer_frames(live, &mut results);
    results.at_most("bytes_per_object", bytes_per_object(), 96.0);

    // Last, because the link stays on once a recorder has attached.
    attach_recorder();
    frames("recorded_frame", live, &mut results);
    results.finish()
}
