//! The GPU caches in `dumpsys gfxinfo`, and hwui's leak dump.

use std::collections::BTreeMap;

use frametare_core::catalogue::KindMetric;

use super::text::{lines, number_after};

const MAX_KINDS: usize = 32;

/// What hwui holds on the GPU, summed over the processes in a dump.
#[derive(Debug, Default, PartialEq)]
pub struct Caches {
    pub total_bytes: u64,
    /// The bytes and the object count of each ledger kind. The count is `None` if the dump has
    /// none. Skia rounds these sizes.
    pub kinds: BTreeMap<String, (u64, Option<u64>)>,
}

#[derive(PartialEq)]
enum Section {
    Other,
    Skia,
    BeforeSkia,
    Total,
}

/// One cache's line in a dump.
struct CacheRow<'a> {
    name: &'a str,
    bytes: u64,
    /// `None` if the line gives no count.
    count: Option<u64>,
}

impl Caches {
    /// Parses the output of `dumpsys gfxinfo`. `None` if it has no total, as for an app that draws
    /// nothing through hwui.
    pub fn parse(text: &str) -> Option<Self> {
        let mut caches = Self::default();
        let mut total_bytes = None;
        let mut section = Section::Other;
        for line in lines(text).filter(|line| !line.is_empty()) {
            if section == Section::Total {
                total_bytes = number_after::<u64>(line, "")
                    .map(|bytes| bytes.saturating_add(total_bytes.unwrap_or(0)))
                    .or(total_bytes);
                section = Section::Other;
            } else if line.starts_with("Total GPU memory usage")
                || line.starts_with("Total memory usage")
            {
                section = Section::Total;
            } else if line == "GPU Caches:" {
                section = Section::Skia;
            } else if line.starts_with("Current memory usage /") {
                section = Section::BeforeSkia;
            } else if let Some(CacheRow { name, bytes, count }) = match section {
                Section::Skia => skia_row(line),
                Section::BeforeSkia => pre_skia_row(line),
                _ => None,
            } && caches.kinds.len() < MAX_KINDS
            {
                let (sum, objects) = caches.kinds.entry(kind(name)).or_insert((0, Some(0)));
                *sum = sum.saturating_add(bytes);
                *objects = objects.zip(count).map(|(one, other)| one.saturating_add(other));
            }
        }
        Some(Self { total_bytes: total_bytes?, ..caches })
    }
}

fn kind(name: &str) -> String {
    KindMetric::kind_of(match name {
        "RenderTarget" | "RenderBuffer" => "OffscreenBuffer",
        "Buffer Object" => "Buffer",
        other => other,
    })
}

/// `Texture: 2.00 MB (2 entries)`, or `Layers Total 0.00 KB (numLayers = 0)`.
fn skia_row(line: &str) -> Option<CacheRow<'_>> {
    let (name, rest) =
        line.strip_prefix("Layers Total").map(|rest| ("Layer", rest)).or(line.split_once(':'))?;
    let (size, count) = rest
        .split_once('(')
        .filter(|(_, count)| count.contains(" entr") || count.contains("numLayers"))?;
    Some(CacheRow { name, bytes: parse_size(size)?, count: first_number(count) })
}

/// `TextureCache 1024 / 4096`, or `Layers total 1024 (numLayers = 1)`, which has the layer cache within it.
fn pre_skia_row(line: &str) -> Option<CacheRow<'_>> {
    if let Some(bytes) = number_after(line, "Layers total") {
        let count = first_number(line.split_once('(')?.1);
        return Some(CacheRow { name: "Layer", bytes, count });
    }
    let mut words = line.split_once('/')?.0.split_whitespace();
    let name = words.next()?;
    let bytes = words.next_back()?.parse().ok()?;
    // `FboCache` gives a count and not bytes. A font cache is repeated for each texture, and in a total.
    let is_part = !matches!(name, "LayerCache" | "FboCache")
        && !words.any(|word| matches!(word, "total" | "texture"));
    is_part.then_some(CacheRow {
        name: name.strip_suffix("Cache").unwrap_or(name),
        bytes,
        count: None,
    })
}

fn first_number(text: &str) -> Option<u64> {
    let mut words = text.split(|character: char| !character.is_ascii_digit());
    words.find(|word| !word.is_empty())?.parse().ok()
}

/// Parses a size such as `2.00 MB`, `120,86 kB` or `1.50MiB`. All units are powers of 1024.
fn parse_size(size: &str) -> Option<u64> {
    let size = size.trim();
    let (number, unit) = size.split_at(size.find(char::is_alphabetic)?);
    let power = ["b", "k", "m", "g"]
        .iter()
        .position(|first| unit.to_ascii_lowercase().starts_with(first))?;
    let number =
        number.trim().replace(',', ".").parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some((number * 1024_f64.powi(power as i32)).round() as u64)
}

/// The process, kind, bytes and count in a `logcat -v epoch` line such as
/// `1700000000.123 4321 4350 E OpenGLRenderer: Texture is using 1.50MiB, count = 3`.
/// `None` for any other line.
pub fn leak_line(line: &str) -> Option<(u32, &str, u64, u64)> {
    let (before, rest) = line.split_once(" is using ")?;
    let kind = before.rsplit(' ').next()?;
    let pid = before.split_whitespace().nth(1)?.parse().ok()?;
    let (size, count) = rest.split_once(", count = ")?;
    let leak = (pid, kind, parse_size(size)?, first_number(count)?);
    matches!(kind, "Texture" | "OffscreenBuffer" | "Layer").then_some(leak)
}
