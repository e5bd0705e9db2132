//! Attempts whose rounds are made up, so that no time passes.

mod harm;

use std::{fs, path::PathBuf, time::Duration};

use frametare_core::{catalogue::*, *};
use frametare_store::Writer;
use tempfile::TempDir;
use test_support::recordings::*;

use super::{
    attempt::{Attempt, INTERRUPTED},
    cooling::cooldown_left,
    manifest::Manifest,
    verdict::Verdict,
    verification::verify,
};

const DESKTOP: &str = "source = 'desktop'\nworkload = ['app']";
const PHONE: &str = "source = 'ios'\napp = 'app'";

struct Folder(TempDir);

/// Five seconds that pass, and that start just as the cooldown of ten ends.
struct Round {
    info: Info,
    length_ms: u64,
    /// The app's process in each second, or 0 if there is none.
    pids: [u32; 5],
    more: Vec<Event>,
}

impl Round {
    fn next(attempt: &Attempt, origin: Origin) -> Self {
        let (number, mut info) = (attempt.round() as u32, Info::new(origin));
        let start_ns = (ms(15_000) * number).as_nanos().to_string();
        info.details.extend(attempt.tags().map(|(name, value)| (format!("tag.{name}"), value)));
        let mut round = Self { info, length_ms: 5000, pids: [number; 5], more: vec![] };
        round.set("tool_version", "1");
        ["started_since_boot_ns", "started_unix_ns"]
            .iter()
            .for_each(|key| round.set(key, &start_ns));
        round
    }

    fn set(&mut self, key: &str, value: &str) {
        self.info.details.insert(key.into(), value.into());
    }

    fn write(self, path: &std::path::Path) {
        let memory =
            (0..).zip(self.pids).filter(|(_, pid)| *pid > 0).map(|(slot, pid): (u32, _)| {
                let sample = Sample::polled(ms(1000) * slot, pid, slot.into(), 1.0);
                Event::Sample(PROCESS_MEMORY.into(), Sample { epoch: slot, ..sample })
            });
        let events = [memory.collect(), samples(RECORDER_MEMORY, &[1.0]), self.more].concat();
        write_rows(path, &self.info, &mut recording(self.length_ms, events));
    }
}

fn write_rows(path: &std::path::Path, info: &Info, rows: &mut dyn RowReader) {
    let mut writer = Writer::create(path, info).unwrap();
    rows.for_each(Wanted::EVERYTHING, |row| writer.write_row(&row).unwrap()).unwrap();
    writer.seal(rows.outline().duration).unwrap();
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path("gate.toml"), "require = ['dropped == 0']").unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn begin(&self, keys: &str) -> Result<Attempt, String> {
        fs::write(self.path("plan.toml"), format!("gates = ['gate.toml']\n{keys}")).unwrap();
        Attempt::begin(&self.path("plan.toml"), &self.path("attempt"), "1")
            .map_err(|error| error.to_string())
    }

    fn short(&self, keys: &str) -> Attempt {
        self.begin(&format!("rounds = 2\nlength = '5s'\ncooldown = '10s'\n{keys}")).unwrap()
    }

    /// Two rounds, of which the second is changed.
    fn run(&self, keys: &str, origin: Origin, change: impl Fn(&mut Round)) -> Verdict {
        let mut attempt = self.short(keys);
        let mut went_on = Vec::new();
        for number in [1, 2] {
            let mut round = Round::next(&attempt, origin);
            if origin != Origin::Desktop {
                round.more = messages(10, ms(500), Some(5.0));
            }
            if number == 2 {
                change(&mut round);
            }
            round.write(&attempt.paths()[0]);
            went_on.push(attempt.end_round(None).unwrap());
        }
        let verdict = attempt.end(None).unwrap();
        assert_eq!((went_on[1], self.verify()), (verdict.passed, verdict.clone()));
        verdict
    }

    fn verify(&self) -> Verdict {
        verify(&self.path("attempt"), None).unwrap()
    }
}

fn reasons(verdict: &Verdict) -> String {
    let reasons = [&verdict.tampering[..], &verdict.failures].concat().join("; ");
    assert_eq!(verdict.passed, reasons.is_empty());
    reasons
}

