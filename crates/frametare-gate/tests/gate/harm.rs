//! Harm never helps, and sound runs pass: seeded runs of each source, harmed at any place, and twice over.
//!
//! `accept` is part of the program, so its share of this test is in `crates/frametare/src/accept/tests/harm.rs`.

use std::time::{Duration, SystemTime};

use frametare_gate::{
    Comparison, Direction, Gate, HistoryEntry, Run, Scope, check_rows, compare, history,
};
use frametare_report::{Analysis, Bounds};
use test_support::{
    harm::{each_case, each_harmless_run, rules},
    script::{Incident, Incident::*, Script, Source},
};

fn passes(script: &Script, rules: &[&str], to: Option<&str>) -> Vec<bool> {
    let scope = Scope { to: to.map(String::from), ..Scope::default() };
    let rules = Vec::from_iter(rules.iter().map(ToString::to_string));
    let check = check_rows(&[Gate::of_rules("test", &rules, scope)], &mut script.recording(), None);
    check.unwrap().rules.iter().map(|rule| rule.passed).collect()
}

/// So many runs of a script, each with a seed of its own.
fn reruns(script: &Script, seeds: std::ops::Range<u64>) -> impl Iterator<Item = Script> {
    seeds.map(|seed| Script { seed: script.seed + seed, ..script.clone() })
}

fn compared(base: impl Iterator<Item = Script>, new: impl Iterator<Item = Script>) -> Comparison {
    let run_of =
        |script: Script| Run::read("run", &mut script.recording(), &Scope::default()).unwrap();
    let (base, new) = (Vec::from_iter(base.map(run_of)), Vec::from_iter(new.map(run_of)));
    compare(&Vec::from_iter(&base), &Vec::from_iter(&new))
}

fn fails(comparison: &Comparison) -> bool {
    matches!(comparison.verdict, Direction::Worse | Direction::Unknown)
}

#[test]
fn no_harm_turns_a_failed_rule_into_a_pass() {
    each_case(1000, |case| {
        let (met, missed) = rules(case.unharmed.source);
        assert_eq!(passes(&case.unharmed, &met, None), vec![true; met.len()], "{case:?}");
        for script in [case.unharmed.clone(), case.harmed()] {
            assert_eq!(passes(&script, &missed, None), vec![false; missed.len()], "{script:?}");
        }
    });
}

#[test]
fn a_freeze_fails_every_rule_on_frames_and_a_hang_or_a_crash_every_rule() {
    each_case(1000, |case| {
        let (met, _) = rules(case.unharmed.source);
        for (rule, passed) in met.iter().zip(passes(&case.harmed(), &met, None)) {
            let applies = rule.starts_with("frames.") || case.has(&[Hang, Crash, Cut, Disconnect]);
            assert!(!(passed && applies && case.must_fail()), "{rule} passed in {case:?}");
        }
    });
}

#[test]
fn a_span_that_ends_before_the_harm_still_passes() {
    each_case(6000, |case| {
        let (met, _) = rules(case.unharmed.source);
        assert_eq!(passes(&case.harmed(), &met, Some("5s")), vec![true; met.len()], "{case:?}");
    });
}

#[test]
fn no_harm_improves_a_comparison() {
    each_case(1000, |case| {
        let sound = Script::sound(case.unharmed.source, case.unharmed.seed);
        for runs in [1, 4] {
            let base = || reruns(&sound, 10..10 + runs);
            let unharmed = compared(base(), reruns(&case.unharmed, 0..runs));
            let in_all = compared(base(), reruns(&case.harmed(), 0..runs));
            let in_one = compared(base(), reruns(&case.unharmed, 1..runs).chain([case.harmed()]));
            for harmed in [in_all, in_one] {
                let must_fail = fails(&unharmed) || case.must_fail() || case.has(&[Quit]);
                assert!(fails(&harmed) || !must_fail, "{runs} runs of {case:?}: {harmed}");
                assert_ne!(harmed.verdict, Direction::Better, "{runs} runs of {case:?}: {harmed}");
            }
        }
    });
}

#[test]
fn no_harm_improves_a_history() {
    each_case(1000, |case| {
        let sound = Script::sound(case.unharmed.source, case.unharmed.seed);
        let verdicts = |later: &Script| {
            let scripts = reruns(&sound, 10..15).chain(reruns(later, 0..4));
            let entries = scripts.zip(0..).map(|(script, build)| {
                let time = SystemTime::UNIX_EPOCH + Duration::from_secs(100 * build);
                HistoryEntry::read(
                    &build.to_string(),
                    &mut script.recording(),
                    &Scope::default(),
                    None,
                    time,
                )
                .unwrap()
            });
            let found = history(entries.collect());
            let count =
                |verdict| found.changes.iter().filter(|change| change.verdict == verdict).count();
            (count(Direction::Better), count(Direction::Worse), found.left_out.len())
        };
        let ((_, worse_before, _), (better, worse, left_out)) =
            (verdicts(&case.unharmed), verdicts(&case.harmed()));
        assert!(better == 0 || worse > 0, "{case:?}");
        assert!(worse > 0 || left_out > 0 || !(worse_before > 0 || case.must_fail()), "{case:?}");
        let is_app_at_fault =
            |(kind, _): &(Incident, u64)| matches!(kind, Freeze | Hang | Crash | Quit);
        assert!(worse > 0 || !case.harms.iter().all(is_app_at_fault), "{case:?}");
    });
}

#[test]
fn no_harm_removes_a_finding() {
    let kinds_of = |script: &Script| {
        let findings =
            Analysis::read(&mut script.recording(), &Bounds::default()).unwrap().summary.findings;
        let has = |words: &&str| findings.iter().any(|finding| finding.text.contains(words));
        Vec::from_iter(
            [", the longest", "Under 30 fps", "stalls of", "stretch of slow"]
                .into_iter()
                .filter(has),
        )
    };
    // The first seconds have a slow stretch too, which every harm comes after.
    each_case(6000, |case| {
        let slowed = Script { frame_ms: 16, ..case.unharmed.with(&[(SlowStretch, 2000)]) };
        for script in [case.unharmed.clone(), slowed] {
            let after = kinds_of(&script.with(&case.harms));
            let before = kinds_of(&script);
            assert!(!before.is_empty() || script.source == Source::Ios, "{script:?}");
            assert!(
                before.iter().all(|kind| after.contains(kind)),
                "{before:?} to {after:?} by {:?} in {script:?}",
                case.harms
            );
        }
    });
}

#[test]
fn idle_time_a_dialog_and_a_slow_shutdown_fail_no_sound_run() {
    each_harmless_run(|script| {
        let source = script.source;
        let (mut met, _) = rules(source);
        assert!(!passes(script, &met, None).contains(&false), "{script:?}");
        if source != Source::Ios {
            met.push("frames.max_gap_s <= 100ms");
            assert!(!passes(script, &met, None).contains(&false), "{script:?}");
        }
        let comparison = compared(reruns(script, 0..3), reruns(script, 3..6));
        assert!(comparison.reasons.is_empty() && !fails(&comparison), "{script:?}: {comparison}");
    });
}
