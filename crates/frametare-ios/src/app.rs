//! One app's CPU and memory, from the system monitor's channel.

use std::{sync::Arc, time::Duration};

use frametare_core::{Metric, Note, RawEvent, Record, Sample, SourceInterval, metric::*};

use crate::{
    IosError, Settings,
    archive::Object,
    connection::{Channel, Connection, Pending, result_of},
    dtx::Message,
};

/// A process's row has these, in this order.
const ATTRIBUTES: [&str; 3] = ["pid", "cpuUsage", "physFootprint"];
const FIND_PID: &str = "processIdentifierForBundleIdentifier:";
const LAUNCH: &str =
    "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:";
/// While the app is gone, it is looked for this often.
const LOOK_EVERY: Duration = Duration::from_millis(900);

/// What lasts from one connection to the next.
pub(crate) struct App {
    bundle: String,
    must_launch: bool,
    /// Each with its place in a row.
    metrics: Vec<(usize, Arc<Metric>)>,
    pub interval: Duration,
    pid: Option<u32>,
    is_gone: bool,
    /// Whether its absence has been warned of, since its last row.
    has_warned: bool,
    /// It rises with each connection and each new process.
    epoch: u32,
    rows: i64,
    control: Option<Channel>,
    search: Option<(Pending, Duration)>,
}

fn pid_in(answer: &Object) -> Option<u32> {
    answer.key()?.try_into().ok().filter(|pid| *pid > 0)
}

/// Opens the channel that knows pids, and asks it for the app's.
pub(crate) async fn find(
    connection: &mut Connection<'_>,
    bundle: &str,
) -> Result<(Channel, Option<u32>), IosError> {
    let control = connection.open("processcontrol").await?;
    Ok((control, pid_in(&connection.call(control, FIND_PID, &[bundle.into()]).await?)))
}

impl App {
    /// `None` without an app, or if none of its metrics is wanted.
    pub fn new(settings: &Settings) -> Option<Self> {
        let wanted =
            (1..).zip([PROCESS_CPU, PROCESS_MEMORY]).filter(|(_, metric)| settings.wants(metric));
        let metrics: Vec<_> = wanted.map(|(place, metric)| (place, metric.into())).collect();
        let SourceInterval(interval) = settings.source_interval;
        Some(Self {
            bundle: settings.app.clone().filter(|_| !metrics.is_empty())?,
            must_launch: settings.launch,
            metrics,
            interval,
            pid: None,
            is_gone: false,
            has_warned: false,
            epoch: 0,
            rows: 0,
            control: None,
            search: None,
        })
    }

    pub fn metrics(&self) -> impl Iterator<Item = &Arc<Metric>> {
        self.metrics.iter().map(|(_, metric)| metric)
    }

    /// The app must be running at first. After that it may come and go.
    pub async fn find(&mut self, connection: &mut Connection<'_>) -> Result<(), IosError> {
        let (control, mut pid) = find(connection, &self.bundle).await?;
        if std::mem::take(&mut self.must_launch) {
            let options = [("StartSuspendedKey", false), ("KillExisting", true)];
            let options = Object::Dictionary(
                options.map(|(name, is_on)| (name.into(), Object::Bool(is_on))).into(),
            );
            let (environment, words) = (Object::Dictionary(vec![]), Object::Array(vec![]));
            let arguments = ["".into(), self.bundle.as_str().into(), environment, words, options];
            let launched = match connection.call(control, LAUNCH, &arguments).await {
                Err(IosError::Refused { reason, .. }) => Err(reason),
                answer => pid_in(&answer?)
                    .filter(|fresh| Some(*fresh) != pid)
                    .ok_or("it gave no new process".into()),
            };
            pid = Some(
                launched.map_err(|reason| IosError::NotLaunched(self.bundle.clone(), reason))?,
            );
        }
        (self.control, self.search, self.epoch) = (Some(control), None, self.epoch + 1);
        if self.pid.is_none() {
            self.pid = Some(pid.ok_or_else(|| IosError::AppNotRunning(self.bundle.clone()))?);
        } else if pid != self.pid {
            // Its old pid may be another process's by now.
            self.is_gone = true;
        }
        Ok(())
    }

