//! Late frames and stalls in each reader, on a recording whose causes are known.

use std::sync::Arc;

use frametare_core::*;
use serde_json::json;
use test_support::recordings::ms;

use crate::support::{Folder, SCRIPT_MARKER};

/// Four frames: one on time, one with a slow view, one behind a stall, and one on time.
fn recorded() -> Folder {
    let stream = Arc::new(Stream {
        budget: Some(ms(16)),
        ..Stream::new("window 1", Timing::BetweenPresentsLessRests)
    });
    let view = |name: &str, own, began, length| ViewTime {
        name: name.into(),
        own: ms(own),
        phase: Phase::Layout,
        began: ms(began),
        length: ms(length),
    };
    let frame = |at, waited, layout: u64, cause: Option<&str>, views| {
        let total = waited + layout + 6;
        let breakdown = Breakdown {
            at: ms(at),
            drawn: ms(layout + 6),
            waited: ms(waited),
            draw: ms(layout + 3),
            phases: [layout, 1, 2].map(ms),
            present: ms(3),
            invalidations: 1,
            input_to_present: None,
            late: cause.map(|cause| (ms(total - 16), Cause::from_name(cause))),
            views,
            stages: None,
        };
        let frame = Frame {
            at: ms(at),
            time: Some(ms(total)),
            draw: Some(breakdown.draw),
            ..Frame::default()
        };
        [
            Event::Frame(stream.clone(), frame, Vec::new()),
            Event::Breakdown(stream.clone(), Box::new(breakdown)),
        ]
    };
    let frames = [
        frame(1000, 0, 4, None, vec![]),
        frame(
            2000,
            0,
            60,
            Some("draw: Table"),
            vec![view("Table", 50, 64, 50), view("Root", 8, 66, 58)],
        ),
        frame(3000, 300, 4, Some(SCRIPT_MARKER), vec![]),
        frame(4000, 0, 4, None, vec![]),
    ];
    let stalls = [
        Event::StallWatch(StallWatch { at: ms(500), threshold: ms(100) }, None),
        Event::StallWatch(StallWatch { at: ms(4500), threshold: ms(100) }, None),
        Event::Stall(Stall {
            at: ms(2990),
            length: ms(300),
            cause: Cause::Other(SCRIPT_MARKER.into()),
        }),
    ];
    let folder = Folder::new();
    folder.write_recording(
        "run.tare",
        Origin::Desktop,
        ms(5000),
        frames.into_iter().flatten().chain(stalls),
    );
    folder
}

#[test]
fn the_summary_ranks_causes_and_counts_a_stall_and_its_late_frame_once() {
    let folder = recorded();
    let summary = folder.summary("run.tare");
    let causes: Vec<_> = summary["causes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cause| [&cause["cause"], &cause["lost_ms"]])
        .collect();
    assert_eq!(json!(causes), json!([[SCRIPT_MARKER, 300.0], ["draw: Table", 50.0]]));
    assert!(folder.succeed(&["summary", "run.tare"]).stdout.contains("draw: Table"));
    for rule in ["frames.late_pct == 50%", "stalls.count == 1", "stalls.max_ms == 0.3s"] {
        folder.succeed(&["check", "run.tare", "--require", rule]);
    }
    folder.succeed(&["check", "run.tare", "--from", "3500ms", "--require", "stalls.count == 0"]);
    folder
        .run(&["check", "run.tare", "--to", "400ms", "--require", "stalls.count == 0"])
        .fails_verdict("did not watch for stalls");
}

#[test]
fn a_stall_that_has_not_ended_is_not_counted_as_none() {
    recorded()
        .run(&["check", "run.tare", "--to", "2900ms", "--require", "stalls.count == 0"])
        .fails_verdict("did not watch for stalls to the end");
}

#[test]
fn a_worst_frame_zooms_the_plots_and_shows_its_breakdown() {
    let folder = recorded();
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    for words in
        ["draw: Table", "waited 300.0 ms", "The slowest views: Table 50.0 ms, Root 8.0 ms."]
    {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains(SCRIPT_MARKER));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn perfetto_has_views_within_phases_within_frames() {
    let trace = recorded().trace(&[]);
    let (mut open, mut slices) = (Vec::new(), Vec::new());
    for event in trace["window 1"].as_array().unwrap() {
        if event[1] == "TYPE_SLICE_BEGIN" {
            open.push((event[2].as_str().unwrap(), event[0].as_u64().unwrap()));
        } else {
            let path = open
                .iter()
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
                .join("/")
                .replace(" frame (draw: Table)", "");
            slices.push(format!("{path} {}-{}", open.pop().unwrap().1, event[0]));
        }
    }
    assert_eq!(
        slices[5..12],
        [
            "late/layout/Root/Table 1936-1986",
            "late/layout/Root 1934-1992",
            "late/layout 1934-1994",
            "late/prepaint 1994-1995",
            "late/paint 1995-1997",
            "late/present 1997-2000",
            "late 1934-2000"
        ]
    );
    assert_eq!(trace["stalls"][0], json!([2690, "TYPE_SLICE_BEGIN", SCRIPT_MARKER, {}]));
}
