//! Whether a recording is the round that it should be, and whether it passes.

use std::{collections::BTreeSet, time::Duration};

use frametare_core::{
    Origin, Recording,
    metric::{IOS_GRAPHICS, IOS_POLICY, IOS_POLICY_MIN_HZ, IOS_POLICY_RATE, PROCESS_MEMORY},
    stats::{nearest_rank, rate_hz},
};

use super::{Source, frozen::Frozen};
use crate::{
    Check, Gate, Scope,
    check::{check_where, unsoundness},
    rule::Rule,
};

/// What ties a recording to its place in one attempt. They go into it as tags.
pub(super) fn tags(
    attempt: &str,
    number: usize,
    previous_sha256: Option<&str>,
) -> [(&'static str, String); 3] {
    [
        ("attempt", attempt.into()),
        ("round", number.to_string()),
        ("previous", previous_sha256.unwrap_or("none").into()),
    ]
}

/// What is wrong with a recording's tags.
pub(super) fn misplacement(
    recording: &Recording,
    [attempt, round, previous]: [(&str, String); 3],
) -> Option<String> {
    let tag = |name: &str| recording.info.details.get(&format!("tag.{name}"));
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

/// What the next round is held against.
pub(super) struct Earlier {
    origin: Origin,
    machine: [Option<String>; 2],
    pids: BTreeSet<u32>,
    /// When it ended, on the monotonic clock and on the wall clock.
    ended: [Option<Duration>; 2],
}

fn started(recording: &Recording) -> [Option<Duration>; 2] {
    let time = |key: &str| recording.info.details.get(key)?.parse().ok().map(Duration::from_nanos);
    ["started_since_boot_ns", "started_unix_ns"].map(time)
}

impl Earlier {
    pub fn of(recording: &Recording) -> Self {
        let memory =
            recording.metrics.iter().filter(|series| series.metric.name == PROCESS_MEMORY.name);
        Self {
            origin: recording.info.origin,
            machine: ["host", "device_udid"].map(|key| recording.info.details.get(key).cloned()),
            pids: memory
                .flat_map(|series| &series.samples)
                .map(|(_, sample)| sample.subject)
                .collect(),
            ended: started(recording).map(|start| start?.checked_add(recording.duration)),
        }
    }
}

impl Frozen {
    fn has_policy(&self) -> bool {
        self.plan.source == Source::Ios && self.plan.interval == Duration::from_secs(1)
    }

    /// The plan's own rules, which hold whatever the gates say, and then the gates.
    fn all_gates(&self) -> Vec<Gate> {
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
        [Gate::of_rules("plan", &rules, Scope::default())]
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
        let is_early = |rule: &Rule| matches!(&*rule.figure.key, "origin" | "policy" | "requested");
        let check = check_where(&gates, recording, self.baseline.as_ref(), None, is_early);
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

    /// The rules' outcomes, and every reason why the round fails.
    pub fn judge(
        &self,
        recording: &Recording,
        earlier: Option<&Earlier>,
    ) -> (Option<Check>, Vec<String>) {
        let (this, origin) = (Earlier::of(recording), recording.info.origin);
        let mut failures = Vec::new();
        let mut unless =
            |holds: bool, failure: &str| failures.extend((!holds).then(|| failure.to_owned()));
        let is_of_source = match self.plan.source {
            Source::Desktop => origin == Origin::Desktop,
            Source::Ios | Source::Android => matches!(origin, Origin::Device | Origin::Simulator),
        };
        unless(is_of_source, "it is not of the plan's source");
        unless(
            recording.info.details.get("tool_version") == Some(&self.tool_version),
            "another version of frametare recorded it",
        );
        unless(
            self.baseline.as_ref().is_none_or(|it| it.info.origin == origin),
            "its origin is not the baseline's",
        );
        unless(this.pids.len() < 2, "the app restarted during it");
        if let Some(earlier) = earlier {
            unless(
                (earlier.origin, &earlier.machine) == (origin, &this.machine),
                "it is of another machine or device than the round before",
            );
            unless(
                earlier.pids.is_disjoint(&this.pids),
                "its app is the process of the round before, and no fresh one",
            );
            for ((start, end), clock) in
                started(recording).into_iter().zip(earlier.ended).zip(["monotonic", "wall"])
            {
                let rest = start.zip(end).and_then(|(start, end)| start.checked_sub(end));
                unless(
                    rest >= Some(self.plan.cooldown),
                    &format!("the cooldown before it had not passed on the {clock} clock"),
                );
            }
        }
        let check = check_where(
            &self.all_gates(),
            recording,
            self.baseline.as_ref(),
            unsoundness(recording),
            |_| true,
        );
        match &check {
            Ok(check) => failures.extend(check.failures()),
            Err(error) => failures.push(error.to_string()),
        }
        (check.ok(), failures)
    }
}
