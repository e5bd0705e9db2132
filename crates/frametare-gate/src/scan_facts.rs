//! What one scan finds out about a whole recording.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use frametare_core::{DerivationCheck, Row, RowReader, State, catalogue::PROCESS_MEMORY};
use frametare_report::{Analysis, AnalysisError, Bounds};

/// More than enough to see that an app has restarted.
const MAX_APP_PIDS: usize = 1024;

/// What the first scan finds out about the whole recording, whatever span it summarises.
pub(crate) struct ScanFacts {
    /// Why nothing in the recording can be trusted.
    pub integrity_error: Option<String>,
    /// A hash of its frames and samples. It is the same for a copy, and for a log and its import.
    pub identity: u64,
    /// The processes that its `process.memory` was read from.
    pub app_pids: BTreeSet<u32>,
}

impl ScanFacts {
    pub fn read(
        recording: &mut dyn RowReader,
        bounds: &Bounds,
    ) -> Result<(Analysis, Self), AnalysisError> {
        let mut derivation = DerivationCheck::new(recording.outline().info.interval);
        // A sum, because readers differ in how they interleave streams and metrics.
        let mut identity = 0_u64;
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut memory_metric = None;
        let mut app_pids = BTreeSet::new();
        let mut analysis = Analysis::read_in_one_scan(recording, bounds, &mut |row| {
            derivation.push(row);
            match row {
                Row::Frame(_, frame, _) => {
                    identity = identity.wrapping_add(hasher.hash_one((frame.at, frame.time)));
                }
                Row::Metric(number, metric) if metric.name == PROCESS_MEMORY.name => {
                    memory_metric = Some(*number);
                }
                Row::Sample(metric, _, sample) => {
                    let hash = hasher.hash_one((sample.arrived, sample.value.to_bits()));
                    identity = identity.wrapping_add(hash);
                    if memory_metric == Some(*metric) && app_pids.len() < MAX_APP_PIDS {
                        app_pids.insert(sample.subject);
                    }
                }
                _ => {}
            }
        })?;
        analysis.frame_times.clear();

        let outline = recording.outline();
        let integrity_error = if outline.state == State::Unsealed {
            let causes = "it was cut short or altered, or is still being written";
            Some(format!("the file is unsealed: {causes}"))
        } else {
            let mismatches = derivation.finish(outline.duration);
            mismatches.first().map(|mismatch| format!("the file is altered: {mismatch}"))
        };
        Ok((analysis, Self { integrity_error, identity, app_pids }))
    }
}
