//! `--profile` and `perf record --call-graph dwarf`, at the same rate: the time that they take from an app, their files and their figures.

use std::{path::Path, thread};

use anyhow::{Context, Result};
use bench_support::Results;
use frametare_core::stats::median;

use crate::shell;

const ROUNDS: usize = 7;
const PROFILE: &str = "rm -f run.tare; $0 record -q --no-summary --profile -o run.tare --";
const PERF: &str = "perf record -q -e task-clock -c 5179000 --call-graph dwarf -o perf.data --";
/// Those of `steady.c`, in ms per frame.
const COSTS: [(&str, f64); 4] =
    [("animate_crowd", 8.0), ("mix_sounds", 5.0), ("step_physics", 4.0), ("cull_scene", 3.0)];
const FRAMES: u32 = 1000;

pub fn measure(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let build = r#"hitches=$0/../tests/hooks/c/hitches flags='-O2 -g -L. -ldrawing -Wl,-rpath,$ORIGIN'
        cc -O2 -shared -fPIC -o libdrawing.so "$hitches/drawing_stand_in.c" &&
        cc -o steady "$hitches/steady.c" $flags && cc -o app "$0/profile/app.c" $flags"#;
    shell(folder, env!("CARGO_MANIFEST_DIR").as_ref(), build)?;

    for (name, thread_count) in
        [("one_thread", 1), ("all_cores", thread::available_parallelism()?.get())]
    {
        let mut lost_pct = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            for (recorder, rounds) in ["", PROFILE, PERF].iter().zip(&mut lost_pct) {
                rounds.push(
                    shell(folder, frametare, &format!("{recorder} ./app {thread_count}"))?
                        .trim()
                        .parse::<f64>()?,
                );
            }
        }
        let [bare, own, perf] = lost_pct.map(|mut rounds| median(&mut rounds).unwrap_or(f64::NAN));
        results.note(&format!("{name}_bare_lost_pct"), bare);
        results.note(&format!("{name}_profile_lost_pct"), own);
        results.note(&format!("{name}_perf_lost_pct"), perf);
        results.at_most(&format!("{name}_ratio_to_perf"), own / perf, 1.0);
    }

    shell(
        folder,
        frametare,
        &format!("{PROFILE} ./steady {FRAMES} 0 && {PERF} ./steady {FRAMES} 0"),
    )?;
    let bytes = |name| anyhow::Ok(folder.join(name).metadata()?.len() as f64);
    results.at_most("file_ratio_to_perf", bytes("run.tare")? / bytes("perf.data")?, 0.05);
    let summary: serde_json::Value =
        serde_json::from_str(&shell(folder, frametare, "$0 summary --json run.tare")?)?;
    let by_perf =
        shell(folder, frametare, "perf report -q --stdio --no-children -g none -F period,sym")?;
    let (mut from_truth, mut from_perf) = (0.0_f64, 0.0_f64);
    for (name, true_ms) in COSTS {
        let own =
            summary["functions"].as_array().into_iter().flatten().find(|one| one["name"] == name);
        let own_ms = own.and_then(|one| one["ms_per_frame"].as_f64()).context(name)?;
        let line = by_perf.lines().find(|line| line.contains(name)).context(name)?;
        let perf_ms =
            line.split_whitespace().next().context(name)?.parse::<f64>()? / 1e6 / f64::from(FRAMES);
        from_truth = from_truth.max((own_ms / true_ms - 1.0).abs());
        from_perf = from_perf.max((own_ms / perf_ms - 1.0).abs());
    }
    results.at_most("largest_error_pct", 100.0 * from_truth, 15.0);
    results.at_most("largest_difference_from_perf_pct", 100.0 * from_perf, 15.0);
    Ok(())
}
