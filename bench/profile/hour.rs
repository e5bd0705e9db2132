//! Made-up runs of eight busy threads: the size of an hour's file, the memory that reads it, and the page of eight hours.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use bench_support::Results;
use frametare_core::{
    AppThread, Event, Frame, Info, Origin, Pipeline, Sample, StackFrame, Stream, ThreadSample,
    Timing,
    catalogue::{PROCESS_CPU, PROCESS_GPU, PROCESS_MEMORY, RECORDER_METRICS},
    frame_field::*,
};
use frametare_store::Writer;

use crate::shell;

const PERIOD: Duration = Duration::from_micros(5179);
const FRAME: Duration = Duration::from_nanos(16_666_667);
const HOUR: Duration = Duration::from_secs(3600);
const FUNCTIONS: usize = 20_000;
const LINES: usize = 4;
const MAX_MIB: f64 = 128.0;

/// Each function calls one of four others, the first most often. So there are millions of stacks.
fn next_stack(state: &mut u64, frames: &[Arc<StackFrame>]) -> Vec<Arc<StackFrame>> {
    let mut next = || {
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*state >> 33) as usize
    };
    let (depth, mut function) = (8 + next() % 24, 0);
    let mut stack = Vec::from_iter((0..depth).map(|_| {
        let callee = (next() % 32).saturating_sub(28);
        function = (function * 7 + callee * 1013 + 1) % FUNCTIONS;
        frames[function * LINES + next() % LINES].clone()
    }));
    stack.reverse();
    stack
}

/// Each thread has a sample in every `period`.
fn write(path: &Path, length: Duration, usual_frame: Duration, period: Duration) -> Result<()> {
    let frames = Vec::from_iter((0..FUNCTIONS * LINES).map(|number| {
        let (function, line) = (number / LINES, number % LINES);
        let location = Some(format!(
            "/home/build/game/src/module_{}/file_{function}.cpp:{line}",
            function / 100
        ));
        Arc::new(StackFrame {
            function: format!("game::module::Type::function_{function}(int)"),
            module: "game".into(),
            location,
            is_own: true,
        })
    }));
    let threads = Vec::from_iter(
        (0..8).map(|id| Arc::new(AppThread { pid: 1, id, name: format!("worker {id}") })),
    );
    let stream = Arc::new(Stream::new("window", Timing::BetweenPresents));
    let fields = [CPU_TIME, GPU_WAIT, BLOCKED, CORE_WAIT].map(Arc::new);
    let metrics = [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU].into_iter().chain(RECORDER_METRICS);
    let metrics = Vec::from_iter(metrics.map(Arc::new));
    let info = Info::new(Origin::Simulator);
    let (mut writer, mut pipeline) = (Writer::create(path, &info)?, Pipeline::new(info.interval));
    let (mut at, mut presented, mut state) = (Duration::ZERO, Duration::ZERO, 30);
    while at < length {
        let keep = &mut |row| writer.write_row(&row).expect("room on the disk");
        at += period;
        for thread in &threads {
            let sample = ThreadSample {
                thread: thread.clone(),
                at: at + period / 8 * thread.id,
                weight: period,
                stack: next_stack(&mut state, &frames),
            };
            pipeline.push(Event::Profile(sample), keep);
        }
        while presented < at {
            let time = usual_frame.mul_f64(0.9 + 0.2 * (presented.as_secs_f64() * 1e5).fract());
            presented += time;
            let frame = Frame { at: presented, time: Some(time), ..Frame::default() };
            let values = fields.iter().map(|field| (field.clone(), 250.0 * time.as_secs_f64()));
            pipeline.push(Event::Frame(stream.clone(), frame, values.collect()), keep);
        }
        for metric in metrics.iter().filter(|_| at.as_secs() > (at - period).as_secs()) {
            let sample = Sample::polled(at, 1, at.as_secs() as i64, (state >> 40) as f64 / 2e5);
            pipeline.push(Event::Sample(metric.clone(), sample), keep);
        }
    }
    pipeline.close_slots(at, &mut |row| writer.write_row(&row).expect("room on the disk"));
    Ok(writer.seal(at).map(drop)?)
}

pub fn measure(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    write(&folder.join("hour.tare"), HOUR, FRAME, PERIOD)?;
    results.at_most(
        "hour_file_mib",
        folder.join("hour.tare").metadata()?.len() as f64 / f64::from(1 << 20),
        256.0,
    );
    for (name, words) in [
        ("summary", "summary hour.tare"),
        ("report", "report hour.tare -o hour.html"),
        ("compare", "compare hour.tare --with hour.tare"),
        ("export", "export hour.tare --format perfetto"),
    ] {
        let cost = shell(
            folder,
            frametare,
            &format!("/usr/bin/time -o cost -f '%U %M' $0 {words} >/dev/null && cat cost"),
        )?;
        let numbers = cost.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        results.note(&format!("hour_{name}_s"), numbers[0]);
        results.at_most(&format!("hour_{name}_mib"), numbers[1] / 1024.0, MAX_MIB);
    }
    // More samples than an hour's would add time, and nothing to the page.
    write(&folder.join("day.tare"), 8 * HOUR, FRAME / 4, 8 * PERIOD)?;
    shell(folder, frametare, "$0 report day.tare -o day.html")?;
    let page_mb = folder.join("day.html").metadata()?.len() as f64 / 1e6;
    results.at_most("eight_hours_page_mb", page_mb, 5.0);
    Ok(())
}
