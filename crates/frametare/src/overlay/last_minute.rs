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
    keep(Row::Detail("end".into(), "the overlay's key was pressed".into()));
    keep(Row::Ending(Ending::new(EndCause::Duration)));
    rows.finish()?;
    writer.seal(length).map(drop)
}

#[cfg(test)]
mod tests {
    use frametare_core::catalogue::PROCESS_CPU;
    use frametare_report::{Analysis, Bounds};
    use frametare_store::RecordingFile;
    use test_support::recordings::{frames, ms, samples};

    use super::*;

    #[test]
    fn a_minute_from_the_middle_of_a_run_starts_at_zero_and_has_only_its_own_hitch() {
        let steady = |seconds: usize| vec![10; 100 * seconds];
        let times_ms = [steady(10), vec![500], steady(69), vec![200], steady(20)].concat();
        let mut events = [frames("main", &times_ms), samples(PROCESS_CPU, &[30.0; 99])].concat();
        events.sort_by_key(Event::measured_at);
        let mut kept = LastMinute::default();
        events.iter().for_each(|event| kept.push(event, event.measured_at().unwrap_or_default()));
        assert!(kept.events.len() < 6300);

        let folder = tempfile::tempdir().unwrap();
        let path =
            kept.save(folder.path().join("minute.tare"), ms(99_700)).join().unwrap().unwrap();
        let summary = Analysis::read(&mut RecordingFile::open(&path).unwrap(), &Bounds::default())
            .unwrap()
            .summary;
        let json = serde_json::to_value(&summary).unwrap();
        let hitch = &json["worst_frames"][0];
        assert_eq!(
            serde_json::json!([
                summary.duration_s,
                summary.frames[0].hitches,
                hitch["ms"],
                hitch["at_s"]
            ]),
            serde_json::json!([60.0, 1, 200.0, 40.0])
        );
        assert_eq!(summary.metrics["process.cpu"].stats.mean, Some(30.0));
    }
}
