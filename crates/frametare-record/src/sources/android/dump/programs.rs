//! The programs in a `gfxinfo` dump. Without a package's name, it prints every program on the device.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::sources::android::parse::Framestats;

const HEADING: &str = "** Graphics info for pid";

/// A process's part of a dump, or with no package the lines between such parts.
struct Part<'a> {
    package: Option<&'a str>,
    text: &'a str,
}

fn parts(text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let (mut package, mut start, mut end) = (None, 0, 0);
    for line in text.split_inclusive('\n') {
        let heading = line.trim_start().strip_prefix(HEADING);
        if heading.is_some() || line.trim_start().starts_with("Uptime:") {
            parts.push(Part { package, text: &text[start..end] });
            start = end;
            // `PACKAGE:NAME` is a further process of the package.
            package = heading.and_then(|rest| rest.split_once('[')?.1.split([']', ':']).next());
        }
        end += line.len();
    }
    parts.push(Part { package, text: &text[start..] });
    parts
}

/// The packages that drew an activity of their own come first, and then those with most frames.
pub(super) fn ranked(text: &str) -> Vec<&str> {
    let mut packages = BTreeMap::<&str, (bool, usize)>::new();
    for part in parts(text) {
        let Some(package) = part.package else { continue };
        let is_shell =
            ["launcher", "systemui", "inputmethod"].iter().any(|word| package.contains(word));
        let (is_app, frames) = packages.entry(package).or_default();
        for window in Framestats::parse(part.text).windows {
            // An activity's window is named `PACKAGE/CLASS`, and a bar's or a keyboard's is not.
            *is_app |= !is_shell && !window.rows.is_empty() && window.title().contains('/');
            *frames += window.rows.len();
        }
    }
    let mut ranked = Vec::from_iter(packages);
    ranked.sort_by_key(|(_, rank)| Reverse(*rank));
    ranked.into_iter().map(|(package, _)| package).collect()
}

/// The dump without the other packages' parts.
pub(super) fn only(text: &str, package: &str) -> String {
    let kept = parts(text).into_iter().filter(|part| part.package.is_none_or(|own| own == package));
    kept.map(|part| part.text).collect()
}
