//! The few fields of Perfetto's schema that we use.

use prost::Message;

#[derive(Message)]
pub(super) struct Trace {
    #[prost(message, optional, tag = "1")]
    pub packet: Option<Packet>,
}

#[derive(Message)]
pub(super) struct Packet {
    #[prost(uint64, optional, tag = "8")]
    pub timestamp_ns: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence: u32,
    #[prost(message, optional, tag = "11")]
    pub event: Option<Event>,
    #[prost(message, optional, tag = "60")]
    pub track: Option<Track>,
}

#[derive(Message)]
pub(super) struct Track {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, optional, tag = "8")]
    pub counter: Option<Counter>,
}

#[derive(Message)]
pub(super) struct Counter {
    #[prost(int32, optional, tag = "3")]
    pub unit: Option<i32>,
    #[prost(string, optional, tag = "6")]
    pub unit_name: Option<String>,
}

#[derive(Message)]
pub(super) struct Event {
    #[prost(message, repeated, tag = "4")]
    pub annotations: Vec<Annotation>,
    #[prost(int32, tag = "9")]
    pub kind: i32,
    #[prost(uint64, tag = "11")]
    pub track: u64,
    #[prost(string, optional, tag = "23")]
    pub name: Option<String>,
    #[prost(double, optional, tag = "44")]
    pub value: Option<f64>,
}

#[derive(Message)]
pub(super) struct Annotation {
    #[prost(double, optional, tag = "5")]
    pub value: Option<f64>,
    #[prost(string, tag = "10")]
    pub name: String,
}

pub(super) const SLICE_BEGIN: i32 = 1;
pub(super) const SLICE_END: i32 = 2;
pub(super) const INSTANT: i32 = 3;
pub(super) const COUNTER: i32 = 4;
pub(super) const UNIT_COUNT: i32 = 2;
pub(super) const UNIT_BYTES: i32 = 3;
