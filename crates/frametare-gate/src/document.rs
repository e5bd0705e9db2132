//! The text that users write, and errors that point into it.

use std::{fs::File, io::Read, path::Path};

use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, Deserializer},
};

/// Far more than any gate or plan.
const MAX_BYTES: u64 = 1 << 20;

/// A mistake in a rule, a gate or a plan, with its place and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct UsageError {
    place: String,
    problem: String,
}

impl UsageError {
    /// A problem with a file, a flag or a place in one.
    pub fn new(place: impl ToString, problem: impl Into<String>) -> Self {
        Self { place: place.to_string(), problem: problem.into() }
    }
}

/// Where a rule's text starts.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Flag(String),
    File { name: String, line: usize, column: usize },
}

impl Place {
    /// An error so many characters into the rule.
    pub fn error(&self, offset: usize, problem: impl Into<String>) -> UsageError {
        let place = match self {
            Self::Flag(rule) => format!("--require '{rule}', column {}", offset + 1),
            Self::File { name, line, column } => format!("{name}:{line}:{}", column + offset),
        };
        UsageError::new(place, problem)
    }
}

/// A TOML file's name and text.
#[derive(Clone, Debug)]
pub struct Document {
    /// What errors call it.
    pub name: String,
    /// Its text.
    pub text: String,
}

impl Document {
    /// Reads a file in UTF-8, or in UTF-16 with a byte-order mark, as PowerShell writes it.
    pub fn read(path: &Path) -> Result<Self, UsageError> {
        let fail = |problem| UsageError::new(path.display(), problem);
        let mut bytes = Vec::new();
        (File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)))
            .map_err(|error| fail(format!("{error}; check the path")))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(fail("it is over 1 MiB, so it is no gate or plan; check the path".into()));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let document = Self { name: path.display().to_string(), text: text.into() };
        if document.text.contains('\0') {
            return Err(fail("it is not text; give a TOML file, saved as UTF-8".into()));
        }
        match document.text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
            Some(byte) => Err(document.error_at(byte, "this is not UTF-8; save the file as UTF-8")),
            None => Ok(document),
        }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        self.deserialize(self.table()?)
    }

    /// Its top table.
    pub fn table(&self) -> Result<Spanned<DeTable<'_>>, UsageError> {
        DeTable::parse(&self.text).map_err(|error| self.explain(&error))
    }

    /// Turns its table, or what is left of that, into a value.
    pub fn deserialize<T: DeserializeOwned>(
        &self,
        table: Spanned<DeTable>,
    ) -> Result<T, UsageError> {
        T::deserialize(Deserializer::from(table)).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &toml::de::Error) -> UsageError {
        let message = error.message().trim_end().replace('\n', "; ");
        let message = message
            .replace("a nonzero u64", "a whole number above 0")
            .replace("u32", "a whole number");
        // serde's "unknown field `a`, expected one of `b`, `c`".
        let mut names = message.split('`').skip(1).step_by(2);
        let problem = match (message.strip_prefix("unknown "), names.next()) {
            (Some(rest), Some(name)) => {
                let what = if rest.starts_with("field") { "key" } else { "value" };
                format!("unknown {what} `{name}`{}", suggestion(name, names))
            }
            _ => message.clone(),
        };
        self.error_at(error.span().map_or(0, |span| span.start), problem)
    }

    /// An error with the line and column of this byte of the text.
    pub fn error_at(&self, byte: usize, problem: impl Into<String>) -> UsageError {
        self.place(byte).error(0, problem)
    }

    pub(crate) fn place(&self, byte: usize) -> Place {
        let before = &self.text[..self.text.floor_char_boundary(byte)];
        let column = before.chars().rev().take_while(|character| *character != '\n').count() + 1;
        Place::File { name: self.name.clone(), line: before.matches('\n').count() + 1, column }
    }
}

/// The end of a message about an unknown name, such as "; did you mean `rounds`?"
pub fn suggestion(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let name: String = name.chars().take(200).flat_map(char::to_lowercase).collect();
    // A name that only lacks its end, as `frames.p95` does, is nearer than its length says.
    let distance = |known: &str| {
        let strange = known.chars().filter(|character| !name.contains(*character)).count();
        (!known.starts_with(&name), strsim::osa_distance(&name, known), strange)
    };
    let nearest = known.into_iter().min_by_key(|known| distance(known.as_ref()));
    nearest.map(|nearest| format!("; did you mean `{}`?", nearest.as_ref())).unwrap_or_default()
}
