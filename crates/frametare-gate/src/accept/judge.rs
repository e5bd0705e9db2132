//! Whether a recording is the round that it should be, and whether it passes.

use std::{collections::BTreeSet, time::Duration};

use frametare_core::{
    Info, Origin, Recording, RowReader,
    device::ios::{IOS_GRAPHICS, IOS_POLICY, IOS_POLICY_MIN_HZ, IOS_POLICY_RATE},
    stats::{nearest_rank, rate_hz},
};
use frametare_store::RecordingFile;

use super::{Source, frozen::Frozen, plan::ROUND_TAGS};
use crate::{
    Check, CheckError, Gate, MinCoverage, Scope, check::check_evidence, edition::Edition,
    evidence::Evidence, rule::Rule,
};

/// What ties a recording to its place in one attempt. They go into it as tags.
pub(super) fn tags(
    attempt: &str,
    number: usize,
    previous_sha256: Option<&str>,
) -> [(&'static str, String); 3] {
    let [attempt_tag, round_tag, previous_tag] = ROUND_TAGS;
    [
        (attempt_tag, attempt.into()),
        (round_tag, number.to_string()),
        (previous_tag, previous_sha256.unwrap_or("none").into()),
    ]
}

/// What is wrong with a recording's tags.
pub(super) fn misplacement(
    info: &Info,
    [attempt, round, previous]: [(&str, String); 3],
) -> Option<String> {
    let tag = |name: &str| info.details.get(&format!("tag.{name}"));
    match [&attempt, &round, &previous].map(|(name, expected)| tag(name) == Some(expected)) {
        [false, ..] => Some("it is from another attempt, or from none".into()),
        [_, false, _] => Some(format!(
            "it was recorded as round {}",
            tag("round").map_or("none", String::as_str)
        )),
        [.., false] => Some("the round before it has been replaced".into()),
        _ => None,
    }
}

/// Where and when a round was recorded. The next round must fit it.
#[derive(Clone)]
pub(super) struct Circumstances {
    origin: Origin,
    host: Option<String>,
    device: Option<String>,
    pids: BTreeSet<u32>,
    /// On the monotonic clock.
    started_since_boot: Option<Duration>,
    /// On the wall clock.
    started_unix: Option<Duration>,
    duration: Duration,
}

impl Circumstances {
    pub fn of(recording: &Evidence) -> Self {
        let outline = recording.outline();
        let detail = |key: &str| outline.info.details.get(key).cloned();
        let time = |key| detail(key)?.parse().ok().map(Duration::from_nanos);
        Self {
            origin: outline.info.origin,
            host: detail("host"),
            device: detail("device_udid"),
            pids: recording.survey.app_pids.clone(),
            started_since_boot: time("started_since_boot_ns"),
            started_unix: time("started_unix_ns"),
            duration: outline.duration,
        }
    }

    /// Why this round cannot follow `earlier`.
    fn conflicts_with(&self, earlier: &Self, cooldown: Duration) -> Vec<String> {
        let mut failures = Vec::new();
        if (earlier.origin, &earlier.host, &earlier.device)
            != (self.origin, &self.host, &self.device)
        {
            failures.push("it is of another machine or device than the round before".into());
        }
        if !earlier.pids.is_disjoint(&self.pids) {
            failures.push("its app is the process of the round before, and no fresh one".into());
        }
        for (clock, earlier_start, start) in [
            ("monotonic", earlier.started_since_boot, self.started_since_boot),
            ("wall", earlier.started_unix, self.started_unix),
        ] {
            let earlier_end = earlier_start.and_then(|start| start.checked_add(earlier.duration));
            let pause = start.zip(earlier_end).and_then(|(start, end)| start.checked_sub(end));
            if pause < Some(cooldown) {
                failures
                    .push(format!("the cooldown before it had not passed on the {clock} clock"));
            }
        }
        failures
    }
}

impl Frozen {
    fn has_policy(&self) -> bool {
        self.plan.source == Source::Ios && self.plan.interval == Duration::from_secs(1)
    }

    /// The plan's own rules, which hold whatever the gates say, and then the gates.
    pub fn all_gates(&self) -> Vec<Gate> {
        let mut rules = vec![
            format!("duration_s >= {}s", self.plan.length.as_secs_f64()),
            format!("interval_s == {}s", self.plan.interval.as_secs_f64()),
            format!("recorder.memory.max <= {}", self.plan.budget.recorder_bytes),
            "process.memory.source_hz > 0".into(),
            // The app must be there for all of the round.
            format!(
                "process.memory.max_gap_s <= {}s",
                (3 * self.plan.interval).max(Duration::from_secs(3)).as_secs_f64()
            ),
        ];
        if self.has_policy() {
            rules.push(format!("ios.graphics.policy == \"{IOS_POLICY}\""));
            rules.push(format!("ios.graphics.requested == {IOS_POLICY_RATE:?}"));
            rules.push(format!("ios.graphics.source_hz >= {IOS_POLICY_MIN_HZ}Hz"));
        }
        let is_in_a_gate = |rule: &String| {
            let whole = self
                .gates
                .iter()
                .flat_map(|gate| &gate.sections)
                .filter(|it| it.scope == Scope::default());
            whole.flat_map(|section| &section.rules).any(|written| written.text == *rule)
        };
        rules.retain(|rule| !is_in_a_gate(rule));
        // These rules have their own limit on gaps.
        [Gate::of_rules("plan", &rules, Scope::default()).with_min_coverage(MinCoverage::NONE)]
            .into_iter()
            .chain(self.gates.iter().cloned())
            .collect()
    }

    /// What a few seconds of a recording can show already: a wrong source, policy or rate.
    pub fn early_failures(&self, recording: &Recording) -> Vec<String> {
        let mut gates = self.all_gates();
        gates
            .iter_mut()
            .for_each(|gate| gate.sections.retain(|section| section.scope == Scope::default()));
        let is_early =
            |rule: &Rule| matches!(rule.figure.definition.key, "origin" | "policy" | "requested");
        // A device that is away now may be back before the round ends.
        let without_notes = Recording { notes: Vec::new(), ..recording.clone() };
        let mut rows = without_notes.rows();
        let check =
            Evidence::read(&mut rows, &gates).map_err(CheckError::from).and_then(|mut it| {
                // It is still being written.
                it.survey.integrity_error = None;
                self.check(&gates, &mut it, self.edition, is_early)
            });
        let mut failures =
            check.map_or_else(|error| vec![error.to_string()], |check| check.failures().collect());
        // The median gap, since in so short a time one hiccup would pull a mean under the limit.
        let arrivals: Vec<_> = recording
            .raw
            .iter()
            .filter(|it| it.channel == IOS_GRAPHICS)
            .map(|it| it.arrived)
            .collect();
        let mut gaps: Vec<_> =
            arrivals.array_windows().map(|[from, to]| to.saturating_sub(*from)).collect();
        let hz = nearest_rank(&mut gaps, 50).and_then(|gap| rate_hz(2, gap));
        if let Some(hz) = hz.filter(|hz| self.has_policy() && *hz < IOS_POLICY_MIN_HZ) {
            failures.push(format!(
                "the device sends at {hz:.2} Hz, and the policy needs {IOS_POLICY_MIN_HZ} Hz"
            ));
        }
        failures
    }

    fn open_baseline(&self) -> Result<Option<RecordingFile>, CheckError> {
        let baseline = self.baseline.as_deref().map(RecordingFile::open).transpose();
        baseline.map_err(|error| CheckError::Read(error.into()))
    }

    fn check(
        &self,
        gates: &[Gate],
        recording: &mut Evidence,
        edition: Edition,
        is_wanted: impl Fn(&Rule) -> bool,
    ) -> Result<Check, CheckError> {
        let mut file = self.open_baseline()?;
        let mut baseline = file.as_mut().map(|file| Evidence::read(file, gates)).transpose()?;
        check_evidence(gates, recording, baseline.as_mut(), edition, is_wanted)
    }

    /// The rules' outcomes, and every reason why the round fails.
    pub fn judge(
        &self,
        recording: &mut Evidence,
        earlier: Option<&Circumstances>,
        edition: Edition,
    ) -> (Option<Check>, Vec<String>) {
        let this = Circumstances::of(recording);
        let mut failures = Vec::new();
        let mut require =
            |holds: bool, failure: &str| failures.extend((!holds).then(|| failure.to_owned()));
        let is_of_source = match self.plan.source {
            Source::Desktop => this.origin == Origin::Desktop,
            _ => matches!(this.origin, Origin::Device | Origin::Simulator),
        };
        require(is_of_source, "it is not of the plan's source");
        require(
            recording.outline().info.details.get("tool_version") == Some(&self.tool_version),
            "another version of frametare recorded it",
        );
        let baseline = self.open_baseline().ok().flatten();
        require(
            baseline.is_none_or(|it| it.outline().info.origin == this.origin),
            "its origin is not the baseline's",
        );
        require(this.pids.len() < 2, "the app restarted during it");
        failures
            .extend(earlier.into_iter().flat_map(|it| this.conflicts_with(it, self.plan.cooldown)));
        // Every rule would say this, and it is clearer by itself.
        failures.extend(
            recording.cut().filter(|_| edition != Edition::First).map(|cut| cut.to_string()),
        );
        let check = self.check(&self.all_gates(), recording, edition, |_| true);
        match &check {
            Ok(check) => failures.extend(check.failures()),
            Err(error) => failures.push(error.to_string()),
        }
        (check.ok(), failures)
    }
}
