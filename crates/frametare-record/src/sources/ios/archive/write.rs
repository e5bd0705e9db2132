//! Archives the few things that we send: selectors, numbers, and small dictionaries of them.

use plist::{Dictionary, Uid, Value};

use super::object::Object;

pub fn encode(root: &Object) -> Vec<u8> {
    let mut objects = vec![Value::from("$null")];
    let root = add(root, &mut objects);
    let archive = dictionary([
        ("$version", 100_000.into()),
        ("$archiver", "NSKeyedArchiver".into()),
        ("$top", dictionary([("root", root)])),
        ("$objects", objects.into()),
    ]);
    let mut bytes = Vec::new();
    archive.to_writer_binary(&mut bytes).expect("a plist can be written to memory");
    bytes
}

fn dictionary<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Dictionary::from_iter(entries).into()
}

fn push(value: Value, objects: &mut Vec<Value>) -> Value {
    objects.push(value);
    Value::Uid(Uid::new(objects.len() as u64 - 1))
}

/// Adds `object` to `objects`, and returns a reference to it.
fn add(object: &Object, objects: &mut Vec<Value>) -> Value {
    let mut collection = |class: &str, lists: Vec<(&'static str, Vec<&Object>)>| {
        let names = vec![class.into(), "NSObject".into()];
        let class =
            push(dictionary([("$classname", class.into()), ("$classes", names.into())]), objects);
        let lists = lists.into_iter().map(|(name, items)| {
            (name, Value::Array(items.into_iter().map(|item| add(item, objects)).collect()))
        });
        dictionary(lists.chain([("$class", class)]))
    };
    let value = match object {
        Object::Null => return Value::Uid(Uid::new(0)),
        Object::Bool(value) => (*value).into(),
        Object::Integer(number) => (*number as i64).into(),
        Object::Real(number) | Object::Date(number) => (*number).into(),
        Object::Text(text) => text.as_str().into(),
        Object::Data(bytes) => Value::Data(bytes.clone()),
        Object::Array(items) => collection("NSArray", vec![("NS.objects", items.iter().collect())]),
        Object::Set(items) => collection("NSSet", vec![("NS.objects", items.iter().collect())]),
        Object::Dictionary(entries) | Object::Instance(_, entries) => {
            let (keys, values) = entries.iter().map(|(key, value)| (key, value)).unzip();
            collection("NSDictionary", vec![("NS.keys", keys), ("NS.objects", values)])
        }
    };
    push(value, objects)
}
