//! Keyed archives, through the `plist` crate.

use anyhow::{Context, Result, bail};
use plist::{Uid, Value};
use serde_json::Value as Json;

use super::dictionary;

/// Builds an archive from the leaves up. Each method returns a reference to the object that it
/// added.
pub(super) struct Archiver {
    objects: Vec<Value>,
    classes: Vec<(&'static str, Value)>,
}

pub(super) fn archived(root: impl FnOnce(&mut Archiver) -> Value) -> Vec<u8> {
    let mut archiver = Archiver { objects: vec!["$null".into()], classes: Vec::new() };
    let top = dictionary([("root", root(&mut archiver))]);
    let archive = [
        ("$archiver", "NSKeyedArchiver".into()),
        ("$objects", archiver.objects.into()),
        ("$top", top),
        ("$version", 100_000.into()),
    ];
    let mut bytes = Vec::new();
    dictionary(archive).to_writer_binary(&mut bytes).expect("a plist can be written to memory");
    bytes
}

impl Archiver {
    pub fn plain(&mut self, value: impl Into<Value>) -> Value {
        self.objects.push(value.into());
        Value::Uid(Uid::new(self.objects.len() as u64 - 1))
    }

    pub fn instance(&mut self, class: &'static str, mut fields: Vec<(&str, Value)>) -> Value {
        let known = self
            .classes
            .iter()
            .find(|(name, _)| *name == class)
            .map(|(_, reference)| reference.clone());
        let reference = known.unwrap_or_else(|| {
            let class_hierarchy = vec![class.into(), "NSObject".into()];
            let added = self.plain(dictionary([
                ("$classes", class_hierarchy.into()),
                ("$classname", class.into()),
            ]));
            self.classes.push((class, added.clone()));
            added
        });
        fields.push(("$class", reference));
        self.plain(dictionary(fields))
    }

    pub fn array(&mut self, items: Vec<Value>) -> Value {
        self.instance("NSMutableArray", vec![("NS.objects", items.into())])
    }

    /// Adds a dictionary. Keys are plain values, and values are references.
    pub fn table(&mut self, entries: impl IntoIterator<Item = (impl Into<Value>, Value)>) -> Value {
        let (keys, values): (Vec<_>, Vec<_>) =
            entries.into_iter().map(|(key, value)| (self.plain(key), value)).unzip();
        self.instance(
            "NSMutableDictionary",
            vec![("NS.keys", keys.into()), ("NS.objects", values.into())],
        )
    }

    /// Adds a saved value. A key that is a number was one on the device.
    pub fn json(&mut self, value: &Json) -> Value {
        match value {
            Json::Null => self.instance("NSNull", vec![]),
            Json::Bool(value) => self.plain(*value),
            Json::Number(number) => match number.as_i64() {
                Some(integer) => self.plain(integer),
                None => self.plain(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => self.plain(text.as_str()),
            Json::Array(items) => {
                let items = items.iter().map(|item| self.json(item)).collect();
                self.array(items)
            }
            Json::Object(fields) => {
                let key = |name: &str| name.parse::<u64>().map_or(Value::from(name), Value::from);
                let entries = Vec::from_iter(
                    fields.iter().map(|(name, value)| (key(name), self.json(value))),
                );
                self.table(entries)
            }
        }
    }

    pub fn plain_table<'a>(
        &mut self,
        entries: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Value {
        let entries: Vec<_> =
            entries.into_iter().map(|(key, value)| (key, self.plain(value))).collect();
        self.table(entries)
    }
}

/// Decodes a client's argument: a plain value, or collections of plain values. A set is a dictionary with the one key `NSSet`.
pub(super) fn unarchive(bytes: &[u8]) -> Result<Value> {
    let archive = Value::from_reader(std::io::Cursor::new(bytes))?;
    let part = |name| archive.as_dictionary()?.get(name);
    let root = part("$top")
        .and_then(|top| top.as_dictionary()?.get("root"))
        .context("an archive has no root")?;
    resolve(
        root,
        part("$objects").and_then(Value::as_array).context("an archive has no objects")?,
        16,
    )
}

fn resolve(value: &Value, objects: &[Value], depth_left: u8) -> Result<Value> {
    let Some(depth_left) = depth_left.checked_sub(1) else {
        bail!("an argument is nested too deeply")
    };
    match value {
        Value::Uid(uid) => resolve(
            objects.get(uid.get() as usize).context("a bad reference")?,
            objects,
            depth_left,
        ),
        Value::Dictionary(fields) => {
            let list = |name| {
                let references = fields.get(name)?.as_array()?.iter();
                Some(
                    references
                        .map(|item| resolve(item, objects, depth_left))
                        .collect::<Result<Vec<_>>>(),
                )
            };
            let values = list("NS.objects").context("an argument of an unknown class")??;
            Ok(match list("NS.keys").transpose()? {
                Some(keys) => dictionary(
                    keys.iter().map(|key| key.as_string().unwrap_or_default()).zip(values),
                ),
                None if is_set(fields, objects) => dictionary([("NSSet", values.into())]),
                None => values.into(),
            })
        }
        plain => Ok(plain.clone()),
    }
}

fn is_set(fields: &plist::Dictionary, objects: &[Value]) -> bool {
    let class = fields
        .get("$class")
        .and_then(|uid| objects.get(uid.as_uid()?.get() as usize)?.as_dictionary());
    class
        .and_then(|class| class.get("$classname")?.as_string())
        .is_some_and(|name| name.ends_with("Set"))
}
