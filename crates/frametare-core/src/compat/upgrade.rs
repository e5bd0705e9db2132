//! Recovers typed facts from names and wording, for data that has none.
//!
//! That is files of formats 1 and 2, the closed types, and the link's gauges, which have only a name.
//! This is the only code that takes a name apart or searches a warning. The texts here are those that
//! the first release wrote, and they do not follow later changes of wording.

use crate::{
    EndCause, Ending, Info, LedgerPart, LossFacts, Measure, Metric, MetricFacts, Note, NoteFacts,
    NoteKind, Owner, PublishRule, RecordKinds, Sampling, Stall, StallWatch, WatchedSpan,
    metric::{ALL_LEDGERS, KindMetric, VULKAN_OBJECTS, VULKAN_SWAPCHAIN_ESTIMATE},
    watched::WatchTracker,
};

impl MetricFacts {
    /// The facts of a metric that came with none, as far as its name and range show them.
    pub fn of(metric: &Metric) -> Self {
        Self { publish_rule: None, ..Self::of_undeclared(metric) }
    }

    /// The same, for a metric whose slots are yet to be published.
    pub(crate) fn of_undeclared(metric: &Metric) -> Self {
        // Only `Metric::of_app` gives this range.
        if metric.min != f64::MIN {
            return Self::of_measured(metric);
        }
        let renamed = metric.name.strip_suffix(')').and_then(|name| name.rsplit_once(" (pid "));
        match renamed.and_then(|(name, pid)| Some((name, pid.parse().ok()?))) {
            Some((name, pid)) => gauge_facts(name, Some(pid)),
            None => gauge_facts(&metric.name, None),
        }
    }
}

/// The facts of a metric in a file of format 1 or 2, where every slot got its newest sample.
pub fn facts_of_old_metric(metric: &Metric) -> MetricFacts {
    MetricFacts { publish_rule: Some(PublishRule::Newest), ..MetricFacts::of(metric) }
}

/// The facts of the gauge that process `pid` sends under this name.
pub fn gauge_facts(name: &str, pid: Option<u32>) -> MetricFacts {
    let facts = MetricFacts::new(name.into(), Owner::App, Sampling::Gauge);
    MetricFacts { pid, ledger: ledger_part(name), ..facts }
}

fn ledger_part(name: &str) -> Option<LedgerPart> {
    if name == VULKAN_SWAPCHAIN_ESTIMATE {
        return Some(LedgerPart::new(&VULKAN_OBJECTS, None, Measure::Estimate));
    }
    if let Some(KindMetric { ledger, kind, is_count, .. }) = KindMetric::parse(name) {
        let measure = if is_count { Measure::Count } else { Measure::Bytes };
        return Some(LedgerPart::new(ledger, Some(kind.into()), measure));
    }
    ALL_LEDGERS.iter().find_map(|&ledger| {
        let totals = [(ledger.bytes, Measure::Bytes), (ledger.count, Measure::Count)];
        let (_, measure) = totals.into_iter().find(|(total, _)| *total == name)?;
        Some(LedgerPart::new(ledger, None, measure))
    })
}

/// What a loss with this reason concerned. An unknown reason may have concerned anything.
pub fn loss_facts(reason: &str) -> LossFacts {
    let of_ring = reason.strip_prefix("frames of ");
    if let Some((stream, _)) = of_ring.and_then(|it| it.rsplit_once(" left the device's ring")) {
        return LossFacts::of_stream(stream);
    }
    let known = [
        ("the device did not give its last frames", RecordKinds::FRAMES),
        ("the app has over ", RecordKinds::FRAMES),
        ("the device sent ", RecordKinds::DEVICE_SAMPLES),
    ];
    let kinds = known.into_iter().find(|(start, _)| reason.starts_with(start));
    LossFacts::of(kinds.map_or(RecordKinds::all(), |(_, kinds)| kinds))
}

/// What a warning with this text is about.
pub fn note_facts(text: &str) -> NoteFacts {
    if !text.contains(Note::ENDED_ABRUPTLY) {
        return NoteFacts::new(kind_of_device_note(text), None);
    }
    let pid = text.strip_prefix("process ").and_then(|rest| rest.split(' ').next()?.parse().ok());
    NoteFacts::new(NoteKind::AbruptExit, pid)
}

fn kind_of_device_note(text: &str) -> NoteKind {
    // An iPhone's errors are "at 2.5 s, …", and an Android device's "at 2.5 s …".
    let after_time = text.strip_prefix("at ").and_then(|rest| rest.split_once(" s"));
    let after_time =
        after_time.filter(|(time, _)| time.parse::<f64>().is_ok()).map(|(_, rest)| rest);
    let is_back = ["the device was back at ", "the app is back, as process "];
    match after_time {
        Some(rest) if rest.starts_with(" the app is not running") => NoteKind::AppGone,
        Some(rest) if rest.starts_with(", ") || rest.starts_with(" the device stopped") => {
            NoteKind::DeviceAway
        }
        _ if text.starts_with("the app left the device's list") => NoteKind::AppGone,
        _ if is_back.iter().any(|start| text.starts_with(start))
            || text.contains(" restarted, and is now process ") =>
        {
            NoteKind::Back
        }
        _ => NoteKind::Other,
    }
}

/// How a recording ended, from the words of its detail `end`. `None` if it has no such detail.
pub fn ending(info: &Info) -> Option<Ending> {
    let words = info.details.get("end")?;
    let known = [
        ("its time was up", EndCause::Duration),
        ("it was interrupted", EndCause::Interrupted),
        ("the file reached its size budget", EndCause::SizeLimit),
        ("the command exited", EndCause::CommandExited),
        ("the command failed", EndCause::CommandFailed),
        ("the process exited", EndCause::ProcessExited),
    ];
    let cause = known.into_iter().find(|(start, _)| words.starts_with(start));
    let number_after = |label| words.split_once(label)?.1.split([' ', ')']).next()?.parse().ok();
    Some(Ending {
        cause: cause.map_or(EndCause::SourceFailed, |(_, cause)| cause),
        exit_code: number_after("(exit status: ").or(number_after("(exit code: ")),
        signal: number_after("(signal: "),
    })
}

/// When stalls were watched for, from the main threads' reports and the stalls between them.
pub fn watched_spans(reports: &[StallWatch], stalls: &[Stall]) -> Vec<WatchedSpan> {
    let mut stalls = stalls.iter().peekable();
    let mut tracker = WatchTracker::default();
    let mut spans = Vec::new();
    for report in reports {
        while let Some(stall) = stalls.next_if(|stall| stall.at <= report.at) {
            tracker.push_stall(stall);
        }
        let (number, span) = tracker.push_report(*report, None);
        spans.truncate(number);
        spans.push(span);
    }
    spans
}
