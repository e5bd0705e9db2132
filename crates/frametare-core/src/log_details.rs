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

/// The name of a PresentMon stream without its swapchain's address. It is the same for the streams of one process.
pub fn process_of(stream: &str) -> &str {
    without_last_word(stream, |word| word.starts_with("0x") || word.starts_with("0X"))
}

/// The program in the name of a PresentMon stream, which is `PROGRAM PID ADDRESS`. A log may lack any of the three.
pub fn program_of(stream: &str) -> &str {
    without_last_word(process_of(stream), |word| word.parse::<u32>().is_ok())
}

fn without_last_word(name: &str, is_unwanted: fn(&str) -> bool) -> &str {
    let (before, word) = name.rsplit_once(' ').unwrap_or(("", name));
    if is_unwanted(word) { before } else { name }
}
