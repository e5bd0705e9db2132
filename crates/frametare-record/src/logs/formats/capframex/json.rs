//! Walks CapFrameX's JSON once, and copies its arrays aside.
//!
//! The arrays of a run are parallel, and each is whole before the next begins. So a frame can only be
//! put together from copies, which go to temporary files once they are large.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufReader, BufWriter, Read, Write},
};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use tempfile::SpooledTempFile;

use crate::logs::{error::ImportError, json_limit::Limited, refused, run_details, streams};

/// The arrays that are read. The first has the frame times.
pub(super) const ARRAYS: [&str; 9] = [
    "MsBetweenPresents",
    "TimeInSeconds",
    "Dropped",
    "MsBetweenDisplayChange",
    "MsUntilDisplayed",
    "FrameType",
    "GpuActive",
    "CpuActive",
    "MsInPresentAPI",
];
pub(super) const FRAME_TYPE: usize = 5;
const MAX_BUFFERED_BYTES: usize = 1 << 20;
const MAX_RUNS: usize = 1000;
/// The parser holds one text or number whole.
const MAX_VALUE_BYTES: usize = 1 << 20;

/// What a capture holds.
pub(super) struct Arrays {
    /// Each array's values in all runs, as little-endian `f64`. NaN stands for an unknown value.
    pub copies: [BufWriter<SpooledTempFile>; ARRAYS.len()],
    /// The lengths of each run's arrays.
    pub runs: Vec<[u64; ARRAYS.len()]>,
    /// Whether each array has a value above 0.
    pub has_values: [bool; ARRAYS.len()],
    pub info: Vec<(String, String)>,
    has_runs: bool,
    is_flashlight: bool,
    write_error: Option<io::Error>,
}

impl Arrays {
    pub fn read(text: impl Read) -> Result<Self, ImportError> {
        let mut arrays = Self {
            copies: ARRAYS.map(|_| BufWriter::new(tempfile::spooled_tempfile(MAX_BUFFERED_BYTES))),
            runs: Vec::new(),
            has_values: Default::default(),
            info: Vec::new(),
            has_runs: false,
            is_flashlight: false,
            write_error: None,
        };
        let room_bytes = Cell::new(MAX_VALUE_BYTES);
        let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Limited {
            text,
            max_bytes: MAX_VALUE_BYTES,
            room_bytes: &room_bytes,
        }));
        let walked = Walk { place: Place::Top, arrays: &mut arrays, room_bytes: &room_bytes }
            .deserialize(&mut parser);
        let outcome = walked.and_then(|()| parser.end());
        if let Some(error) = arrays.write_error.take() {
            return Err(error.into());
        }
        match outcome {
            _ if arrays.is_flashlight && !arrays.has_runs => Err(refused::FLASHLIGHT),
            Err(error) if !arrays.runs.is_empty() || !arrays.info.is_empty() || error.is_io() => {
                Err(ImportError::BadCapture(error.to_string()))
            }
            _ if arrays.has_runs => Ok(arrays),
            _ => Err(ImportError::NotALog("it is JSON, with no runs of frame times")),
        }
    }

    fn push(&mut self, array: usize, value: f64) -> io::Result<()> {
        if let Some(lengths) = self.runs.last_mut() {
            lengths[array] += 1;
        }
        self.has_values[array] |= value > 0.0;
        self.copies[array].write_all(&value.to_le_bytes())
    }
}

/// Where in the document a value is.
#[derive(Clone)]
enum Place {
    Top,
    Info,
    InfoValue(String),
    Runs,
    Run,
    CaptureData,
    Array(usize),
    Element(usize),
    Elsewhere,
}

impl Place {
    fn member(&self, key: String) -> Self {
        let is = |name: &str| key.eq_ignore_ascii_case(name);
        match self {
            Self::Top if is("Info") => Self::Info,
            Self::Top if is("Runs") => Self::Runs,
            Self::Info if is("ProcessName") || run_details::is_kept(&key) => Self::InfoValue(key),
            Self::Run if is("CaptureData") => Self::CaptureData,
            Self::CaptureData => {
                ARRAYS.into_iter().position(is).map_or(Self::Elsewhere, Self::Array)
            }
            _ => Self::Elsewhere,
        }
    }
}

struct Walk<'a> {
    place: Place,
    arrays: &'a mut Arrays,
    room_bytes: &'a Cell<usize>,
}

impl Walk<'_> {
    fn inner(&mut self, place: Place) -> Walk<'_> {
        Walk { place, arrays: self.arrays, room_bytes: self.room_bytes }
    }

    fn number<E: de::Error>(self, value: f64) -> Result<(), E> {
        let Place::Element(array) = self.place else { return Ok(()) };
        self.arrays
            .push(array, value)
            .map_err(|error| E::custom(self.arrays.write_error.insert(error)))
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        self.room_bytes.set(MAX_VALUE_BYTES);
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        match self.place {
            Place::Run if self.arrays.runs.len() == MAX_RUNS => {
                return Err(de::Error::custom("it has over 1,000 runs"));
            }
            Place::Run => self.arrays.runs.push(Default::default()),
            Place::Element(array) => return Err(not_a_number(array)),
            Place::CaptureData => self.arrays.has_runs = true,
            _ => {}
        }
        while let Some(key) = map.next_key::<String>()? {
            self.arrays.is_flashlight |= matches!(self.place, Place::Top) && key == "iterations";
            let place = self.place.member(key);
            map.next_value_seed(self.inner(place))?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        let place = match self.place {
            Place::Runs => Place::Run,
            Place::Array(array) => Place::Element(array),
            Place::Element(array) => return Err(not_a_number(array)),
            _ => Place::Elsewhere,
        };
        while elements.next_element_seed(self.inner(place.clone()))?.is_some() {}
        Ok(())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match self.place {
            Place::InfoValue(key) => {
                self.arrays.info.retain(|(known, _)| !known.eq_ignore_ascii_case(&key));
                self.arrays.info.push((key, text.chars().take(256).collect()));
                Ok(())
            }
            Place::Element(FRAME_TYPE) => {
                self.number(streams::is_generated(text).map_or(f64::NAN, f64::from))
            }
            Place::Element(0) if !text.eq_ignore_ascii_case("NaN") => Err(not_a_number(0)),
            _ => self.number(f64::NAN),
        }
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        // What a numbered frame type means is not known.
        let is_frame_type = matches!(self.place, Place::Element(FRAME_TYPE));
        self.number(if is_frame_type { f64::NAN } else { value })
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        match self.place {
            Place::Element(0) => Err(not_a_number(0)),
            _ => self.number(u8::from(value).into()),
        }
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.number(f64::NAN)
    }
}

fn not_a_number<E: de::Error>(array: usize) -> E {
    E::custom(format!("{} has a value that is no number", ARRAYS[array]))
}