#[test]
fn a_cooldown_must_pass_on_both_clocks() {
    let s = Duration::from_secs;
    let left =
        |monotonic, wall: Option<u64>| cooldown_left(s(600), s(monotonic), wall.map(s)).as_secs();
    assert_eq!(left(600, Some(600)), 0);
    assert_eq!(left(10, Some(9000)), 590, "the date was set forward, or the machine slept");
    assert_eq!(left(9000, Some(100)), 500, "the date was set back");
    assert_eq!(left(9000, None), 600);
}

#[test]
fn a_pass_says_what_it_rests_on() {
    for (keys, origin, device_pass, last_line) in [
        (DESKTOP, Origin::Desktop, false, "Verdict: passed on a desktop.\n"),
        (PHONE, Origin::Device, true, "Verdict: passed on a device.\n"),
        (
            PHONE,
            Origin::Simulator,
            false,
            "Verdict: passed on a simulator. That is no device's pass.\n",
        ),
    ] {
        let verdict = Folder::new().run(keys, origin, |_| {});
        assert_eq!((&*reasons(&verdict), verdict.device_pass), ("", device_pass));
        let text = verdict.to_string();
        assert!(text.ends_with(last_line) && text.contains("2 of 2"), "{text}");
    }
    let verdict =
        Folder::new().run(DESKTOP, Origin::Desktop, |round| round.more = vec![loss(1, 7)]);
    let [top, _, second] = &verdict.sections()[..] else { panic!("a section for each round") };
    assert_eq!([&top.title, &second.title], ["Verdict: failed.", "Round 2"]);
    assert!(
        top.warnings.last().unwrap().starts_with("warning: round 2: 7 records")
            && !second.tables.is_empty()
    );
}

#[test]
fn a_round_must_be_whole_fresh_and_in_its_place() {
    type Change = fn(&mut Round);
    let changes: [(Change, &str); 15] = [
        (|round| round.length_ms = 4999, "round 2: duration_s >= 5s: measured 4.999 s"),
        (|round| round.pids = [2, 0, 0, 0, 2], "process.memory.max_gap_s <= 3s"),
        (|round| round.pids = [2, 0, 0, 2, 2], ""),
        (|round| round.pids = [2, 2, 3, 3, 3], "restarted"),
        (|round| round.pids = [1; 5], "no fresh one"),
        (|round| round.more = vec![loss(1, 1)], "dropped == 0"),
        (|round| round.info.origin = Origin::Import, "not of the plan's source"),
        (|round| round.set("host", "other"), "another machine"),
        (|round| round.set("tool_version", "2"), "another version"),
        (|round| round.set("started_unix_ns", "29999999999"), "wall clock"),
        (|round| round.set("started_since_boot_ns", "29999999999"), "monotonic clock"),
        (|round| round.set("tag.attempt", "other"), "from another attempt"),
        (|round| round.set("tag.round", "1"), "recorded as round 1"),
        (|round| round.set("tag.previous", "none"), "has been replaced"),
        (|round| round.set("tag.round", "2"), ""),
    ];
    for (change, expected) in changes {
        let verdict = Folder::new().run(DESKTOP, Origin::Desktop, change);
        let reasons = reasons(&verdict);
        assert!(
            reasons.contains(expected) && reasons.is_empty() == expected.is_empty(),
            "{expected}: {reasons}"
        );
        assert!(verdict.to_string().contains(expected));
    }
    let untagged = |round: &mut Round| round.more = messages(10, ms(500), None);
    assert!(
        reasons(&Folder::new().run(PHONE, Origin::Device, untagged))
            .contains("ios.graphics.policy")
    );
    assert_eq!(
        reasons(&Folder::new().run("source = 'android'\napp = 'a'", Origin::Device, untagged)),
        ""
    );
}

#[test]
fn a_gate_replaces_a_rule_of_the_plan_only_over_the_whole_round() {
    for (gate, rules) in [("require", 5), ("first_slots = 5\nrequire", 6)] {
        let folder = Folder::new();
        fs::write(folder.path("gate.toml"), format!("{gate} = ['duration_s >= 5s']")).unwrap();
        let verdict = folder.run(DESKTOP, Origin::Desktop, |_| {});
        assert_eq!(verdict.rounds[0].check.as_ref().unwrap().rules.len(), rules);
    }
    let (folder, keys) = (Folder::new(), format!("{DESKTOP}\ninterval = '2s'"));
    assert!(
        reasons(&folder.run(&keys, Origin::Desktop, |round| round.pids[0] = 0))
            .contains("interval_s == 2s")
    );
    assert!(
        folder.verify().rounds[0].check.as_ref().unwrap().to_string().contains("max_gap_s <= 6s")
    );
}

