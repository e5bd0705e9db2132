//! Where a capture's events go, and the time zero that they count from.

use std::{cell::RefCell, time::Duration};

use frametare_core::{Event, Loss, NoteKind};
use tokio::sync::SetOnce;

use super::error::IosError;
use crate::sources::phone::{PhoneInfo, device_back_note};

const MAX_NOTED_ERRORS: usize = 8;
const MAX_EARLY_NOTES: usize = 8;

/// Reports that the first sample has arrived.
#[derive(Clone, Debug)]
pub struct Ready {
    /// When the sample arrived, on the caller's clock. The times of all events count from here.
    pub at: Duration,
    /// The time from the call that started sampling to the first sample.
    pub first_response: Duration,
    pub device: PhoneInfo,
}

/// What a capture delivers, in this order. Only `Events` comes more than once.
#[derive(Clone, Debug)]
pub enum Update {
    /// The first connection is open.
    Connected(PhoneInfo),
    Ready(Ready),
    Events(Vec<Event>),
}

/// The tasks of one capture share this, on one thread.
pub struct Output<'a> {
    pub now: &'a dyn Fn() -> Duration,
    deliver: RefCell<&'a mut dyn FnMut(Update)>,
    pub ready: SetOnce<Ready>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// What is delivered at time zero: the metrics, and the warnings from before.
    first_events: Vec<Event>,
    early_notes: usize,
    early_loss: Option<Loss>,
    /// The errors noted since the last sample, so that each retry does not repeat them. `None`
    /// while samples arrive.
    noted_errors: Option<Vec<String>>,
}

impl<'a> Output<'a> {
    pub fn new(
        now: &'a dyn Fn() -> Duration,
        deliver: &'a mut dyn FnMut(Update),
        first_events: Vec<Event>,
    ) -> Self {
        let state = State { first_events, ..State::default() };
        Self { now, deliver: deliver.into(), ready: SetOnce::new(), state: state.into() }
    }

    /// When the first sample came, on the caller's clock.
    pub fn time_zero(&self) -> Option<Duration> {
        self.ready.get().map(|ready| ready.at)
    }

    /// The recording's time, which is 0 until the first sample.
    pub fn elapsed(&self) -> Duration {
        self.time_zero().map_or(Duration::ZERO, |zero| (self.now)().saturating_sub(zero))
    }

    /// The main connection is open, for the first time or again.
    pub fn on_connected(&self, device: &PhoneInfo) {
        if !self.ready.initialized() {
            self.deliver.borrow_mut()(Update::Connected(device.clone()));
        }
    }

    /// The main channel has given a sample. `ready` is called for the first.
    pub fn on_sample(&self, ready: impl FnOnce() -> Ready) {
        let mut state = self.state.borrow_mut();
        let mut deliver = self.deliver.borrow_mut();
        if !self.ready.initialized() {
            let ready = ready();
            _ = self.ready.set(ready.clone());
            deliver(Update::Ready(ready));
            let mut events = std::mem::take(&mut state.first_events);
            events.extend(state.early_loss.take().map(Event::Loss));
            deliver(Update::Events(events));
        } else if state.noted_errors.take().is_some() {
            deliver(Update::Events(vec![device_back_note(self.elapsed())]));
        }
    }

    /// Samples from before time zero are not in the recording, but losses and warnings are.
    pub fn send(&self, events: Vec<Event>) {
        if events.is_empty() {
            return;
        } else if self.ready.initialized() {
            return self.deliver.borrow_mut()(Update::Events(events));
        }
        let mut state = self.state.borrow_mut();
        for event in events {
            match event {
                Event::Loss(loss) => {
                    state.early_loss.get_or_insert(Loss { count: 0, ..loss }).count += 1
                }
                Event::Note(_) if state.early_notes < MAX_EARLY_NOTES => {
                    state.early_notes += 1;
                    state.first_events.push(event);
                }
                _ => {}
            }
        }
    }

    /// The main connection has failed, and will be made again.
    pub fn note_error(&self, error: &IosError) {
        let message = error.to_string();
        let mut state = self.state.borrow_mut();
        let noted = state.noted_errors.get_or_insert_default();
        if !noted.contains(&message) && noted.len() < MAX_NOTED_ERRORS {
            let at = self.elapsed();
            let text = format!("at {:.1} s, {message}", at.as_secs_f64());
            noted.push(message);
            drop(state);
            self.send(vec![Event::note(at, text, NoteKind::DeviceAway)]);
        }
    }
}
