//! Reads PresentMon's output while it is being written.

use std::io::Read;

use encoding_rs::UTF_8;
use frametare_core::Event;

use crate::{
    ImportError,
    lines::Lines,
    presentmon::{self, Parser, Survey},
    table::{HEADER_WITHIN_BYTES, Layout, Rows},
    text,
};

/// Reads PresentMon's output to its end, and delivers each frame as soon as its row is whole.
///
/// Only the processes for which `is_wanted` says yes are kept. A frame's `at` is the sum of its
/// stream's frame times so far. A row that cannot be read is delivered as an error, and skipped.
///
/// # Errors
/// If the output has no header, has an endless line, or cannot be read.
pub fn read_presentmon_output(
    mut output: impl Read,
    is_wanted: &mut dyn FnMut(u32) -> bool,
    deliver: &mut dyn FnMut(Result<Event, String>),
) -> Result<(), ImportError> {
    let mut start = Vec::new();
    output.by_ref().take(64).read_to_end(&mut start)?;
    let encoding = text::marked_encoding(&start).unwrap_or(UTF_8);
    let mut lines = Lines::new((&start[..]).chain(output), encoding, b'\n');
    let layout = read_header(&mut lines)?;
    let pid_column = layout.columns.find("ProcessID");
    let pid_column = pid_column.ok_or(ImportError::NotALog("it has no ProcessID column"))?;
    let mut parser = Parser::new(&layout.columns, Survey::of_live_output(), None)?;
    let mut rows = Rows::new(layout, lines)?;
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
        match row.text(pid_column).parse() {
            Ok(pid) if is_wanted(pid) => {
                let pushed = parser.push(&row, &mut |event| {
                    deliver(Ok(event));
                    Ok(())
                });
                pushed.err().into_iter().for_each(|error| deliver(Err(error.to_string())));
            }
            // Another process's frame, or a message of PresentMon's own.
            _ => {}
        }
    }
    _ = parser.streams.flush(&mut |event| {
        deliver(Ok(event));
        Ok(())
    });
    Ok(())
}

fn read_header(lines: &mut Lines<impl Read>) -> Result<Layout, ImportError> {
    let mut bytes_read = 0;
    while let Some(line) = lines.next()?.filter(|_| bytes_read < HEADER_WITHIN_BYTES) {
        if let Some(layout) = Layout::find(line.text, presentmon::is_header) {
            return Ok(layout);
        }
        bytes_read += line.text.len() as u64 + 1;
    }
    Err(match bytes_read {
        0 => ImportError::NoFrames,
        _ => ImportError::NotALog("no header row with a frame-time column was found"),
    })
}
