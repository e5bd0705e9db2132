//! Sorts objects into groups: one for each kind, label and creation site.

use std::{
    borrow::Cow,
    hash::BuildHasher,
    panic::Location,
    ptr,
    sync::{Arc, atomic::AtomicBool},
};

use frametare_core::{OTHER_LABELS, catalogue::KindMetric};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::tally::{Kind, KindTally, Tally};

/// Past this many labels, as with one label per file, a site's further labels share one group.
const MAX_LABELS_PER_SITE: usize = 256;

pub(crate) type Site = &'static Location<'static>;

#[derive(Debug)]
pub(crate) struct GroupTally {
    pub kind: Arc<KindTally>,
    pub label: Cow<'static, str>,
    pub site: Site,
    /// A description of the group's first object, recorded instead of the site. `None` for objects
    /// that the app tracks itself.
    pub description: Option<Box<str>>,
    /// A hash of the kind, label and site, equal across ledgers.
    pub fingerprint: u64,
    /// A hash of the kind and site, equal across ledgers.
    pub site_fingerprint: u64,
    pub live: Tally,
}

/// A ledger's kinds and groups, for reading without its lock. They are never removed.
#[derive(Debug, Default)]
pub(crate) struct Tallies {
    /// Whether the ledger's last context has been destroyed.
    pub is_closed: AtomicBool,
    kinds: boxcar::Vec<Arc<KindTally>>,
    groups: boxcar::Vec<Arc<GroupTally>>,
}

impl Tallies {
    pub fn kinds(&self) -> impl Iterator<Item = &Arc<KindTally>> {
        self.kinds.iter().map(|(_, kind)| kind)
    }

    pub fn groups(&self) -> impl Iterator<Item = &Arc<GroupTally>> {
        self.groups.iter().map(|(_, group)| group)
    }

    pub fn find(&self, kind: Kind) -> Option<&Arc<KindTally>> {
        self.kinds().find(|tally| tally.kind == kind).or_else(|| {
            let key = KindMetric::kind_of(kind.name());
            self.kinds().find(|tally| tally.key == key)
        })
    }

    /// The caller must hold the ledger's lock.
    pub fn find_or_add(&self, kind: Kind) -> &Arc<KindTally> {
        self.find(kind).unwrap_or_else(|| {
            &self.kinds[self.kinds.push_with(|number| KindTally::new(kind, number).into())]
        })
    }
}

/// Identifies a group by the addresses of its static data, so that a lookup compares no text.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Addresses {
    site: usize,
    kind_name: usize,
    /// For a built-in kind, `kind_name` is 0 and this is the kind's number.
    kind_name_length: usize,
    label: usize,
    label_length: usize,
}

impl Addresses {
    #[inline]
    fn new(kind: Kind, label: &'static str, site: Site) -> Self {
        // A built-in kind's name has a different address wherever it is inlined.
        let (kind_name, kind_name_length) = match kind {
            Kind::Texture => (0, 0),
            Kind::OffscreenBuffer => (0, 1),
            Kind::Layer => (0, 2),
            Kind::Buffer => (0, 3),
            Kind::Named(name) => (name.as_ptr().addr(), name.len()),
        };
        Self {
            site: ptr::from_ref(site).addr(),
            kind_name,
            kind_name_length,
            label: label.as_ptr().addr(),
            label_length: label.len(),
        }
    }

    #[inline]
    fn cache_index(&self) -> usize {
        (self.site / align_of::<Location>()).wrapping_add(self.label) % RECENT_CACHE_LENGTH
    }
}

const RECENT_CACHE_LENGTH: usize = 128;

#[derive(Clone, Copy, Default)]
struct CacheEntry {
    addresses: Addresses,
    group: u32,
}

#[derive(PartialEq, Eq, Hash)]
struct SiteKey {
    kind_number: usize,
    file: &'static str,
    line: u32,
    caller: Option<u32>,
}