    pub async fn start(
        &self,
        connection: &mut Connection<'_>,
        channel: Channel,
    ) -> Result<(), IosError> {
        let names =
            |names: &[&str]| Object::Array(names.iter().map(|name| (*name).into()).collect());
        let config = [
            ("ur", Object::Integer(self.interval.as_millis() as i128)),
            ("sampleInterval", Object::Integer(self.interval.as_nanos() as i128)),
            ("bm", Object::Integer(0)),
            ("cpuUsage", Object::Bool(true)),
            ("physFootprint", Object::Bool(true)),
            ("procAttrs", names(&ATTRIBUTES)),
            ("sysAttrs", names(&["physMemSize"])),
        ];
        let config = Object::Dictionary(config.map(|(name, value)| (name.into(), value)).into());
        connection.call(channel, "setConfig:", &[config]).await?;
        connection.call(channel, "start", &[]).await.map(drop)
    }

    /// Takes a push, and says whether it had the processes' rows. Heartbeats and notices have none.
    pub fn take(&mut self, push: &Object, arrived: Duration, records: &mut Vec<Record>) -> bool {
        let Some((part, processes)) =
            push.items().iter().find_map(|part| Some((part, part.get("Processes")?)))
        else {
            return false;
        };
        let own = processes.entries().iter().find(|(pid, _)| pid_in(pid) == self.pid);
        let Some((subject, (_, row))) = self.pid.zip(own).filter(|_| !self.is_gone) else {
            self.is_gone = true;
            self.warn("the app left the device's list of processes", arrived, records);
            return true;
        };
        (self.rows, self.has_warned) = (self.rows + 1, false);
        let epoch = self.epoch;
        let timestamp = part.get("EndMachAbsTime").and_then(Object::key);
        let key = timestamp.unwrap_or(self.rows);
        // The other processes are the owner's business, and stay out of the recording.
        let mut fields: Vec<_> =
            ATTRIBUTES.map(Object::from).into_iter().zip(row.items().to_vec()).collect();
        let cores = push.items().iter().find_map(|part| part.get("CPUCount"));
        fields.extend(cores.map(|cores| ("CPUCount".into(), cores.clone())));
        let fields = Object::Dictionary(fields).to_json();
        let channel = IOS_APP.into();
        records.push(Record::Raw(RawEvent {
            arrived,
            channel,
            epoch,
            key: timestamp,
            fields,
            policy: None,
        }));
        records.extend(self.metrics.iter().filter_map(|(place, metric)| {
            let value = row.items().get(*place)?.reading()?;
            Some(Record::Sample(
                metric.clone(),
                Sample { arrived, taken: arrived, epoch, subject, key, value },
            ))
        }));
        true
    }

    /// For a channel that has gone silent. It does not wait for the answers.
    pub fn restart(
        &mut self,
        connection: &mut Connection<'_>,
        channel: Channel,
        now: Duration,
        records: &mut Vec<Record>,
    ) {
        connection.send(channel, "stop", &[]);
        connection.send(channel, "start", &[]);
        self.epoch += 1;
        self.warn("the device stopped listing its processes", now, records);
    }

    fn warn(&mut self, cause: &str, at: Duration, records: &mut Vec<Record>) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let text =
                format!("{cause}, so the values of {} are missing until it is back", self.bundle);
            records.push(Record::Note(Note { at, text }));
        }
    }

    /// Looks for an app that has gone. It does not wait, so that the GPU's samples are not held up.
    pub fn search(
        &mut self,
        connection: &mut Connection<'_>,
        message: &Message,
        now: Duration,
        records: &mut Vec<Record>,
    ) {
        if self.search.is_some_and(|(pending, _)| pending.is_answered_by(message))
            && let Some(pid) = result_of(message, FIND_PID).ok().as_ref().and_then(pid_in)
        {
            self.is_gone = false;
            if self.pid.replace(pid) != Some(pid) {
                self.epoch += 1;
                let text = format!("{} restarted, and is now process {pid}", self.bundle);
                records.push(Record::Note(Note { at: now, text }));
            }
        }
        if let Some(control) = self.control.filter(|_| self.is_gone)
            && self.search.is_none_or(|(_, asked_at)| now.saturating_sub(asked_at) >= LOOK_EVERY)
        {
            self.search =
                Some((connection.send(control, FIND_PID, &[self.bundle.as_str().into()]), now));
        }
    }
}
