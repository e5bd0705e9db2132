//! Frames that have been fetched and not yet decoded, so that another thread can do that.

use frametare_core::{Outline, Row, ScanError, Visitor};

use super::decode::{self, FRAME_VALUES, FRAMES, LATE_VALUES, Stored};
use crate::cursor::{Cells, unknown_id};

/// A frame's id, a field's number and the value.
type FrameValue = (u64, (usize, f64));

pub(crate) struct FrameBatch {
    pub(super) cells: Vec<u8>,
    /// Those of `frame_values` and of `late_values`, each in the order of the frames.
    pub(super) values: [Vec<FrameValue>; 2],
}

impl FrameBatch {
    pub fn size_bytes(&self) -> usize {
        self.cells.len() + self.values.iter().map(|values| size_of_val(&values[..])).sum::<usize>()
    }

    pub fn visit(&self, outline: &Outline, visit: &mut Visitor) -> Result<(), ScanError> {
        let names = Vec::from_iter(FRAMES.columns.split(' ').map(String::from));
        let mut cells = &self.cells[..];
        let mut lists = self.values.each_ref().map(|values| &values[..]);
        while !cells.is_empty() {
            let row = Cells::unpack::<{ FRAMES.column_count() }>(&names, &mut cells);
            let Stored { id, stream, item } = decode::frame(&row)?;
            let mut values = Vec::new();
            for list in &mut lists {
                let count = list.iter().take_while(|(frame, _)| *frame == id).count();
                if count > 0 {
                    values.extend(list[..count].iter().map(|(_, value)| *value));
                    *list = &list[count..];
                }
            }
            if !outline.declares_frame(stream, &values) {
                return Err(unknown_id(FRAMES.name).into());
            }
            visit(Row::Frame(stream, item, values))?;
        }
        // Values that are left over were not in the order of their frames.
        match lists {
            [[], []] => Ok(()),
            [[], _] => Err(unknown_id(LATE_VALUES.name).into()),
            _ => Err(unknown_id(FRAME_VALUES.name).into()),
        }
    }
}
