//! Logs in other encodings than UTF-8.

use encoding_rs::{SHIFT_JIS, WINDOWS_1251};
use frametare_core::{Event, MemoryRows, Outline};
use frametare_record::logs::{LogFile, read_presentmon_output};

const HEADER: &str = "Application,ProcessID,MsBetweenPresents\n";

fn outline(bytes: &[u8]) -> Outline {
    MemoryRows::load(&mut LogFile::from_reader(bytes, None).unwrap()).unwrap().outline
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn count_live_frames(output: &[u8]) -> Result<usize, String> {
    let mut count = 0;
    let deliver = &mut |event| count += usize::from(matches!(event, Ok(Event::Frame(..))));
    let outcome = read_presentmon_output(output, &mut |_| true, deliver);
    outcome.map(|()| count).map_err(|error| error.to_string())
}

#[test]
fn the_encoding_is_told_from_a_name_that_first_comes_late() {
    for (encoding, name) in [(WINDOWS_1251, "Ночной полёт змея"), (SHIFT_JIS, "たこと風のゲーム")]
    {
        let log = format!("{HEADER}{}{name},2,16\n", "dwm.exe,1,16\n".repeat(30_000));
        let outline = outline(&encoding.encode(&log).0);
        assert_eq!(outline.streams[1].name, format!("{name} 2"));
        assert_eq!(outline.info.details["log_encoding"], encoding.name());
    }
}

#[test]
fn a_character_may_lie_across_the_end_of_the_first_256_kib() {
    for padding in 0..32 {
        let log = format!("{}\n{HEADER}{}", " ".repeat(padding), "風風風風,1,16\n".repeat(15_000));
        LogFile::from_reader(log.as_bytes(), None).unwrap();
    }
}

#[test]
fn utf_16_is_read_with_a_byte_order_mark_and_refused_by_name_without_one() {
    let log = format!("{HEADER}a,1,16\n");
    for (to_bytes, name) in
        [(u16::to_le_bytes as fn(_) -> _, "UTF-16LE"), (u16::to_be_bytes, "UTF-16BE")]
    {
        let marked = utf16(&format!("\u{feff}{log}"), to_bytes);
        assert_eq!(outline(&marked).info.details["log_encoding"], name);
        assert_eq!(count_live_frames(&marked), Ok(1));

        let unmarked = utf16(&log, to_bytes);
        let file_error = LogFile::from_reader(&unmarked[..], None).err().unwrap().to_string();
        for error in [file_error, count_live_frames(&unmarked).unwrap_err()] {
            assert!(error.contains("UTF-16 with no byte-order mark; save it as UTF-8"), "{error}");
        }
    }
}
