//! Hears from an app's X server when it has shown each frame. Any client may listen to another's window.

use std::{
    ffi::OsStr,
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    thread,
    time::Duration,
};

use frametare_link::protocol::{X11Present, since_boot};
use rustix::time::{ClockId, clock_gettime};
use x11rb::{
    connection::Connection,
    protocol::{
        Event,
        present::{CompleteKind, CompleteMode, ConnectionExt, EventMask},
    },
};

const READ_INTERVAL: Duration = Duration::from_millis(50);
const MAX_QUEUED: usize = 4096;

/// A frame, with the time since boot at which it was shown. That is `None` if it was skipped.
pub type Completion = (X11Present, Option<Duration>);

/// A thread has the connection, since a server that has stopped would hold a caller up. It ends once this is dropped.
pub struct PresentWatch {
    windows: SyncSender<u32>,
    completions: Receiver<Completion>,
}

impl PresentWatch {
    pub fn start(pid: u32) -> Option<Self> {
        let variables = procfs::process::Process::new(pid.try_into().ok()?).ok()?.environ().ok()?;
        let display = variables.get(OsStr::new("DISPLAY"))?.to_str()?.to_owned();
        let (windows, new_windows) = mpsc::sync_channel(MAX_QUEUED);
        let (completed, completions) = mpsc::sync_channel(MAX_QUEUED);
        thread::Builder::new()
            .name("x11".into())
            .spawn(move || listen(&display, &new_windows, &completed))
            .ok()?;
        Some(Self { windows, completions })
    }

    pub fn add_window(&self, window: u32) {
        _ = self.windows.try_send(window);
    }

    pub fn completions(&self) -> impl Iterator<Item = Completion> {
        self.completions.try_iter()
    }
}

fn listen(
    display: &str,
    new_windows: &Receiver<u32>,
    completed: &SyncSender<Completion>,
) -> Option<()> {
    let (server, _) = x11rb::connect(Some(display)).ok()?;
    server.present_query_version(1, 0).ok()?.reply().ok()?;
    loop {
        match new_windows.recv_timeout(READ_INTERVAL) {
            Ok(window) => {
                server
                    .present_select_input(
                        server.generate_id().ok()?,
                        window,
                        EventMask::COMPLETE_NOTIFY,
                    )
                    .ok()?;
                server.flush().ok()?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }
        // The error for a window that has gone comes as an event too.
        while let Some(event) = server.poll_for_event().ok()? {
            if let Event::PresentCompleteNotify(event) = event
                && event.kind == CompleteKind::PIXMAP
            {
                let monotonic = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
                let shown = since_boot()
                    .saturating_sub(monotonic)
                    .saturating_add(Duration::from_micros(event.ust));
                let frame = X11Present { window: event.window, serial: event.serial };
                _ = completed
                    .try_send((frame, (event.mode != CompleteMode::SKIP).then_some(shown)));
            }
        }
    }
}
