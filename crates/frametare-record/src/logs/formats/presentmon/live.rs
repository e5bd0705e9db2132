//! Reads PresentMon's output while it is being written.

use std::io::Read;

use encoding_rs::UTF_8;
use frametare_core::Event;

use super::{FrameParser, HEADER_WORDS, is_header, prescan::Prescan};
use crate::logs::{
    error::ImportError,
    lines::Lines,
    refused,
    table::{Layout, TableRows},
    text::{self, START_BYTES},
};

/// Reads PresentMon's output to its end, and delivers each frame as soon as its row is whole.
///
/// Only the processes for which `is_wanted` says yes are kept. A frame's `at` is the sum of its
/// stream's frame times so far. A row that cannot be read is delivered as an error, and skipped.
/// Every stream is a fallback stream.
pub fn read_presentmon_output(
    output: impl Read,
    is_wanted: &mut dyn FnMut(u32) -> bool,
    deliver: &mut dyn FnMut(Result<Event, String>),
) -> Result<(), ImportError> {
    // Guessing an encoding would have to wait for more output.
    let mut lines = Lines::new(text::utf8_reader(output, UTF_8)?, b'\n');
    let layout = read_header(&mut lines)?;
    let pid_column = layout.columns.find("ProcessID");
    let pid_column = pid_column.ok_or(ImportError::NotALog("it has no ProcessID column"))?;
    let mut parser = FrameParser::new(&layout.columns, Prescan::for_live_output(), None)?;
    parser.is_live = true;
    let mut rows = TableRows::new(&layout, lines)?;
    loop {
        let row = match rows.next() {
            Ok(Some(row)) => row,
            Ok(None) => break,
            Err(error @ ImportError::TooManyCells { .. }) => {
                deliver(Err(error.to_string()));
                continue;
            }
            Err(error) => return Err(error),
        };
        // Any other row is another process's frame, or a message of PresentMon's own.
        if row.text(pid_column).parse().is_ok_and(&mut *is_wanted) {
            let pushed = parser.push(&row, &mut |event| {
                deliver(Ok(event));
                Ok(())
            });
            if let Err(error) = pushed {
                deliver(Err(error.to_string()));
            }
        }
    }
    let emit = &mut |event| {
        deliver(Ok(event));
        Ok(())
    };
    _ = parser.swapchains.finish(emit).and_then(|mut streams| streams.flush(emit));
    Ok(())
}

fn read_header(lines: &mut Lines) -> Result<Layout, ImportError> {
    let mut bytes_read = 0;
    while let Some(line) = lines.next()?.filter(|_| bytes_read < START_BYTES) {
        refused::unmarked_utf16(line.text)?;
        if let Some(layout) = Layout::find(line.text, HEADER_WORDS, is_header) {
            return Ok(layout);
        }
        bytes_read += line.text.len() as u64 + 1;
    }
    Err(match bytes_read {
        0 => ImportError::NoFrames,
        _ => ImportError::NO_HEADER,
    })
}
