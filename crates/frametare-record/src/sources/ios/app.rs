//! One app's CPU and memory, from the system monitor's channel.

use std::{sync::Arc, time::Duration};

use frametare_core::{Event, Metric, NoteKind, RawEvent, Sample, catalogue::*};
use serde_json::json;
use tokio::time::sleep;

use super::{
    archive::Object,
    connection::{Channel, Connection, Pending, error_code, result_of},
    dtx::Message,
    error::IosError,
};
use crate::{
    source::{AnswerLog, Request},
    sources::phone::{APP, LAUNCH, app_back_note},
};

/// The columns of a process's row, in order.
const ATTRIBUTES: [&str; 3] = ["pid", "cpuUsage", "physFootprint"];
const FIND_PID: &str = "processIdentifierForBundleIdentifier:";
const LAUNCH_APP: &str =
    "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:";
/// How often the app's pid is looked up while it is not running.
const PID_LOOKUP_INTERVAL: Duration = Duration::from_millis(900);
/// A launch fails with this code while the old instance is still ending.
const STILL_ENDING: i64 = 2;
const LAUNCH_ATTEMPTS: u32 = 6;
const LAUNCH_RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// A tick of Mach's clock, on every phone that runs iOS 14.
const TICK_NS: f64 = 125.0 / 3.0;
const TIMESTAMP: &str = "EndMachAbsTime";
const MAX_LISTS_PER_PUSH: usize = 64;
/// So many slow pushes in a row are the device's pace, and no hiccup.
const SLOW_PUSHES: u32 = 3;

/// The state of the app's sampling, which persists across reconnects.
#[derive(Default)]
pub struct App {
    bundle: String,
    must_launch: bool,
    /// Each metric with its column in a row.
    metrics: Vec<(usize, Arc<Metric>)>,
    pub interval: Duration,
    pid: Option<u32>,
    /// Since when nothing has shown the app, while the lists lack it. Only the lookup of its pid shows whether it has gone.
    missed_at: Option<Duration>,
    is_gone: bool,
    has_noted_exit: bool,
    has_noted_unlisted: bool,
    /// The cause in the last warning about missing values, if there was one since the app's last row.
    warned_of: Option<Gap>,
    slot: Duration,
    pushed_at: Option<Duration>,
    /// How many pushes in a row came over a slot apart. It stops at [`SLOW_PUSHES`].
    slow_pushes: u32,
    answers: AnswerLog,
    /// Incremented for each connection and each new process.
    epoch: u32,
    row_count: i64,
    control: Option<Channel>,
    /// The latest lookup of the app's pid.
    lookup: Option<PidLookup>,
}

/// Why the app's values are missing.
#[derive(PartialEq)]
enum Gap {
    AppGone,
    /// It has a pid, and is in no list.
    Unlisted,
    WrongColumns,
    /// The device has said why it lists no processes, in these words.
    Rejected(String),
    NoLists,
}

#[derive(Clone, Copy)]
struct PidLookup {
    call: Pending,
    sent_at: Duration,
}

fn pid_in(answer: &Object) -> Option<u32> {
    answer.key()?.try_into().ok().filter(|pid| *pid > 0)
}

/// Looks up an app's pid on the process control channel. `None` if the app is not running.
pub async fn pid_of(
    connection: &mut Connection<'_>,
    control: Channel,
    bundle: &str,
) -> Result<Option<u32>, IosError> {
    Ok(pid_in(&connection.call(control, FIND_PID, &[bundle.into()]).await?))
}

/// Starts an app afresh, ending it if it is running, and returns its new pid.
async fn launch(
    connection: &mut Connection<'_>,
    control: Channel,
    bundle: &str,
) -> Result<u32, IosError> {
    let old_pid = pid_of(connection, control, bundle).await?;
    let options =
        [("StartSuspendedKey", Object::Bool(false)), ("KillExisting", Object::Bool(true))];
    let (environment, app_arguments) = (Object::table([]), Object::Array(vec![]));
    let arguments = ["".into(), bundle.into(), environment, app_arguments, Object::table(options)];
    let mut attempts = 1;
    let reply = loop {
        let call = connection.send(control, LAUNCH_APP, &arguments);
        let reply = connection.reply(call, "the launch").await?;
        if error_code(&reply) != Some(STILL_ENDING) || attempts == LAUNCH_ATTEMPTS {
            break reply;
        }
        attempts += 1;
        sleep(LAUNCH_RETRY_INTERVAL).await;
    };
    let launched = match result_of(&reply, LAUNCH_APP) {
        Err(IosError::Refused { reason, .. }) => Err(reason),
        answer => pid_in(&answer?)
            .filter(|fresh| Some(*fresh) != old_pid)
            .ok_or("it gave no new process".into()),
    };
    launched.map_err(|reason| IosError::NotLaunched(bundle.into(), reason))
}

/// One list of processes within a push.
struct ProcessList<'a> {
    ticks: Option<i64>,
    processes: &'a Object,
}

