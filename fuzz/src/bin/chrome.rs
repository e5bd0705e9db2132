//! Chrome's trace. Each few bytes of the input are one event, so that nearly every input gets past the JSON parser.
#![no_main]

use frametare_record::logs::LogFile;
use serde_json::{Value, json};

const NAMES: [&str; 8] = [
    "PipelineReporter",
    "PipelineReporter",
    "NeedsBeginFrameChanged",
    "FunctionCall",
    "Layout",
    "Profile",
    "ProfileChunk",
    "CommitLoad",
];
const STATES: [&str; 4] =
    ["STATE_PRESENTED_ALL", "STATE_PRESENTED_PARTIAL", "STATE_DROPPED", "STATE_NO_UPDATE_DESIRED"];

fn event(&[kind, phase, ids, time, scale, length]: &[u8; 6]) -> Value {
    let [name, state] = [NAMES[usize::from(kind % 8)], STATES[usize::from(kind / 8 % 4)]];
    let [at_us, length_us] = [(time, scale % 16), (length, scale / 16)]
        .map(|(digits, power)| f64::from(digits as i8) * 20_f64.powi(power.into()));
    let site = json!({ "functionName": "f", "url": "a.js", "lineNumber": i64::MAX });
    let profile = json!({ "nodes": [{ "id": ids % 4, "parent": length % 4, "callFrame": site }], "samples": [ids % 4] });
    let data = json!({ "needsBeginFrame": length % 2, "url": "a.js", "startTime": at_us, "cpuProfile": profile, "timeDeltas": [length_us] });
    let reporter =
        json!({ "state": state, "layer_tree_host_id": ids / 64, "affects_smoothness": length > 9 });
    let (phase, pid) = (["b", "e", "X", "B", "E"][usize::from(phase % 5)], ids / 4 % 2);
    json!({
        "name": name, "ph": phase, "pid": pid, "tid": pid, "id": ids % 2, "ts": at_us, "dur": length_us,
        "args": { "data": data, "layerTreeId": ids / 64, "frame_reporter": reporter },
    })
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let trace =
        json!({ "traceEvents": Vec::from_iter(bytes.as_chunks().0.iter().map(event)) }).to_string();
    if let Ok(mut log) = LogFile::from_reader(trace.as_bytes(), None) {
        frametare_fuzz::read(&mut log);
    }
});
