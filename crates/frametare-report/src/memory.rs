//! What a recording says of GPU memory: who holds it, what grew, and what leaked.

mod samples;

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    Census, GroupGrowth, NoteKind, ObjectGroup, Occasion, Outline,
    catalogue::{LedgerNames, UNSIZED_KIND},
    stats::seconds,
};
use serde::Serialize;

pub(crate) use self::samples::{LedgerSamples, kind_metric};

/// The figures of one GPU memory ledger.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MemorySummary {
    /// The names of the ledger.
    #[serde(skip)]
    pub names: &'static LedgerNames,
    /// The kinds that had any object.
    pub(crate) kinds: Vec<KindSummary>,
    /// The most that all kinds and all processes had together, at the end of any frame or of a context.
    pub peak_bytes: Option<f64>,
    /// What grew from each marker to the next, largest first. `None` without two points to compare.
    pub(crate) growth: Option<Vec<GrowthSummary>>,
    /// What leaked, largest first. `None` if none is known and no context was seen to be destroyed.
    pub(crate) leaks: Option<Vec<LeakSummary>>,
    /// The size of all leaks. `None` unless every context was seen to be destroyed, and every leak has a size.
    pub leaked_bytes: Option<u64>,
    /// The number of all leaks. `None` unless every context was seen to be destroyed.
    pub leaked_count: Option<u64>,
    /// The most objects at once whose size is not known. Their bytes are in none of these figures.
    pub unsized_count: u64,
    /// What was alive when the process exited without destroying its context. `None` if it did not.
    pub alive_at_exit: Option<Vec<ObjectGroup>>,
    /// How many contexts were seen to be created.
    pub contexts_created: usize,
    /// How many were seen to be destroyed. Only those have been checked for leaks.
    pub contexts_destroyed: usize,
}

/// One kind of object, from the raw samples.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct KindSummary {
    /// The name of the kind, such as `Texture`.
    pub kind: String,
    /// Its part when all kinds together were at their largest.
    pub bytes_at_total_peak: Option<f64>,
    /// The most that it had by itself, at the end of a frame.
    pub peak_bytes: Option<f64>,
    pub last_bytes: Option<f64>,
    pub last_count: Option<f64>,
    /// The number of the metric of its bytes.
    #[serde(skip)]
    pub(crate) metric: usize,
}

/// What one group gained between two points.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct GrowthSummary {
    /// The first point: a marker's name, or `first frame`.
    pub from: String,
    /// The second point: a marker's name, `peak` or `end`.
    pub to: String,
    /// When the second point was.
    pub to_s: f64,
    #[serde(flatten)]
    pub growth: GroupGrowth,
}

/// A group that outlived its context, or the frame in which it was marked for clean-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct LeakSummary {
    /// What it outlived: `leaked` for its context, and `swept` for its frame.
    pub cause: Occasion,
    #[serde(flatten)]
    pub group: ObjectGroup,
}

impl MemorySummary {
    pub(crate) fn in_span(
        outline: &Outline,
        samples: &LedgerSamples,
        names: &'static LedgerNames,
        span: &RangeInclusive<Duration>,
    ) -> Option<Self> {
        let kinds = samples.kinds(outline, names);
        let own = || outline.censuses.iter().filter(|census| census.ledger == names.prefix);
        let censuses = || own().filter(|census| span.contains(&census.at));
        let count = |occasion| censuses().filter(|census| census.occasion == occasion).count();
        let (contexts_created, contexts_destroyed) =
            (count(Occasion::Created), count(Occasion::Leaked));
        let leaks = leaks(censuses());
        // Such a process may have made another context that never reached the recording.
        let was_cut_short = outline.notes.iter().any(|note| note.kind == NoteKind::AbruptExit);
        let all_leaks = leaks
            .as_ref()
            .filter(|_| contexts_destroyed >= contexts_created.max(1) && !was_cut_short);
        let leaked = |part: fn(&ObjectGroup) -> u64| {
            Some(all_leaks?.iter().fold(0, |sum, leak| part(&leak.group).saturating_add(sum)))
        };
        // An app with no frames may have sent no total while it held these.
        let left_at_end = censuses()
            .filter(|census| matches!(census.occasion, Occasion::Leaked | Occasion::Exit));
        let left_at_end =
            left_at_end.filter(|census| census.bytes > 0).map(|census| census.bytes as f64);
        let unsized_leaks =
            leaks.iter().flatten().filter(|leak| is_unsized(names, &leak.group.kind));
        let unsized_leaks = unsized_leaks.fold(0, |sum, leak| leak.group.count.saturating_add(sum));
        (!kinds.is_empty() || own().next().is_some()).then(|| Self {
            names,
            alive_at_exit: groups_on(Occasion::Exit, censuses()),
            kinds,
            peak_bytes: samples.peak_bytes(names).into_iter().chain(left_at_end).reduce(f64::max),
            growth: growth(censuses()),
            unsized_count: samples.unsized_count(names).max(unsized_leaks),
            leaked_bytes: leaked(|group| group.bytes).filter(|_| unsized_leaks == 0),
            leaked_count: leaked(|group| group.count),
            leaks: leaks.clone(),
            contexts_created,
            contexts_destroyed,
        })
    }
}

