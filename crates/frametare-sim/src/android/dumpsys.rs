//! What `dumpsys` prints, in each version's style.

use super::{
    options::App,
    script::{Device, Frame, NS_PER_MS, PACKAGE, UID},
};

pub fn run(device: &mut Device, arguments: &[&str]) -> Option<String> {
    let style = device.options.style;
    let pid = device.pid();
    Some(match arguments {
        ["gfxinfo", PACKAGE, more @ ..] if pid.is_some() => {
            gfxinfo(device, pid?, more == ["framestats"])
        }
        ["gfxinfo", package, ..] => format!("No process found for: {package}\n"),
        ["SurfaceFlinger", "--list"] => {
            let wrapped = |name| {
                if style < 15 {
                    format!("{name}\n")
                } else {
                    format!("RequestedLayerState{{{name} parentId=7}}\n")
                }
            };
            layers(device).into_iter().map(|(name, _)| wrapped(name)).collect()
        }
        ["SurfaceFlinger", "--latency", name @ ..] => {
            let layer = layers(device).into_iter().find(|(other, _)| name == [other]);
            format!(
                "{}\n{}\n",
                device.period_ns(),
                layer.map_or(String::new(), |(_, is_drawn)| latency(device, is_drawn))
            )
        }
        ["gpu", _] if style < 12 => String::new(),
        ["gpu", "--gpumem"] => {
            let ours = pid.map_or(String::new(), |pid| {
                format!(
                    "Proc {pid} total: 67108864{}\n",
                    if style < 15 { "" } else { ", imported: 4096" }
                )
            });
            format!("Memory snapshot for GPU 0:\nGlobal total: N/A\nProc 977 total: 1234\n{ours}")
        }
        ["gpu", "--gpuwork"] if style < 15 => String::new(),
        ["gpu", "--gpuwork"] => format!(
            "GPU work information.\ngpu_id uid total_active_duration_ns total_inactive_duration_ns\n0 1000 5 5\n[errors:2]0 {UID} {} 77\n",
            device.now_ns() / 2
        ),
        ["meminfo", _] => {
            let total = if style < 12 { "TOTAL:" } else { "TOTAL PSS:" };
            format!(
                "  GL mtrack     8192     8192\n        TOTAL    61440    40000\n App Summary\n   Graphics:     8192\n   {total}    61440   TOTAL SWAP PSS: 0\n"
            )
        }
        _ => return None,
    })
}

/// Each layer's name, and whether the scripted frames are drawn to it.
fn layers(device: &Device) -> Vec<(String, bool)> {
    let style = device.options.style;
    let app = device.options.app;
    let window = format!("{PACKAGE}/{}", device.options.activity);
    let view = if style < 12 {
        format!("SurfaceView - {window}")
    } else {
        format!("SurfaceView[{window}]")
    };
    let layers = [
        (true, format!("SurfaceView - {PACKAGE}.other/Main"), true),
        (style >= 10, format!("ActivityRecord{{cb81697 u0 {window}"), false),
        (app == App::Game && style >= 10, format!("Background for {view}"), false),
        (app == App::Game, view.clone(), style < 12),
        (app == App::Game && style >= 12, format!("{view}(BLAST)"), true),
        (true, window, app != App::Game),
    ];
    let numbered = device.pid().into_iter().flat_map(|pid| (pid..).zip(layers.clone()));
    numbered
        .filter(|(_, (exists, ..))| *exists)
        .map(|(number, (_, name, is_drawn))| {
            (if style < 8 { name } else { format!("{name}#{number}") }, is_drawn)
        })
        .collect()
}

fn latency(device: &mut Device, is_drawn: bool) -> String {
    let now_ns = device.catch_up();
    let row = |frame: &Frame| {
        let presented_ns = if frame.presented_ns <= now_ns { frame.presented_ns } else { i64::MAX };
        format!("{}\t{presented_ns}\t{}\n", frame.timestamps_ns[0], frame.timestamps_ns[8])
    };
    let drawn = if is_drawn { device.frames.len().min(127) } else { 0 };
    let rows: String = device.frames.range(device.frames.len() - drawn..).map(row).collect();
    "0\t0\t0\n".repeat(127 - drawn) + &rows
}

