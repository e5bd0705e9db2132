//! Puts a frame's breakdown together from the messages that follow the frame.

use std::{sync::Arc, time::Duration};

use frametare_core::{Breakdown, Cause, Event, Stream, ViewTime};
use frametare_link::protocol::{AppTime, Message};

/// The most views of one frame. The HUD sends four.
const MAX_VIEWS: usize = 64;

#[derive(Default)]
pub(super) struct Breakdowns(Option<LastFrame>);

struct LastFrame {
    presented: AppTime,
    at: Duration,
    stream: Arc<Stream>,
    views: Vec<ViewTime>,
}

impl Breakdowns {
    /// `presented` is the frame's time on the app's clock, and `at` on the recording's.
    pub fn expect(&mut self, stream: Arc<Stream>, presented: AppTime, at: Duration) {
        self.0 = Some(LastFrame { presented, at, stream, views: Vec::new() });
    }

    /// Takes a view or a breakdown, and ignores one that is not of the last frame.
    pub fn decode(&mut self, message: Message) -> Option<Event> {
        match message {
            Message::View { frame, name, phase, times_ns } => {
                let last = self.0.as_mut();
                let last =
                    last.filter(|last| last.presented == frame && last.views.len() < MAX_VIEWS)?;
                let [own, began, length] = times_ns.map(Duration::from_nanos);
                last.views.push(ViewTime { name: name.to_string(), own, phase, began, length });
                None
            }
            Message::Breakdown { frame, times_ns, invalidations, input_to_present_ns, late } => {
                let LastFrame { at, stream, views, .. } =
                    self.0.take_if(|last| last.presented == frame)?;
                let [drawn, waited, draw, phases @ .., present] =
                    times_ns.map(Duration::from_nanos);
                let breakdown = Breakdown {
                    at,
                    drawn,
                    waited,
                    draw,
                    phases,
                    present,
                    invalidations,
                    input_to_present: input_to_present_ns.map(Duration::from_nanos),
                    late: late.map(|(by_ns, cause)| {
                        (Duration::from_nanos(by_ns), Cause::from_name(&cause))
                    }),
                    views,
                    stages: None,
                };
                Some(Event::Breakdown(stream, breakdown.into()))
            }
            _ => None,
        }
    }
}
