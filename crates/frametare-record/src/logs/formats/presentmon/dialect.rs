//! Which of a PresentMon log's columns hold what. Versions and options add, move and respell them.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    FrameField, Timing,
    catalogue::*,
    frame_field::{CPU_BUSY, CPU_LOAD, CPU_WAIT, GPU_TIME, GPU0_LOAD, GPU1_LOAD},
};

use super::latencies::Latencies;
use crate::logs::{
    error::ImportError,
    sensors::SensorColumn,
    streams,
    table::{Columns, TableRow},
};

const MILLISECOND_NS: f64 = 1e6;

/// The further values of a frame, each with its column in the dialects that have it.
const FIELDS: [(FrameField, &[&str]); 6] = [
    (GPU_TIME, &["MsGPUBusy", "GPUBusy", "msGPUActive"]),
    (CPU_BUSY, &["MsCPUBusy", "CPUBusy"]),
    (CPU_WAIT, &["MsCPUWait", "CPUWait", "MsInPresentAPI"]),
    (CPU_LOAD, &["CPUUtil(%)"]),
    (GPU0_LOAD, &["GPU0Util(%)"]),
    (GPU1_LOAD, &["GPU1Util(%)"]),
];

/// The columns of PresentMon's capture application, and then FrameView's.
pub(super) const SENSORS: &[SensorColumn] = &[
    (GPU_MEMORY, &["GPUMemorySizeUsed"], 1.0),
    (GPU_TEMPERATURE, &["GPUTemperature", "GPU0Temp(C)"], 1.0),
    (GPU_POWER, &["GPUPower", "NV Pwr(W) (API)"], 1.0),
    (GPU_FREQUENCY, &["GPUFrequency", "GPU0Clk(MHz)"], 1.0),
    (GPU_MEMORY_FREQUENCY, &["GPUMemoryFrequency", "GPU0MemClk(MHz)"], 1.0),
    (CPU_TEMPERATURE, &["CPUTemperature", "CPU Package Temp(C)"], 1.0),
    (CPU_POWER, &["CPUPower", "CPU Package Power(W)"], 1.0),
    (CPU_FREQUENCY, &["CPUFrequency", "CPUClk(MHz)"], 1.0),
];

/// The clocks of presents, each with the unit in its name, in seconds.
const PRESENT_CLOCKS: [(&str, Option<f64>); 5] = [
    ("TimeInSeconds", Some(1.0)),
    ("TimeInMs", Some(1e-3)),
    ("TimeInDateTime", Some(1.0)),
    ("TimeInQPC", None),
    ("QPCTime", None),
];
/// The clocks of frames' starts.
const START_CLOCKS: [(&str, Option<f64>); 6] = [
    ("CPUStartTimeInSeconds", Some(1.0)),
    ("CPUStartTimeInMs", Some(1e-3)),
    ("CPUStartTime", None),
    ("CPUStartDateTime", Some(1.0)),
    ("CPUStartQPCTime", None),
    ("CPUStartQPC", None),
];

pub(super) struct Dialect {
    /// The columns that add up to a frame's time.
    time: Vec<usize>,
    pub timing: Timing,
    /// The columns of the program's name, its process id and its swapchain's address.
    identity: [Option<usize>; 3],
    /// A clock's column, and the unit in its name.
    pub clock: Option<(usize, Option<f64>)>,
    pub frame_type: Option<usize>,
    pub dropped: Option<usize>,
    /// A time that is unknown, or in 2.0 zero, for a frame that did not reach the screen.
    pub display_sign: Option<usize>,
    pub displayed_time: Option<usize>,
    pub fields: Vec<(Arc<FrameField>, usize)>,
    pub latencies: Latencies,
}

impl Dialect {
    /// `None` if the columns have no frame time.
    pub fn from_columns(columns: &Columns) -> Option<Self> {
        let first_of = |names: &[&str]| names.iter().find_map(|name| columns.find(name));
        let (time, timing) = time_columns(columns)?;
        let clocks = match timing {
            Timing::BetweenFrameStarts => &START_CLOCKS[..],
            _ => &PRESENT_CLOCKS[..],
        };
        let fields =
            FIELDS.into_iter().filter_map(|(field, names)| Some((field.into(), first_of(names)?)));
        Some(Self {
            time,
            timing,
            identity: ["Application", "ProcessID", "SwapChainAddress"]
                .map(|name| columns.find(name)),
            clock: clocks.iter().find_map(|(name, unit_s)| Some((columns.find(name)?, *unit_s))),
            frame_type: columns.find("FrameType"),
            dropped: columns.find("Dropped"),
            display_sign: first_of(&[
                "DisplayedTime",
                "MsUntilDisplayed",
                "MsBetweenDisplayChange",
            ]),
            displayed_time: first_of(&["MsBetweenDisplayChange", "DisplayedTime"]),
            fields: fields.collect(),
            latencies: Latencies::new(columns),
        })
    }

    #[inline]
    pub fn frame_time(&self, row: &TableRow) -> Result<Option<Duration>, ImportError> {
        let mut time = Duration::ZERO;
        for column in &self.time {
            let Some(part) = row.time(*column, MILLISECOND_NS)? else { return Ok(None) };
            time += part;
        }
        Ok(Some(time))
    }

    /// The program's name, its process id and its swapchain's address. What the log lacks is empty.
    #[inline]
    pub fn identity<'a>(&self, row: &'a TableRow) -> Result<[&'a str; 3], ImportError> {
        let mut identity = [""; 3];
        for (cell, column) in identity.iter_mut().zip(self.identity) {
            *cell = column.map_or(Ok(""), |column| row.name(column))?;
        }
        Ok(identity)
    }

    /// `None` if the log does not say.
    #[inline]
    pub fn is_generated(&self, row: &TableRow) -> Option<bool> {
        streams::is_generated(row.text(self.frame_type?))
    }
}

fn time_columns(columns: &Columns) -> Option<(Vec<usize>, Timing)> {
    let all = |names: &[&str], timing| {
        Some((names.iter().map(|name| columns.find(name)).collect::<Option<_>>()?, timing))
    };
    all(&["MsBetweenPresents"], Timing::BetweenPresents)
        .or_else(|| {
            all(&["FrameTime"], Timing::BetweenFrameStarts)
                .filter(|_| columns.find("CPUBusy").or(columns.find("ProcessID")).is_some())
        })
        .or_else(|| all(&["CPUBusy", "CPUWait"], Timing::BetweenFrameStarts))
}
