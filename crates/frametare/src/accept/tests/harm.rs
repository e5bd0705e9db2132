//! Harm never helps an attempt, and sound rounds pass. The gate crate's `harm.rs` has the same cases for the other verdicts.

use std::fs;

use frametare_core::{Event, Sample, catalogue::*};
use test_support::{
    harm::{each_case, each_harmless_run, rules},
    recordings::{messages, ms},
    script::{Incident::Quit, LENGTH_MS, Script, Source},
};

use super::{DESKTOP, Folder, PHONE, Round, reasons, write_rows};

/// Why an attempt of one round fails. Memory is sampled to the end, so a gap in it never gives the harm away.
fn failures(script: &Script, rules: &[&str]) -> String {
    let folder = Folder::new();
    fs::write(folder.path("gate.toml"), format!("require = {rules:?}")).unwrap();
    let source = match script.source {
        Source::Ios => PHONE,
        Source::AndroidWindow | Source::AndroidLayer => "source = 'android'\napp = 'app'",
        _ => DESKTOP,
    };
    let mut attempt =
        folder.begin(&format!("rounds = 1\nlength = '{LENGTH_MS}ms'\n{source}")).unwrap();
    let mut recording = script.recording_with(|length_ms| {
        let times_ms = (0..length_ms).step_by(1000);
        let memory = times_ms.flat_map(|at_ms| {
            let sample = Sample::polled(ms(at_ms), 1, at_ms as i64, 1.0);
            [PROCESS_MEMORY, RECORDER_MEMORY].map(|metric| Event::Sample(metric.into(), sample))
        });
        let graphics = (script.source == Source::Ios)
            .then(|| messages((length_ms / 500) as _, ms(500), Some(5.0)));
        memory.chain(graphics.into_iter().flatten()).collect()
    });
    let mut info = recording.outline.info.clone();
    info.details.extend(Round::next(&attempt, info.origin).info.details);
    write_rows(&attempt.paths()[0], &info, &mut recording);
    attempt.end_round(None).unwrap();
    let verdict = attempt.end(None).unwrap();
    assert_eq!(folder.verify(), verdict);
    reasons(&verdict)
}

#[test]
fn no_harm_turns_a_failed_attempt_into_a_pass() {
    each_case(1000, |case| {
        let (_, missed) = rules(case.unharmed.source);
        let rule = missed[case.unharmed.seed as usize / 100 % missed.len()];
        if case.unharmed.source != Source::Log {
            assert!(failures(&case.harmed(), &[rule]).contains(rule), "{rule} in {case:?}");
        }
    });
}

#[test]
fn a_freeze_a_hang_a_crash_or_an_early_end_fails_a_round_whatever_its_gates_ask() {
    each_case(1000, |case| {
        let (met, _) = rules(case.unharmed.source);
        let rules = [&met[..], &["duration_s > 0"]].concat();
        let rule = rules[case.unharmed.seed as usize / 100 % rules.len()];
        if case.unharmed.source != Source::Log && (case.must_fail() || case.has(&[Quit])) {
            assert_eq!(failures(&case.unharmed, &[rule]), "", "{case:?}");
            assert_ne!(failures(&case.harmed(), &[rule]), "", "{rule} in {case:?}");
        }
    });
}

#[test]
fn idle_time_a_dialog_and_a_slow_shutdown_fail_no_sound_round() {
    each_harmless_run(|script| {
        if script.source != Source::Log {
            assert_eq!(failures(script, &rules(script.source).0), "", "{script:?}");
        }
    });
}
