//! What `dumpsys` prints, in each version's style.

use super::{
    conditions, layers,
    options::App,
    script::{Device, Frame, NS_PER_MS, PACKAGE, UID, WORK_PID, WORK_UID},
};

pub fn run(device: &mut Device, arguments: &[&str]) -> Option<String> {
    let style = device.options.style;
    let pid = device.pid();
    Some(match arguments {
        ["gfxinfo", target, more @ ..] => {
            // A name matches the main process of every user.
            let work_pid = device.options.work_profile.then_some(WORK_PID);
            let helper = device.helper_pid().filter(|_| *target != PACKAGE);
            let pids = [work_pid, pid, helper].into_iter().flatten();
            let pids =
                Vec::from_iter(pids.filter(|pid| [PACKAGE, &pid.to_string()].contains(target)));
            if pids.is_empty() {
                return Some(format!("No process found for: {target}\n"));
            }
            let uptime_ms = device.hold_main_thread() / NS_PER_MS;
            let sections = pids.into_iter().map(|pid| gfxinfo(device, pid, more == ["framestats"]));
            let sections = String::from_iter(sections);
            format!(
                "Applications Graphics Acceleration Info:\nUptime: {uptime_ms} Realtime: {uptime_ms}\n{sections}"
            )
        }
        ["SurfaceFlinger", "--list"] => layers::list(device),
        ["SurfaceFlinger", "--latency", name @ ..] => layers::latency(device, name),
        ["display"] => {
            let modes = [device.options.hz, device.options.fastest_hz.unwrap_or(device.options.hz)];
            let modes =
                modes.map(|hz| format!("{{id={hz}, width=1080, height=2400, fps={hz}.000004}}"));
            format!(
                "  DisplayDeviceInfo{{\"Built-in Screen\": uniqueId=\"local:SIM0451\", supportedModes [{}], density 420}}\n",
                modes.join(", ")
            )
        }
        ["thermalservice"] => conditions::thermal_service(device),
        ["battery"] => conditions::battery(device),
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
            "GPU work information.\ngpu_id uid total_active_duration_ns total_inactive_duration_ns\n0 1000 5 5\n0 {WORK_UID} {} 1\n[errors:2]0 {UID} {} 77\n",
            device.now_ns() / 10,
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

/// One process's part of the dump.
fn gfxinfo(device: &mut Device, pid: u32, with_frames: bool) -> String {
    let now_ns = device.catch_up();
    let options = &device.options;
    if device.remaining_in(&options.hang).is_some() {
        return format!(
            "\n** Graphics info for pid {pid} [{PACKAGE}] **\nFailure while dumping the app: ProcessRecord{{{pid}}}\n"
        );
    }
    let caches = match options.style {
        7 => {
            "Caches:\nCurrent memory usage / total memory usage (bytes):\n  TextureCache  2097152 / 75497472\n  LayerCache  4096 / 50331648 (numLayers = 1)\n  \
              Layers total  4096 (numLayers = 1)\n  RenderBufferCache  1040384 / 8388608\n  FontRenderer A8  4096 / 4096\n    A8   texture 0  4096 / 4096\n  FontRenderer total  4096 / 4096\n\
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
    let owner = if options.windows_in_helper { device.helper_pid() } else { device.pid() };
    let mut text = format!(
        "\n** Graphics info for pid {pid} [{PACKAGE}] **\n\n\
         Total frames rendered: 0\n50th percentile: 4950ms\nHISTOGRAM: {}\n\n{}\nProfile data in ms:\n",
        (5..160).map(|ms| format!("{ms}ms=0 ")).collect::<String>(),
        if owner == Some(pid) || pid == WORK_PID { caches } else { "" },
    );
    let windows = [
        (options.app != App::Native, 1),
        (
            options.dialog && options.close_dialog.is_none_or(|at| device.script_time() < Some(at)),
            10,
        ),
    ];
    let windows = windows.into_iter().filter(|(exists, _)| *exists && owner == Some(pid));
    let frames_ns = device.window_frames_ns();
    for (_, frame_step) in windows {
        text += &format!(
            "\n\t{PACKAGE}/{}/android.view.ViewRootImpl@{:x} (visibility=0)\n",
            options.activity,
            i64::from(pid) * 1000 + frame_step
        );
        let is_drawn = |frame: &&Frame| {
            frames_ns.contains(&frame.timestamps_ns[0]) && frame.number % frame_step == 0
        };
        let drawn = Vec::from_iter(device.frames.iter().filter(is_drawn));
        if options.style >= 10 {
            let first =
                drawn.first().filter(|_| options.app == App::Game).map_or(0, |frame| frame.number);
            let last = drawn.iter().rfind(|frame| frame.timestamps_ns[8] <= now_ns);
            let total = last.map_or(0, |last| (last.number - first) / frame_step + 1);
            text += &format!("Total frames rendered: {total}\n");
        }
        if with_frames {
            let blank = Frame::default();
            let line = |cells: Vec<String>| cells.join(",") + ",\n";
            let row = |frame: &Frame| columns(device, frame, now_ns).into_iter();
            text += "\n---PROFILEDATA---\n";
            text += &line(row(&blank).map(|(name, _)| name.into()).collect());
            text.extend(
                drawn[drawn.len().saturating_sub(options.window_ring)..]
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
    let is_never_complete =
        device.options.no_completion.is_some_and(|every| frame.number % every == 0);
    let completed = if is_never_complete { i64::MAX } else { completed };
    let period = device.period_ns();
    let style = device.options.style;
    let (interval, start) = if style == 12 { (input, period) } else { (period, input) };
    let is_long = device.options.long_deadline && frame.number % 10 != 9;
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
        (12, "FrameDeadline", vsync + period * (1 + i64::from(is_long))),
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
