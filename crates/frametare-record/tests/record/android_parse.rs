//! The parsers, on real output and on the traps that none of it shows.

use std::{fs, time::Duration};

use frametare_core::Event;
use frametare_core::device::procfs::Stat;
use frametare_record::sources::android::{DumpEvents, parse::*};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const MS: i64 = 1_000_000;
const ANDROID_6: &str = "Flags,IntendedVsync,Vsync,OldestInputEvent,NewestInputEvent,HandleInputStart,AnimationStart,PerformTraversalsStart,DrawStart,SyncQueued,SyncStart,IssueDrawCommandsStart,SwapBuffers,FrameCompleted,";

#[test]
#[ignore = "needs fixtures"]
fn each_fixture_gives_its_expected_values() {
    let folder = test_support::fixtures("android");
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
    let expected: Value = serde_json::from_str(&read("expected.json")).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        let (text, total) =
            (read(name), Caches::parse(&read(name)).map(|caches| caches.total_bytes));
        let found = match expected["kind"].as_str().unwrap() {
            "framestats" => {
                let window = &Framestats::parse(&text).windows[0];
                let valid =
                    Vec::from_iter(window.rows.iter().filter(|row| row.kind == RowKind::Complete));
                assert_eq!(
                    (valid[0].refresh, window.total_frames),
                    (Some(Duration::from_nanos(16_666_173)), Some(2))
                );
                json!({ "rows": window.all_vsyncs_ns.len(), "valid_frames": valid.len(), "gpu_memory_bytes": total })
            }
            "gfxinfo" => {
                let by_kind: u64 =
                    Caches::parse(&text).unwrap().kinds.values().map(|kind| kind.0).sum();
                assert!(by_kind.abs_diff(total.unwrap()) < 16 << 10, "{name}: {by_kind}");
                json!({ "gpu_memory_bytes": total })
            }
            "latency" => {
                let answer = Latency::parse(&text).pop().unwrap();
                json!({ "refresh_period_ns": answer.refresh.as_nanos(), "rows": answer.rows, "valid_frames": answer.presents_ns.iter().flatten().count() })
            }
            "meminfo" => {
                let meminfo = Meminfo::parse(&text).unwrap();
                assert_eq!(meminfo.graphics_bytes, None, "its 0 is no reading");
                json!({ "total_pss_kib": meminfo.pss_bytes / 1024 })
            }
            "stat" => {
                let times: Vec<_> = text
                    .lines()
                    .map(|line| Stat::parse(line.as_bytes()).unwrap().own.as_millis() / 10)
                    .collect();
                json!({ "lines": times.len(), "cpu_ticks": times.iter().sum::<u128>() })
            }
            // We never ask for this form.
            "meminfo-checkin" => continue,
            other => panic!("{other}"),
        };
        found
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(*value, expected[key], "{name}: {key}"));
    }
    assert_eq!(
        layers(&read("sf-list-android14.txt")).filter(|name| name.contains("dashscene")).count(),
        8
    );
}

fn row(flags: u8, intended_ms: i64, swapped_ms: i64, completed_ms: i64) -> String {
    format!(
        "{flags},{}{},{},\n",
        format!("{},", intended_ms * MS).repeat(11),
        swapped_ms * MS,
        completed_ms * MS
    )
}

fn block(name: &str, rows: &[String]) -> String {
    format!(
        "Uptime: 10000 Realtime: 99999\n\t{name} (visibility=0)\n---PROFILEDATA---\n{ANDROID_6}\n{}---PROFILEDATA---\n",
        rows.concat()
    )
}

/// Each frame's time in milliseconds, and `None` for a loss.
fn times(text: &str) -> Vec<Option<Option<u128>>> {
    let events = DumpEvents::read(text).unwrap().events.into_iter();
    events
        .map(|event| {
            if let Event::Frame(_, frame, _) = event {
                Some(frame.time.map(|time| time.as_millis()))
            } else {
                None
            }
        })
        .collect()
}

