//! The columns of a log that are no part of a frame, such as memory and temperatures.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    Event, Metric, Sample,
    catalogue::{CPU_FREQUENCY, DEVICE_SWAP, GPU_FREQUENCY, GPU_MEMORY_FREQUENCY},
};

use crate::logs::table::{Columns, TableRow};

pub(crate) const MIB: f64 = 1_048_576.0;
pub(crate) const GIB: f64 = 1024.0 * MIB;
/// Tools read their sensors about twice a second, and repeat the values in every row.
const INTERVAL_S: f64 = 0.25;

/// A metric, the names that its column may have, and the column's unit in the metric's.
pub(crate) type SensorColumn = (Metric, &'static [&'static str], f64);

/// The values of one row.
pub(crate) type SensorValues = Vec<(Arc<Metric>, f64)>;

#[derive(Default)]
pub(crate) struct Sensors {
    columns: Vec<(Arc<Metric>, usize, f64)>,
    read_at_s: Option<f64>,
}

impl Sensors {
    pub fn find(columns: &Columns, known: &[SensorColumn]) -> Self {
        let found = known.iter().filter_map(|(metric, names, unit)| {
            Some((metric.clone().into(), names.iter().find_map(|name| columns.find(name))?, *unit))
        });
        Self { columns: found.collect(), read_at_s: None }
    }

    /// None if they have just been read. Tools write 0 or `NA` for a sensor that they lack.
    #[inline]
    pub fn read(&mut self, row: &TableRow, now_s: f64) -> SensorValues {
        if self.columns.is_empty()
            || self.read_at_s.is_some_and(|at_s| (now_s - at_s).abs() < INTERVAL_S)
        {
            return Vec::new();
        }
        self.read_at_s = Some(now_s);
        let values = self.columns.iter().filter_map(|(metric, column, unit)| {
            // Only of swap space is none a usual amount.
            let none =
                || row.number(*column).ok().flatten().filter(|_| metric.name == DEVICE_SWAP.name);
            let value = if is_in_thousands(metric, *unit) {
                row.large_positive(*column)
            } else {
                row.positive(*column)
            };
            Some((metric.clone(), value.or_else(none)? * unit))
        });
        values.collect()
    }
}

/// Whether the column's values are so large that a spreadsheet may have grouped their digits.
fn is_in_thousands(metric: &Metric, unit: f64) -> bool {
    let clocks = [GPU_FREQUENCY, GPU_MEMORY_FREQUENCY, CPU_FREQUENCY];
    unit == MIB || clocks.iter().any(|clock| clock.name == metric.name)
}

pub(crate) fn sample(metric: Arc<Metric>, at: Duration, value: f64) -> Event {
    Event::Sample(metric, Sample::polled(at, 0, at.as_nanos() as i64, value))
}
