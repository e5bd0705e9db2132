//! Harm never helps, and sound runs pass: seeded recordings of each source, written to real files.

mod script;

use frametare_gate::{Direction, Gate, Run, Scope, check_rows, compare};

use self::script::{Harm, LENGTH_MS, Script, Source};

const SEEDS: u64 = 8;

fn passes(script: &Script, rules: &[String], to: Option<&str>) -> Vec<bool> {
    let scope = Scope { to: to.map(String::from), ..Scope::default() };
    let gate = Gate::of_rules("test", rules, scope);
    let check = script.read(|file| check_rows(&[gate], file, None).unwrap());
    check.rules.iter().map(|rule| rule.passed).collect()
}

fn run_of(script: &Script) -> Run {
    script.read(|file| Run::read("run", file, &Scope::default()).unwrap())
}

/// Rules that a sound run of the source passes, and rules that it fails.
fn rules(source: Source) -> [Vec<String>; 2] {
    let frames = [
        ("frames.fps >= 45", "frames.fps >= 59"),
        ("frames.p95_ms <= 70", "frames.p95_ms <= 20"),
        ("frames.max_ms <= 500", "frames.max_ms <= 30"),
        ("frames.max_gap_s <= 1s", "frames.max_gap_s <= 30ms"),
        ("frames.hitches < 100", "frames.hitches == 0"),
    ];
    let cpu = ("process.cpu.mean < 100", "process.cpu.max < 1");
    let memory = ("gpu_memory.peak_bytes <= 200MiB", "gpu_memory.peak_bytes <= 50MiB");
    let pairs = match source {
        Source::Log => frames.to_vec(),
        Source::Link | Source::Android => [&frames[..], &[cpu, memory]].concat(),
        Source::Hud => {
            [&frames[..], &[cpu, memory, ("stalls.count < 50", "stalls.count == 0")]].concat()
        }
        Source::Ios => vec![cpu, ("ios.foreground.fps.min >= 30", "ios.foreground.fps.mean >= 59")],
    };
    let (met, missed) = pairs.into_iter().map(|(met, missed)| (met.into(), missed.into())).unzip();
    [met, missed]
}

fn each_case(test: impl Fn(Source, u64)) {
    Source::ALL.into_iter().for_each(|source| (0..SEEDS).for_each(|seed| test(source, 100 * seed)));
}

#[test]
fn sound_runs_pass_and_equal_ones_compare() {
    each_case(|source, seed| {
        let [met, missed] = rules(source);
        let script = Script::sound(source, seed);
        for to in [None, Some("6s")] {
            assert_eq!(passes(&script, &met, to), vec![true; met.len()], "{script:?}");
        }
        assert_eq!(passes(&script, &missed, None), vec![false; missed.len()], "{script:?}");
        let runs = Vec::from_iter((0..6).map(|run| run_of(&Script::sound(source, seed + run))));
        let runs = Vec::from_iter(&runs);
        let comparison = compare(&runs[..3], &runs[3..]);
        assert_eq!(
            comparison.reasons.iter().find(|it| !it.contains("fewer frames")),
            None,
            "{script:?}"
        );
        assert_ne!(comparison.verdict, Direction::Unknown, "{script:?}");
    });
}

#[test]
fn no_harm_turns_a_failed_rule_into_a_pass() {
    each_case(|source, seed| {
        let [met, missed] = rules(source);
        for harm in source.harms() {
            let script = Script { harm: Some(harm), ..Script::sound(source, seed) };
            assert_eq!(passes(&script, &missed, None), vec![false; missed.len()], "{script:?}");
            if matches!(harm, Harm::Crash | Harm::Disconnect) {
                assert_eq!(passes(&script, &met, None), vec![false; met.len()], "{script:?}");
            }
        }
    });
}

#[test]
fn a_span_that_ends_before_the_harm_still_passes() {
    each_case(|source, seed| {
        let [met, _] = rules(source);
        for harm in source.harms() {
            let script = Script {
                harm: Some(harm),
                harm_at_ms: LENGTH_MS - 3000,
                ..Script::sound(source, seed)
            };
            assert_eq!(passes(&script, &met, Some("5s")), vec![true; met.len()], "{script:?}");
        }
    });
}

#[test]
fn no_harm_gives_better() {
    each_case(|source, seed| {
        let base = Vec::from_iter((0..3).map(|run| run_of(&Script::sound(source, seed + run))));
        for harm in source.harms() {
            let is_loss_of_work = !matches!(harm, Harm::SecondProcess | Harm::RenamedStream);
            let new = |run, harm| {
                // Such a build is better if it is sound, so this asks the most of the verdict.
                let cpu_percent = if is_loss_of_work { 20.0 } else { 40.0 };
                run_of(&Script { harm, cpu_percent, ..Script::sound(source, seed + run) })
            };
            let harmed = [10, 11, 12].map(|run| new(run, Some(harm)));
            for runs in [3, 1] {
                let verdict =
                    compare(&Vec::from_iter(&base[..runs]), &Vec::from_iter(&harmed[..runs]))
                        .verdict;
                assert_ne!(verdict, Direction::Better, "{source:?} {seed} {harm:?} {runs}");
                if matches!(harm, Harm::Freeze | Harm::Crash | Harm::Disconnect) {
                    assert_ne!(
                        verdict,
                        Direction::NotDistinguishable,
                        "{source:?} {seed} {harm:?} {runs}"
                    );
                }
            }
            if matches!(harm, Harm::Freeze | Harm::Crash | Harm::Disconnect | Harm::LostRecords) {
                let [one, _, _] = harmed;
                let mixed = [one, new(11, None), new(12, None)];
                let verdict = compare(&Vec::from_iter(&base), &Vec::from_iter(&mixed)).verdict;
                assert_ne!(verdict, Direction::Better, "{source:?} {seed} {harm:?} in one run");
            }
        }
    });
}
