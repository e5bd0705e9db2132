//! Counts, sizes, peaks, budgets and the dump.

use std::thread;

use frametare_ledger::{Kind, OverBudget, Totals};

use crate::support::{Seen, count_and_bytes, strict};

#[test]
fn the_total_follows_a_resize_and_the_peak_stays() {
    let (ledger, other) = (strict(), strict());
    let handle = ledger.track(Kind::Layer, "layer", 500);
    assert_eq!(count_and_bytes(&ledger, Kind::Layer), (1, 500));
    for bytes in [1000, 5 << 32, 300] {
        handle.resize(bytes);
        assert_eq!(count_and_bytes(&ledger, Kind::Layer), (1, bytes));
    }
    assert_eq!((count_and_bytes(&ledger, Kind::Texture), other.total().count), ((0, 0), 0));
    drop(handle);
    let layer = ledger.kind(Kind::Layer);
    assert_eq!((layer.count, layer.bytes, layer.peak_count, layer.peak_bytes), (0, 0, 1, 5 << 32));
}

#[test]
fn the_dump_has_hwuis_form() {
    let ledger = strict();
    let _handles = [
        [512 << 10; 3].map(|bytes| ledger.track(Kind::Texture, "", bytes)).into_iter().collect(),
        vec![ledger.track(Kind::OffscreenBuffer, "", 1024), ledger.track(Kind::Layer, "", 1025)],
        vec![ledger.track(Kind::Named("GlyphAtlas"), "", 1 << 19)],
        vec![ledger.track(Kind::Named("glyph atlas"), "", 1 << 19)],
        vec![ledger.track(Kind::Named("Video"), "", 5 << 30)],
    ];
    assert_eq!(
        ledger.dump(),
        "Texture is using 1.50MiB, count = 3
OffscreenBuffer is using 1024.00B, count = 1
Layer is using 1.00KiB, count = 1
Buffer is using 0.00B, count = 0
GlyphAtlas is using 1024.00KiB, count = 2
Video is using 5120.00MiB, count = 1
"
    );
}

#[test]
fn absurd_sizes_do_not_panic_and_leave_the_total_right() {
    let ledger = strict();
    let _small = ledger.track(Kind::Buffer, "small", 7);
    drop([Kind::Buffer, Kind::Buffer, Kind::Layer].map(|kind| ledger.track(kind, "", u64::MAX)));
    assert_eq!(ledger.total(), Totals { count: 1, bytes: 7 });
}

#[test]
fn a_budget_calls_back_once_for_each_crossing() {
    let (ledger, seen) = (strict(), Seen::<OverBudget>::new());
    let crossings = || -> Vec<_> {
        seen.take().iter().map(|over| (over.kind, over.budget_bytes, over.bytes)).collect()
    };
    ledger.set_budget(Kind::Texture, 100, seen.callback());
    let _other_kind = ledger.track(Kind::Buffer, "", 1000);
    let first = ledger.track(Kind::Texture, "", 100);
    assert_eq!(crossings(), []);
    let more = [1, 50].map(|bytes| ledger.track(Kind::Texture, "", bytes));
    assert_eq!(crossings(), [(Kind::Texture, 100, 101)]);
    drop(more);
    first.resize(200);
    assert_eq!(crossings(), [(Kind::Texture, 100, 200)]);
    ledger.set_budget(Kind::Buffer, 999, seen.callback());
    assert_eq!(crossings(), [(Kind::Buffer, 999, 1000)]);
}

#[test]
fn a_budgets_callback_may_evict() {
    let (ledger, cache) = (strict(), Seen::new());
    let (keep, evict) = (cache.callback(), Seen(cache.0.clone()));
    ledger.set_budget(Kind::Texture, 25, move |_| drop(evict.take()));
    (0..3).for_each(|_| keep(ledger.track(Kind::Texture, "", 10)));
    assert_eq!(count_and_bytes(&ledger, Kind::Texture), (1, 10));
}

#[test]
fn many_threads_keep_the_totals_exact() {
    const THREADS: u64 = 8;
    const KEPT: u64 = 2000;
    let ledger = strict();
    let work = |thread: u64| {
        let kept = (0..10 * KEPT).filter_map(|number| {
            let label = format!("thread {thread}");
            let handle = ledger.track_native(Kind::Buffer, label, 1, number * THREADS + thread);
            handle.resize(thread + 1);
            if number % 100 == 0 {
                ledger.frame_completed();
            }
            (number % 10 == 0).then_some(handle)
        });
        kept.collect::<Vec<_>>()
    };
    let kept = thread::scope(|scope| {
        let threads: Vec<_> =
            (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    let bytes = KEPT * (1..=THREADS).sum::<u64>();
    assert_eq!(count_and_bytes(&ledger, Kind::Buffer), (KEPT * THREADS, bytes));
    thread::scope(|scope| kept.into_iter().for_each(|handles| _ = scope.spawn(|| drop(handles))));
    assert_eq!((ledger.total(), ledger.objects().len()), (Totals::default(), 0));
}

#[test]
fn a_handle_outlives_its_ledger_and_the_last_one_frees_the_ledgers_callbacks() {
    let (ledger, held) = (strict(), std::sync::Arc::new(()));
    let captured = held.clone();
    ledger.set_budget(Kind::Layer, u64::MAX, move |_| drop(captured.clone()));
    let handle = ledger.track(Kind::Layer, "layer", 500);
    drop(ledger);

    let next = strict();
    handle.resize(700);
    assert_eq!((handle.object().unwrap().bytes, next.total().count), (700, 0));
    assert_eq!(std::sync::Arc::strong_count(&held), 2);
    drop(handle);
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
    assert!(strict().objects().is_empty());
}
