//! Rules and gates.

use std::{fs, num::NonZeroU64, path::Path};

use frametare_core::{catalogue::*, *};
use frametare_gate::{Check, CheckError, Gate, MinCoverage, Outcome, Scope, check_rows};
use serde_json::json;

use test_support::recordings::*;

const MIB: f64 = 1_048_576.0;
const NONE: f64 = f64::NAN;

/// Six seconds, in which CPU is missing from slots 0, 2, 3 and 5.
fn run() -> MemoryRows {
    let events = [
        frames("small", &[100; 3]),
        frames("large", &[50; 120]),
        samples(PROCESS_CPU, &[NONE, 10.0, NONE, NONE, 30.0]),
        samples(PROCESS_MEMORY, &[3.0 * MIB; 6]),
        samples(RECORDER_CPU, &[1.0]),
        samples(Metric::gauge("load", Unit::Milliseconds), &[1.000_000_1]),
        messages(3, ms(500), Some(5.0)),
        vec![Event::Marker(Marker { at: ms(3000), name: "go".into() })],
    ];
    let mut run = recording(6000, events.concat());
    // An Android window is idle after its last frame.
    std::sync::Arc::make_mut(&mut run.outline.streams[0]).timing =
        frametare_core::Timing::FromIntendedVsync;
    run
}

fn check(gates: &[Gate], new: &MemoryRows, base: Option<&MemoryRows>) -> Result<Check, CheckError> {
    check_rows(
        gates,
        &mut new.clone(),
        base.cloned().as_mut().map(|base| base as &mut dyn RowReader),
    )
}

fn checked(
    rule: &str,
    scope: Scope,
    new: &MemoryRows,
    base: Option<&MemoryRows>,
) -> Result<Check, CheckError> {
    // The recording of these tests has gaps on purpose.
    let gate = Gate::of_rules("gate", &[rule.into()], scope).with_min_coverage(MinCoverage::NONE);
    check(&[gate], new, base)
}

fn outcome_in(rule: &str, scope: Scope, recording: &MemoryRows) -> Outcome {
    checked(rule, scope, recording, None).unwrap().rules.remove(0)
}

fn outcome(rule: &str) -> Outcome {
    outcome_in(rule, Scope::default(), &run())
}

fn span(from: &str, to: &str) -> Scope {
    Scope { from: Some(from.into()), to: Some(to.into()), ..Scope::default() }
}

fn of_file(text: impl AsRef<[u8]>, base: Option<&MemoryRows>) -> Result<Check, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    fs::write(&path, text).unwrap();
    let gate = Gate::open(&path).map_err(|error| error.to_string())?;
    check(&[gate], &run(), base).map_err(|error| error.to_string())
}

