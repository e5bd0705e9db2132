//! One line of the HUD's log.

const TAG: &str = "metal-hud:";
const LEADING_NUMBERS: usize = 3;
const MAX_NAME_CHARS: usize = 200;

/// What a line is.
pub(super) enum Parsed {
    /// The app's own output, or a message of the HUD's.
    Other,
    /// The system's log has hidden its numbers.
    Private,
    /// It has this text where a number should be, or too few numbers.
    Broken(String),
    Frames(HudLine),
}

#[derive(Clone, PartialEq)]
pub(super) struct HudLine {
    /// Empty if the line does not say.
    pub program: String,
    pub pid: Option<u32>,
    /// When it was written, since midnight.
    pub time_s: Option<f64>,
    pub frame_number: u64,
    /// The second and the third number.
    pub sizes_mb: [f64; 2],
    /// Whether the second is written as memory is. The older layout has a count there.
    pub has_fraction: bool,
    /// All frames' numbers.
    pub times_ms: Vec<f64>,
}

pub(super) fn parse(line: &str) -> Parsed {
    let is_tag = |bytes: &[u8]| bytes.eq_ignore_ascii_case(TAG.as_bytes());
    let Some(tag_at) = line.as_bytes().windows(TAG.len()).position(is_tag) else {
        return Parsed::Other;
    };
    let (prefix, rest) = (&line[..tag_at], line[tag_at + TAG.len()..].trim());
    if rest.to_ascii_lowercase().starts_with("<private>") {
        return Parsed::Private;
    } else if !rest.starts_with(|first: char| first.is_ascii_digit()) {
        return Parsed::Other;
    }
    let cells = cells_of(rest);
    let number = |cell: &String| cell.parse().ok().filter(|number| (0.0..1e15).contains(number));
    if let Some(bad) = cells.iter().find(|cell| number(cell).is_none()) {
        return Parsed::Broken(bad.chars().take(40).collect());
    }
    let numbers = Vec::from_iter(cells.iter().filter_map(number));
    let Some((&[frame_number, second, third], times_ms)) =
        numbers.split_first_chunk::<LEADING_NUMBERS>()
    else {
        return Parsed::Broken(String::new());
    };
    let (program, pid) = process_in(prefix).unzip();
    Parsed::Frames(HudLine {
        program: program.unwrap_or_default(),
        pid,
        time_s: prefix.split([' ', 'T']).find_map(time_of_day_s),
        frame_number: frame_number as u64,
        sizes_mb: [second, third],
        has_fraction: cells[1].contains('.'),
        times_ms: times_ms.into(),
    })
}

/// A spreadsheet may have changed the separator, added quotes and empty cells, and written decimal commas.
fn cells_of(text: &str) -> Vec<String> {
    let separator = [';', '\t', '|'].into_iter().find(|sign| text.contains(*sign)).unwrap_or(',');
    // The first cell began before the tag, so its opening quote is gone.
    let mut is_quoted =
        text.trim_start_matches(|sign: char| sign.is_ascii_digit()).starts_with('"');
    let is_separator = |sign: char| {
        is_quoted ^= sign == '"';
        sign == separator && !is_quoted
    };
    let mut cells = Vec::from_iter(
        text.split(is_separator).map(|cell| cell.trim_matches([' ', '"']).replace(',', ".")),
    );
    while cells.pop_if(|last| last.is_empty()).is_some() {}
    cells
}

/// From `DATE TIME NAME[PID:THREAD]`. A name may have spaces in it.
fn process_in(prefix: &str) -> Option<(String, u32)> {
    prefix.match_indices('[').find_map(|(at, _)| {
        let (pid, _) = prefix[at + 1..].split_once(':')?;
        let words = Vec::from_iter(prefix[..at].split_whitespace());
        let after_time =
            words.iter().position(|word| time_of_day_s(word).is_some()).map_or(0, |time| time + 1);
        Some((
            words[after_time..].join(" ").chars().take(MAX_NAME_CHARS).collect(),
            pid.parse().ok()?,
        ))
    })
}

/// Of `10:00:01.250`, with or without a time zone.
fn time_of_day_s(word: &str) -> Option<f64> {
    let [hours, minutes, seconds] = Vec::from_iter(word.split(['+', '-']).next()?.split(':'))[..]
    else {
        return None;
    };
    let seconds: f64 = seconds.parse().ok().filter(|seconds| (0.0..62.0).contains(seconds))?;
    Some(
        3600.0 * f64::from(hours.parse::<u8>().ok()?)
            + 60.0 * f64::from(minutes.parse::<u8>().ok()?)
            + seconds,
    )
}
