//! The profile's samples. They are packed, many to a row, since an hour has millions.

use std::time::Duration;

use frametare_core::ProfileSample;
use rusqlite::Connection;

use crate::{StoreError, cursor::Cells, writer::ns};

const MAX_SAMPLES_IN_ROW: usize = 1024;

/// The thread, the call, and how the time and the weight differ from those of the sample before.
type Packed = (usize, u32, i64, i64);

#[derive(Default)]
pub(crate) struct ProfileWriter {
    packed: Vec<Packed>,
    last_ns: [i64; 2],
}

impl ProfileWriter {
    pub fn write(
        &mut self,
        connection: &Connection,
        sample: &ProfileSample,
    ) -> Result<(), StoreError> {
        let [at_ns, weight_ns] = [sample.at, sample.weight].map(ns);
        let before = std::mem::replace(&mut self.last_ns, [at_ns, weight_ns]);
        self.packed.push((sample.thread, sample.call, at_ns - before[0], weight_ns - before[1]));
        if self.packed.len() == MAX_SAMPLES_IN_ROW { self.flush(connection) } else { Ok(()) }
    }

    pub fn flush(&mut self, connection: &Connection) -> Result<(), StoreError> {
        let Self { packed, .. } = std::mem::take(self);
        if !packed.is_empty() {
            let bytes = postcard::to_allocvec(&packed).expect("numbers can be encoded");
            connection.prepare_cached("INSERT INTO profile VALUES (NULL, ?)")?.execute([bytes])?;
        }
        Ok(())
    }
}

pub(crate) fn samples(row: &Cells) -> Result<Vec<ProfileSample>, StoreError> {
    let mut last_ns = [0_u64; 2];
    let mut unpack = |(thread, call, later_ns, heavier_ns): Packed| {
        last_ns =
            [last_ns[0].checked_add_signed(later_ns)?, last_ns[1].checked_add_signed(heavier_ns)?];
        let [at, weight] = last_ns.map(Duration::from_nanos);
        Some(ProfileSample { thread, at, weight, call })
    };
    let packed = postcard::from_bytes::<Vec<Packed>>(&row.get::<Vec<u8>>(1)?).ok();
    let packed = packed.filter(|packed| packed.len() <= MAX_SAMPLES_IN_ROW);
    let samples = packed.and_then(|packed| packed.into_iter().map(&mut unpack).collect());
    samples.ok_or_else(|| StoreError::Damaged("a value of samples makes no sense".into()))
}
