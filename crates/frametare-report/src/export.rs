//! A recording in formats that other tools read. `docs/recording.md` lists the columns.

mod perfetto;
mod rows;

pub use perfetto::{perfetto, perfetto_with_hwui_names};
pub use rows::{csv, json_lines};
