//! Looks up the built-in sources.

use std::sync::Arc;

use frametare_record::{
    source::{Description, Options, Source},
    sources::built_in,
};

pub fn descriptions() -> Vec<Description> {
    built_in().iter().map(|source| source.description()).collect()
}

/// The source that a switch such as `--ios` names.
pub fn named_in(options: &Options) -> Option<Arc<dyn Source>> {
    built_in().into_iter().find(|source| options.has(source.description().name))
}
