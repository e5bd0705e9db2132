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
    pub(crate) fn new(place: impl ToString, problem: impl Into<String>) -> Self {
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
pub(crate) struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, UsageError> {
        let fail = |problem| UsageError::new(path.display(), problem);
        let mut bytes = Vec::new();
        (File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)))
            .map_err(|error| fail(format!("{error}; check the path")))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(fail("it is over 1 MiB, so it is no gate or plan; check the path".into()));
        }
        let text = frametare_import::text_of(&bytes);
        if text.contains('\0') {
            return Err(fail("it is not text; give a TOML file".into()));
        }
        Ok(Self { name: path.display().to_string(), text: text.into() })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        self.deserialize(self.table()?)
    }

    pub fn table(&self) -> Result<Spanned<DeTable<'_>>, UsageError> {
        DeTable::parse(&self.text).map_err(|error| self.explain(&error))
    }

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
        self.place(error.span().map_or(0, |span| span.start)).error(0, problem)
    }

    pub fn place(&self, byte: usize) -> Place {
        let before = &self.text[..self.text.floor_char_boundary(byte)];
        let column = before.chars().rev().take_while(|character| *character != '\n').count() + 1;
        Place::File { name: self.name.clone(), line: before.matches('\n').count() + 1, column }
    }
}

/// Such as "; did you mean `rounds`?"
pub(crate) fn suggestion(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let name: String = name.chars().take(200).flat_map(char::to_lowercase).collect();
    // A name that only lacks its end, as `frames.p95` does, is nearer than its length says.
    let distance = |known: &str| {
        let strange = known.chars().filter(|character| !name.contains(*character)).count();
        (!known.starts_with(&name), strsim::osa_distance(&name, known), strange)
    };
    let nearest = known.into_iter().min_by_key(|known| distance(known.as_ref()));
    nearest.map(|nearest| format!("; did you mean `{}`?", nearest.as_ref())).unwrap_or_default()
}
