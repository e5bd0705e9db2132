//! Summaries of recordings that are made of a few events.

use std::time::Duration;

use frametare_core::{
    Cause, Event, Info, MemoryRows, Metric, Origin, RawEvent, Sample, Stall, Unit,
    catalogue::{ALL_LEDGERS, OPENGL_OBJECTS, THERMAL_STATE},
};
use frametare_report::{Analysis, Bounds, Qualification, Summary};
use serde_json::json;

fn recording(events: impl IntoIterator<Item = Event>) -> MemoryRows {
    MemoryRows::from_events(Info::new(Origin::Device), Duration::from_secs(10), events)
}

fn summary(events: impl IntoIterator<Item = Event>) -> Summary {
    Analysis::read(&mut recording(events), &Bounds::default()).unwrap().summary
}

fn sample(metric: Metric, at_s: u8, value: f64) -> Event {
    let at = Duration::from_secs(at_s.into());
    Event::Sample(metric.into(), Sample::polled(at, 1, at_s.into(), value))
}

#[test]
fn throttling_is_a_finding_only_if_the_phone_throttled() {
    let has_finding = |state| {
        let findings =
            summary([sample(THERMAL_STATE, 1, 0.0), sample(THERMAL_STATE, 6, state)]).findings;
        findings.iter().any(|finding| finding.text.starts_with("The phone throttled from 6 s"))
    };
    assert_eq!([0.0, 2.0].map(has_finding), [false, true]);
}

#[test]
fn equally_costly_causes_are_in_the_order_of_their_names() {
    let causes = [Cause::Task("a.rs".into(), 7), Cause::Action("app::Save".into())];
    let (at, length) = (Duration::from_secs(1), Duration::from_millis(300));
    let summary = summary(causes.map(|cause| Event::Stall(Stall { at, length, cause })));
    assert_eq!(
        json!(Vec::from_iter(summary.causes.iter().map(|lost| &lost.cause))),
        json!(["action: Save", "task: a.rs:7"])
    );
    assert!(summary.findings[0].text.starts_with("1 stall of 300 ms in the action Save."));
    assert!(summary.findings[1].text.starts_with("1 stall of 300 ms in the task at a.rs:7."));
}

#[test]
fn json_has_a_key_for_every_ledger() {
    let textures = Metric::gauge("opengl.memory.texture.bytes", Unit::Bytes);
    let json = json!(summary([sample(textures, 1, 64.0)]));
    for &ledger in ALL_LEDGERS {
        let is_null = json.get(ledger.key).map(|figures| figures.is_null());
        assert_eq!(is_null, Some(*ledger != OPENGL_OBJECTS), "{}", ledger.key);
    }
}

#[test]
fn a_qualification_has_the_range_of_each_field_until_the_end() {
    let events =
        [(1, r#"{"fps":58}"#), (2, r#"{"fps":null}"#), (3, r#"{"fps":60}"#), (11, r#"{"fps":0}"#)];
    let events = events.map(|(at_s, fields)| {
        Event::Raw(RawEvent {
            arrived: Duration::from_secs(at_s),
            channel: "graphics".into(),
            epoch: 0,
            key: None,
            fields: fields.into(),
            policy: None,
        })
    });
    let qualification = Qualification::read(&mut recording(events), Duration::ZERO).unwrap();
    assert_eq!(qualification.raw["graphics"].events, 3);
    assert_eq!(
        json!(qualification.fields["graphics"]),
        json!({ "fps": { "events": 2, "min": 58.0, "max": 60.0 } })
    );
}