#[test]
fn a_baseline_is_frozen_and_must_be_of_the_same_origin() {
    for (origin, expected) in
        [(Origin::Desktop, ""), (Origin::Device, "round 1: its origin is not the baseline's")]
    {
        let folder = Folder::new();
        Round { info: Info::new(origin), length_ms: 5000, pids: [9; 5], more: vec![] }
            .write(&folder.path("base.tare"));
        let verdict =
            folder.run(&format!("{DESKTOP}\nbaseline = 'base.tare'"), Origin::Desktop, |_| {});
        assert_eq!(reasons(&verdict).split(';').next(), Some(expected));
    }
}

#[test]
fn a_file_may_fill_its_budget_and_no_more() {
    let folder = Folder::new();
    folder.run(DESKTOP, Origin::Desktop, |_| {});
    let bytes = fs::metadata(folder.path("attempt/round-1.tare")).unwrap().len();
    let with = |bytes| {
        reasons(&Folder::new().run(
            &format!("{DESKTOP}\n[budget]\nfile = '{bytes}B'"),
            Origin::Desktop,
            |_| {},
        ))
    };
    assert!(with(bytes).is_empty() && with(bytes - 1).contains("over its budget"));
}

#[test]
fn verify_notices_a_file_that_is_changed_added_or_gone() {
    let folder = Folder::new();
    let seal = folder.run(DESKTOP, Origin::Desktop, |_| {}).seal_sha256.unwrap();
    let with_seal = |seal: &str| verify(&folder.path("attempt"), Some(seal)).unwrap().passed;
    assert!(with_seal(&seal.to_uppercase()) && !with_seal("other") && seal.len() == 64);
    for (name, expected) in [
        ("gate-1.toml", "gate-1.toml has changed"),
        ("frozen.json", "not the one that the attempt began with"),
        ("index.html", "not the page"),
        ("round-2.tare", "not the file that was recorded"),
        ("round-2.log", "not the file that was recorded"),
        ("round-3.tare", "no round of this attempt"),
        ("round-3.txt", ""),
        ("other.tare", ""),
    ] {
        let path = folder.path("attempt").join(name);
        let before = fs::read(&path).ok();
        fs::write(&path, [before.clone().unwrap_or_default(), vec![b'\n']].concat()).unwrap();
        let reasons = reasons(&folder.verify());
        assert!(
            reasons.contains(expected) && reasons.is_empty() == expected.is_empty(),
            "{name}: {reasons}"
        );
        before.map_or_else(|| fs::remove_file(&path), |before| fs::write(&path, before)).unwrap();
    }
    let manifest = folder.path("attempt/manifest.json");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("false", "true")).unwrap();
    assert!(reasons(&folder.verify()).contains("changed since it was sealed"));
    assert!(verify(folder.0.path(), None).unwrap_err().to_string().contains("it is no attempt"));
}

#[test]
fn an_attempt_that_ends_early_has_failed() {
    let folder = Folder::new();
    let mut attempt = folder.short(DESKTOP);
    Round::next(&attempt, Origin::Desktop).write(&attempt.paths()[0]);
    assert_eq!(reasons(&folder.verify()), INTERRUPTED, "as after a kill in round 1");
    assert!(attempt.end_round(None).unwrap());
    assert_eq!(reasons(&attempt.end(None).unwrap()), "it has 1 rounds, and the plan 2");
    assert!(folder.begin(DESKTOP).err().unwrap().contains("never resumed"));
}

