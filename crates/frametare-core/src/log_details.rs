//! The details of a recording that was made from another tool's log, and the programs in such a log.

/// Which tool wrote the log.
pub const FORMAT: &str = "log_format";
/// The program of the main stream.
pub const PROGRAM: &str = "program";
/// The game's name, as the tool has it.
pub const GAME: &str = "game";
/// The user's comment on the run.
pub const COMMENT: &str = "comment";
/// When the log's file was last written, in nanoseconds since 1970.
pub const MODIFIED_UNIX_NS: &str = "log_modified_unix_ns";
/// The column that the times come from.
pub const CLOCK: &str = "log_clock";
/// What that column reads at the recording's start, in seconds. Only imports of format 3 and older have this and the next.
pub const CLOCK_OFFSET_S: &str = "log_clock_offset_s";
/// Whether that column has each frame's `start` or its `end`.
pub const CLOCK_MARKS: &str = "log_clock_marks";

/// Whether a user who writes `wanted` means this program. Letter case and `.exe` do not count.
pub fn is_named(program: &str, wanted: &str) -> bool {
    let stem = |name: &str| name.trim().to_lowercase().trim_end_matches(".exe").to_owned();
    stem(program) == stem(wanted)
}

/// The program in the name of a PresentMon stream, which is `PROGRAM PID ADDRESS`. A log may lack any of the three.
pub fn program_of(stream: &str) -> &str {
    let mut rest = stream;
    let is_address = |word: &str| word.starts_with("0x") || word.starts_with("0X");
    let is_pid = |word: &str| word.parse::<u32>().is_ok();
    for is_next in [is_address, is_pid] {
        let (before, word) = rest.rsplit_once(' ').unwrap_or(("", rest));
        if is_next(word) {
            rest = before;
        }
    }
    rest
}