/// Whether this is the kind of the objects whose size is not known.
pub(crate) fn is_unsized(ledger: &LedgerNames, kind: &str) -> bool {
    let is_named_unsized = |kind: &str| kind.eq_ignore_ascii_case(UNSIZED_KIND);
    // In a ledger that has no such kind, an app is free to use the name.
    is_named_unsized(kind) && ledger.usual_kinds.iter().copied().any(is_named_unsized)
}

fn growth<'a>(censuses: impl Iterator<Item = &'a Census>) -> Option<Vec<GrowthSummary>> {
    let name = |census: &Census| match (&census.marker, census.occasion) {
        (Some(marker), _) => marker.clone(),
        (None, Occasion::Frame) => "first frame".into(),
        (None, other) => other.name().into(),
    };
    let (mut earlier, mut rows) = (BTreeMap::new(), None);
    for census in censuses.filter(|census| {
        !matches!(
            census.occasion,
            Occasion::Leaked | Occasion::Swept | Occasion::Created | Occasion::Exit
        )
    }) {
        let key = (&census.ledger, census.subject);
        // The first frame is only the starting point where no marker came before it.
        if census.occasion == Occasion::Frame && earlier.contains_key(&key) {
            continue;
        }
        let Some(before) = earlier.insert(key, census) else { continue };
        // No census came after the first frame.
        if before.occasion == Occasion::Frame && before.at >= census.at {
            continue;
        }
        let grown = census.growth_since(before).into_iter().map(|growth| GrowthSummary {
            from: name(before),
            to: name(census),
            to_s: seconds(census.at),
            growth,
        });
        rows.get_or_insert_with(Vec::new).extend(grown);
    }
    rows.as_mut()?.sort_by_key(|row| Reverse(row.growth.gain.bytes));
    rows
}

/// The groups of all censuses of one occasion, together. `None` if there is no such census.
fn groups_on<'a>(
    occasion: Occasion,
    censuses: impl Iterator<Item = &'a Census>,
) -> Option<Vec<ObjectGroup>> {
    let mut groups = None;
    for census in censuses.filter(|census| census.occasion == occasion) {
        let (count, bytes) = census.unlisted();
        let rest = (count > 0).then(|| {
            let (kind, site) = Default::default();
            ObjectGroup { kind, label: "(smaller groups)".into(), site, count, bytes }
        });
        groups.get_or_insert_with(Vec::new).extend(census.groups.iter().cloned().chain(rest));
    }
    groups.as_ref().map(ObjectGroup::merge)
}

fn leaks<'a>(censuses: impl Iterator<Item = &'a Census> + Clone) -> Option<Vec<LeakSummary>> {
    let mut leaks = None;
    for cause in [Occasion::Leaked, Occasion::Swept] {
        if let Some(groups) = groups_on(cause, censuses.clone()) {
            let found = groups.into_iter().map(|group| LeakSummary { cause, group });
            leaks.get_or_insert_with(Vec::new).extend(found);
        }
    }
    leaks.as_mut()?.sort_by_key(|leak| Reverse(leak.group.bytes));
    leaks
}
