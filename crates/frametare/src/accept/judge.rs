//! Whether a recording is the round that it should be, and whether it passes.

use std::{collections::BTreeSet, time::Duration};

use frametare_core::{
    Info, MemoryRows, Origin, Row, RowReader, State,
    device::ios::{IOS_GRAPHICS, IOS_POLICY, IOS_POLICY_MIN_HZ, IOS_POLICY_RATE},
    stats::{median, rate_hz},
};
use frametare_gate::{
    Check, CheckError, Evidence, Gate, MinCoverage, Outcome, Scope, check_evidence,
};
use frametare_store::RecordingFile;

use super::{frozen::Frozen, plan::ROUND_TAGS};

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
    let recorded_as = tag("round").map_or("none", String::as_str);
    match [&attempt, &round, &previous].map(|(name, expected)| tag(name) == Some(expected)) {
        [false, ..] => Some("it is from another attempt, or from none".into()),
        [_, false, _] => Some(format!("it was recorded as round {recorded_as}")),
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
    pub fn new(recording: &Evidence) -> Self {
        let outline = recording.outline();
        let detail = |key: &str| outline.info.details.get(key).cloned();
        let time = |key| detail(key)?.parse().ok().map(Duration::from_nanos);
        Self {
            origin: outline.info.origin,
            host: detail("host"),
            device: detail("device_udid"),
            pids: recording.app_pids().clone(),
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
        self.plan.source == "ios" && self.plan.interval == Duration::from_secs(1)
    }

    /// The plan's own rules, which hold whatever the gates say, and then the gates.
    pub fn all_gates(&self) -> Vec<Gate> {
        // The app must be there for all of the round.
        let max_gap = (3 * self.plan.interval).max(Duration::from_secs(3));
        let mut rules = vec![
            format!("duration_s >= {}s", self.plan.length.as_secs_f64()),
            format!("interval_s == {}s", self.plan.interval.as_secs_f64()),
            format!("recorder.memory.max <= {}", self.plan.budget.recorder_bytes),
            "process.memory.source_hz > 0".into(),
            format!("process.memory.max_gap_s <= {}s", max_gap.as_secs_f64()),
        ];
        if self.has_policy() {
            rules.push(format!("ios.graphics.policy == \"{IOS_POLICY}\""));
            rules.push(format!("ios.graphics.requested == {IOS_POLICY_RATE:?}"));
            rules.push(format!("ios.graphics.source_hz >= {IOS_POLICY_MIN_HZ}Hz"));
        }
        rules.retain(|rule| !self.gates.iter().any(|gate| gate.requires(rule)));
        // These rules have their own limit on gaps.
        let own =
            Gate::of_rules("plan", &rules, Scope::default()).with_min_coverage(MinCoverage::NONE);
        [&[own], &self.gates[..]].concat()
    }

    /// What a few seconds of a recording can show already: a wrong source, policy or rate.
    pub fn early_failures(&self, mut recording: MemoryRows) -> Vec<String> {
        // Only the device's messages are judged. It is still being written, and a device that is
        // away now may be back before the round ends.
        recording.rows.retain(|row| matches!(row, Row::Raw(_)));
        recording.outline.state = State::Sealed;
        recording.outline.metrics.clear();
        recording.outline.notes.clear();
        let arrivals = Vec::from_iter(recording.rows.iter().filter_map(|row| match row {
            Row::Raw(event) if event.channel == IOS_GRAPHICS => Some(event.arrived),
            _ => None,
        }));
        let gates = self.all_gates();
        let evidence = Evidence::read(&mut recording, &gates).map_err(CheckError::from);
        let is_early = |rule: &&Outcome| {
            rule.scope.is_none() && matches!(rule.figure_key, "origin" | "policy" | "requested")
        };
        let check = evidence.and_then(|mut evidence| self.check(&gates, &mut evidence));
        let mut failures = match check {
            Ok(check) => check.rules.iter().filter(is_early).filter_map(Outcome::failure).collect(),
            Err(error) => vec![error.to_string()],
        };
        // The median gap, since in so short a time one hiccup would pull a mean under the limit.
        let mut gaps: Vec<_> =
            arrivals.array_windows().map(|[from, to]| to.saturating_sub(*from)).collect();
        let hz = median(&mut gaps).and_then(|gap| rate_hz(2, gap));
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

    fn check(&self, gates: &[Gate], recording: &mut Evidence) -> Result<Check, CheckError> {
        let mut file = self.open_baseline()?;
        let mut baseline = file.as_mut().map(|file| Evidence::read(file, gates)).transpose()?;
        check_evidence(gates, recording, baseline.as_mut())
    }

    /// The rules' outcomes, and every reason why the round fails.
    pub fn judge(
        &self,
        recording: &mut Evidence,
        earlier: Option<&Circumstances>,
    ) -> (Option<Check>, Vec<String>) {
        let this = Circumstances::new(recording);
        let mut failures = Vec::new();
        let mut require = |holds: bool, failure: &str| {
            if !holds {
                failures.push(failure.to_owned());
            }
        };
        let is_of_source = match this.origin {
            Origin::Desktop => self.plan.is_desktop(),
            Origin::Device | Origin::Simulator => !self.plan.is_desktop(),
            Origin::Import => false,
        };
        require(is_of_source, "it is not of the plan's source");
        require(
            recording.outline().info.details.get("tool_version") == Some(&self.tool_version),
            "another version of frametare recorded it",
        );
        let baseline = self.open_baseline().ok().flatten();
        require(
            baseline.is_none_or(|baseline| baseline.outline().info.origin == this.origin),
            "its origin is not the baseline's",
        );
        require(this.pids.len() < 2, "the app restarted during it");
        if let Some(earlier) = earlier {
            failures.extend(this.conflicts_with(earlier, self.plan.cooldown));
        }
        // Every rule would say this, and it is clearer by itself.
        failures.extend(recording.early_end());
        let check = self.check(&self.all_gates(), recording);
        match &check {
            Ok(check) => failures.extend(check.rules.iter().filter_map(Outcome::failure)),
            Err(error) => failures.push(error.to_string()),
        }
        // Rules on frames judge freezes themselves, in their own spans and by their own limit.
        if check.as_ref().is_ok_and(|check| !check.rules.iter().any(|rule| rule.is_on_frames)) {
            failures.extend(recording.freeze());
        }
        (check.ok(), failures)
    }
}
