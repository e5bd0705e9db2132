//! Six million frames: the memory of each reader, and the time of `summary`.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use frametare_core::stats::median;
use frametare_link::Frame;

use crate::{Results, long_trace};

const FRAMES: u32 = 6_000_000;
const MAX_MIB: f64 = 128.0;
const RUNS: usize = 5;

/// About 240 Hz, to the tenth of a microsecond, with a slow frame now and then.
pub fn frame_times(count: u32) -> impl Iterator<Item = Duration> {
    let mut state = 15_u64;
    (0..count).map(move |index| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let slow_ns = if index % 5000 == 4999 { 40_000_000 } else { 0 };
        Duration::from_nanos(3_166_700 + (state >> 33) % 20_000 * 100 + slow_ns)
    })
}

fn write_log(path: &Path, count: u32) -> Result<()> {
    let mut log = BufWriter::new(File::create(path)?);
    writeln!(
        log,
        "Application,ProcessID,SwapChainAddress,Runtime,Dropped,TimeInSeconds,MsBetweenPresents"
    )?;
    let mut at = Duration::ZERO;
    for time in frame_times(count) {
        at += time;
        let (at_s, time_ms) = (at.as_secs_f64(), time.as_secs_f64() * 1e3);
        writeln!(log, "game.exe,4242,0x000001F2A3B4C5D0,DXGI,0,{at_s:.6},{time_ms:.4}")?;
    }
    Ok(log.flush()?)
}

/// Sends the frames about as fast as the link carries them. They are stamped as if 2 µs apart.
pub fn be_a_long_app() -> ! {
    let mut sent = 0;
    while sent < FRAMES {
        let now = Instant::now();
        for early_us in (0..100).rev() {
            let presented = now - Duration::from_micros(2 * early_us);
            frametare_link::frame_of("main", Frame::presented_at(presented));
        }
        sent += 100;
        thread::sleep(Duration::from_millis(1));
    }
    std::process::exit(0)
}

struct Cost {
    cpu_s: f64,
    wall_s: f64,
    peak_mib: f64,
}

/// Runs a program to its end under GNU `time`, with at most 512 MiB of data.
fn cost(program: &Path, arguments: &str, folder: &Path) -> Result<Cost> {
    let script = format!(
        r#"ulimit -d 524288 && exec /usr/bin/time -o cost -f '%U %S %e %M' "$0" {arguments}"#
    );
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-c", &script]).arg(program).stdout(Stdio::null());
    let ran = command.output()?;
    ensure!(ran.status.success(), "{arguments}: {}", String::from_utf8_lossy(&ran.stderr));
    let text = fs::read_to_string(folder.join("cost"))?;
    let numbers = text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [user_s, system_s, wall_s, peak_kib] =
        numbers.try_into().ok().context("odd output of time")?;
    Ok(Cost { cpu_s: user_s + system_s, wall_s, peak_mib: peak_kib / 1024.0 })
}

pub fn measure(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let frametare = &frametare.canonicalize()?;
    write_log(&folder.join("log.csv"), FRAMES)?;
    let import = cost(frametare, "import log.csv -o long.tare", folder)?;
    results.at_most("long_import_mib", import.peak_mib, MAX_MIB);

    for (name, file) in [("recording", "long.tare"), ("log", "log.csv")] {
        let runs = (0..RUNS).map(|_| cost(frametare, &format!("summary {file}"), folder));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let median_s = |time_s: fn(&Cost) -> f64| {
            median(&mut Vec::from_iter(runs.iter().map(time_s))).context("no runs")
        };
        results.note(&format!("long_{name}_summary_cpu_s"), median_s(|run| run.cpu_s)?);
        results.note(&format!("long_{name}_summary_s"), median_s(|run| run.wall_s)?);
        for (reader, flags) in [
            ("summary", ""),
            ("check", "--require 'frames.p99_ms < 6'"),
            ("report", "-o page.html"),
            ("export", "--format csv"),
            ("export", "--format jsonl"),
            ("export", "--format perfetto -o /dev/null"),
        ] {
            let peak_mib = cost(frametare, &format!("{reader} {file} {flags}"), folder)?.peak_mib;
            let label = flags.strip_prefix("--format ").and_then(|rest| rest.split(' ').next());
            results.at_most(
                &format!("long_{name}_{}_mib", label.unwrap_or(reader)),
                peak_mib,
                if reader == "summary" { MAX_MIB / 2.0 } else { MAX_MIB },
            );
        }
    }
    let span = cost(frametare, "summary long.tare --from 60s --to 120s", folder)?;
    results.note("long_one_minute_mib", span.peak_mib);

    write_log(&folder.join("short.csv"), FRAMES / 10)?;
    cost(frametare, "import short.csv -o short.tare", folder)?;
    let twenty = format!("report {} -o page.html", ["short.tare"; 20].join(" "));
    results.at_most("twenty_files_report_mib", cost(frametare, &twenty, folder)?.peak_mib, MAX_MIB);

    long_trace::write(&folder.join("trace.json"))?;
    let trace = cost(frametare, "summary trace.json", folder)?;
    results.at_most("long_trace_summary_mib", trace.peak_mib, MAX_MIB);
    results.note("long_trace_summary_cpu_s", trace.cpu_s);
    record(frametare, folder, results)
}

/// With its closing summary. The peak is of the recorder or of the app, whichever is larger.
fn record(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let app = std::env::current_exe()?;
    let record = format!("record -o live.tare --max-size 1GiB -- '{}' --long-app", app.display());
    results.at_most("long_record_mib", cost(frametare, &record, folder)?.peak_mib, MAX_MIB);
    let summary = Command::new(frametare)
        .args(["summary", "--json"])
        .arg(folder.join("live.tare"))
        .output()?;
    let summary: serde_json::Value = serde_json::from_slice(&summary.stdout)?;
    let frames = summary["frames"][0]["count"].as_f64().context("it recorded no frames")?;
    results.at_least("long_record_frames", frames, FRAMES.into());
    Ok(())
}
