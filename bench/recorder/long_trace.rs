//! A made-up Chrome trace of 1 GiB, with about as many bytes for each frame as Chromium writes.

use std::{
    fs::File,
    io::{BufWriter, Seek, Write},
    path::Path,
};

use anyhow::Result;
use serde_json::{Value, json};

const BYTES: u64 = 1 << 30;
const FRAME_US: u64 = 16_667;

pub fn write(path: &Path) -> Result<()> {
    let mut trace = BufWriter::new(File::create(path)?);
    let main_thread = json!({ "name": "thread_name", "ph": "M", "pid": 5, "tid": 5, "args": { "name": "CrRendererMain" } });
    write!(trace, r#"{{"traceEvents":[{main_thread}"#)?;
    let mut at_us = 1_000_000;
    for number in 0.. {
        let length_us = if number % 600 == 599 { 6 * FRAME_US } else { FRAME_US };
        frame(at_us, length_us).try_for_each(|event| writeln!(trace, ",{event}"))?;
        at_us += length_us;
        if number % 100 == 0 && trace.stream_position()? >= BYTES {
            break;
        }
    }
    write!(trace, "]}}")?;
    Ok(trace.flush()?)
}

/// A frame, the script that drew it, and the short steps that make up most of a trace.
fn frame(at_us: u64, length_us: u64) -> impl Iterator<Item = Value> {
    let event = |name: &str, phase: &str, at_us: u64, length_us: u64, arguments: Value| json!({ "cat": "devtools.timeline", "name": name, "ph": phase, "pid": 5, "tid": 5, "id2": { "local": "0x1" }, "ts": at_us, "dur": length_us, "args": arguments });
    let reporter =
        json!({ "frame_reporter": { "state": "STATE_PRESENTED_ALL", "layer_tree_host_id": 1 } });
    let script = json!({ "data": { "functionName": "tick", "url": "https://example.com/app.js", "lineNumber": 7 } });
    let main = [
        event("PipelineReporter", "b", at_us, 0, reporter),
        event("FunctionCall", "X", at_us + 100, length_us - 8000, script),
        event("Layout", "X", at_us + length_us - 7000, 2000, json!({})),
        event("PipelineReporter", "e", at_us + length_us, 0, json!({})),
    ];
    main.into_iter()
        .chain((0..40).map(move |step| event("Paint", "X", at_us + 20 * step, 10, json!({}))))
}