impl App {
    /// `None` without an app. One is watched even if none of its metrics is wanted, since it may crash.
    pub fn new(request: &Request) -> Option<Self> {
        let columns = (1..).zip([PROCESS_CPU, PROCESS_MEMORY].map(Arc::new));
        let metrics =
            Vec::from_iter(columns.filter(|(_, metric)| metric.is_chosen(&request.metrics)));
        Some(Self {
            bundle: request.options.text(APP.name)?,
            must_launch: request.options.has(LAUNCH.name),
            metrics,
            interval: request.sampling_interval().0,
            slot: request.interval.get(),
            answers: request.answers.clone(),
            ..Self::default()
        })
    }

    pub fn metrics(&self) -> impl Iterator<Item = &Arc<Metric>> {
        self.metrics.iter().map(|(_, metric)| metric)
    }

    /// Finds or launches the app. It must be running on the first connection; later it may exit and
    /// restart.
    pub async fn find(&mut self, connection: &mut Connection<'_>) -> Result<(), IosError> {
        let control = connection.open("processcontrol").await?;
        let pid = if std::mem::take(&mut self.must_launch) {
            Some(launch(connection, control, &self.bundle).await?)
        } else {
            pid_of(connection, control, &self.bundle).await?
        };
        self.answers.add("pid", || Some(json!(pid)));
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

    /// Starts sampling, and returns its channel. Once stopped, it does not start again on that connection.
    pub async fn start(&self, connection: &mut Connection<'_>) -> Result<Channel, IosError> {
        let channel = connection.open("sysmontap").await?;
        connection.stop_at_close(channel, "stop", Vec::new());
        let names =
            |names: &[&str]| Object::Array(names.iter().map(|name| (*name).into()).collect());
        let config = Object::table([
            ("ur", Object::Integer(self.interval.as_millis() as i128)),
            ("sampleInterval", Object::Integer(self.interval.as_nanos() as i128)),
            ("bm", Object::Integer(0)),
            ("cpuUsage", Object::Bool(true)),
            ("physFootprint", Object::Bool(true)),
            ("procAttrs", names(&ATTRIBUTES)),
            ("sysAttrs", names(&["physMemSize"])),
        ]);
        connection.call(channel, "setConfig:", &[config]).await?;
        connection.call(channel, "start", &[]).await.map(|_| channel)
    }

    /// Converts a pushed message into events. Returns whether it had a process list: heartbeats
    /// and notices have none.
    pub fn on_push(&mut self, push: &Object, arrived: Duration, events: &mut Vec<Event>) -> bool {
        let lists = push.items().iter().filter_map(|part| {
            let ticks = part.get(TIMESTAMP).and_then(Object::key);
            Some(ProcessList { ticks, processes: part.get("Processes")? })
        });
        let mut lists = Vec::from_iter(lists.rev().take(MAX_LISTS_PER_PUSH));
        lists.reverse();
        lists.sort_by_key(|list| list.ticks);
        let Some(newest) = lists.last() else { return false };
        let cores = push.items().iter().find_map(|part| part.get("CPUCount"));
        self.answers.add("processes", || {
            let parts = lists.iter().map(|list| {
                let own = Object::Dictionary(self.entry_in(list).cloned().into_iter().collect());
                json!({ TIMESTAMP: list.ticks, "CPUCount": cores, "Processes": own })
            });
            Some(parts.collect())
        });
        // One push can hold several lists. Only the newest is fresh.
        for (list, lists_after) in lists.iter().zip((0..lists.len() as u32).rev()) {
            let age_ticks = newest.ticks.zip(list.ticks).map(|(newest, own)| newest.abs_diff(own));
            let age = age_ticks.map(|ticks| Duration::from_nanos((ticks as f64 * TICK_NS) as u64));
            let taken = arrived.saturating_sub(age.unwrap_or(self.interval * lists_after));
            self.on_list(list, cores, taken, arrived, events);
        }
        self.check_pace(arrived, events);
        true
    }

    /// The app's pid and row. Other processes are private to the device's owner, and are never kept.
    fn entry_in<'a>(&self, list: &ProcessList<'a>) -> Option<&'a (Object, Object)> {
        list.processes.entries().iter().find(|(pid, _)| pid_in(pid) == self.pid)
    }

    fn on_list(
        &mut self,
        list: &ProcessList,
        cores: Option<&Object>,
        taken: Duration,
        arrived: Duration,
        events: &mut Vec<Event>,
    ) {
        let Some((subject, (_, row))) = self.pid.zip(self.entry_in(list)).filter(|_| !self.is_gone)
        else {
            // A list from before the app was found again may be older than its process.
            if self.lookup.is_none_or(|lookup| lookup.sent_at <= taken) {
                self.missed_at.get_or_insert(arrived);
            }
            return;
        };
        self.missed_at = None;
        if row.items().first().and_then(pid_in) != Some(subject) {
            return self.warn(Gap::WrongColumns, arrived, events);
        }
        self.row_count += 1;
        self.warned_of = None;
        let epoch = self.epoch;
        let key = list.ticks.unwrap_or(self.row_count);
        let mut fields: Vec<_> =
            ATTRIBUTES.map(Object::from).into_iter().zip(row.items().to_vec()).collect();
        fields.extend(cores.map(|cores| ("CPUCount".into(), cores.clone())));
        let fields = Object::Dictionary(fields).to_json();
        let channel = IOS_APP.into();
        let raw = RawEvent { arrived, channel, epoch, key: list.ticks, fields, policy: None };
        events.push(Event::Raw(raw));
        events.extend(self.metrics.iter().filter_map(|(column, metric)| {
            let value = row.items().get(*column)?.reading()?;
            let sample = Sample { arrived, taken, epoch, subject, key, value };
            Some(Event::Sample(metric.clone(), sample))
        }));
    }

    /// Warns once if the device pushes less often than it was asked to, so that slots stay empty.
    fn check_pace(&mut self, arrived: Duration, events: &mut Vec<Event>) {
        let gap = self.pushed_at.replace(arrived).map(|before| arrived.saturating_sub(before));
        if self.slow_pushes == SLOW_PUSHES || self.interval > self.slot || self.metrics.is_empty() {
            return;
        }
        let slow_gap = gap.filter(|gap| *gap > self.slot.mul_f64(1.2));
        self.slow_pushes = if slow_gap.is_some() { self.slow_pushes + 1 } else { 0 };
        if let Some(gap) = slow_gap.filter(|_| self.slow_pushes == SLOW_PUSHES) {
            let text = format!(
                "the device lists its processes only every {:.1} s, so some slots of the app's metrics are missing; give an --interval of that length or more",
                gap.as_secs_f64()
            );
            events.push(Event::warning(arrived, text));
        }
    }

    /// Notes an exit that [`App::find`] has seen. The list that would show it may never come.
    pub fn note_exit(&mut self, at: Duration, events: &mut Vec<Event>) {
        if self.is_gone {
            self.warn(Gap::AppGone, at, events);
        }
    }

    /// Warns that sampling has ended with this error.
    pub fn on_monitor_error(&mut self, error: &IosError, at: Duration, events: &mut Vec<Event>) {
        match error {
            IosError::Notice { notice, .. } => self.warn(Gap::Rejected(notice.clone()), at, events),
            _ if self.warned_of.is_some() => {}
            _ => self.warn(Gap::NoLists, at, events),
        }
    }

    fn warn(&mut self, gap: Gap, at: Duration, events: &mut Vec<Event>) {
        let is_repeated = match gap {
            Gap::AppGone => std::mem::replace(&mut self.has_noted_exit, true),
            Gap::Unlisted => std::mem::replace(&mut self.has_noted_unlisted, true),
            _ => false,
        };
        if is_repeated || self.warned_of.as_ref() == Some(&gap) {
            return;
        }
        let cause = match &gap {
            Gap::AppGone => "the app left the device's list of processes",
            Gap::Unlisted => {
                "the app is running, and the device leaves it out of its list of processes"
            }
            Gap::WrongColumns => "the device's columns are not in the order that was asked for",
            Gap::Rejected(notice) => {
                &format!("the device does not list its processes, and says {notice:?}")
            }
            Gap::NoLists => "the device stopped listing its processes",
        };
        let text =
            format!("{cause}, so the values of {} are missing until it is back", self.bundle);
        let kind = if gap == Gap::AppGone { NoteKind::AppGone } else { NoteKind::Other };
        events.push(Event::note(at, text, kind));
        self.warned_of = Some(gap);
    }

    /// Looks up the pid of an app that has exited or is missed. It never waits for the reply, so that GPU
    /// samples are not delayed.
    pub fn poll_for_restart(
        &mut self,
        connection: &mut Connection<'_>,
        message: &Message,
        now: Duration,
        events: &mut Vec<Event>,
    ) {
        if self.lookup.is_some_and(|lookup| lookup.call.is_answered_by(message)) {
            self.on_lookup(
                result_of(message, FIND_PID).ok().as_ref().and_then(pid_in),
                now,
                events,
            );
        }
        if let Some(control) = self.control.filter(|_| self.is_gone || self.missed_at.is_some())
            && self.lookup.is_none_or(|lookup| now >= lookup.sent_at + PID_LOOKUP_INTERVAL)
        {
            let call = connection.send(control, FIND_PID, &[self.bundle.as_str().into()]);
            self.lookup = Some(PidLookup { call, sent_at: now });
        }
    }

    fn on_lookup(&mut self, found: Option<u32>, now: Duration, events: &mut Vec<Event>) {
        if found.is_some() && found == self.pid && !self.is_gone {
            if self.missed_at.is_some() {
                self.missed_at = Some(now);
                self.warn(Gap::Unlisted, now, events);
            }
            return;
        }
        // No list has shown its exit if the device was away or silent at the time.
        self.warn(Gap::AppGone, self.missed_at.unwrap_or(now), events);
        (self.is_gone, self.missed_at) = (found.is_none(), None);
        let Some(pid) = found else { return };
        let text = if self.pid.replace(pid) == Some(pid) {
            format!("the app is back, as process {pid}")
        } else {
            self.epoch += 1;
            format!("{} restarted, and is now process {pid}", self.bundle)
        };
        events.push(app_back_note(now, text, pid));
        // It may exit again before any list has it.
        (self.warned_of, self.has_noted_exit) = (None, false);
    }
}
