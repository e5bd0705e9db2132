//! The objects that a group of contexts shares, and their places in a ledger.

use frametare_core::catalogue::{OPENGL_OBJECTS, UNSIZED_KIND};
use frametare_ledger::{Account, Handle, HookLedger, Kind};
use rustc_hash::FxHashMap;

use crate::{
    formats::Image,
    texture::{Target, Texture},
};

const RENDERBUFFER: Kind = Kind::Named("Renderbuffer");

pub static ACCOUNT: Account =
    Account::new(&OPENGL_OBJECTS, &[Kind::Texture, RENDERBUFFER, Kind::Buffer]);

/// Identifies an object. Each kind has names of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Texture(u32),
    /// The texture with the name 0, of which each target has one. It cannot be deleted.
    DefaultTexture(Target),
    Renderbuffer(u32),
    Buffer(u32),
}

enum Storage {
    Texture(Texture),
    Renderbuffer(Image),
    Buffer { bytes: u64, purpose: &'static str, is_immutable: bool },
}

#[derive(Default)]
struct Object {
    label: String,
    /// The call stack that first gave it storage.
    caller: Option<u32>,
    storage: Option<Storage>,
    /// `None` while it has no storage.
    entry: Option<Entry>,
}

struct Entry {
    handle: Handle,
    kind: Kind,
    description: String,
}

/// Dropping it reports the objects that remain as leaked.
pub struct ShareGroup {
    /// Declared first, so that it is dropped while the objects are still tracked.
    ledger: HookLedger,
    objects: FxHashMap<Key, Object>,
    has_changed: bool,
}

impl Drop for ShareGroup {
    fn drop(&mut self) {
        self.ledger.send_peak_before_frames();
        self.objects.retain(|key, _| !matches!(key, Key::DefaultTexture(_)));
    }
}

impl ShareGroup {
    pub fn new() -> Self {
        Self { ledger: HookLedger::new(&ACCOUNT), objects: FxHashMap::default(), has_changed: true }
    }

    /// Ends a ledger frame only if memory changed. Otherwise the recorder keeps sampling the totals.
    pub fn frame_completed(&mut self) {
        if std::mem::take(&mut self.has_changed) {
            self.ledger.frame_completed();
        }
    }

    /// Notes a texture's target, which its first use fixes.
    pub fn declare_texture(&mut self, key: Key, target: Target) {
        let storage = &mut self.objects.entry(key).or_default().storage;
        storage.get_or_insert_with(|| Storage::Texture(Texture::new(target)));
    }

    pub fn change_texture(&mut self, key: Key, change: impl FnOnce(&mut Texture)) {
        self.change(key, |storage| {
            if let Some(Storage::Texture(texture)) = storage {
                change(texture);
            }
        });
    }

    pub fn set_renderbuffer(&mut self, name: u32, image: Image) {
        self.change(Key::Renderbuffer(name), |storage| {
            *storage = Some(Storage::Renderbuffer(image))
        });
    }

    /// Its first purpose stays, since a buffer may be bound anywhere to be filled again.
    pub fn set_buffer(&mut self, name: u32, bytes: u64, purpose: &'static str, is_immutable: bool) {
        self.change(Key::Buffer(name), |storage| match storage {
            Some(Storage::Buffer { is_immutable: true, .. }) => {}
            Some(Storage::Buffer { purpose, .. }) => {
                *storage = Some(Storage::Buffer { bytes, purpose, is_immutable });
            }
            _ => *storage = Some(Storage::Buffer { bytes, purpose, is_immutable }),
        });
    }

    pub fn set_label(&mut self, key: Key, label: String) {
        let object = self.objects.entry(key).or_default();
        if object.label != label {
            object.label = label;
            object.entry = None;
            self.change(key, |_| {});
        }
    }

    pub fn delete(&mut self, key: Key) {
        self.ledger.send_peak_before_frames();
        self.has_changed |= self.objects.remove(&key).is_some();
    }

    fn change(&mut self, key: Key, change: impl FnOnce(&mut Option<Storage>)) {
        let object = self.objects.entry(key).or_default();
        let bytes_before = object.storage.as_ref().and_then(Storage::bytes);
        change(&mut object.storage);
        let Some(storage) = &object.storage else { return };
        let Some(description) = storage.description() else { return object.entry = None };
        let bytes = storage.bytes();
        if bytes < bytes_before {
            self.ledger.send_peak_before_frames();
        }
        let Object { label, caller, entry, .. } = object;
        let kind = if bytes.is_some() { storage.kind() } else { Kind::Named(UNSIZED_KIND) };
        match entry {
            Some(entry) if (entry.kind, &entry.description) == (kind, &description) => {
                // Many apps fill a buffer again in each frame.
                if bytes == bytes_before {
                    return;
                }
                entry.handle.resize(bytes.unwrap_or(0));
            }
            _ => {
                *entry = None;
                *caller = caller.or_else(frametare_link::callers::current);
                let handle =
                    self.ledger.track(*caller, kind, label, &description, bytes.unwrap_or(0));
                *entry = Some(Entry { handle, kind, description });
                if bytes.is_none() {
                    // It must be known even if it is gone by the end of the frame.
                    self.ledger.send_totals();
                }
            }
        }
        self.has_changed = true;
    }
}

impl Storage {
    fn kind(&self) -> Kind {
        match self {
            Self::Texture(_) => Kind::Texture,
            Self::Renderbuffer(_) => RENDERBUFFER,
            Self::Buffer { .. } => Kind::Buffer,
        }
    }

    /// `None` for a format whose size is not known.
    fn bytes(&self) -> Option<u64> {
        match self {
            Self::Texture(texture) => texture.bytes(),
            Self::Renderbuffer(image) => image.bytes,
            Self::Buffer { bytes, .. } => Some(*bytes),
        }
    }

    /// What labels it until the app does. `None` for a texture with no image.
    fn description(&self) -> Option<String> {
        match self {
            Self::Texture(texture) => texture.description(),
            Self::Renderbuffer(image) => Some(image.to_string()),
            // Without the size, or every mesh in a cache would be its own group.
            Self::Buffer { purpose, .. } => Some((*purpose).into()),
        }
    }
}
