//! One process's messages on their way to the recorder, from a socket or from a ring.

use std::time::{Duration, Instant};

use frametare_core::{Event, Exit};
use frametare_link::protocol::{AppTime, Message, Name, Purpose};

use super::{decoder::Decoder, ends::Activity, hooked::Hooked, hub::Hub, idle::Look};

pub(super) struct Connection {
    pub pid: u32,
    hub: Hub,
    decoder: Decoder,
    events: Vec<Event>,
    /// `None` unless its frames give way to others of the same process.
    hooked: Option<Hooked>,
    activity: Activity,
    is_closed: bool,
    /// Whether its frames get values that no other source has, and so stay beside the app's own.
    has_timed_frames: bool,
    /// How the process said that it would end.
    pub said: Option<Exit>,
}

impl Connection {
    /// With `is_there` false, `pid` is an id in another namespace.
    pub fn open(hub: &Hub, pid: u32, is_there: bool) -> Self {
        let mut decoder = Decoder::new(pid, hub.clock(), hub.0.names.clone());
        decoder.call_stacks.name = hub.0.stacks.get().map(|stacks| stacks.name_caller.clone());
        hub.0.ends.open(pid, is_there);
        let activity = Activity { alive_at: Duration::ZERO, has_sent: false, has_drawn: false };
        Self {
            pid,
            hub: hub.clone(),
            decoder,
            events: Vec::new(),
            hooked: None,
            activity,
            is_closed: false,
            has_timed_frames: false,
            said: None,
        }
    }

    pub fn take(&mut self, message: Message, arrived: Duration) {
        match message {
            Message::Hooks(purpose) if purpose != Purpose::RequestedWithFrames => {
                self.hooked.get_or_insert_with(|| Hooked::new(purpose));
            }
            Message::Frame { .. } | Message::SplitFrame { .. } | Message::FramesFollow { .. }
                if !self.activity.has_drawn =>
            {
                self.activity.has_drawn = true;
                self.hub.0.first_frame_at.get_or_init(Instant::now);
                if self.hooked.is_none() {
                    self.hub.0.frame_sources.add(self.pid);
                }
            }
            Message::PresentCall { .. } => self.has_timed_frames = true,
            Message::Goodbye => self.said = Some(Exit::Status(0)),
            Message::Failed(status) => self.said = Some(Exit::Status(status.into())),
            _ => {}
        }
        self.decoder.decode(message, arrived, &mut self.events);
    }

    /// See [`Decoder::threads_silent_since`].
    pub fn threads_silent_since(&self, time: AppTime) -> Vec<u32> {
        self.decoder.threads_silent_since(time)
    }

    /// See [`Decoder::stream_name`].
    pub fn stream_name(&self, name: &Name) -> Option<String> {
        self.decoder.stream_name(name)
    }

    pub fn take_look(&mut self, look: Look, now: Duration) {
        self.decoder.take_look(look, now, &mut self.events);
    }

    /// See [`Decoder::report_rests`].
    pub fn report_rests(&mut self, waiting: &[(u32, AppTime)], now: Duration, is_last: bool) {
        self.decoder.report_rests(waiting, now, is_last, &mut self.events);
    }

    pub fn add_event(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn drop_last_event(&mut self) {
        self.events.pop();
    }

    pub fn waiting_events(&self) -> &[Event] {
        &self.events
    }

    /// What the process's own clock reads at this time of the recording's.
    pub fn app_time_of(&self, time: Duration) -> AppTime {
        self.decoder.app_time_of(time)
    }

    /// When the process last showed that it ran.
    pub fn alive_at(&self) -> Duration {
        self.activity.alive_at.max(self.decoder.alive_at())
    }

    pub fn note_alive_at(&mut self, time: Duration) {
        self.activity.alive_at = self.activity.alive_at.max(time);
    }

    /// Gives the recorder the events so far, except those that must be held. With `is_last`, none is held.
    pub fn deliver(&mut self, is_last: bool) {
        let events = std::mem::take(&mut self.events);
        self.activity.has_sent |= events.iter().any(|event| event.measured_at().is_some());
        self.activity.alive_at = self.alive_at();
        if !self.is_closed {
            self.hub.0.ends.note(self.pid, self.activity);
        }
        let Some(hooked) = &mut self.hooked else { return self.hub.send(events) };
        let state = &self.hub.0;
        self.hub.send(hooked.push(events, state.clock.now()));
        if is_last || hooked.has_waited(state.clock.now(), state.frame_sources.is_any_slow()) {
            let gives_way = !self.has_timed_frames && state.frame_sources.contains(self.pid);
            hooked.release(gives_way, &state.sink);
        }
    }

    pub fn is_holding(&self) -> bool {
        self.hooked.as_ref().is_some_and(Hooked::is_holding)
    }

    /// Nothing more will come. Events that are held still need [`Self::deliver`].
    pub fn close(&mut self) {
        self.deliver(false);
        self.is_closed = true;
        self.decoder.release_gauges();
        self.hub.0.ends.close(self.pid, self.said);
    }
}
