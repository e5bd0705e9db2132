//! Walks a trace's JSON one event at a time.

use std::{
    cell::Cell,
    fmt,
    io::{BufReader, Read},
};

use serde::{
    Deserialize,
    de::{
        self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess,
        Visitor,
    },
};
use serde_json::{error::Category, value::RawValue};

use crate::logs::{error::ImportError, json_limit::Limited};

/// Of one event. A screenshot or a script's source may be in it.
const MAX_EVENT_BYTES: usize = 32 << 20;
/// Of what lies beside the events, such as source maps. Only its depth takes memory.
const MAX_METADATA_BYTES: usize = 96 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TraceEvent {
    pub name: String,
    #[serde(rename = "cat")]
    pub categories: String,
    #[serde(rename = "ph")]
    pub phase: String,
    #[serde(rename = "ts")]
    pub at_us: f64,
    #[serde(rename = "dur")]
    pub length_us: f64,
    pub pid: u32,
    #[serde(rename = "tid")]
    pub thread: u64,
    id: Option<Box<RawValue>>,
    id2: Option<Box<RawValue>>,
    /// Its shape depends on the name, which may come after it.
    args: Option<Box<RawValue>>,
}

impl TraceEvent {
    /// What pairs it with other events of its process.
    pub fn id(&self) -> &str {
        self.id2.as_ref().or(self.id.as_ref()).map_or("", |id| id.get())
    }

    /// `None` if they have another shape.
    pub fn arguments<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.args.as_ref()?.get()).ok()
    }

    /// Most events have their arguments under `data`.
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        #[derive(Deserialize)]
        struct Arguments<T> {
            data: T,
        }
        self.arguments().map(|Arguments { data }| data)
    }
}

/// An error of `take` says why the trace is refused.
pub(super) fn for_each_event(
    text: impl Read,
    mut take: impl FnMut(&TraceEvent) -> Result<(), String>,
) -> Result<(), ImportError> {
    let room_bytes = Cell::new(MAX_EVENT_BYTES);
    let input =
        BufReader::new(Limited { text, max_bytes: MAX_EVENT_BYTES, room_bytes: &room_bytes });
    let mut parser = serde_json::Deserializer::from_reader(input);
    let mut refusal = None;
    let take =
        &mut |event: &TraceEvent| take(event).map_err(|reason| refusal = Some(reason)).is_ok();
    let walked =
        Walk { take, room_bytes: &room_bytes }.deserialize(&mut parser).and_then(|()| parser.end());
    walked.map_err(|error| {
        ImportError::BadTrace(refusal.unwrap_or_else(|| match error.classify() {
            Category::Eof => {
                "it is cut short; keep the browser running until it has written the file".into()
            }
            _ => format!("{error}; use the file as the browser saved it"),
        }))
    })
}

/// The whole file, or its list of events. The file may be that list alone.
struct Walk<'a> {
    /// Returns whether to go on.
    take: &'a mut dyn FnMut(&TraceEvent) -> bool,
    room_bytes: &'a Cell<usize>,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of trace events")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            if key == "traceEvents" {
                members.next_value_seed(Walk { take: self.take, room_bytes: self.room_bytes })?;
            } else {
                self.room_bytes.set(MAX_METADATA_BYTES);
                members.next_value::<IgnoredAny>()?;
            }
            self.room_bytes.set(MAX_EVENT_BYTES);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while let Some(event) = events.next_element()? {
            if !(self.take)(&event) {
                return Err(de::Error::custom("refused"));
            }
            self.room_bytes.set(MAX_EVENT_BYTES);
        }
        Ok(())
    }
}
