//! How a program follows a recording.

use std::time::Duration;

use frametare_core::{Event, Info, Row};

use crate::source::Notice;

/// Follows a recording, on the recorder's thread. A slow method delays the recorder. `()` ignores everything.
pub trait Observer {
    /// There is something to tell the user.
    fn on_notice(&mut self, _notice: Notice) {}

    /// The recording has this account of what is recorded.
    fn on_info(&mut self, _info: &Info) {}

    /// The source is ready, and the recording's time has started.
    fn on_start(&mut self) {}

    /// An event is about to become rows.
    fn on_event(&mut self, _event: &Event) {}

    /// A row has gone into the recording. Warnings come as [`Row::Note`].
    fn on_row(&mut self, _row: Row) {}

    /// The time from which [`Observer::on_tick`] is due.
    fn next_tick(&self) -> Duration {
        Duration::MAX
    }

    /// Whether the recorder must wake for a tick. Otherwise the tick waits until it wakes anyway, within a second.
    fn wakes_for_ticks(&self) -> bool {
        false
    }

    /// A tick is due. Every slot that has ended by `now` has been published.
    fn on_tick(&mut self, _now: Duration) {}

    /// Nothing more goes into the recording. A launched command is stopped next.
    fn on_end(&mut self) {}
}

impl Observer for () {}
