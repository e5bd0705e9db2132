//! Files that are refused by name. Most have only timed samples or totals, from which no frame figures can be recovered.

use crate::logs::{error::ImportError, table::letters};

const USE_PRESENTMON: &str = "capture with PresentMon or CapFrameX";

/// How a line shows what tool wrote it. Only letters and digits count, in lower case.
enum Sign {
    StartsWith(&'static str),
    HasAll(&'static [&'static str]),
}

/// Each with what the file is, and what to give in its place.
#[rustfmt::skip]
const KINDS: [(Sign, &str, &str); 12] = {
    use Sign::*;
    [
        (HasAll(&["hardwaremonitoringlog"]), AFTERBURNER, USE_PRESENTMON),
        (HasAll(&["timestampelapsedtimeinseconds"]), "an NVIDIA App log", "capture with FrameView or PresentMon"),
        (StartsWith("datetime"), "a HWiNFO log", USE_PRESENTMON),
        (StartsWith("deviceformat"), MESA, USE_MANGOHUD),
        (HasAll(&["frametimingus"]), MESA, USE_MANGOHUD),
        (HasAll(&["logname", "avgfps"]), "FrameView's summary", "give the file in its Log Name column"),
        (HasAll(&["benchmarkcompleted", "framesrendered"]), RTSS, USE_RTSS),
        (StartsWith("averageframerate"), RTSS, USE_RTSS),
        (HasAll(&["frames", "msavg", "min", "max"]), "FRAPS's FRAPSLOG.TXT", USE_FRAPS),
        (StartsWith("framestimemsminmaxavg"), "FRAPS's minmaxavg file", USE_FRAPS),
        (HasAll(&["framerate", "frametime"]), AFTERBURNER, USE_PRESENTMON),
        (HasAll(&["fps", "frametimems"]), "a sampled log, such as one converted from MSI Afterburner's", USE_PRESENTMON),
    ]
};
const AFTERBURNER: &str = "an MSI Afterburner log";
const MESA: &str = "a log of Mesa's overlay";
const RTSS: &str = "RTSS's Benchmark.txt";
const USE_MANGOHUD: &str = "record the program with `frametare record`, or with MangoHud";
const USE_RTSS: &str = "turn on its frametime logging, or capture with PresentMon";
const USE_FRAPS: &str = "tick Frametimes in FRAPS, and give the frametimes file";
/// The signs from here on are too weak to overrule a header that has a frame time.
const FIRST_WEAK_SIGN: usize = 10;

/// The error for a file that starts with this text, if it is of a known kind.
pub(crate) fn by_start(start: &str) -> Option<ImportError> {
    let lines =
        Vec::from_iter(start.lines().filter(|line| !line.trim().is_empty()).take(50).map(letters));
    by_lines(&KINDS, &lines)
}

/// The error for a header with a frame time, since some of these tools can sample PresentMon's columns.
pub(crate) fn by_header(preamble: &str, header: &str) -> Option<ImportError> {
    let header = letters(header);
    // Afterburner names itself above its header, and a title of a user's may say anything else.
    let titles =
        Vec::from_iter(preamble.lines().take(5).map(letters).filter(|_| header.starts_with("02")));
    by_lines(&KINDS[..1], &titles).or_else(|| by_lines(&KINDS[..FIRST_WEAK_SIGN], &[header]))
}

fn by_lines(kinds: &[(Sign, &'static str, &'static str)], lines: &[String]) -> Option<ImportError> {
    let (_, what, instead) = kinds.iter().find(|(sign, ..)| {
        lines.iter().any(|line| match sign {
            Sign::StartsWith(start) => line.starts_with(start),
            Sign::HasAll(words) => words.iter().all(|word| line.contains(word)),
        })
    })?;
    Some(ImportError::NotPerFrame { what, instead })
}

/// Such a text has a NUL beside each letter, so its header would be found and its numbers refused.
pub(crate) fn unmarked_utf16(start: &str) -> Result<(), ImportError> {
    match start.as_bytes() {
        [b'\t'..=b'~', 0, _, 0, ..] | [0, b'\t'..=b'~', 0, ..] => Err(ImportError::NotALog(
            "it seems to be UTF-16 with no byte-order mark; save it as UTF-8",
        )),
        _ => Ok(()),
    }
}

pub(crate) const FLASHLIGHT: ImportError = ImportError::NotPerFrame {
    what: "a Flashlight report",
    instead: "record the app with `frametare record --android`",
};
