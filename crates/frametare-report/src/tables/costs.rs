//! The tables of the costliest functions and zones.

use crate::{
    Summary, Table,
    findings::advice::stripped_hint,
    format::{fixed, without_folder},
    table::or_unknown,
};

impl Summary {
    pub(crate) fn functions_table(&self, max_rows: usize) -> Option<Table> {
        let listed = &self.functions[..self.functions.len().min(max_rows)];
        let rows = listed.iter().map(|function| {
            let location = function
                .location
                .as_ref()
                .map(|location| format!(" ({})", without_folder(location)));
            let [own, total] =
                [function.ms_per_frame, function.total_ms_per_frame].map(|ms| fixed(ms, 2));
            vec![
                function.name.clone() + &location.unwrap_or_default(),
                function.thread.clone(),
                own,
                total,
            ]
        });
        let meaning = "CPU ms in a frame. A function's own time includes the libraries that it calls, and its total the app's other functions too.";
        let hint = listed
            .iter()
            .find_map(|function| function.stripped_module.as_deref())
            .map(stripped_hint);
        let footnotes = [meaning.into()].into_iter().chain(hint).collect();
        Some(
            Table::new(&["function", "thread", "own", "total"], rows.collect(), footnotes)?
                .with_names(2),
        )
    }

    pub(crate) fn zones_table(&self, max_rows: usize) -> Option<Table> {
        let rows = self.zones.iter().take(max_rows).map(|zone| {
            let [mean, p95, max] = [zone.mean_ms, zone.p95_ms, zone.max_ms].map(|ms| fixed(ms, 2));
            let per_frame = or_unknown(zone.ms_per_frame, |ms| fixed(ms, 2));
            vec![
                zone.name.clone(),
                zone.thread.clone(),
                per_frame,
                zone.count.to_string(),
                mean,
                p95,
                max,
            ]
        });
        let meaning =
            "Times are in ms, and include inner zones. The mean, p95 and max are of one run.";
        let heads = ["zone", "thread", "per frame", "count", "mean", "p95", "max"];
        Some(Table::new(&heads, rows.collect(), vec![meaning.into()])?.with_names(2))
    }
}