#[test]
fn the_policy_and_its_rate_are_checked_after_four_seconds() {
    let early = |keys, length_ms, more| {
        let folder = Folder::new();
        fs::write(
            folder.path("gate.toml"),
            "[[span]]\nfirst_slots = 99\nrequire = ['origin == device']",
        )
        .unwrap();
        let attempt = folder.short(keys);
        Round { length_ms, more, ..Round::next(&attempt, Origin::Device) }
            .write(&attempt.paths()[0]);
        attempt.check_early()
    };
    let at = |gap_ms| messages(5, ms(gap_ms), Some(5.0));
    assert_eq!([early(PHONE, 3999, at(556)), early(PHONE, 4000, at(555))], [None, Some(Ok(()))]);
    assert!(early(PHONE, 4000, at(556)).unwrap().unwrap_err().contains("sends at 1.80 Hz"));
    assert!(
        early(PHONE, 4000, messages(5, ms(500), Some(4.0)))
            .unwrap()
            .unwrap_err()
            .contains("requested == 5.0")
    );
    assert_eq!(early(DESKTOP, 4000, at(900)), Some(Ok(())));
}

#[test]
fn a_plan_has_defaults_and_limits() {
    let plan = Folder::new().begin(DESKTOP).unwrap().plan().clone();
    let times_s =
        [plan.length, plan.cooldown, plan.interval, plan.budget.time].map(|time| time.as_secs());
    assert_eq!((plan.rounds, times_s), (5, [140, 600, 1, 360]));
    assert_eq!([plan.budget.file_bytes, plan.budget.recorder_bytes], [268_435_456, 201_326_592]);
    for (source, keys, expected) in [
        (DESKTOP, "length = '400ms'\ninterval = '200ms'\ncooldown = '365d'", ""),
        (
            DESKTOP,
            "length = '399ms'\ninterval = '200ms'",
            "plan.toml:4:1: a round must be two intervals",
        ),
        (DESKTOP, "interval = '199ms'", "200ms or more"),
        (DESKTOP, "length = '360s'", "time budget"),
        (DESKTOP, "cooldown = '366d'", "a year at most"),
        (DESKTOP, "rounds = 1001", "from 1 to 1000"),
        (DESKTOP, "udid = 'a'", "are for source"),
        (DESKTOP, "rsd = 'a'", "are for source"),
        (DESKTOP, "serial = 'a'", r#"are for source = "android""#),
        (DESKTOP, "app = 'a'", r#"app and launch are for source = "ios" or"#),
        (PHONE, "udid = 'a'", ""),
        (PHONE, "udid = 'a'\nrsd = 'a:1'", "either rsd or udid"),
        ("source = 'android'", "app = 'a'\nserial = 'a'", ""),
        ("source = 'android'", "", "a fresh app"),
        ("source = 'desktop'", "", "the app's command"),
    ] {
        let error = Folder::new().begin(&format!("{source}\n{keys}")).err().unwrap_or_default();
        assert!(
            error.contains(expected) && error.is_empty() == expected.is_empty(),
            "{keys}: {error}"
        );
    }
}

#[test]
fn verify_judges_by_todays_rules_and_shows_a_sealed_verdict_that_differs() {
    let resealed = |more: Vec<Event>, verdict: &str, evidence, device_pass| {
        let folder = Folder::new();
        folder.run(DESKTOP, Origin::Desktop, |round| round.more = more.clone());
        let manifest = Manifest::read(&folder.path("attempt")).unwrap();
        Manifest { verdict: verdict.into(), evidence: Some(evidence), device_pass, ..manifest }
            .write(&folder.path("attempt"))
            .unwrap();
        folder.verify()
    };
    let lenient = resealed(vec![loss(1, 1)], "passed on a desktop", Origin::Desktop, false);
    assert!(!lenient.passed && lenient.tampering.is_empty());
    assert!(
        lenient.to_string().ends_with("Verdict: failed. Sealed verdict: passed on a desktop.\n")
    );
    let strict = resealed(vec![], "failed", Origin::Desktop, false);
    assert!(strict.passed && strict.to_string().ends_with("desktop. Sealed verdict: failed.\n"));

    // No rules could have given these.
    for (verdict, evidence, device_pass) in [
        ("passed on a device", Origin::Device, true),
        ("passed on a device", Origin::Desktop, false),
        ("passed on a desktop", Origin::Desktop, true),
    ] {
        let forged = resealed(vec![], verdict, evidence, device_pass);
        assert!(reasons(&forged).starts_with("manifest.json says"), "{forged}");
    }
}
