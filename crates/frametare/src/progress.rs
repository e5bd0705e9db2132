//! What the user sees while recording: a live view in a terminal, and plain lines elsewhere.

mod live;
mod recent;
mod terminal;

use std::{path::Path, time::Duration};

use frametare_core::{Info, Row};
use frametare_record::{Controller, Notice, Observer, Request};
use frametare_report::LiveFrames;

use self::{recent::Recent, terminal::Terminal};
use crate::{live::LivePage, output};

enum Display {
    Quiet,
    Plain,
    Live(Terminal),
}

pub struct Progress {
    is_quiet: bool,
    controller: Controller,
    display: Display,
    /// A command that we launch may read the keyboard.
    has_command: bool,
    recent: Recent,
    frames: LiveFrames,
    page: Option<LivePage>,
    /// How many whole seconds have been shown.
    seconds: u64,
}

impl Progress {
    pub fn new(
        path: &Path,
        request: &Request,
        is_quiet: bool,
        controller: Controller,
        page: Option<LivePage>,
    ) -> Self {
        let recent = Recent::new(&path.display().to_string(), request.duration);
        Self {
            is_quiet,
            controller,
            display: Display::Quiet,
            has_command: !request.command.is_empty(),
            recent,
            frames: LiveFrames::default(),
            page,
            seconds: 0,
        }
    }

    /// After the recording, whose file this is.
    pub fn end_live_page(self, file: Option<&Path>) {
        self.page.into_iter().for_each(|page| page.end(file));
    }

    fn draw_live_view(&mut self, now: Duration) {
        if let Display::Live(terminal) = &mut self.display {
            let (has_keys, figures) = (terminal.has_keys(), self.frames.figures(None, now));
            let view = live::View { recent: &self.recent, figures, now, has_keys };
            terminal.draw(view.height(), |buffer| view.render(buffer));
        }
    }

    fn print_line(&self) {
        let lines = self.recent.lines().take(8);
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

    fn on_info(&mut self, info: &Info) {
        self.frames.set_info(info);
        self.page.iter().for_each(|page| page.set_info(info));
    }

    fn on_start(&mut self) {
        self.page.iter().for_each(|page| output::say(&format!("the live page is at {}", page.url)));
        if self.is_quiet {
            return;
        }
        let for_keys = (!self.has_command).then(|| self.controller.clone());
        self.display = Terminal::open(for_keys).map_or(Display::Plain, Display::Live);
        if let Display::Plain = self.display {
            output::say(&format!("recording to {}", self.recent.file));
        }
        self.draw_live_view(Duration::ZERO);
    }

    fn on_row(&mut self, row: Row) {
        self.page.iter_mut().for_each(|page| page.push(row.clone()));
        if let Display::Live(_) = self.display {
            self.frames.push(&row);
        }
        // A warning is no progress: a run that has gone wrong should say so at once.
        if let Row::Note(note) = row {
            output::warn(&[note.text]);
        } else if !self.is_quiet {
            self.recent.push(row);
        }
    }

    fn next_tick(&self) -> Duration {
        if self.is_quiet && self.page.is_none() {
            Duration::MAX
        } else {
            Duration::from_secs(self.seconds + 1)
        }
    }

    fn wakes_for_ticks(&self) -> bool {
        matches!(self.display, Display::Live(_))
    }

    fn on_tick(&mut self, now: Duration) {
        self.seconds = now.as_secs();
        self.recent.end_second();
        self.page.iter_mut().for_each(|page| page.hand_over(now));
        if let Display::Plain = self.display {
            self.print_line();
        }
        self.draw_live_view(now);
    }

    fn on_end(&mut self) {
        self.display = Display::Quiet;
        self.page.iter().for_each(LivePage::begin_ending);
    }
}
