//! Leaves out of a command line whatever may be a secret, since recordings are passed on.
//!
//! Any value may be one. So a value stays only if it is a small number or the name of a file.

/// The details that hold a command line.
pub const KEYS: [&str; 3] = ["command", "script", "process"];
/// The detail that says whether values were `kept` or `left out`. Files of formats 1 to 3 lack it.
pub const ARGUMENTS_KEY: &str = "arguments";

const LEFT_OUT: &str = "…";
/// An option with one of these in its name is taken to carry a secret, whatever its value looks like.
const SIGNS_OF_SECRET: [&str; 10] = [
    "passw",
    "passphrase",
    "passcode",
    "token",
    "secret",
    "credential",
    "session",
    "cookie",
    "login",
    "ticket",
];
/// These count only at the end of a word, as in `--api-key` and not `--max-passes`.
const ENDS_OF_SECRET: [&str; 5] = ["pass", "pw", "pwd", "key", "auth"];

/// The command as one line, with `…` for each value that is left out.
///
/// Such a line ends in a comment with a checksum of those values, which tells commands apart. It is
/// too short to confirm a guess, and the values of options that are named like secrets are not in it.
pub fn without_secrets(
    words: &[String],
    is_file: impl Fn(&str) -> bool,
    quote: impl Fn(&str) -> String,
) -> String {
    let Some((program, arguments)) = words.split_first() else { return String::new() };
    // A running program may have joined its arguments into its title.
    let is_title = program.contains(" -") && !is_file(program);
    let mut words =
        program.split(|sign| is_title && sign == ' ').chain(arguments.iter().map(String::as_str));
    let mut shown = Vec::from_iter(words.next().map(&quote));
    let mut checksum = None;
    let mut follows_secret_option = false;
    for word in words {
        let (name, value) = if follows_secret_option { ("", word) } else { split_name(word) };
        let is_secret = follows_secret_option || is_named_like_secret(name);
        follows_secret_option = word.starts_with(['-', '+'])
            && !word.contains(['=', ':'])
            && is_named_like_secret(word);
        if value.is_empty() || (!is_secret && (is_small_number(value) || is_file(value))) {
            shown.push(quote(word));
            continue;
        }
        shown.push(format!("{name}{LEFT_OUT}"));
        let public = if is_secret { "" } else { value };
        checksum = Some(add_to(checksum.unwrap_or(0x811C_9DC5), public));
    }
    shown.extend(checksum.map(|sum| format!("# {:04x}", (sum >> 16) as u16 ^ sum as u16)));
    shown.join(" ")
}

/// The name of an option or a variable with its `=`, and the value. Either may be empty.
fn split_name(word: &str) -> (&str, &str) {
    const MAX_NAME_BYTES: usize = 48;
    const MAX_SHORT_OPTION_BYTES: usize = 7;
    let bare = word.trim_start_matches(['-', '+']);
    let is_option = bare.len() < word.len();
    let is_of_name = |sign: char| sign.is_ascii_alphanumeric() || matches!(sign, '_' | '-' | '.');
    let rest = bare.trim_start_matches(is_of_name);
    let name = &word[..word.len() - rest.len()];
    if name.len() > MAX_NAME_BYTES || !(bare.is_empty() || bare.starts_with(char::is_alphabetic)) {
        return ("", word);
    }
    // One dash may come before a long name, or before a letter with its value. `-p` is often for a password.
    let has_digits =
        name.len() > MAX_SHORT_OPTION_BYTES && name.contains(|sign: char| sign.is_ascii_digit());
    match rest.chars().next() {
        // Base64 ends in `=` too.
        Some('=') if is_option || rest.contains(|sign| sign != '=') => {
            word.split_at(name.len() + 1)
        }
        _ if word.starts_with("-p") => word.split_at(2),
        Some(':') if is_option => word.split_at(name.len() + 1),
        None if word.starts_with("--") || (is_option && !has_digits) => (word, ""),
        _ if word.len() == bare.len() + 1 && bare.is_char_boundary(1) => word.split_at(2),
        _ => ("", word),
    }
}

fn is_named_like_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_sign =
        |word: &str| word == "pin" || ENDS_OF_SECRET.iter().any(|end| word.ends_with(end));
    name == "-p"
        || SIGNS_OF_SECRET.iter().any(|sign| name.contains(sign))
        || name.split(|sign: char| !sign.is_alphabetic()).any(is_sign)
}

/// Such as `600`, `-0.5` or `1920x1080`.
fn is_small_number(value: &str) -> bool {
    let is_short =
        |digits: &str| digits.len() <= 5 && digits.bytes().all(|byte| byte.is_ascii_digit());
    value.strip_prefix('-').unwrap_or(value).splitn(2, ['.', 'x']).all(is_short)
}

/// FNV-1a, which every build works out alike. A URL's user and password are left out.
fn add_to(checksum: u32, value: &str) -> u32 {
    let without_user = value.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
    let bytes = without_user.map_or(value, |(_, rest)| rest).bytes().chain([0]);
    bytes.fold(checksum, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
