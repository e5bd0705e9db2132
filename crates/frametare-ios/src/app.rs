//! One app's CPU and memory, from the system monitor's channel.

use std::{sync::Arc, time::Duration};

use frametare_core::{Metric, Note, RawEvent, Record, Sample, SourceInterval, metric::*};

use crate::{
    IosError, Settings,
    archive::Object,
    connection::{Channel, Connection, Pending, result_of},
    dtx::Message,
};

/// The columns of a process's row, in order.
const ATTRIBUTES: [&str; 3] = ["pid", "cpuUsage", "physFootprint"];
const FIND_PID: &str = "processIdentifierForBundleIdentifier:";
const LAUNCH: &str =
    "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:";
/// How often the app's pid is looked up while it is not running.
const PID_LOOKUP_INTERVAL: Duration = Duration::from_millis(900);

/// The state of the app's sampling, which persists across reconnects.
pub(crate) struct App {
    bundle: String,
    must_launch: bool,
    /// Each metric with its column in a row.
    metrics: Vec<(usize, Arc<Metric>)>,
    pub interval: Duration,
    pid: Option<u32>,
    is_gone: bool,
    /// Whether a warning about missing values has been recorded since the app's last row.
    has_warned: bool,
    /// Incremented for each connection, each restart of sampling and each new process.
    epoch: u32,
    row_count: i64,
    control: Option<Channel>,
    /// The latest lookup of the app's pid.
    lookup: Option<PidLookup>,
}

#[derive(Clone, Copy)]
struct PidLookup {
    call: Pending,
    sent_at: Duration,
}

fn pid_in(answer: &Object) -> Option<u32> {
    answer.key()?.try_into().ok().filter(|pid| *pid > 0)
}

/// Opens the process control channel, and looks up the app's pid. The pid is `None` if the app is
/// not running.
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
        let metrics: Vec<_> = wanted.map(|(column, metric)| (column, metric.into())).collect();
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
            row_count: 0,
            control: None,
            lookup: None,
        })
    }

    pub fn metrics(&self) -> impl Iterator<Item = &Arc<Metric>> {
        self.metrics.iter().map(|(_, metric)| metric)
    }

    /// Finds or launches the app. It must be running on the first connection; later it may exit and
    /// restart.
    pub async fn find(&mut self, connection: &mut Connection<'_>) -> Result<(), IosError> {
        let (control, mut pid) = find(connection, &self.bundle).await?;
        if std::mem::take(&mut self.must_launch) {
            let options = [("StartSuspendedKey", false), ("KillExisting", true)];
            let options = Object::Dictionary(
                options.map(|(name, is_on)| (name.into(), Object::Bool(is_on))).into(),
            );
            let environment = Object::Dictionary(vec![]);
            let app_arguments = Object::Array(vec![]);
            let arguments =
                ["".into(), self.bundle.as_str().into(), environment, app_arguments, options];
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
        self.control = Some(control);
        self.lookup = None;
        self.epoch += 1;
        if self.pid.is_none() {
            self.pid = Some(pid.ok_or_else(|| IosError::AppNotRunning(self.bundle.clone()))?);
        } else if pid != self.pid {
            // The old pid may belong to another process by now.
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

    /// Converts a pushed message into records. Returns whether it had a process list: heartbeats
    /// and notices have none.
    pub fn on_push(&mut self, push: &Object, arrived: Duration, records: &mut Vec<Record>) -> bool {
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
        self.row_count += 1;
        self.has_warned = false;
        let epoch = self.epoch;
        let timestamp = part.get("EndMachAbsTime").and_then(Object::key);
        let key = timestamp.unwrap_or(self.row_count);
        // Other processes are private to the device's owner, so they are not recorded.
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
        records.extend(self.metrics.iter().filter_map(|(column, metric)| {
            let value = row.items().get(*column)?.reading()?;
            Some(Record::Sample(
                metric.clone(),
                Sample { arrived, taken: arrived, epoch, subject, key, value },
            ))
        }));
        true
    }

    /// Restarts sampling on a channel that has gone silent, without waiting for the replies.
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

    /// Looks up the pid of an app that has exited. It never waits for the reply, so that GPU
    /// samples are not delayed.
    pub fn poll_for_restart(
        &mut self,
        connection: &mut Connection<'_>,
        message: &Message,
        now: Duration,
        records: &mut Vec<Record>,
    ) {
        if self.lookup.is_some_and(|lookup| lookup.call.is_answered_by(message))
            && let Some(pid) = result_of(message, FIND_PID).ok().as_ref().and_then(pid_in)
        {
            let was_missed = std::mem::take(&mut self.is_gone) && self.has_warned;
            if self.pid.replace(pid) != Some(pid) {
                self.epoch += 1;
                let text = format!("{} restarted, and is now process {pid}", self.bundle);
                records.push(Record::Note(Note { at: now, text }));
            } else if was_missed {
                let text = format!("the app is back, as process {pid}");
                records.push(Record::Note(Note { at: now, text }));
            }
        }
        if let Some(control) = self.control.filter(|_| self.is_gone)
            && self
                .lookup
                .is_none_or(|lookup| now.saturating_sub(lookup.sent_at) >= PID_LOOKUP_INTERVAL)
        {
            let call = connection.send(control, FIND_PID, &[self.bundle.as_str().into()]);
            self.lookup = Some(PidLookup { call, sent_at: now });
        }
    }
}