pub(crate) struct GroupIndex {
    pub groups: Vec<Arc<GroupTally>>,
    /// The first of three lookups of a group's number, each slower than the one before. Only
    /// `by_text` compares text.
    recent: [CacheEntry; RECENT_CACHE_LENGTH],
    by_address: FxHashMap<Addresses, u32>,
    by_text: FxHashMap<SiteKey, FxHashMap<Cow<'static, str>, u32>>,
}

impl GroupIndex {
    pub fn new() -> Self {
        let (groups, by_address, by_text) = Default::default();
        Self { groups, recent: [Default::default(); RECENT_CACHE_LENGTH], by_address, by_text }
    }

    /// The group's number, if it is in the cache of recent lookups.
    #[inline]
    pub fn recent(&self, kind: Kind, label: &'static str, site: Site) -> Option<u32> {
        let addresses = Addresses::new(kind, label, site);
        let entry = &self.recent[addresses.cache_index()];
        (entry.addresses == addresses).then_some(entry.group)
    }

    /// The number of the group for an object, and its own label if that is not the group's.
    pub fn find_or_add(
        &mut self,
        tallies: &Tallies,
        kind: Kind,
        label: Cow<'static, str>,
        site: Site,
    ) -> (u32, Option<Cow<'static, str>>) {
        let Cow::Borrowed(text) = label else {
            return self.by_text(tallies, kind, label, site, None, None);
        };
        let addresses = Addresses::new(kind, text, site);
        let (number, own_label) = match self.by_address.get(&addresses) {
            Some(number) => (*number, None),
            None => self.by_text(tallies, kind, label, site, None, None),
        };
        if own_label.is_none() {
            self.by_address.insert(addresses, number);
            self.recent[addresses.cache_index()] = CacheEntry { addresses, group: number };
        }
        (number, own_label)
    }

    pub fn by_text(
        &mut self,
        tallies: &Tallies,
        kind: Kind,
        label: Cow<'static, str>,
        site: Site,
        description: Option<&str>,
        caller: Option<u32>,
    ) -> (u32, Option<Cow<'static, str>>) {
        let kind = tallies.find_or_add(kind);
        let site_key =
            SiteKey { kind_number: kind.number, file: site.file(), line: site.line(), caller };
        let labels = self.by_text.entry(site_key).or_default();
        let mut shared_label = match &label {
            Cow::Borrowed(label) => Cow::Borrowed(*label),
            Cow::Owned(label) if description == Some(label) => label.clone().into(),
            Cow::Owned(label) => without_numbers(label).into(),
        };
        if labels.len() >= MAX_LABELS_PER_SITE && !labels.contains_key(&shared_label) {
            // A description starts with a pixel format. There are few formats, so each gets its own
            // overflow group.
            let format =
                description.filter(|text| *text == label).and_then(|text| text.split(' ').next());
            shared_label =
                format.map_or(OTHER_LABELS.into(), |format| format!("{format}, others").into());
        }
        let own_label = (label != shared_label).then_some(label);
        let number = *labels.entry(shared_label).or_insert_with_key(|label| {
            let description = description
                .map(|text| if label == text || label == OTHER_LABELS { "" } else { text });
            let description = description.map(|text| match caller {
                #[cfg(not(target_family = "wasm"))]
                Some(caller) => frametare_link::callers::site(text, caller).into(),
                _ => Box::<str>::from(text),
            });
            let group = Arc::new(GroupTally {
                fingerprint: FxBuildHasher.hash_one((
                    &kind.key,
                    label,
                    site.file(),
                    site.line(),
                    &description,
                )),
                description,
                site_fingerprint: FxBuildHasher.hash_one((&kind.key, site.file(), site.line())),
                kind: kind.clone(),
                label: label.clone(),
                site,
                live: Tally::default(),
            });
            self.groups.push(group.clone());
            tallies.groups.push(group) as u32
        });
        (number, own_label)
    }
}

/// `tile17_4` gives `tile#_#`, so that a cache whose entries are numbered is one group.
fn without_numbers(label: &str) -> String {
    let mut shared = String::with_capacity(label.len());
    for character in label.chars() {
        if !character.is_ascii_digit() {
            shared.push(character);
        } else if !shared.ends_with('#') {
            shared.push('#');
        }
    }
    shared
}
