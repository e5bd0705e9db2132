//! The further values that a frame can carry.
//!
//! To add one, add it to the table below and have a source send it. The link, the file, the summary,
//! the exports and the plots carry any field.

use std::borrow::Cow;

use crate::Unit;

/// A named quantity that has a value for each frame.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameField {
    /// Its name in files and in JSON, such as `gpu_time`.
    pub name: Cow<'static, str>,
    /// What its values are in.
    pub unit: Unit,
    /// The title of its plot.
    pub title: Cow<'static, str>,
}

/// The time for which the GPU was busy with the frame.
pub const GPU_TIME: FrameField = FrameField::time("gpu_time", "GPU time");
/// How long after the present call the GPU finished the frame.
pub const GPU_AFTER_PRESENT: FrameField =
    FrameField::time("gpu_after_present", "GPU done after the present");
/// The GPU's work that is in neither of those: in OpenGL while the app waited before the swap, and in Vulkan between batches that were queued.
pub const GPU_AWAITED: FrameField = FrameField::time("gpu_awaited", "GPU work that was waited for");
/// The time from the present call to the display.
pub const UNTIL_DISPLAYED: FrameField =
    FrameField::time("until_displayed", "From present to display");
/// The time from the earliest key press or click that the frame answers to its present.
pub const INPUT_TO_FRAME: FrameField = FrameField::time("input_to_frame", "From input to frame");
/// The time from that input to the display. The input of a frame that was never shown goes to the next that was.
pub const INPUT_TO_DISPLAY: FrameField =
    FrameField::time("input_to_display", "From input to display");
/// The time for which the presenting thread ran, outside the calls that wait for the GPU.
pub const CPU_TIME: FrameField = FrameField::time("cpu_time", "Running");
/// The time that the presenting thread spent in calls that wait for the GPU or the display.
pub const GPU_WAIT: FrameField = FrameField::time("gpu_wait", "Waiting for the GPU or display");
/// The rest of the frame's time.
pub const BLOCKED: FrameField = FrameField::time("blocked", "Blocked");
/// The time for which the presenting thread was ready and had no core. It lies within the last two.
pub const CORE_WAIT: FrameField = FrameField::time("core_wait", "Waiting for a core");
/// The time in short waits for events, such as a limiter's. It lies within [`BLOCKED`].
/// A frame has a value only if its thread has waited for events since the frame before.
pub const EVENT_WAIT: FrameField = FrameField::time("event_wait", "Waiting for events");
/// The time for which it was blocked, and not asleep, while other threads of the app ran. A frame with none has no value.
pub const THREAD_WAIT: FrameField = FrameField::time("thread_wait", "Waiting for other threads");
/// The time for which it waited while the driver's threads worked. A frame with none has no value.
pub const DRIVER_WAIT: FrameField =
    FrameField::time("driver_wait", "Waiting for the driver's threads");
/// The part of [`GPU_WAIT`] in which it waited for a software renderer outside the timed calls. A frame with none has no value.
pub const SOFTWARE_WAIT: FrameField =
    FrameField::time("software_wait", "Waiting for the software renderer");
/// Its time in compiling shaders and creating pipelines, or in waiting while other threads did. A frame with none has no value.
pub const COMPILATION: FrameField = FrameField::time("compilation", "Shader compilation");
/// The time for which the presenting thread drew the overlay. It is in no other part of the frame.
pub const OVERLAY_TIME: FrameField = FrameField::time("overlay_time", "Drawing the overlay");
/// PresentMon's time from a frame's start to its present. It includes waits, so it does not show that the CPU was the limit.
pub const CPU_BUSY: FrameField = FrameField::time("cpu_busy", "Before the present");
/// PresentMon's time from a frame's present to the start of the next.
pub const CPU_WAIT: FrameField = FrameField::time("cpu_wait", "In the present");
/// FrameView's load of all cores.
pub const CPU_LOAD: FrameField = FrameField::known("cpu_load", Unit::Percent, "Load of the CPU");
/// FrameView's load of the first GPU.
pub const GPU0_LOAD: FrameField = FrameField::known("gpu0_load", Unit::Percent, "Load of GPU 0");
/// FrameView's load of the second GPU.
pub const GPU1_LOAD: FrameField = FrameField::known("gpu1_load", Unit::Percent, "Load of GPU 1");
/// Unreal's time on its game thread.
pub const GAME_THREAD_TIME: FrameField = FrameField::time("game_thread_time", "Game thread");
/// Unreal's time on its render thread.
pub const RENDER_THREAD_TIME: FrameField = FrameField::time("render_thread_time", "Render thread");
/// A web page's time in scripts that each ran for 1 ms or more.
pub const SCRIPT_TIME: FrameField = FrameField::time("script_time", "Long scripts");
/// A web page's time in steps of style, layout and paint that each took 1 ms or more.
pub const LAYOUT_TIME: FrameField = FrameField::time("layout_time", "Long style and layout");
/// How many frames a browser dropped between its last present and this one.
pub const DROPPED_COUNT: FrameField = FrameField::known("dropped", Unit::Count, "Dropped frames");
/// The time from the vsync of an Android window's last frame to that of this one, by the device's clock.
pub const VSYNC_INTERVAL: FrameField = FrameField::time("vsync_interval", "Between vsyncs");
/// The time for which the recorder's own poll may have held the frame up. Only a frame that a poll overlapped has a value.
pub const POLL_DELAY: FrameField = FrameField::time("poll_delay", "Held up by frametare's poll");
/// The number of the frame's line in a log. Only a frame that may be a hitch has a value.
pub const LOG_LINE: FrameField = FrameField::known("log_line", Unit::Number, "Line in the log");
/// The timestamp on that line, in seconds.
pub const LOG_TIME_S: FrameField = FrameField::known("log_time_s", Unit::Number, "Time in the log");
/// The frame's time on screen. A frame that was never shown has no value.
pub const DISPLAYED_TIME: FrameField = FrameField::time("displayed_time", "Time on screen");
/// How many frames were generated between the app's last frame and this one.
pub const GENERATED_COUNT: FrameField =
    FrameField::known("generated", Unit::Count, "Generated frames");
