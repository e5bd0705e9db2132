//! What `dumpsys SurfaceFlinger` prints.

use std::{ops::Range, time::Duration};

use super::{
    options::{App, LayerNames},
    script::{Device, Frame, PACKAGE},
};

const LONG_RING: usize = 127;
const SHORT_RING: usize = 64;
/// How long a surface is still listed after a new one has replaced it.
const LINGER: Duration = Duration::from_millis(1500);
const ALWAYS: Range<i64> = 0..i64::MAX;
const NEVER: Range<i64> = 0..0;

struct Layer {
    name: String,
    /// The scripted frames whose vsync lies in this span are drawn to it.
    drawn_ns: Range<i64>,
}

pub fn list(device: &Device) -> String {
    let line = |Layer { name, .. }| match device.options.style {
        ..15 => format!("{name}\n"),
        _ => format!("RequestedLayerState{{{name} parentId=7}}\n"),
    };
    layers(device).into_iter().map(line).collect()
}

/// With no name, or an unknown one, it prints only the period.
pub fn latency(device: &mut Device, name: &[&str]) -> String {
    let layer = layers(device).into_iter().find(|layer| name == [&layer.name]);
    let rows = layer.map_or(String::new(), |layer| rows(device, &layer));
    format!("{}\n{rows}\n", device.period_ns())
}

fn layers(device: &Device) -> Vec<Layer> {
    let Some(pid) = device.pid().filter(|_| device.has_surfaces()) else { return Vec::new() };
    let recreated_at = device.options.recreate_surface;
    let Some(at) = recreated_at.filter(|at| device.script_time() >= Some(*at)) else {
        return surfaces(device, pid, pid, ALWAYS);
    };
    let at_ns = device.script_ns(at);
    let mut layers = surfaces(device, pid, pid, 0..at_ns);
    layers.retain(|_| device.script_time() < Some(at + LINGER));
    layers.extend(surfaces(device, pid, pid + 100, at_ns..i64::MAX));
    layers
}

/// The layers that exist together, numbered from `first_number`.
fn surfaces(device: &Device, pid: u32, first_number: u32, alive_ns: Range<i64>) -> Vec<Layer> {
    let options = &device.options;
    let (style, is_game) = (options.style, options.app == App::Game);
    let target = format!("{PACKAGE}/{}", options.activity);
    let hash = format!("{:x}", first_number * 7919);
    let (window, view) = match options.layer_names {
        LayerNames::Plain if style < 12 => (target.clone(), format!("SurfaceView - {target}")),
        LayerNames::Plain => (target.clone(), format!("SurfaceView[{target}]")),
        LayerNames::Vri => (format!("VRI-{target}"), format!("{hash} SurfaceView[{target}]")),
        LayerNames::Samsung => {
            (format!("{target}$_{pid}"), format!("{hash} SurfaceView[{target}]@0"))
        }
        LayerNames::Tablet => {
            (format!("{target}$_{pid}"), format!("SurfaceView - {target}@{hash}@0"))
        }
    };
    let drawn_if = |is_drawn| if is_drawn { alive_ns.clone() } else { NEVER };
    let window_ns = if is_game { device.window_frames_ns() } else { alive_ns.clone() };
    let layers = [
        (true, format!("SurfaceView - {PACKAGE}.other/Main"), ALWAYS),
        (style >= 10, format!("ActivityRecord{{cb81697 u0 {target}"), NEVER),
        (is_game && style >= 10, format!("Background for {view}"), NEVER),
        (is_game, view.clone(), drawn_if(style < 12)),
        (is_game && style >= 12, format!("{view}(BLAST)"), drawn_if(true)),
        (true, window, window_ns),
        (style >= 10, format!("{hash} {target}"), NEVER),
    ];
    let existing = (first_number..).zip(layers).filter(|(_, (exists, ..))| *exists);
    let layer = |(number, (_, name, drawn_ns))| Layer {
        name: if style < 8 { name } else { format!("{name}#{number}") },
        drawn_ns,
    };
    existing.map(layer).collect()
}

fn rows(device: &mut Device, layer: &Layer) -> String {
    let now_ns = device.catch_up();
    let row = |frame: &Frame, presented_ns| {
        format!("{}\t{presented_ns}\t{}\n", frame.timestamps_ns[0], frame.timestamps_ns[8])
    };
    let is_short = device.options.short_layer_ring;
    let drawn =
        device.frames.iter().filter(|frame| layer.drawn_ns.contains(&frame.timestamps_ns[0]));
    let rows = drawn.flat_map(|frame| {
        let dropped = (is_short && frame.number % 30 == 0).then(|| row(frame, 0));
        let presented_ns = if frame.presented_ns <= now_ns { frame.presented_ns } else { i64::MAX };
        dropped.into_iter().chain([row(frame, presented_ns)])
    });
    let rows = Vec::from_iter(rows);
    let kept = &rows[rows.len().saturating_sub(if is_short { SHORT_RING } else { LONG_RING })..];
    "0\t0\t0\n".repeat(if is_short { 0 } else { LONG_RING - kept.len() }) + &kept.concat()
}
