//! The gauges of one process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use frametare_core::{Event, MAX_METRICS, Metric, Unit};
use frametare_link::protocol::Name;

use super::names::Names;
use crate::lock::lock;

pub(super) struct Gauge {
    pub metric: Arc<Metric>,
    pub epoch: u32,
}

pub(super) struct Gauges {
    pid: u32,
    names: Arc<Mutex<Names>>,
    known: HashMap<Name, Gauge>,
}

impl Gauges {
    pub fn new(pid: u32, names: Arc<Mutex<Names>>) -> Self {
        Self { pid, names, known: HashMap::new() }
    }

    /// A new gauge's declaration goes to `out`. `None` past the limit.
    pub fn find_or_add(&mut self, name: Name, unit: Unit, out: &mut Vec<Event>) -> Option<&Gauge> {
        if !self.known.contains_key(&name) && self.known.len() < MAX_METRICS {
            let metric = Metric { pid: Some(self.pid), ..Metric::gauge(&name, unit) };
            let (own_name, epoch) = lock(&self.names).claim_gauge(&metric.name, self.pid);
            let metric = Arc::new(Metric { name: own_name.into(), ..metric });
            out.push(Event::Metric(metric.clone()));
            self.known.insert(name, Gauge { metric, epoch });
        }
        self.known.get(&name)
    }

    /// Lets a later process continue them.
    pub fn release(&mut self) {
        let mut names = lock(&self.names);
        self.known.drain().for_each(|(_, gauge)| names.release_gauge(&gauge.metric.name));
    }
}