/// The times on screen of the first of those generated frames.
pub const GENERATED_DISPLAYED_TIMES: [FrameField; 7] = [
    FrameField::time("generated1_displayed_time", "Generated frame 1 on screen"),
    FrameField::time("generated2_displayed_time", "Generated frame 2 on screen"),
    FrameField::time("generated3_displayed_time", "Generated frame 3 on screen"),
    FrameField::time("generated4_displayed_time", "Generated frame 4 on screen"),
    FrameField::time("generated5_displayed_time", "Generated frame 5 on screen"),
    FrameField::time("generated6_displayed_time", "Generated frame 6 on screen"),
    FrameField::time("generated7_displayed_time", "Generated frame 7 on screen"),
];

/// The fields that frametare itself names, but for [`GENERATED_DISPLAYED_TIMES`].
const KNOWN: &[FrameField] = &[
    GPU_TIME,
    GPU_AFTER_PRESENT,
    GPU_AWAITED,
    UNTIL_DISPLAYED,
    INPUT_TO_FRAME,
    INPUT_TO_DISPLAY,
    CPU_TIME,
    GPU_WAIT,
    BLOCKED,
    CORE_WAIT,
    EVENT_WAIT,
    THREAD_WAIT,
    DRIVER_WAIT,
    SOFTWARE_WAIT,
    COMPILATION,
    OVERLAY_TIME,
    CPU_BUSY,
    CPU_WAIT,
    CPU_LOAD,
    GPU0_LOAD,
    GPU1_LOAD,
    GAME_THREAD_TIME,
    RENDER_THREAD_TIME,
    SCRIPT_TIME,
    LAYOUT_TIME,
    DROPPED_COUNT,
    VSYNC_INTERVAL,
    POLL_DELAY,
    LOG_LINE,
    LOG_TIME_S,
    DISPLAYED_TIME,
    GENERATED_COUNT,
];

impl FrameField {
    const fn known(name: &'static str, unit: Unit, title: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), unit, title: Cow::Borrowed(title) }
    }

    const fn time(name: &'static str, title: &'static str) -> Self {
        Self::known(name, Unit::Milliseconds, title)
    }

    /// A field of an app's own, which can be a constant.
    pub const fn of_app(name: &'static str, unit: Unit) -> Self {
        Self::known(name, unit, name)
    }

    /// The field with this name and unit. One that frametare does not know has its name as its title.
    pub fn new(name: &str, unit: Unit) -> Self {
        let mut known = KNOWN.iter().cloned().chain(GENERATED_DISPLAYED_TIMES);
        known.find(|field| field.name == name && field.unit == unit).unwrap_or_else(|| Self {
            name: name.to_owned().into(),
            unit,
            title: name.to_owned().into(),
        })
    }

    /// Whether its values are times on screen.
    pub fn is_displayed_time(&self) -> bool {
        *self == DISPLAYED_TIME || GENERATED_DISPLAYED_TIMES.contains(self)
    }

    /// Whether its values say where a frame is in a log, and so measure nothing.
    pub fn is_place_in_log(&self) -> bool {
        *self == LOG_LINE || *self == LOG_TIME_S
    }

    /// Its name with its unit, such as `gpu_time_ms`. No two fields of a recording have one key.
    pub fn key(&self) -> String {
        match self.unit {
            Unit::Number => self.name.to_string(),
            Unit::Percent => format!("{}_pct", self.name),
            unit => format!("{}_{}", self.name, unit.name()),
        }
    }
}