/// With single spaces.
fn words(text: impl ToString) -> String {
    text.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_comparison_holds_on_its_side_of_the_limit() {
    for (sign, expected) in [
        ("<", [false, false, true]),
        ("<=", [false, true, true]),
        ("==", [false, true, false]),
        ("!=", [true, false, true]),
        (">=", [true, true, false]),
        (">", [true, false, false]),
    ] {
        assert_eq!(
            [5, 6, 7].map(|it| outcome(&format!("duration_s {sign} {it}")).passed),
            expected
        );
    }
    assert!(outcome("origin == 'desktop'").passed && !outcome("origin == device").passed);
    assert!(outcome("ios.graphics.policy != other").passed);
}

#[test]
fn a_limit_is_turned_into_its_figures_unit() {
    for (rule, limit) in [
        ("duration_s < 5ns", 5e-9),
        ("duration_s < 5us", 5e-6),
        ("duration_s < 5 µs", 5e-6),
        ("duration_s < 1100ms", 1.1),
        ("duration_s < 1.5e1min", 900.0),
        ("frames.p95_ms < 2e-2s", 20.0),
        ("frames.p95_ms < 2ms", 2.0),
        ("load.mean < 1s", 1000.0),
        ("process.memory.max < 2KiB", 2048.0),
        ("process.memory.max < 2MB", 2e6),
        ("gpu_memory.peak_bytes < 1GiB", 1024.0 * MIB),
        ("process.cpu.max < 2%", 2.0),
        ("frames.stutter_pct < 2%", 2.0),
        ("process.cpu.source_hz < 2Hz", 2.0),
        ("frames.fps < 2fps", 2.0),
    ] {
        assert_eq!(outcome(rule).limit, json!(limit), "{rule}");
    }
    let unseen = of_file("gauges = ['new']\nrequire = ['new.max < 1KiB']", None).unwrap();
    assert_eq!((unseen.passed, &unseen.rules[0].limit), (false, &json!(1024.0)));
}

#[test]
fn figures_are_printed_with_the_digits_that_decide() {
    for (rule, row) in [
        ("process.memory.max < 1GiB", "3 MiB < 1 GiB"),
        ("process.memory.max > 1536", "3 MiB > 1.5 KiB"),
        ("process.memory.max < 1024", "3 MiB < 1 KiB"),
        ("process.memory.max < 1000001", "3 MiB < 1000001 B"),
        ("load.mean <= 1", "1.0000001 ms <= 1 ms"),
        ("load.mean <= 2", "1 ms <= 2 ms"),
        ("process.cpu.min > -0", "10% > 0%"),
        ("origin == device", r#""desktop" == "device""#),
    ] {
        let text = words(checked(rule, Scope::default(), &run(), None).unwrap());
        assert!(text.contains(&format!("{rule} {row} Verdict")), "{text}");
    }
}

#[test]
fn delta_and_ratio_are_of_new_against_base() {
    let base = recording(
        6000,
        [
            samples(PROCESS_CPU, &[8.0]),
            samples(PROCESS_MEMORY, &[0.0]),
            samples(Metric::gauge("load", Unit::Milliseconds), &[-1.0]),
        ]
        .concat(),
    );
    let against = |rule| checked(rule, Scope::default(), &run(), Some(&base)).unwrap();
    let delta = against("delta(process.cpu.mean) <= 12").rules.remove(0);
    assert_eq!(
        (delta.passed, delta.measured, delta.value, delta.baseline),
        (true, json!(12.0), Some(20.0), Some(8.0))
    );
    assert!(
        words(against("ratio(process.cpu.mean) < 2"))
            .contains("2.5 (8% to 20%) < 2 Verdict: failed 1 of 1")
    );
    assert!(words(against("delta(process.cpu.mean) < 2")).contains("12% (8% to 20%) < 2% "));
    for (rule, reason) in [
        ("ratio(process.memory.max) > 0", "not above 0"),
        ("ratio(load.max) < 1", "not above 0"),
        ("delta(frames.count) > 0", "in the baseline, the recording has no frames"),
    ] {
        assert!(against(rule).rules[0].reason.as_ref().unwrap().contains(reason));
    }
    let same = |it: Check| it.warnings.contains(&"the baseline is the same recording".into());
    assert!(!same(against("dropped == 0")));
    assert!(same(checked("dropped == 0", Scope::default(), &base, Some(&base)).unwrap()));
}

#[test]
fn a_rule_on_coverage_that_fails_names_the_slots() {
    assert_eq!(outcome("process.cpu.valid == 6").missing_slots, [(0, 0), (2, 3), (5, 5)]);
    assert_eq!(
        outcome_in("process.cpu.max_gap_s < 1", span("2s", "4s"), &run()).missing_slots,
        [(2, 3)]
    );
    assert!(outcome("process.cpu.valid == 2").missing_slots.is_empty());
    assert!(outcome("process.cpu.mean == 0").missing_slots.is_empty());
    let text = |holes: usize| {
        let gappy =
            recording(2000 * holes as u64, samples(PROCESS_CPU, &[NONE, 1.0].repeat(holes)));
        checked("process.cpu.valid > 99", Scope::default(), &gappy, None).unwrap().to_string()
    };
    assert!(words(text(30)).contains("56, 58. ") && words(text(31)).contains("56, 58, and more."));
    let check = checked("process.cpu.valid == 6", Scope::default(), &run(), None).unwrap();
    assert!(
        Check::junit(&[("a", &check)])
            .contains("measured 2, limit == 6; missing slots 0, 2-3, 5</failure>")
    );
    assert!(Check::junit(&[("a", &check)]).contains(r#"tests="1" failures="1""#));
    assert!(check.markdown("a").starts_with(
        "### a: failed 1 of 1 rules\n\n| verdict | rule | measured | limit |\n| --- |"
    ));
}

#[test]
fn nothing_passes_for_want_of_data() {
    let reason = |rule, scope, recording: &MemoryRows| {
        let outcome = outcome_in(rule, scope, recording);
        assert_eq!(outcome.passed, outcome.reason.is_none(), "{rule}");
        outcome.reason.unwrap_or_default()
    };
    let (whole, mut altered) = (Scope::default, run());
    let first_slot = altered.rows.iter_mut().find_map(|row| match row {
        Row::Published(_, slot) => Some(slot),
        _ => None,
    });
    first_slot.unwrap().value = Ok(7.0);
    let mut unsealed = run();
    unsealed.outline.state = State::Unsealed;
    assert!(
        reason("dropped == 0", whole(), &altered)
            .contains("differs from its raw samples at slot 0")
    );
    assert!(reason("dropped == 0", whole(), &unsealed).contains("unsealed"));
    assert!(
        reason("dropped == 0", span("1s", "7s"), &run())
            .contains("ends at 6 s, and the span at 7 s")
    );
    assert_eq!(reason("dropped == 0", span("1s", "6s"), &run()), "");
    let other = Scope { stream: Some("other".into()), ..whole() };
    assert!(reason("frames.count > 0", other, &run()).contains(r#"are "large", "small""#));
    let untagged = recording(1000, messages(2, ms(500), None));
    assert!(reason("ios.graphics.policy != a", whole(), &untagged).contains("not every message"));
    assert!(reason("load.growth_per_min < 9", whole(), &run()).contains("too few values"));
    assert!(
        reason("gpu_memory.leaked_count < 1", whole(), &run()).contains("no GPU memory ledger")
    );
    assert!(reason("vulkan_memory.leaked_count < 1", whole(), &run()).contains("Vulkan layer"));
    assert!(!check(&[], &run(), None).unwrap().passed);

    let mut lossy = run();
    lossy.outline.losses = [(1000, 2), (2000, 3)]
        .map(|(at, count)| Loss::new(ms(at), count, "full", RecordKinds::all()))
        .into();
    for (rule, scope, expected) in [
        ("load.mean > 0", whole(), "5 records"),
        ("frames.count > 0", span("2s", "6s"), "3 records"),
        ("frames.count > 0", span("3s", "6s"), ""),
        ("process.cpu.max > 0", span("go", "6s"), "5 records"),
        ("process.cpu.max > 0", whole(), ""),
        ("recorder.cpu.max > 0", whole(), ""),
        ("dropped == 5", whole(), ""),
    ] {
        assert_eq!(reason(rule, scope, &lossy).split(" that").next(), Some(expected), "{rule}");
    }
    lossy.outline.info.origin = Origin::Device;
    assert!(reason("process.cpu.max > 0", whole(), &lossy).starts_with("5 records"));
}

#[test]
fn a_second_without_frames_at_the_end_is_warned_of() {
    let warnings = |length_ms| {
        let recording = recording(length_ms, frames("game", &[500; 2]));
        checked("dropped == 0", Scope::default(), &recording, None).unwrap().warnings.len()
    };
    assert_eq!([1500, 2000, 2001].map(warnings), [0, 0, 1]);
}

#[test]
fn a_span_takes_what_it_lacks_from_the_top_of_its_gate() {
    let gate = "stream = 'small'\nfrom = '200ms'\nrequire = ['frames.count == 2']\nshow = ['process.cpu.max', 'origin', 'stalls.count']\n\
                [[span]]\nstream = 'large'\nrequire = ['frames.count == 117']\n\
                [[span]]\nfirst_slots = 1\nrequire = ['frames.count == 3']";
    let check = of_file(gate, None).unwrap();
    assert_eq!((check.passed, &*check.verdict), (true, "passed on a desktop"));
    assert_eq!(
        Vec::from_iter(check.rules.iter().map(|it| format!(
            "{}: {} [{}]",
            it.gate,
            it.rule,
            it.scope.as_ref().unwrap()
        ))),
        [
            "mine: frames.count == 2 [stream small, from 200ms]",
            "mine: frames.count == 117 [stream large, from 200ms]",
            "mine: frames.count == 3 [stream small, first 1 slots]"
        ]
    );
    assert!(words(check).contains(r#"process.cpu.max 30% origin "desktop" stalls.count -"#));
    assert!(of_file("[[span]]\nrequire = ['dropped == 0']", None).unwrap().passed);
    let first = Scope { first_slots: NonZeroU64::new(2), ..Scope::default() };
    assert!(outcome_in("process.cpu.max == 10", first, &run()).passed);
}

#[test]
fn a_mistake_is_refused_at_its_place() {
    for (rule, expected) in [
        (" frames.p95 < 1", "column 2: unknown figure `frames.p95`; did you mean `frames.p95_ms`?"),
        ("frames.fps < 1MiB", "column 15: `MiB` is no unit of this figure; use fps"),
        ("frames.jank < 1s", "leave `s` out"),
        ("delta(dropped) < 1", "needs a baseline"),
        ("detla(dropped) < 1", "did you mean `delta`?"),
        ("origin != simulater", "unknown value"),
        ("ios.graphics.policy !== a", "unknown value"),
        ("ios.graphics.policy !=", "is text"),
        ("origin < device", "is text"),
        ("process.memory.max < 1e308GiB", "expected a number"),
    ] {
        let error = checked(rule, Scope::default(), &run(), None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let rule = "require = ['dropped == 0']";
    let padded = |bytes: usize| format!("{rule}#{}", " ".repeat(bytes - rule.len() - 1));
    assert!(of_file(padded(1 << 20), None).is_ok());
    let many = |shown| format!("show = [{}]\n[[span]]\n{rule}", "'dropped',".repeat(shown));
    assert!(of_file(many(999), None).is_ok());
    for (gate, expected) in [
        (many(1000), "over 1,000 rules"),
        (String::new(), "mine.toml:1:1: the gate has no rules"),
        (
            "\n\n requier = []".into(),
            "mine.toml:3:2: unknown key `requier`; did you mean `require`?",
        ),
        ("require = ['dropped == 1s']".into(), "mine.toml:1:25:"),
        (format!("{rule}\nfirst_slots = 1\nto = '1s'"), "give either"),
        (format!("{rule}\nfirst_slots = 1\nfrom = '1s'"), "give either"),
        (format!("[[span]]\n{rule}\nname = 'a'"), "go at the top"),
        (format!("[[span]]\n{rule}\ngauges = ['a']"), "go at the top"),
        (format!("[[span]]\n{rule}\n[[span.span]]"), "go at the top"),
        (padded((1 << 20) + 1), "over 1 MiB"),
    ] {
        let error = of_file(gate, None).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    let opened = |name| Gate::open(Path::new(name)).map(drop).map_err(|it| it.to_string());
    assert_eq!(opened("overhead"), Ok(()));
    assert!(opened("overhed").unwrap_err().contains("did you mean `overhead`?"));
    assert!(opened("absent.toml").unwrap_err().contains("check the path"));
}

#[test]
fn a_polled_metric_needs_nine_slots_of_ten_but_not_in_a_baseline_or_a_rule_on_coverage() {
    let with_gaps = |gaps: usize| {
        let values = [[1.0].repeat(10), [NONE].repeat(gaps), [1.0].repeat(10 - gaps)].concat();
        recording(20_000, samples(PROCESS_CPU, &values))
    };
    let passes = |rule: &str, new: usize, base: usize| {
        let gate = Gate::of_rules("gate", &[rule.into()], Scope::default());
        check(&[gate], &with_gaps(new), Some(&with_gaps(base))).unwrap().passed
    };
    assert_eq!([2, 3].map(|gaps| passes("process.cpu.max < 2", gaps, 0)), [true, false]);
    assert!(passes("delta(process.cpu.max) < 2", 0, 9) && passes("process.cpu.valid == 11", 9, 0));
}

#[test]
fn a_gate_in_another_character_set_is_refused_at_its_place_and_not_guessed_at() {
    let error = of_file(b"require = ['dropped == 0']\nstep = 'caf\xe9'", None).unwrap_err();
    assert!(
        error.ends_with("mine.toml:2:12: this is not UTF-8; save the file as UTF-8"),
        "{error}"
    );
    assert!(of_file("\u{feff}require = ['dropped == 0'] # \u{fffd}", None).unwrap().passed);
}

#[test]
fn a_verdict_goes_by_a_warnings_kind_and_never_by_its_words() {
    let passes = |text: &str, kind| {
        let events = [frames("game", &[50; 120]), vec![Event::note(ms(3000), text, kind)]];
        outcome_in("frames.count > 0", Scope::default(), &recording(6000, events.concat())).passed
    };
    assert!(passes("at 3.0 s the app is not running; it ended abruptly", NoteKind::Other));
    assert!(!passes("all is well", NoteKind::AppGone) && !passes("", NoteKind::DeviceAway));
}

#[test]
fn a_device_that_is_back_does_not_bring_its_app_back() {
    let passes = |absence, returned_pid| {
        let back =
            Note { at: ms(1000), text: String::new(), kind: NoteKind::Back, pid: returned_pid };
        let notes = [Event::note(ms(1000), "", absence), Event::Note(back)];
        let recording = recording(6000, [samples(IOS_FPS, &[60.0; 6]), notes.into()].concat());
        outcome_in("ios.foreground.fps.min > 0", span("3s", "6s"), &recording).passed
    };
    assert!(passes(NoteKind::AppGone, Some(7)));
    assert!(passes(NoteKind::DeviceAway, None));
    assert!(!passes(NoteKind::AppGone, None));
}
