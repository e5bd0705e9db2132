//! The GPU caches in `dumpsys gfxinfo`, and hwui's leak dump.

use std::collections::BTreeMap;

use frametare_core::metric::KindMetric;

use super::{lines, number_after};

const MOST_KINDS: usize = 32;

/// What hwui holds on the GPU, summed over the processes in a dump.
#[derive(Debug, Default, PartialEq)]
pub struct Caches {
    /// All of it.
    pub total_bytes: u64,
    /// By the ledger's kinds: the bytes, and the count where it is given. Skia rounds these sizes.
    pub kinds: BTreeMap<String, (u64, Option<u64>)>,
}

#[derive(PartialEq)]
enum Section {
    Other,
    Skia,
    BeforeSkia,
    Total,
}

impl Caches {
    /// `None` if the dump has no total, as for an app that draws nothing through hwui.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut caches, mut total_bytes, mut section) = (Self::default(), None, Section::Other);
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
            } else if let Some((name, bytes, count)) = match section {
                Section::Skia => skia_row(line),
                Section::BeforeSkia => old_row(line),
                _ => None,
            } && caches.kinds.len() < MOST_KINDS
            {
                let (sum, objects) = caches.kinds.entry(kind(name)).or_insert((0, Some(0)));
                (*sum, *objects) = (
                    sum.saturating_add(bytes),
                    objects.zip(count).map(|(one, other)| one.saturating_add(other)),
                );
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
fn skia_row(line: &str) -> Option<(&str, u64, Option<u64>)> {
    let (name, rest) =
        line.strip_prefix("Layers Total").map(|rest| ("Layer", rest)).or(line.split_once(':'))?;
    let (size, count) = rest
        .split_once('(')
        .filter(|(_, count)| count.contains(" entr") || count.contains("numLayers"))?;
    Some((name, bytes(size)?, first_number(count)))
}

/// `TextureCache 1024 / 4096`, or `Layers total 1024 (numLayers = 1)`, which has the layer cache within it.
fn old_row(line: &str) -> Option<(&str, u64, Option<u64>)> {
    if let Some(bytes) = number_after(line, "Layers total") {
        return Some(("Layer", bytes, first_number(line.split_once('(')?.1)));
    }
    let mut words = line.split_once('/')?.0.split_whitespace();
    let (name, bytes) = (words.next()?, words.next_back()?.parse().ok()?);
    // Fbos are counted and not weighed, and the fonts' rows have a total of their own.
    let is_part = !matches!(name, "LayerCache" | "FboCache") && words.next_back() != Some("total");
    is_part.then_some((name.strip_suffix("Cache").unwrap_or(name), bytes, None))
}

fn first_number(text: &str) -> Option<u64> {
    text.split(|it: char| !it.is_ascii_digit()).find(|word| !word.is_empty())?.parse().ok()
}

/// `2.00 MB`, `120,86 kB` or `1.50MiB`. Each is binary.
fn bytes(size: &str) -> Option<u64> {
    let size = size.trim();
    let (number, unit) = size.split_at(size.find(char::is_alphabetic)?);
    let power = ["b", "k", "m", "g"]
        .iter()
        .position(|first| unit.to_ascii_lowercase().starts_with(first))?;
    let number = number.trim().replace(',', ".").parse::<f64>().ok().filter(|it| *it >= 0.0)?;
    Some((number * 1024_f64.powi(power as i32)).round() as u64)
}

/// The process, kind, bytes and count in a `logcat -v epoch` line such as
/// `1700000000.123 4321 4350 E OpenGLRenderer: Texture is using 1.50MiB, count = 3`.
pub fn leak_line(line: &str) -> Option<(u32, &str, u64, u64)> {
    let (before, rest) = line.split_once(" is using ")?;
    let kind = before
        .rsplit(' ')
        .next()
        .filter(|kind| matches!(*kind, "Texture" | "OffscreenBuffer" | "Layer"))?;
    let (size, count) = rest.split_once(", count = ")?;
    Some((
        before.split_whitespace().nth(1)?.parse().ok()?,
        kind,
        bytes(size)?,
        first_number(count)?,
    ))
}
