//! What a log says of its run, under the names that a recording's details have.

use std::collections::BTreeMap;

use frametare_core::log_details;

/// Names and values.
pub(crate) type Details = Vec<(String, String)>;

const MAX_VALUE_CHARS: usize = 256;

/// Each detail, with what the tools call it.
const NAMES: [(&str, &[&str]); 7] = [
    (log_details::GAME, &["GameName"]),
    (log_details::COMMENT, &["Comment"]),
    ("gpu", &["GPU"]),
    ("cpu", &["CPU", "Processor"]),
    (
        "driver",
        &[
            "Driver",
            "GPU Driver Version",
            "GPUDriverVersion",
            "Driver Package",
            "DriverPackage",
            "Base Driver Version",
            "BaseDriverVersion",
        ],
    ),
    ("os", &["OS", "Platform"]),
    ("kernel", &["Kernel"]),
];

/// Whether a tool's key says something that is kept.
pub(crate) fn is_kept(key: &str) -> bool {
    NAMES.iter().flat_map(|(_, keys)| *keys).any(|known| known.eq_ignore_ascii_case(key))
}

/// The details of a log of this format, from its keys and values.
pub(crate) fn from_pairs<'a>(
    format: &str,
    pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Details {
    let is_known = |value: &str| {
        !["", "-", "NA", "N/A"].iter().any(|unknown| unknown.eq_ignore_ascii_case(value))
    };
    let pairs = pairs.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value.trim()));
    let values = BTreeMap::from_iter(pairs.filter(|(_, value)| is_known(value)));
    let details = NAMES.iter().filter_map(|(name, keys)| {
        let value = keys.iter().find_map(|key| values.get(&key.to_lowercase()))?;
        Some(((*name).into(), value.chars().take(MAX_VALUE_CHARS).collect()))
    });
    details.chain([(log_details::FORMAT.into(), format.into())]).collect()
}
