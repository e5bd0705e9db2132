//! Reading a recording or a log one row at a time.

use std::{error::Error, fmt};

use crate::{Outline, Row};

bitflags::bitflags! {
    /// The rows that a scan is to deliver. It always delivers those that declare metrics, streams and fields.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Wanted: u32 {
        /// Frames, with their further values.
        const FRAMES = 1;
        /// Breakdowns. Their views and stages may be left out.
        const BREAKDOWNS = 1 << 1;
        /// The views and stages of those breakdowns too.
        const BREAKDOWN_PARTS = 1 << 2;
        /// Raw samples, in the order of their ids.
        const SAMPLES = 1 << 3;
        /// Published slots. With `SAMPLES`, each comes near the sample that decided it.
        const PUBLISHED = 1 << 4;
        /// Devices' messages.
        const RAW = 1 << 5;
        /// The moments at which stalls were watched for.
        const STALL_WATCHES = 1 << 6;
        /// The rows that are in the [`Outline`] too, such as markers and warnings.
        const OUTLINE = 1 << 7;
        /// Changes the order: one stream or metric after another, and each breakdown before its frame.
        const GROUPED = 1 << 8;
        /// The samples of the profile.
        const PROFILE = 1 << 9;
        /// The zones of each frame.
        const ZONES = 1 << 10;
    }
}

impl Wanted {
    /// Every row, in the order that is cheapest to read.
    pub const EVERYTHING: Self = Self::all().difference(Self::GROUPED);

    /// Whether a scan delivers `row`.
    pub fn includes(self, row: &Row) -> bool {
        self.contains(match row {
            Row::Metric(..) | Row::Stream(..) | Row::Field(..) => Self::empty(),
            Row::Frame(..) | Row::Late(..) => Self::FRAMES,
            Row::Breakdown(..) => Self::BREAKDOWNS,
            Row::Sample(..) => Self::SAMPLES,
            Row::Published(..) => Self::PUBLISHED,
            Row::Raw(_) => Self::RAW,
            Row::Profile(_) => Self::PROFILE,
            Row::FrameZones(_) => Self::ZONES,
            Row::StallWatch(_) => Self::STALL_WATCHES,
            _ => Self::OUTLINE,
        })
    }
}

/// Why a scan ended early.
#[derive(Debug)]
pub enum ScanError {
    /// The visitor asked to stop.
    Stopped,
    /// The input cannot be read.
    Unreadable(Box<dyn Error + Send + Sync>),
}

impl fmt::Display for ScanError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stopped => out.write_str("reading was stopped"),
            Self::Unreadable(cause) => cause.fmt(out),
        }
    }
}

impl Error for ScanError {}

/// Takes the rows of a scan. An error ends the scan.
pub type Visitor<'a> = dyn FnMut(Row) -> Result<(), ScanError> + 'a;

/// A recording or a log that can be read any number of times, in memory that its frames do not fill.
pub trait RowReader {
    /// The small parts of the recording.
    ///
    /// It is final only after one whole scan. Before that, a seal has not been checked, and a log has
    /// no streams and the duration `Duration::MAX`.
    fn outline(&self) -> &Outline;

    /// Gives the wanted rows to `visit`. Those of one kind and one stream or metric are in the order of time.
    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError>;
}

impl dyn RowReader + '_ {
    /// Scans with a visitor that cannot fail.
    pub fn for_each(
        &mut self,
        wanted: Wanted,
        mut visit: impl FnMut(Row),
    ) -> Result<(), ScanError> {
        self.scan(wanted, &mut |row| {
            visit(row);
            Ok(())
        })
    }

    /// Scans with a visitor that has an error type of its own.
    pub fn try_for_each<E: From<ScanError>>(
        &mut self,
        wanted: Wanted,
        mut visit: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut failure = None;
        let scanned = self.scan(wanted, &mut |row| {
            visit(row).map_err(|error| {
                failure = Some(error);
                ScanError::Stopped
            })
        });
        failure.map_or_else(|| Ok(scanned?), Err)
    }
}
