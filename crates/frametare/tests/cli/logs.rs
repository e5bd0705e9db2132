//! Other tools' logs: the real ones, as spreadsheets and PowerShell save them again, and broken ones.

use std::{fs, io::Write};

use serde_json::{Value, json};
use test_support::fixtures;

use crate::support::Folder;

/// Each real log's content, with the streams expected of it.
fn real_logs() -> Vec<(String, Vec<Value>)> {
    let folder = fixtures("frame-logs");
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let logs = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "csv"));
    let logs: Vec<_> = logs
        .map(|path| {
            (
                fs::read_to_string(&path).unwrap(),
                expected[path.file_name().unwrap().to_str().unwrap()]["streams"]
                    .as_array()
                    .unwrap()
                    .clone(),
            )
        })
        .collect();
    assert_eq!(logs.len(), expected.as_object().unwrap().len());
    logs
}

pub fn summary_of(log: impl AsRef<[u8]>) -> Value {
    let folder = Folder::new();
    fs::write(folder.path("log"), log).unwrap();
    folder.summary("log")
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// The log with each cell changed, and written with another delimiter.
fn resaved(
    log: &str,
    delimiter: u8,
    quotes: csv::QuoteStyle,
    change: impl Fn(&str) -> String,
) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .quote_style(quotes)
        .flexible(true)
        .from_writer(Vec::new());
    for row in csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(log.as_bytes())
        .records()
    {
        writer.write_record(row.unwrap().iter().map(&change)).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn variants(log: &str) -> Vec<(&'static str, Vec<u8>)> {
    use csv::QuoteStyle::{Always, Necessary};
    let log = log.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let comma =
        |cell: &str| if cell.parse::<f64>().is_ok() { cell.replace('.', ",") } else { cell.into() };
    let german = resaved(&log, b';', Necessary, comma);
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        ("semicolons", resaved(&log, b';', Necessary, str::to_owned).into()),
        ("semicolons and decimal commas", german.clone().into()),
        ("quoted decimal commas", resaved(&log, b',', Necessary, comma).into()),
        ("tabs", resaved(&log, b'\t', Necessary, str::to_owned).into()),
        (
            "PowerShell",
            format!("#TYPE System.Object\n{}", resaved(&log, b',', Always, str::to_owned)).into(),
        ),
        ("byte-order mark and CRLF", format!("\u{feff}{}", log.replace('\n', "\r\n")).into()),
        ("UTF-16", utf16(&format!("\u{feff}{german}"), u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(&format!("\u{feff}{log}"), u16::to_be_bytes)),
        ("upper case", log.to_uppercase().into()),
        ("lower case", log.to_lowercase().into()),
        ("empty rows", format!("\n{}", log.replace('\n', "\n,,,\n\n")).into()),
        (
            "a title",
            [&b"Messung \xfcber Nacht; \"Lauf 2;;\nsep=;\n\n"[..], german.as_bytes()].concat(),
        ),
        ("no last newline", log.trim_end().into()),
    ]
}

#[test]
#[ignore = "needs fixtures"]
fn every_fixture_gives_its_expected_values_read_directly_or_imported() {
    for (log, expected) in real_logs() {
        let folder = Folder::new();
        fs::write(folder.path("log"), &log).unwrap();
        let summary = folder.summary("log");
        assert_eq!(
            (&summary["state"], &summary["origin"], &summary["warnings"]),
            (&json!("log"), &json!("import"), &json!([]))
        );
        let streams = summary["frames"].as_array().unwrap();
        assert_eq!(streams.len(), expected.len());
        for (stream, expected) in streams.iter().zip(&expected) {
            if let Some(process) = expected["process"].as_str() {
                assert_eq!(
                    stream["stream"],
                    format!(
                        "{process} {} {}",
                        expected["pid"],
                        expected["swapchain"].as_str().unwrap()
                    )
                );
            }
            for (ours, theirs) in [
                ("count", "frames"),
                ("fps", "avg_fps"),
                ("p95_ms", "p95_ms"),
                ("low1_fps", "low_1pct_fps"),
            ] {
                assert!(
                    (stream[ours].as_f64().unwrap() - expected[theirs].as_f64().unwrap()).abs()
                        < 6e-5,
                    "{ours} of {stream} is not as in {expected}"
                );
            }
        }

        folder.succeed(&["import", "log", "-o", "run.tare"]);
        folder.succeed(&["verify", "run.tare"]);
        let imported = folder.summary("run.tare");
        assert_eq!(
            (&imported["frames"], &imported["metrics"], &imported["state"]),
            (&summary["frames"], &summary["metrics"], &json!("sealed"))
        );
    }
}

/// A small log of our own for each tool, with frames of 10, 12.5 and 22.5 ms.
const OWN_LOGS: [&str; 4] = [
    "Application,ProcessID,SwapChainAddress,Runtime,Dropped,TimeInSeconds,msBetweenPresents,msInPresentAPI
game.exe,7,0x00000000000000A0,DXGI,0,0.01000,10.000,0.25
game.exe,7,0x00000000000000A0,DXGI,0,0.02250,12.500,0.25
game.exe,7,0x00000000000000A0,DXGI,1,0.04500,22.500,0.25
",
    "Application,ProcessID,SwapChainAddress,PresentRuntime,CPUStartTime,FrameTime,DisplayedTime,CPUBusy,CPUWait
game.exe,7,0xA0,DXGI,0.0000,10.0000,16.6667,9.5000,0.5000
game.exe,7,0xA0,DXGI,10.0000,12.5000,NA,12.0000,0.5000
game.exe,7,0xA0,DXGI,22.5000,22.5000,16.6667,22.0000,0.5000
",
    "//GameName=Game
//Comment=a night run
Application,ProcessID,SwapChainAddress,Runtime,Dropped,TimeInSeconds,MsBetweenPresents,MsInPresentAPI
game.exe,7,0xA0,DXGI,0,0.01000,10.000,0.25
game.exe,7,0xA0,DXGI,0,0.02250,12.500,0.25
game.exe,7,0xA0,DXGI,0,0.04500,22.500,0.25
",
    "os,cpu,gpu,ram,kernel,driver,cpuscheduler
Linux,A CPU,A GPU,8000000,6.1,,
fps,frametime,cpu_load,gpu_load,elapsed
100,10,20.5,30,10000000
80,12.5,20.5,30,22500000
44.4444,22.5,20.5,30,45000000
",
];

pub fn assert_same_when_saved_again(log: &str) {
    let result = |summary: Value| {
        json!([summary["frames"], summary["metrics"], summary["duration_s"], summary["warnings"]])
            .to_string()
            .to_lowercase()
    };
    let clean = result(summary_of(log));
    for (name, variant) in variants(log) {
        assert_eq!(result(summary_of(variant)), clean, "with {name}");
    }
}

fn assert_cut_last_line_is_skipped(log: &str) {
    let (whole_lines, last) = log.trim_end().rsplit_once('\n').unwrap();
    let expected = summary_of(format!("{whole_lines}\n"));
    for kept in [3, last.len() / 2, last.len() - 1] {
        let summary = summary_of(format!("{whole_lines}\n{}", &last[..kept]));
        assert_eq!(summary["frames"], expected["frames"], "cut to {}", &last[..kept]);
        assert!(summary["warnings"][0].as_str().unwrap().contains("cut short"));
    }
}

#[test]
fn each_tools_log_gives_its_frames_however_it_was_saved_or_cut() {
    for log in OWN_LOGS {
        let stream = &summary_of(log)["frames"][0];
        let figures = ["count", "mean_ms", "max_ms"].map(|key| &stream[key]);
        assert_eq!(json!(figures), json!([3, 15.0, 22.5]), "{log}");
        assert_same_when_saved_again(log);
        assert_cut_last_line_is_skipped(log);
    }
}

#[test]
#[ignore = "needs fixtures"]
fn a_fixture_that_was_saved_again_or_cut_gives_the_same_result() {
    for (log, _) in real_logs() {
        assert_same_when_saved_again(&log);
        assert_cut_last_line_is_skipped(&log);
    }
}

#[test]
fn presentmon_2_0_adds_busy_and_wait_and_unknown_is_not_zero() {
    let summary = summary_of(
        "Application,ProcessID,SwapChainAddress,CPUBusy,CPUWait,DisplayedTime\na,1,0x1,6,4,0\na,1,0x01,NA,4,9\na,1,0x1,25,5,9\n",
    );
    let stream = &summary["frames"][0];
    assert_eq!(
        (&stream["count"], &stream["fps"], &stream["not_displayed"]),
        (&json!(2), &json!(50.0), &json!(1))
    );
    assert_eq!(
        summary["warnings"],
        json!(["rows with no frame time were skipped: 1, the first on line 3"])
    );
}

/// MangoHud 0.8 at 100 frames a second, with a row every `step_ms` and no GPU sensor.
fn mangohud(step_ms: u64) -> String {
    let rows: String =
        (0..400).map(|row| format!("100,10,35,0,0,{}\n", 1_000_000 * step_ms * row)).collect();
    format!(
        "v1\n0.8.1\n---SYSTEM INFO---\nos,cpu,gpu\nArch,Ryzen,\n---FRAME METRICS---\nfps,frametime,cpu_load,cpu_power,gpu_load,elapsed\n{rows}"
    )
}

#[test]
fn a_sampled_log_says_so_and_has_no_frame_figures() {
    let per_frame = summary_of(mangohud(10));
    assert_eq!(
        (&per_frame["frames"][0]["fps"], &per_frame["details"]["cpu"]),
        (&json!(100.0), &json!("Ryzen"))
    );
    assert_eq!(
        per_frame["metrics"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["mangohud.cpu_load"]
    );

    assert_eq!(summary_of(mangohud(11))["frames"], json!([]), "samples about a frame apart");
    let sampled = summary_of(mangohud(100));
    assert_eq!(
        (&sampled["frames"], &sampled["metrics"]["mangohud.fps"]["mean"]),
        (&json!([]), &json!(100.0))
    );
    assert!(sampled["warnings"][0].as_str().unwrap().contains("sampled and not per frame"));
}

#[test]
fn a_total_is_no_frame_and_each_column_has_its_own_decimal_mark() {
    let summary = summary_of(
        "Application;MsBetweenPresents;MsUntilDisplayed\na;10.000;0,5\na;30.000;1,5\nTotal;40.000;2\n",
    );
    assert_eq!(
        (summary["frames"].as_array().unwrap().len(), &summary["frames"][0]["fps"]),
        (1, &json!(50.0))
    );
    assert!(summary["warnings"][0].as_str().unwrap().contains("line 4"));
}

#[test]
fn import_keeps_one_program_on_request() {
    let folder = Folder::new();
    fs::write(
        folder.path("log"),
        "Application,ProcessID,MsBetweenPresents\ndwm.exe,1,16\nGame.exe,2,10\n",
    )
    .unwrap();
    folder
        .run(&["import", "log", "-o", "run.tare", "--process", "gam"])
        .fails(2, "Game.exe, dwm.exe");
    folder.succeed(&["import", "log", "-o", "run.tare", "--process", "game"]);
    assert_eq!(
        folder.recording().outline.streams.iter().map(|stream| &stream.name).collect::<Vec<_>>(),
        ["Game.exe 2"]
    );
}

#[test]
fn a_broken_log_is_refused_with_the_place_and_the_next_step() {
    let folder = Folder::new();
    for (log, words) in [
        ("", "it is empty"),
        ("{\"Runs\": []}", "no runs of frame times"),
        ("0.1% Min FPS,1% Min FPS\n3,4\n", "MangoHud summary"),
        ("Application,MsBetweenPresents\n", "no frames"),
        (
            "title\r\nApplication,MsBetweenPresents\r\na,1\r\n\r\na,fast\r\na,1\r\n",
            "line 5: MsBetweenPresents is \"fast\"",
        ),
        ("Application,MsBetweenPresents\na,-1\n", "line 2"),
        ("Application,MsBetweenPresents\na,1e300\n", "zero to a year"),
        ("fps,frametime,elapsed\n60,0.0166,1\n", "neither in milliseconds nor"),
    ] {
        fs::write(folder.path("log"), log).unwrap();
        folder.run(&["summary", "log"]).fails(2, words);
        folder.run(&["import", "log", "-o", "run.tare"]).fails(2, words);
    }
    #[cfg(unix)]
    folder.run(&["summary", "/dev/zero"]).fails(2, "no header row");
    assert!(!folder.path("run.tare").exists());
}

#[test]
fn utf16_with_no_byte_order_mark_is_refused_by_name() {
    let folder = Folder::new();
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let log = Vec::from_iter(OWN_LOGS[0].encode_utf16().flat_map(bytes));
        fs::write(folder.path("log"), log).unwrap();
        folder
            .run(&["summary", "log"])
            .fails(2, "UTF-16 with no byte-order mark; save it as UTF-8");
    }
}
