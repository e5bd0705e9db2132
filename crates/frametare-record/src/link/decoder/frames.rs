//! Puts a frame's event together from its present, its time and its values.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    Event, Frame, FrameField, IdleEvidence, MAX_FRAME_FIELDS, RecordKinds, Stream, Timing, Unit,
    frame_field::{EVENT_WAIT, INPUT_TO_FRAME},
    stats::millis,
};
use frametare_link::protocol::{Name, Purpose};

use super::{
    Decoder,
    inputs::FrameStart,
    outcomes::{Fate, OpenFrame},
    streams::{Present, Timed, busy_ns},
};
use crate::{
    link::{clock::time_between, split},
    lock::lock,
};

impl Decoder {
    /// Adds the frame's time and its values. Past the limit of streams, it is a loss.
    pub(super) fn frame(
        &mut self,
        name: Name,
        present: &Present,
        frame: Frame,
        arrived: Duration,
        out: &mut Vec<Event>,
    ) -> Event {
        let Some(number) = self.streams.number_of(&name).or_else(|| self.add_stream(name)) else {
            return self.over_limit(arrived, RecordKinds::FRAMES);
        };
        let mut timed = self.streams.present(number, present, frame, &self.time_of(arrived), out);
        // Only GPUI's main thread sends breakdowns, and it always says when a frame was asked for.
        if frame.requested.is_some() {
            self.breakdowns.expect(timed.stream.clone(), present.at, frame.at);
        }
        let sent = self.values.take(present.at).into_iter();
        let mut values =
            Vec::from_iter(sent.map(|sent| (self.field(&sent.name, sent.unit), sent.value)));
        if let Some(time) = timed.frame.time {
            timed.frame.warm_up |= timed
                .times
                .is_some_and(|(before, after)| split::is_overlays_set_up(&before, &after, time));
            let mut parts = timed
                .times
                .map(|(before, after)| {
                    split::frame_values(&before, &after, time, timed.event_wait.unwrap_or_default())
                })
                .unwrap_or_default();
            parts.extend(timed.event_wait.map(|waited| (EVENT_WAIT, millis(waited.min(time)))));
            values.extend(
                parts.into_iter().map(|(field, ms)| (self.field(&field.name, field.unit), ms)),
            );
        }
        self.new_frame = self.open_frame(number, present, &timed);
        if let Some(input) =
            self.new_frame.as_ref().and_then(|frame| time_between(frame.input?, present.at))
        {
            values.push((self.field(&INPUT_TO_FRAME.name, INPUT_TO_FRAME.unit), millis(input)));
        }
        Event::Frame(timed.stream, timed.frame, values)
    }

    /// `None` unless the hooks have sent its present call.
    fn open_frame(
        &mut self,
        stream_number: usize,
        present: &Present,
        timed: &Timed,
    ) -> Option<OpenFrame> {
        let (id, call) = self.outcomes.take_call(present.at)?;
        let start = timed.previous.map(|previous| FrameStart {
            previous,
            call: call.clone(),
            thread: present.times.map(|times| times.thread),
            busy_ns: timed.times.map(busy_ns),
            rest: timed.rest.clone(),
            others_running_ns: present.times.map_or(0, |times| times.others_running_ns),
        });
        if start.is_none() {
            self.inputs.clear();
        }
        Some(OpenFrame {
            id,
            call,
            stream_number,
            stream: timed.stream.clone(),
            at: timed.frame.at,
            is_continuous: timed.previous.is_some() && timed.rest.is_none(),
            input: start.and_then(|start| self.inputs.answer(&start)),
            fate: Fate::Unknown,
        })
    }

    /// `None` past the limit.
    fn add_stream(&mut self, name: Name) -> Option<usize> {
        let own_name = lock(&self.names).claim_stream(&name, self.pid)?;
        let stream = Stream {
            pid: Some(self.pid),
            is_fallback: self
                .purpose
                .is_some_and(|purpose| purpose != Purpose::RequestedWithFrames),
            is_software: self.is_software,
            idle_evidence: match self.purpose {
                _ if self.are_waits_seen => IdleEvidence::Observed,
                None => IdleEvidence::Declared,
                Some(_) => IdleEvidence::None,
            },
            ..Stream::new(own_name, Timing::BetweenPresents)
        };
        Some(self.streams.add(name, stream))
    }

    /// The pipeline counts the values of the fields that are past its limit.
    fn field(&mut self, name: &str, unit: Unit) -> Arc<FrameField> {
        let known = self.fields.iter().find(|field| field.name == name && field.unit == unit);
        known.cloned().unwrap_or_else(|| {
            let field = Arc::new(FrameField::new(name, unit));
            if self.fields.len() < MAX_FRAME_FIELDS {
                self.fields.push(field.clone());
            }
            field
        })
    }
}
