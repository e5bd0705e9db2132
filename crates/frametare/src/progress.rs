//! What the user sees while recording: a live view in a terminal, and plain lines elsewhere.

mod live;
mod recent;
mod terminal;

use std::{path::Path, time::Duration};

use frametare_core::Row;
use frametare_record::{Controller, Notice, Observer};

use self::{recent::Recent, terminal::Terminal};
use crate::output;

enum Display {
    Quiet,
    Plain,
    Live(Terminal),
}

pub struct Progress {
    is_quiet: bool,
    controller: Controller,
    display: Display,
    recent: Recent,
    /// How many whole seconds have been shown.
    seconds: u64,
}

impl Progress {
    pub fn new(
        path: &Path,
        limit: Option<Duration>,
        is_quiet: bool,
        controller: Controller,
    ) -> Self {
        let recent = Recent::new(&path.display().to_string(), limit);
        Self { is_quiet, controller, display: Display::Quiet, recent, seconds: 0 }
    }

    fn draw_live_view(&mut self, now: Duration) {
        if let Display::Live(terminal) = &mut self.display {
            let has_keys = terminal.has_keys();
            terminal.draw(live::height(&self.recent), |buffer| {
                live::render(&self.recent, now, has_keys, buffer)
            });
        }
    }

    fn print_line(&self) {
        let lines = self.recent.lines().filter(|line| !line.is_recorders).take(8);
        let dropped = (self.recent.dropped > 0).then(|| format!("dropped {}", self.recent.dropped));
        let figures = lines.map(|line| format!("{} {}", line.name, line.latest())).chain(dropped);
        output::say(&format!("{} s: {}", self.seconds, Vec::from_iter(figures).join(", ")));
    }
}

impl Observer for Progress {
    fn on_notice(&mut self, notice: Notice) {
        if !(self.is_quiet && matches!(notice, Notice::Progress(_))) {
            output::notify(notice);
        }
    }

    fn on_start(&mut self) {
        if self.is_quiet {
            return;
        }
        self.display =
            Terminal::open(self.controller.clone()).map_or(Display::Plain, Display::Live);
        if let Display::Plain = self.display {
            output::say(&format!("recording to {}", self.recent.file));
        }
        self.draw_live_view(Duration::ZERO);
    }

    fn on_row(&mut self, row: Row) {
        // A warning is no progress: a run that has gone wrong should say so at once.
        if let Row::Note(note, _) = row {
            output::warn(&[note.text]);
        } else if !self.is_quiet {
            self.recent.push(row);
        }
    }

    fn next_tick(&self) -> Duration {
        if self.is_quiet { Duration::MAX } else { Duration::from_secs(self.seconds + 1) }
    }

    fn wakes_for_ticks(&self) -> bool {
        matches!(self.display, Display::Live(_))
    }

    fn on_tick(&mut self, now: Duration) {
        self.seconds = now.as_secs();
        self.recent.end_second();
        if let Display::Plain = self.display {
            self.print_line();
        }
        self.draw_live_view(now);
    }

    fn on_end(&mut self) {
        self.display = Display::Quiet;
    }
}