#[test]
fn flags_0_does_not_make_a_row_valid_and_a_cut_one_is_left_out() {
    let cut = row(0, 900, 901, 902).trim_end().trim_end_matches("00,").to_owned() + "\n";
    let rows = [
        row(0, 100, 101, 105),
        row(2, 200, 201, 206),
        row(1, 300, 301, 302),
        row(8, 400, 401, 402),
        row(0, 0, 1, 2),
        row(0, 500, 500, 502),
        row(0, 600, 602, 601),
        row(0, 700, 701, 15_001),
        cut,
    ];
    assert_eq!(times(&block("a", &rows)), [Some(Some(5)), Some(Some(6))]);
}

#[test]
fn a_frame_is_its_window_its_vsync_and_its_end_and_an_unfinished_one_comes_later() {
    let first = block("a", &[row(0, 100, 101, 105), row(0, 100, 101, 107), row(0, 200, 201, 3)])
        + &block("b", &[row(0, 100, 101, 105)]);
    let second = block("a", &[row(0, 100, 101, 107), row(0, 200, 201, 209)])
        + &block("b", &[])
        + &block("b", &[row(0, 100, 101, 105)]);
    assert_eq!(times(&(first + second.as_str())), [5, 7, 5, 9].map(|ms| Some(Some(ms))));
}

#[test]
fn only_a_full_ring_that_shares_no_row_with_the_last_is_a_loss() {
    let ring = |from: i64, count| {
        block(
            "a",
            &(from..from + count)
                .map(|at| row(0, 10 * at, 10 * at + 1, 10 * at + 2))
                .collect::<Vec<_>>(),
        )
    };
    let losses = |second: String| {
        times(&(ring(1, 120) + &second)).iter().filter(|item| item.is_none()).count()
    };
    assert_eq!([ring(120, 120), ring(300, 119), ring(121, 120)].map(losses), [0, 0, 1]);
}

#[test]
fn columns_are_found_by_name() {
    let text = "Flags,FrameTimelineVsyncId,IntendedVsync,FrameDeadline,FrameStartTime,FrameInterval,WorkloadTarget,SwapBuffers,FrameCompleted,DisplayPresentTime,\n\
                0,7,5000000000,5016000000,5000000100,8333333,16000000,5003000000,5004000000,-5,";
    let row = Framestats::parse(text).windows[0].rows[0];
    assert_eq!(
        (
            row.completed_ns - row.intended_ns,
            row.refresh.unwrap().as_nanos(),
            row.deadline.unwrap().as_millis(),
            row.stages
        ),
        (4 * MS, 8_333_333, 16, None)
    );
}

#[test]
fn a_pending_fence_resolves_later_and_a_warning_may_come_first() {
    let answer = |presents: &[i64]| {
        format!(
            "WARNING: linker: 3 unused entries\n8333333\n0 0 0\n{}",
            presents
                .iter()
                .map(|ms| format!("1\t{}\t1\n", ms.saturating_mul(MS)))
                .collect::<String>()
        )
    };
    let text = answer(&[100, 110, i64::MAX, 135]) + &answer(&[100, 110, 125, 135]);
    assert_eq!(times(&text), [None, Some(10), Some(15), Some(10)].map(Some));
    let never = [&[100, i64::MAX][..], &[120, 121, 122, 123, 124, 125, 126, 127, 128]].concat();
    assert_eq!(times(&answer(&never))[..3], [None, None, Some(1)].map(Some));
}

#[test]
fn a_short_unpadded_ring_can_overrun_too_and_dumps_may_come_in_any_order() {
    let answer = |from: i64| {
        format!(
            "8333333\n{}",
            (from..from + 64).map(|at| format!("1 {} 1\n", at * 8 * MS)).collect::<String>()
        )
    };
    let found = times(&(answer(300) + answer(1).as_str() + answer(40).as_str()));
    assert_eq!(
        (
            found.iter().flatten().count(),
            found.iter().filter(|item| item.is_none()).count(),
            found.into_iter().max()
        ),
        (167, 1, Some(Some(Some(8))))
    );
}

