//! Keeps the events of the last minute, and saves them as a recording of their own.

use std::{
    collections::{BTreeMap, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Context, Result};
use frametare_core::{EndCause, Ending, Event, Info, Metric, Origin, Pipeline, Row, UntilError};
use frametare_store::{StoreError, Writer};

const LENGTH: Duration = Duration::from_secs(60);
/// A minute at 3,000 frames a second, in about 60 MiB. With more, a shorter time is kept.
const MAX_EVENTS: usize = 200_000;

pub struct LastMinute {
    info: Info,
    /// Those that were declared before they had samples.
    metrics: BTreeMap<String, Arc<Metric>>,
    /// Each with a time by which it had happened, to within one painting.
    events: VecDeque<(Duration, Event)>,
    /// Nothing after this time has been forgotten.
    whole_since: Duration,
}

impl Default for LastMinute {
    fn default() -> Self {
        let info = Info::new(Origin::Desktop);
        Self {
            info,
            metrics: BTreeMap::new(),
            events: VecDeque::new(),
            whole_since: Duration::ZERO,
        }
    }
}

impl LastMinute {
    pub fn set_info(&mut self, info: &Info) {
        self.info = info.clone();
    }

    pub fn push(&mut self, event: &Event, now: Duration) {
        match event {
            Event::Detail(name, value) => _ = self.info.details.insert(name.clone(), value.clone()),
            Event::Metric(metric) => {
                _ = self.metrics.insert(metric.name.to_string(), metric.clone())
            }
            _ => {
                self.events.push_back((event.measured_at().unwrap_or(now).max(now), event.clone()))
            }
        }
        while let Some((at, _)) = self.events.front()
            && (*at + LENGTH + Duration::from_secs(2) < now || self.events.len() > MAX_EVENTS)
        {
            self.whole_since = self.whole_since.max(*at);
            self.events.pop_front();
        }
    }

    /// Writes on a thread of its own, and gives the path back.
    pub fn save(&self, path: PathBuf, now: Duration) -> JoinHandle<Result<PathBuf>> {
        let start = now.saturating_sub(LENGTH).max(self.whole_since);
        let mut info = self.info.clone();
        if !start.is_zero() {
            info.start_later(start);
        }
        let metrics = self.metrics.values().cloned().map(Event::Metric);
        let events = self.events.iter().filter_map(|(_, event)| event.clone().since(start));
        let events = Vec::from_iter(metrics.chain(events));
        thread::spawn(move || {
            write(&path, &info, events, now.saturating_sub(start))
                .with_context(|| format!("cannot save the last minute in {}", path.display()))?;
            Ok(path)
        })
    }
}

fn write(path: &Path, info: &Info, events: Vec<Event>, length: Duration) -> Result<(), StoreError> {
    let (mut writer, mut pipeline) = (Writer::create(path, info)?, Pipeline::new(info.interval));
    let mut rows = UntilError::new(|row| writer.write_row(&row));
    let keep = &mut |row| rows.push(row);
    let events = events.into_iter().filter(|event| event.measured_at() <= Some(length));
    events.for_each(|event| pipeline.push(event, keep));
    pipeline.close_slots(length, keep);
    pipeline.flush(keep);
    keep(Row::Detail("end".into(), "the overlay's key saved the last minute".into()));
    keep(Row::Ending(Ending::new(EndCause::Duration)));
    rows.finish()?;
    writer.seal(length).map(drop)
}
