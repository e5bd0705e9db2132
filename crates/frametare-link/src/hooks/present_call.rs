//! A present call whose frame gets values later, with `--gpu-time` or `--latency`.
#![allow(unsafe_code)]

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{
    input,
    split::Present,
    wanted::{wants_gpu_time, wants_latency},
    wayland,
    writer::writer_of_frames,
};
use crate::wire::{Message, Outcome, X11Present, ns};

/// What a window is to its window system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NativeWindow {
    /// With its id.
    X11(u32),
    /// See [`WaylandSurface`].
    Wayland(WaylandSurface),
}

/// The addresses of a `wl_display` and of one of its `wl_surface`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaylandSurface {
    display: usize,
    surface: usize,
}

impl WaylandSurface {
    /// Starts to listen on the display.
    ///
    /// # Safety
    /// Both are live, and the surface still is at each [`PresentCall::ask_display`] for it.
    pub unsafe fn new(display: usize, surface: usize) -> Self {
        // SAFETY: see above.
        unsafe { wayland::attach(display) };
        Self { display, surface }
    }
}

/// One window's part in a present call.
#[derive(Clone, Copy)]
pub struct PresentCall {
    id: u32,
    /// When the app made the call.
    pub called: Instant,
}

impl PresentCall {
    /// For a call that is about to present so many windows. `None` unless the recording wants its values.
    #[inline]
    pub fn begin(window_count: u32) -> Option<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let is_wanted = (wants_gpu_time() || wants_latency()) && writer_of_frames().is_some();
        is_wanted
            .then(|| Self { id: NEXT_ID.fetch_add(window_count, Relaxed), called: Instant::now() })
    }

    /// The part of the window with this index.
    pub fn of_window(self, index: usize) -> Self {
        Self { id: self.id.wrapping_add(index as u32), ..self }
    }

    /// Asks the display to say when it shows the frame. It must come before the call.
    pub fn ask_display(self, window: NativeWindow) {
        if let NativeWindow::Wayland(WaylandSurface { display, surface }) = window
            && wants_latency()
        {
            // SAFETY: whoever made the surface has promised that.
            unsafe { wayland::ask_for_feedback(display, surface, self.id) };
        }
    }

    /// It must come before [`Present::send`]. `number` counts the window's presents from 1.
    pub fn send(self, present: &Present, window: Option<NativeWindow>, number: u32) {
        let Some(writer) = writer_of_frames() else { return };
        input::note_present();
        let x11 = match window {
            Some(NativeWindow::X11(window)) if wants_latency() => {
                Some(X11Present { window, serial: number })
            }
            _ => None,
        };
        let (called, frame) = (writer.time_of(self.called), writer.time_of(present.at));
        writer.push(&Message::PresentCall { id: self.id, frame, called, x11 });
    }

    /// Gives the frame the GPU's busy time.
    pub fn gpu_was_busy(self, time: Duration) {
        self.send_outcome(Outcome::GpuBusy { ns: ns(time) });
    }

    /// Gives the frame the moment at which the GPU finished it.
    pub fn gpu_was_done(self, at: Instant) {
        self.send_outcome(Outcome::GpuAfterPresent {
            ns: ns(at.saturating_duration_since(self.called)),
        });
    }

    /// Gives the frame further time for which the app may have waited for the GPU.
    pub fn gpu_was_awaited(self, time: Duration) {
        self.send_outcome(Outcome::GpuAwaited { ns: ns(time) });
    }

    fn send_outcome(self, outcome: Outcome) {
        writer_of_frames()
            .inspect(|writer| writer.push(&Message::Outcome { id: self.id, outcome }));
    }
}