#[test]
fn layers_lose_android_15s_wrapping_and_nothing_else() {
    let list = "RequestedLayerState{a {b} c#12 parentId=11 z=1}\r\nRequestedLayerState{x#1 y#34}\nSurfaceView - p/a \n";
    assert_eq!(layers(list).collect::<Vec<_>>(), ["a {b} c#12", "x#1 y#34", "SurfaceView - p/a "]);
}

#[test]
fn gpu_readings_are_absent_rather_than_wrong() {
    assert_eq!(
        ["   1200    4800\n", "      0       0", "", "cat: Permission denied", "5 0"]
            .map(gpu_busy_percent),
        [Some(25.0), Some(0.0), None, None, None]
    );
    let memory = "Memory snapshot for GPU 0:\nGlobal total: N/A\nProc 7 total: 10, imported: 99\nProc 70 total: 5\nMemory snapshot for GPU 1:\nProc 7 total: 3\n";
    assert_eq!([driver_memory(memory, &[7]), driver_memory(memory, &[8])], [Some(13), None]);
    assert_eq!(
        gpu_active_ns(
            "gpu_id uid total_active_duration_ns\n0 1000 1 2\n[errors:3]1 10007 40 50\n",
            10_007
        ),
        [(1, 40)]
    );
    assert_eq!(Caches::parse("Total CPU memory usage:\n  5998 bytes\n"), None);
    assert_eq!(
        Meminfo::parse("  GL mtrack 0 0\n TOTAL 9 9\n Graphics: 0\n TOTAL: 2 TOTAL SWAP PSS: 1"),
        Some(Meminfo { pss_bytes: 2048, graphics_bytes: Some(0) })
    );
    assert_eq!(
        leak_line("17.5 42 43 E HWUI: OffscreenBuffer is using 1024.00B, count = 2"),
        Some((42, "OffscreenBuffer", 1024, 2))
    );
    assert_eq!(leak_line("17.5 42 43 I App: Cache is using 1.00KiB, count = 2"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_numbers_put_a_frame_outside_its_dump(rows in prop::collection::vec(prop::array::uniform13(prop_oneof![any::<i64>(), 0..99_i64, Just(i64::MAX)]), 0..9), is_sorted: bool) {
        let rows = rows.into_iter().map(|mut row| { if is_sorted { row.sort() } row.map(|number| number.to_string()) });
        let framestats = format!("{ANDROID_6}\n{}", rows.clone().map(|row| format!("0,{},\n", row.join(","))).collect::<String>());
        let latency = format!("16666667\n{}", rows.map(|row| row[..3].join(" ") + "\n").collect::<String>());
        for dump in [framestats, latency].iter().flat_map(|text| DumpEvents::read(text)) {
            prop_assert!(dump.events.iter().all(|event| !matches!(event, Event::Frame(_, frame, _) if frame.at > dump.duration)));
        }
    }
}

#[test]
#[ignore = "needs fixtures"]
fn the_fixtures_of_android_7_and_9_count_each_cache_once() {
    let caches = |name| {
        let text = fs::read_to_string(test_support::fixtures("android").join(name)).unwrap();
        let Caches { total_bytes, kinds } = Caches::parse(&text).unwrap();
        (total_bytes, kinds.values().map(|kind| kind.0).sum::<u64>())
    };
    assert_eq!(caches("gfxinfo-android7-caches.txt"), (1_343_248, 158_760 + 744 + 44_451));
    let (total_bytes, by_kind) = caches("gfxinfo-android9-caches.txt");
    assert!(total_bytes == 1_536_700 && by_kind.abs_diff(total_bytes) < 16, "{by_kind}");
}

#[test]
fn a_windows_title_has_no_hash_or_pid() {
    let title = |name| Window { name, ..Window::default() }.title().to_owned();
    let names = [
        "PopupWindow:9f3c2a1/android.view.ViewRootImpl@5",
        "a.b/a.b.C$_4321/android.view.ViewRootImpl@6",
        "Panel:face",
    ];
    assert_eq!(names.map(title), ["PopupWindow", "a.b/a.b.C", "Panel:face"]);
}
