//! Where a capture's records go, and the time zero that they count from.

use std::{cell::RefCell, sync::Arc, time::Duration};

use frametare_core::{Dropped, Metric, Note, Record};
use tokio::sync::SetOnce;

use crate::{IosError, Ready, Update};

const MAX_NOTED_ERRORS: usize = 8;
const MAX_EARLY_NOTES: usize = 8;

/// The tasks of one capture share this, on one thread.
pub(crate) struct Output<'a> {
    now: &'a dyn Fn() -> Duration,
    deliver: RefCell<&'a mut dyn FnMut(Update)>,
    pub ready: SetOnce<Ready>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// What is delivered at time zero: the metrics, and the warnings from before.
    first_records: Vec<Record>,
    early_notes: usize,
    early_loss: Option<Dropped>,
    /// The errors noted since the last sample, so that each retry does not repeat them. `None`
    /// while samples arrive.
    noted_errors: Option<Vec<String>>,
}

impl<'a> Output<'a> {
    pub fn new(
        now: &'a dyn Fn() -> Duration,
        deliver: &'a mut dyn FnMut(Update),
        metrics: impl Iterator<Item = Arc<Metric>>,
    ) -> Self {
        let state =
            State { first_records: metrics.map(Record::Expect).collect(), ..State::default() };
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

    /// The main channel has given a sample. `ready` is called for the first.
    pub fn on_sample(&self, ready: impl FnOnce() -> Ready) {
        let mut state = self.state.borrow_mut();
        let mut deliver = self.deliver.borrow_mut();
        if !self.ready.initialized() {
            let ready = ready();
            _ = self.ready.set(ready.clone());
            deliver(Update::Ready(ready));
            let mut records = std::mem::take(&mut state.first_records);
            records.extend(state.early_loss.take().map(Record::Dropped));
            deliver(Update::Records(records));
        } else if state.noted_errors.take().is_some() {
            let at = self.elapsed();
            let text = format!("the device was back at {:.1} s, in a new epoch", at.as_secs_f64());
            deliver(Update::Records(vec![Record::Note(Note { at, text })]));
        }
    }

    /// Samples from before time zero are not in the recording, but losses and warnings are.
    pub fn send(&self, records: Vec<Record>) {
        if records.is_empty() {
            return;
        } else if self.ready.initialized() {
            return self.deliver.borrow_mut()(Update::Records(records));
        }
        let mut state = self.state.borrow_mut();
        for record in records {
            match record {
                Record::Dropped(loss) => {
                    state.early_loss.get_or_insert(Dropped { count: 0, ..loss }).count += 1
                }
                Record::Note(_) if state.early_notes < MAX_EARLY_NOTES => {
                    state.early_notes += 1;
                    state.first_records.push(record);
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
            self.deliver.borrow_mut()(Update::Records(vec![Record::Note(Note { at, text })]));
        }
    }
}
