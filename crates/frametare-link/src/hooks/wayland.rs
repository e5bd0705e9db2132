//! Listens on an app's Wayland connection, for the times of its frames and of its input.
//!
//! Our objects have an event queue of their own, which the app's reads fill. So there is no thread, and no
//! round trip. A compositor sends input to every keyboard and pointer of the client that has the focus.
#![allow(unsafe_code)]

use std::{
    sync::{Mutex, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use wayland_client::{
    Connection, Dispatch, EventQueue, Proxy, QueueHandle, WEnum,
    backend::{Backend, ObjectId},
    protocol::{
        wl_keyboard::{self, KeyState, WlKeyboard},
        wl_pointer::{self, ButtonState, WlPointer},
        wl_registry::{self, WlRegistry},
        wl_seat::{self, Capability, WlSeat},
        wl_surface::WlSurface,
    },
};
use wayland_protocols::wp::presentation_time::client::{
    wp_presentation::{self, WpPresentation},
    wp_presentation_feedback::{self, WpPresentationFeedback},
};

use super::{input, overlay, watched_threads::ARE_WAITS_SEEN, writer::Attachment};
use crate::{
    os,
    ring::Key,
    state::lock,
    wire::{self, AppTime, Message, Outcome},
};

/// A compositor need not answer for a window that is hidden, and each question takes memory until it does.
const MAX_UNANSWERED: usize = 1024;

static DISPLAYS: Mutex<Vec<Display>> = Mutex::new(Vec::new());

struct Display {
    address: usize,
    connection: Connection,
    queue: EventQueue<Listener>,
    registry: WlRegistry,
    listener: Listener,
}

#[derive(Default)]
struct Listener {
    /// The numbers of the globals to bind, each with whether it is a seat. To bind one that has gone would end the app.
    offered: Vec<(u32, bool)>,
    presentation: Option<WpPresentation>,
    clock: Option<libc::clockid_t>,
    unanswered: usize,
    /// Those that are held down.
    modifiers: u8,
}

/// What a seat had at its last report.
struct Devices(Mutex<Capability>);

/// # Safety
/// `address` is a live `wl_display`.
pub(super) unsafe fn attach(address: usize) {
    let mut displays = lock(&DISPLAYS);
    // Without the preloaded library, nothing would say when the display is closed.
    if !ARE_WAITS_SEEN.load(Relaxed) || displays.iter().any(|display| display.address == address) {
        return;
    }
    // SAFETY: the display is live, and `detach` drops all this before it is closed.
    let connection =
        Connection::from_backend(unsafe { Backend::from_foreign_display(address as _) });
    let queue = connection.new_event_queue();
    let registry = connection.display().get_registry(&queue.handle(), ());
    displays.push(Display { address, connection, queue, registry, listener: Listener::default() });
}

/// The app is about to close this display.
pub(super) fn detach(address: usize) {
    let mut displays = lock(&DISPLAYS);
    displays.extract_if(.., |display| display.address == address).for_each(drop);
}

/// The app has read from this display. If another thread is here, the events wait for the next call.
pub(super) fn take_events(address: usize) {
    if let Ok(mut displays) = DISPLAYS.try_lock() {
        displays
            .iter_mut()
            .filter(|display| display.address == address)
            .for_each(Display::dispatch);
    }
}

/// Asks about the surface's next commit.
///
/// # Safety
/// `surface` is a live `wl_surface` of that display.
pub(super) unsafe fn ask_for_feedback(address: usize, surface: usize, id: u32) {
    let mut displays = lock(&DISPLAYS);
    let Some(display) = displays.iter_mut().find(|display| display.address == address) else {
        return;
    };
    display.dispatch();
    let Listener { presentation: Some(presentation), unanswered, .. } = &mut display.listener
    else {
        return;
    };
    // SAFETY: see above.
    let surface = unsafe { ObjectId::from_ptr(WlSurface::interface(), surface as _) };
    if let Ok(surface) = surface.and_then(|id| WlSurface::from_id(&display.connection, id))
        && *unanswered < MAX_UNANSWERED
    {
        *unanswered += 1;
        presentation.feedback(&surface, &display.queue.handle(), id);
    }
}

impl Display {
    fn dispatch(&mut self) {
        // An error is the app's connection's, and the app will meet it.
        _ = self.queue.dispatch_pending(&mut self.listener);
        for (number, is_seat) in std::mem::take(&mut self.listener.offered) {
            let queue = &self.queue.handle();
            if is_seat {
                self.registry.bind::<WlSeat, _, _>(
                    number,
                    1,
                    queue,
                    Devices(Capability::empty().into()),
                );
            } else {
                self.listener.presentation = Some(self.registry.bind(number, 1, queue, ()));
            }
        }
    }
}

impl Dispatch<WlRegistry, ()> for Listener {
    fn event(
        own: &mut Self,
        _: &WlRegistry,
        event: wl_registry::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match event {
            wl_registry::Event::Global { name, interface, .. }
                if interface == "wl_seat" || interface == "wp_presentation" =>
            {
                own.offered.push((name, interface == "wl_seat"));
            }
            wl_registry::Event::GlobalRemove { name } => {
                own.offered.retain(|(other, _)| *other != name)
            }
            _ => {}
        }
    }
}

impl Dispatch<WpPresentation, ()> for Listener {
    fn event(
        own: &mut Self,
        _: &WpPresentation,
        event: wp_presentation::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wp_presentation::Event::ClockId { clk_id } = event {
            own.clock = Some(clk_id as _);
        }
    }
}

impl Dispatch<WpPresentationFeedback, u32> for Listener {
    fn event(
        own: &mut Self,
        _: &WpPresentationFeedback,
        event: wp_presentation_feedback::Event,
        id: &u32,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        let shown = match event {
            wp_presentation_feedback::Event::Presented {
                tv_sec_hi, tv_sec_lo, tv_nsec, ..
            } => {
                let seconds = u64::from(tv_sec_hi) << 32 | u64::from(tv_sec_lo);
                Some(
                    Duration::from_secs(seconds)
                        .saturating_add(Duration::from_nanos(tv_nsec.into())),
                )
            }
            wp_presentation_feedback::Event::Discarded => None,
            _ => return,
        };
        own.unanswered = own.unanswered.saturating_sub(1);
        let Some(writer) = Attachment::get().and_then(Attachment::writer) else { return };
        let outcome = match (shown, own.clock.and_then(os::read_clock)) {
            (None, _) => Outcome::Discarded,
            // The compositor's clock may drift from ours, so only the time since then is taken from it.
            (Some(shown), Some(now)) => {
                let later_ns =
                    (wire::ns(shown) as AppTime).saturating_sub(wire::ns(now) as AppTime);
                Outcome::Displayed { at: writer.time_of(Instant::now()).saturating_add(later_ns) }
            }
            (Some(_), None) => return,
        };
        writer.push(&Message::Outcome { id: *id, outcome });
    }
}

impl Dispatch<WlSeat, Devices> for Listener {
    fn event(
        _: &mut Self,
        seat: &WlSeat,
        event: wl_seat::Event,
        devices: &Devices,
        _: &Connection,
        queue: &QueueHandle<Self>,
    ) {
        if let wl_seat::Event::Capabilities { capabilities: WEnum::Value(now) } = event {
            let added = now.difference(std::mem::replace(&mut lock(&devices.0), now));
            if added.contains(Capability::Keyboard) {
                seat.get_keyboard(queue, ());
            }
            if added.contains(Capability::Pointer) {
                seat.get_pointer(queue, ());
            }
        }
    }
}

impl Dispatch<WlKeyboard, ()> for Listener {
    fn event(
        own: &mut Self,
        _: &WlKeyboard,
        event: wl_keyboard::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match event {
            wl_keyboard::Event::Modifiers { mods_depressed, mods_latched, .. } => {
                own.modifiers = (mods_depressed | mods_latched) as u8;
            }
            wl_keyboard::Event::Key { time, key, state, .. } => {
                let is_down = state == WEnum::Value(KeyState::Pressed);
                if is_down {
                    input::send(time, None);
                }
                // X11's codes are the kernel's, plus 8.
                if let Ok(code) = key.saturating_add(8).try_into() {
                    overlay::note_key(Key { code, modifiers: own.modifiers }, is_down, time);
                }
            }
            _ => {}
        }
    }
}

impl Dispatch<WlPointer, ()> for Listener {
    fn event(
        _: &mut Self,
        _: &WlPointer,
        event: wl_pointer::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wl_pointer::Event::Button {
            time, state: WEnum::Value(ButtonState::Pressed), ..
        } = event
        {
            input::send(time, None);
        }
    }
}
