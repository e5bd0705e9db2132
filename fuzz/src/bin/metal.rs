//! The log of Metal's HUD. Each line of the input is the text after its tag, of one of three processes.
#![no_main]

use frametare_record::logs::LogFile;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = text.lines().zip(0..).map(|(line, second)| {
        format!(
            "2026-01-02 10:00:{:02}.000 App[{}:1] metal-HUD: {line}\n",
            second * line.len() % 60,
            line.len() % 3
        )
    });
    if let Ok(mut log) = LogFile::from_reader(String::from_iter(lines).as_bytes(), None) {
        frametare_fuzz::read(&mut log);
    }
});
