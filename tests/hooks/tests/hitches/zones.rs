//! Zones: from C, and through `tracing` from Bevy and egui.

use serde_json::{Value, json};

use crate::{
    solo_session::SoloSession,
    support::{library_folder, succeeds, unwrapped},
};

fn zone(session: &SoloSession, name: &str) -> Value {
    let zones = session.summary()["zones"].as_array().unwrap().clone();
    zones
        .iter()
        .find(|zone| zone["name"] == name)
        .unwrap_or_else(|| panic!("{name} in {zones:?}"))
        .clone()
}

#[test]
fn zones_of_c_name_a_hitch_and_are_gated_with_frames_from_the_link_or_the_hooks() {
    for api in ["link", "stand_in"] {
        let session = SoloSession::new(api);
        let flags = format!(
            "-L. -ldrawing -Wl,-rpath,$ORIGIN -L{} -lframetare_c",
            library_folder().display()
        );
        session.compile("zoned", "hitches/zoned.c", &format!("-Wno-unused-value {flags}"));
        if api != "link" {
            // With no recorder, zones do nothing.
            succeeds(&mut session.command("./zoned"));
        }
        let text = unwrapped(&succeeds(&mut session.record("-- ./zoned")));
        assert_eq!(
            session.hitch_rows(&["zone", "thread"]),
            json!([["load <level>", "loader"]]),
            "{text}"
        );
        assert!(text.contains(r#"in the zone "load <level>", on the thread "loader""#), "{text}");

        let [physics, think] = ["physics", "think"].map(|name| zone(&session, name));
        // The link connects while the first frame runs, unless the app waits for that.
        let count = physics["count"].as_u64().unwrap();
        assert!(count == 40 || (count == 39 && api != "link"), "{physics}");
        assert_eq!(
            json!([physics["thread"], think["count"].as_u64().unwrap() / 100]),
            json!(["main", count])
        );
        session.passes("zones.physics.mean_ms >= 20ms");
        session.passes("zones.load <level>.max_ms >= 400");
        session.exceeds("zones.physics.p95_ms < 20");
        session.exceeds("zones.update.ms_per_frame <= 30");
        session.fails("zones.physic.count >= 0", r#"no zone "physic" ran"#);
    }
}

#[test]
#[ignore = "needs tests/engines, which scripts/test builds"]
fn a_system_of_bevys_and_a_scope_in_egui_are_named_by_zone_and_by_function() {
    let session = SoloSession::new("stand_in");
    let engines = library_folder().join("../../engines/debug/engines");
    succeeds(session.command("cp").arg(engines).arg("."));
    let names = ["engines::rebuild_navmesh", "engines::lay_out_inventory"];
    for (is_busy, flag) in [(false, ""), (false, "--stacks "), (true, "--stacks ")] {
        let _load = is_busy.then(|| session.busy_cores());
        let text = succeeds(&mut session.record_as_ordinary_user(&format!("{flag}-- ./engines")));
        assert_eq!(session.hitch_values("zone"), json!(names), "{text}");
        assert!(flag.is_empty() || session.hitch_values("function") == json!(names), "{text}");
        assert_eq!(session.hitches()[1]["thread"], "main");
    }
    assert!(zone(&session, "engines::move_enemies")["count"].as_u64() >= Some(39));
    let zones = session.summary()["zones"].to_string();
    assert!(zones.contains("egui::context::") && !zones.contains("function_scope"), "{zones}");
}
