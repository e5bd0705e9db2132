//! Shares a terminal with the recorded command.
//!
//! The view takes the bottom rows, and the rest is made the scrolling region. What the command
//! prints scrolls there as usual and stays in the history, which an alternate screen would lose.

use std::{
    env,
    io::{self, IsTerminal, Write},
    sync::{Arc, Mutex},
    thread,
};

use frametare_record::{Controller, StopKind};
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::Buffer,
    crossterm::{
        event::{self, KeyCode, KeyModifiers},
        terminal,
    },
    layout::Rect,
};

const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
const WHOLE_SCREEN_SCROLLS: &str = "\x1b[r";
const CURSOR_DOWN: &str = "\x1b[B";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct Terminal {
    has_keys: bool,
    /// Where the view is.
    area: Arc<Mutex<Rect>>,
}

impl Terminal {
    /// `None` unless standard error is a terminal that we may draw on. It takes the keyboard only if it has a controller for the keys.
    pub fn open(for_keys: Option<Controller>) -> Option<Self> {
        let is_usable = io::stderr().is_terminal()
            && env::var_os("TERM").is_none_or(|name| name != "dumb")
            && is_foreground();
        if !is_usable || terminal::size().ok()?.1 < 8 {
            return None;
        }
        let for_keys = for_keys.filter(|_| io::stdin().is_terminal() && take_keys().is_ok());
        let has_keys =
            for_keys.map(|controller| thread::spawn(move || read_keys(&controller))).is_some();
        let area = Arc::default();
        #[cfg(unix)]
        if !has_keys {
            leave_screen_at_ctrl_z(Arc::clone(&area)).ok()?;
        }
        Some(Self { has_keys, area })
    }

    pub fn has_keys(&self) -> bool {
        self.has_keys
    }

    pub fn draw(&mut self, height: u16, render: impl FnOnce(&mut Buffer)) {
        let (Ok((columns, rows)), Ok(mut old_area)) = (terminal::size(), self.area.lock()) else {
            return;
        };
        if !is_foreground() {
            return;
        }
        // It never shrinks, which would leave its old top behind, and takes two thirds at most.
        let height = height.max(old_area.height).min(rows - rows.div_ceil(3));
        let area = Rect::new(0, rows - height, columns, height);
        let mut bytes = Vec::new();
        if area != *old_area {
            // Make room below the cursor, scrolling if need be. `ESC D` keeps the column.
            let room = format!("{}\x1b[{height}A", "\x1bD".repeat(height.into()));
            _ = write!(
                bytes,
                "{}{room}{SAVE_CURSOR}\x1b[1;{}r{RESTORE_CURSOR}",
                release(),
                area.top()
            );
            *old_area = area;
        }
        let mut buffer = Buffer::empty(area);
        render(&mut buffer);
        // Every cell each time, since the command may have cleared the screen.
        let mut unlike = Buffer::empty(area);
        unlike.content.iter_mut().for_each(|cell| _ = cell.set_symbol("\u{fffd}"));
        bytes.extend(SAVE_CURSOR.bytes());
        _ = CrosstermBackend::new(&mut bytes).draw(unlike.diff(&buffer).into_iter());
        bytes.extend(RESTORE_CURSOR.bytes());
        // In one write, so that the command's output cannot land in the middle.
        _ = io::stderr().write_all(&bytes);
    }
}

/// Gives the whole screen back, and clears all below the cursor, where the view is.
fn release() -> String {
    // From the next line: cleared from its very top, a screen is kept in some terminals' history.
    format!(
        "{SAVE_CURSOR}{WHOLE_SCREEN_SCROLLS}{RESTORE_CURSOR}{CURSOR_DOWN}\r{CLEAR_BELOW}{RESTORE_CURSOR}"
    )
}

fn clear(area: &Mutex<Rect>) {
    if area.lock().is_ok_and(|mut area| !std::mem::take(&mut *area).is_empty()) {
        _ = io::stderr().write_all(release().as_bytes());
    }
}

/// The shell would otherwise be left in our scrolling region.
#[cfg(unix)]
fn leave_screen_at_ctrl_z(area: Arc<Mutex<Rect>>) -> io::Result<()> {
    use signal_hook::{consts::SIGTSTP, iterator::Signals, low_level};
    let mut signals = Signals::new([SIGTSTP])?;
    thread::spawn(move || {
        for signal in &mut signals {
            clear(&area);
            _ = low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

impl Drop for Terminal {
    fn drop(&mut self) {
        clear(&self.area);
        _ = terminal::disable_raw_mode();
    }
}

/// A job in the background must leave the terminal alone.
#[cfg(unix)]
fn is_foreground() -> bool {
    rustix::termios::tcgetpgrp(io::stderr()) == Ok(rustix::process::getpgrp())
}

#[cfg(windows)]
fn is_foreground() -> bool {
    ratatui::crossterm::ansi_support::supports_ansi()
}

fn take_keys() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    // Raw mode goes too far for a terminal that is shared: the command needs its newlines and its Ctrl-C.
    #[cfg(unix)]
    {
        use rustix::termios::{
            InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, tcgetattr,
            tcsetattr,
        };
        let mut modes = tcgetattr(io::stdin())?;
        modes.input_modes |= InputModes::ICRNL;
        modes.output_modes |= OutputModes::OPOST;
        modes.local_modes |= LocalModes::ISIG;
        // Ctrl-Z would leave the shell in our scrolling region.
        modes.special_codes[SpecialCodeIndex::VSUSP] = libc::_POSIX_VDISABLE;
        tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
    }
    Ok(())
}

fn read_keys(controller: &Controller) {
    while let Ok(input) = event::read() {
        let Some(key) = input.as_key_press_event() else { continue };
        match (key.code, key.modifiers) {
            (KeyCode::Char('m'), _) => controller.mark(&controller.next_marker_name()),
            // Only on Windows is it a key, and there the command does not get it.
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => controller.stop(StopKind::Request),
            _ => {}
        }
    }
}
