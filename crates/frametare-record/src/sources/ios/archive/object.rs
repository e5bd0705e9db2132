//! The values in an archive.

use serde::{Serialize, Serializer, ser::SerializeMap};

/// Why bytes could not be decoded as a keyed archive.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a keyed archive {0}")]
pub struct ArchiveError(pub(super) &'static str);

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    /// `nil` or `NSNull`.
    Null,
    Bool(bool),
    Integer(i128),
    Real(f64),
    Text(String),
    Data(Vec<u8>),
    /// A date, in seconds since the start of 2001.
    Date(f64),
    /// An array, or a set that was read.
    Array(Vec<Object>),
    /// A set to be written.
    Set(Vec<Object>),
    /// A dictionary, whose keys need not be text.
    Dictionary(Vec<(Object, Object)>),
    /// An object of any other class: the class's name, and the object's fields.
    Instance(String, Vec<(Object, Object)>),
}

impl Object {
    pub fn table<const COUNT: usize>(entries: [(&str, Object); COUNT]) -> Self {
        Self::Dictionary(entries.map(|(name, value)| (name.into(), value)).into())
    }

    /// The entries of a dictionary, or the fields of an instance. Empty for any other object.
    pub fn entries(&self) -> &[(Object, Object)] {
        match self {
            Self::Dictionary(entries) | Self::Instance(_, entries) => entries,
            _ => &[],
        }
    }

    /// The items of an array. Empty for any other object.
    pub fn items(&self) -> &[Object] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn get(&self, name: &str) -> Option<&Object> {
        self.entries().iter().find(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Real(number) => Some(number),
            _ => None,
        }
    }

    /// A number as an integer, such as a timestamp for a sample's key. `None` if it is no finite
    /// number, or an integer out of range.
    pub(crate) fn key(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => number.try_into().ok(),
            Self::Real(number) => number.is_finite().then_some(number as i64),
            _ => None,
        }
    }

    /// A metric's value: `None` (missing) for null, and NaN (invalid) for any other non-number.
    pub(crate) fn reading(&self) -> Option<f64> {
        (*self != Self::Null).then(|| self.number().unwrap_or(f64::NAN))
    }

    /// The object as JSON. Bytes become hex, and non-finite numbers become strings, such as `NaN`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl From<&str> for Object {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_none(),
            Self::Bool(value) => out.serialize_bool(*value),
            Self::Integer(number) => out.serialize_i128(*number),
            Self::Real(number) | Self::Date(number) if number.is_finite() => {
                out.serialize_f64(*number)
            }
            Self::Real(number) | Self::Date(number) => out.collect_str(number),
            Self::Text(text) => out.serialize_str(text),
            Self::Data(bytes) => out
                .serialize_str(&bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
            Self::Array(items) | Self::Set(items) => out.collect_seq(items),
            Self::Dictionary(entries) | Self::Instance(_, entries) => {
                let mut map = out.serialize_map(None)?;
                if let Self::Instance(class, _) = self {
                    map.serialize_entry("$class", class)?;
                }
                for (key, value) in entries {
                    match key {
                        Self::Text(name) => map.serialize_entry(name, value)?,
                        Self::Integer(number) => map.serialize_entry(number, value)?,
                        // `Debug` and not JSON, whose escapes would double with each key nested in
                        // a key.
                        other => map.serialize_entry(&format!("{other:?}"), value)?,
                    }
                }
                map.end()
            }
        }
    }
}
