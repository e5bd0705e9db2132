//! Follows an archive's references into a tree of objects.

use super::{
    bplist::{Node, Numbers, Plist},
    object::{ArchiveError, Object},
};

/// The deepest nesting, in references. An array in an array takes three. A cycle ends here too.
const MAX_DEPTH: usize = 128;
/// The most memory that an archive may expand to. Shared objects count each time that they are used.
const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// Decodes an archive and returns its root object.
pub fn decode(bytes: &[u8]) -> Result<Object, ArchiveError> {
    let Object::Dictionary(mut top) = decode_top(bytes)? else { return Err(NOT_AN_ARCHIVE) };
    remove(&mut top, "root").ok_or(ArchiveError("has no root"))
}

/// Decodes an archive and returns its `$top`, which has the root and any other objects by name.
pub fn decode_top(bytes: &[u8]) -> Result<Object, ArchiveError> {
    let plist = Plist::new(bytes)?;
    let part = |name: &str| {
        let Node::Dictionary { keys, values } = plist.node(plist.top)? else {
            return Err(NOT_AN_ARCHIVE);
        };
        let has_name =
            |key| matches!(plist.node(key), Ok(Node::Ascii(text)) if text == name.as_bytes());
        keys.iter().position(has_name).and_then(|index| values.get(index)).ok_or(NOT_AN_ARCHIVE)
    };
    let Node::Array(objects) = plist.node(part("$objects")?)? else { return Err(NOT_AN_ARCHIVE) };
    let top = part("$top")?;
    Reader { plist, objects, remaining_bytes: MAX_EXPANDED_BYTES }.object(top, 0)
}

const NOT_AN_ARCHIVE: ArchiveError = ArchiveError("lacks its $top or its $objects");

struct Reader<'a> {
    plist: Plist<'a>,
    objects: Numbers<'a>,
    remaining_bytes: usize,
}

impl Reader<'_> {
    fn reserve(&mut self, bytes: usize) -> Result<(), ArchiveError> {
        let left = self.remaining_bytes.checked_sub(bytes);
        self.remaining_bytes = left.ok_or(ArchiveError("expands to over 32 MiB"))?;
        Ok(())
    }

    fn object(&mut self, reference: usize, depth: usize) -> Result<Object, ArchiveError> {
        if depth > MAX_DEPTH {
            return Err(ArchiveError("is nested too deeply, or contains itself"));
        }
        let node = self.plist.node(reference)?;
        let content_bytes = match node {
            Node::Ascii(bytes) | Node::Utf16(bytes) | Node::Data(bytes) => bytes.len(),
            _ => 0,
        };
        self.reserve(size_of::<Object>() + content_bytes)?;
        Ok(match node {
            Node::Plain(object) => object,
            Node::Ascii(bytes) => Object::Text(String::from_utf8_lossy(bytes).into()),
            Node::Utf16(bytes) => {
                let units: Vec<_> =
                    bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
                Object::Text(String::from_utf16_lossy(&units))
            }
            Node::Data(bytes) => Object::Data(bytes.into()),
            Node::Uid(0) => Object::Null,
            Node::Uid(index) => {
                let target = self.objects.get(index).ok_or(ArchiveError("refers to no object"))?;
                self.object(target, depth + 1)?
            }
            Node::Array(items) => Object::Array(self.objects_at(items, depth)?),
            Node::Dictionary { keys, values } => {
                let keys = self.objects_at(keys, depth)?;
                instance(keys.into_iter().zip(self.objects_at(values, depth)?).collect())?
            }
        })
    }

    fn objects_at(
        &mut self,
        references: Numbers,
        depth: usize,
    ) -> Result<Vec<Object>, ArchiveError> {
        references.iter().map(|reference| self.object(reference, depth + 1)).collect()
    }
}

fn remove(fields: &mut Vec<(Object, Object)>, name: &str) -> Option<Object> {
    let index = fields.iter().position(|(key, _)| key.text() == Some(name))?;
    Some(fields.remove(index).1)
}

/// Foundation's classes are recognised by their fields, which their subclasses share.
fn instance(mut fields: Vec<(Object, Object)>) -> Result<Object, ArchiveError> {
    let Some(class) = remove(&mut fields, "$class") else { return Ok(Object::Dictionary(fields)) };
    let class = class.get("$classname").and_then(Object::text).unwrap_or_default();
    let mut field = |name| remove(&mut fields, name);
    Ok(match (field("NS.keys"), field("NS.objects")) {
        (Some(Object::Array(keys)), Some(Object::Array(values))) if keys.len() == values.len() => {
            Object::Dictionary(keys.into_iter().zip(values).collect())
        }
        (None, Some(items @ Object::Array(_))) => items,
        (None, None) if class == "NSNull" => Object::Null,
        (None, None) => (field("NS.string").or_else(|| field("NS.data")))
            .or_else(|| field("NS.time")?.number().map(Object::Date))
            .unwrap_or_else(|| Object::Instance(class.into(), fields)),
        _ => return Err(ArchiveError("has a collection whose keys and values do not match")),
    })
}
