//! Growth between censuses, and the names of a ledger's metrics.

use std::time::Duration;

use frametare_core::{Census, ObjectGroup, Occasion, catalogue::KindMetric};

/// Groups as label, count and bytes, with so many more bytes in as many unlisted objects.
fn census(groups: &[(&str, u64, u64)], unlisted: u64) -> Census {
    let groups: Vec<_> = (groups.iter())
        .map(|(label, count, bytes)| ObjectGroup {
            kind: "Texture".into(),
            label: (*label).into(),
            site: "a.rs:1".into(),
            count: *count,
            bytes: *bytes,
        })
        .collect();
    Census {
        at: Duration::ZERO,
        ledger: "gpu.memory".into(),
        subject: 1,
        occasion: Occasion::Marker,
        marker: None,
        count: groups.iter().map(|group| group.count).sum::<u64>() + unlisted,
        bytes: groups.iter().map(|group| group.bytes).sum::<u64>() + unlisted,
        groups,
    }
}

fn gains(earlier: &Census, later: &Census) -> Vec<(String, u64, u64, bool)> {
    let grown = later.growth_since(earlier).into_iter();
    grown.map(|it| (it.gain.label, it.gain.count, it.gain.bytes, it.at_least)).collect()
}

#[test]
fn only_what_gained_has_grown() {
    let earlier = census(&[("same", 1, 50), ("less", 2, 40), ("more", 1, 10)], 0);
    let later = census(&[("same", 1, 50), ("less", 3, 30), ("more", 3, 25), ("new", 1, 7)], 0);
    assert_eq!(
        gains(&earlier, &later),
        [("more".into(), 2, 15, false), ("new".into(), 1, 7, false)]
    );
}

#[test]
fn a_group_that_was_too_small_to_list_is_not_taken_for_new() {
    let earlier = census(&[("large", 1, 100)], 500);
    let later = census(&[("risen", 9, 130), ("large", 1, 100), ("was there", 1, 99)], 401);
    assert_eq!(gains(&earlier, &later), [("risen".into(), 0, 30, true)]);
}

#[test]
fn a_kinds_name_goes_into_a_metric_and_back_to_hwuis() {
    let kinds =
        ["OffscreenBuffer", "glyph atlas", "a.b (pid 1)", "3D", "!"].map(KindMetric::kind_of);
    assert_eq!(kinds, ["offscreen_buffer", "glyph_atlas", "a_b_pid_1", "3d", "unnamed"]);
    let name = "gpu.memory.offscreen_buffer.count (pid 7)";
    let metric = KindMetric::parse(name).unwrap();
    assert_eq!(
        [metric.to_string(), metric.hwui_name()],
        [name, "hwui_OffscreenBuffer_count (pid 7)"]
    );
    assert_eq!(
        ["gpu.memory.bytes", "gpu.memory.a.b", "gpu.memoryx.a.bytes"].map(KindMetric::parse),
        [None; 3]
    );
}

#[test]
fn labels_that_replace_each_other_are_judged_together() {
    let earlier = census(&[("cat", 1, 10), ("dog", 1, 10), ("atlas", 1, 50)], 0);
    let replaced = census(&[("owl", 1, 11), ("elk", 1, 9), ("atlas", 1, 50)], 0);
    let more = census(&[("owl", 1, 11), ("(other labels)", 4, 40), ("atlas", 1, 1)], 0);
    assert_eq!(gains(&earlier, &replaced), []);
    assert_eq!(gains(&earlier, &more), [("owl and others".into(), 3, 31, false)]);
}