fn gfxinfo(device: &mut Device, pid: u32, with_frames: bool) -> String {
    let now_ns = device.catch_up();
    let options = &device.options;
    let caches = match options.style {
        7 => {
            "Caches:\nCurrent memory usage / total memory usage (bytes):\n  TextureCache  2097152 / 75497472\n  LayerCache  4096 / 50331648 (numLayers = 1)\n  \
              Layers total  4096 (numLayers = 1)\n  RenderBufferCache  1040384 / 8388608\n  FontRenderer A8  4096 / 4096\n  FontRenderer total  4096 / 4096\n\
              Other:\n  FboCache  1 / 16\nTotal memory usage:\n  3145728 bytes, 3.00 MB\n"
        }
        10 => {
            "CPU Caches:\nGPU Caches:\n  Image:\n    Texture: 2,00 MB (2 entries)\n  Scratch:\n    RenderTarget: 1,00 MB (1 entry)\n\
               Total GPU memory usage (Max: 42 MB):\n  3145728 bytes, 3,00 MB (0,00 bytes is purgeable)\n"
        }
        _ => {
            "CPU Caches:\n  Glyph Cache: 5.86 KB (1 entry)\nTotal CPU memory usage:\n  5998 bytes, 5.86 KB (0.00 bytes is purgeable)\n\
              GPU Caches:\n  Image:\n    Texture: 1.50 MB (1 entry)\n  Scratch:\n    Texture: 512.00 KB (1 entry)\n    RenderTarget: 1024.00 KB (1 entry)\n\
              Total GPU memory usage:\n  3145728 bytes, 3.00 MB (0.00 bytes is purgeable)\n"
        }
    };
    let mut text = format!(
        "Applications Graphics Acceleration Info:\nUptime: {0} Realtime: {0}\n\n** Graphics info for pid {pid} [{PACKAGE}] **\n\n\
         Total frames rendered: 0\n50th percentile: 4950ms\nHISTOGRAM: {1}\n\n{caches}\nProfile data in ms:\n",
        now_ns / NS_PER_MS,
        (5..160).map(|ms| format!("{ms}ms=0 ")).collect::<String>()
    );
    let windows = [(options.app != App::Native, 1), (options.dialog, 10)]
        .into_iter()
        .filter(|(exists, _)| *exists);
    for (_, frame_step) in windows {
        text += &format!(
            "\n\t{PACKAGE}/{}/android.view.ViewRootImpl@{:x} (visibility=0)\n",
            options.activity,
            i64::from(pid) * 1000 + frame_step
        );
        let drawn: Vec<_> = device
            .frames
            .iter()
            .filter(|frame| options.app == App::View && frame.number % frame_step == 0)
            .collect();
        if options.style >= 10 {
            text += &format!(
                "Total frames rendered: {}\n",
                drawn
                    .iter()
                    .rfind(|frame| frame.timestamps_ns[8] <= now_ns)
                    .map_or(0, |last| last.number / frame_step + 1)
            );
        }
        if with_frames {
            let blank = Frame::default();
            let line = |cells: Vec<String>| cells.join(",") + ",\n";
            let row = |frame: &Frame| columns(device, frame, now_ns).into_iter();
            text += "\n---PROFILEDATA---\n";
            text += &line(row(&blank).map(|(name, _)| name.into()).collect());
            text.extend(
                drawn[drawn.len().saturating_sub(120)..]
                    .iter()
                    .map(|frame| line(row(frame).map(|(_, value)| value.to_string()).collect())),
            );
            text += "---PROFILEDATA---\n";
        }
    }
    text + "\nView hierarchy:\n"
}

fn columns(device: &Device, frame: &Frame, now_ns: i64) -> Vec<(&'static str, i64)> {
    let [vsync, input, animation, layout, draw, queued, commands, swap, completed] =
        frame.timestamps_ns;
    // An unfinished frame shows the completion time of the frame that it replaced in the ring
    // buffer.
    let completed = if completed <= now_ns { completed } else { vsync - 2000 * NS_PER_MS };
    let period = device.period_ns();
    let style = device.options.style;
    let (interval, start) = if style == 12 { (input, period) } else { (period, input) };
    let columns = [
        (7, "Flags", i64::from(frame.number % 7 == 0) * 2),
        (12, "FrameTimelineVsyncId", frame.number),
        (7, "IntendedVsync", vsync),
        (7, "Vsync", vsync),
        (
            7,
            if style < 12 { "OldestInputEvent" } else { "InputEventId" },
            if style < 12 { i64::MAX } else { 0 },
        ),
        (if style < 12 { 7 } else { u32::MAX }, "NewestInputEvent", 0),
        (7, "HandleInputStart", input),
        (7, "AnimationStart", animation),
        (7, "PerformTraversalsStart", layout),
        (7, "DrawStart", draw),
        (12, "FrameDeadline", vsync + period),
        (12, "FrameInterval", interval),
        (12, "FrameStartTime", start),
        (7, "SyncQueued", queued),
        (7, "SyncStart", queued),
        (7, "IssueDrawCommandsStart", commands),
        (7, "SwapBuffers", swap),
        (7, "FrameCompleted", completed),
        (7, "DequeueBufferDuration", 100_000),
        (7, "QueueBufferDuration", 100_000),
        (12, "GpuCompleted", completed),
        (12, "SwapBuffersCompleted", completed),
        (12, "DisplayPresentTime", -1),
        (15, "CommandSubmissionCompleted", swap),
    ];
    columns
        .into_iter()
        .filter(|(since, ..)| style >= *since)
        .map(|(_, name, value)| (name, value))
        .collect()
}
