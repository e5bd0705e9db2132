//! The Instruments service: its channels, their calls, and the samples that they push.

use std::{
    collections::HashMap,
    future,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Result, ensure};
use fastrand::Rng;
use plist::Value;
use tokio::{
    io::{AsyncWriteExt, BufReader, split},
    sync::mpsc,
    time::{Instant, sleep_until},
};

use super::{
    Phone, Stream,
    archive::archived,
    frames::{self, ACK, CALL, DATA, ERROR, Envelope, OBJECT, Received},
    kernel,
    options::Tracing,
    samples,
};
use crate::{answers::Answers, flags::Sensors};

const SERVICES: [&str; 5] =
    ["coreprofilesessiontap", "deviceinfo", "graphics.opengl", "processcontrol", "sysmontap"];
const ENERGY: &str = "com.apple.xcode.debug-gauge-data-providers.Energy";
const SPRINGBOARD_PID: u64 = 61;
/// The error of a launch that may succeed if it is tried again.
const STILL_ENDING: &str = "the old instance is still ending";
/// The monitor rounds its interval up to a multiple of this.
const MONITOR_STEP_NS: u64 = 500_000_000;
const FAR_FUTURE: Duration = Duration::from_secs(u32::MAX as u64);
/// With this many samples unacknowledged, no more are sent. A client that never acknowledges stops
/// getting samples.
const MAX_UNACKNOWLEDGED: usize = 32;

/// A channel that is sampling.
struct Tap {
    channel: i32,
    due: Instant,
    sent: u64,
}

impl Tap {
    /// The next saved answer to `question`. The one after it is due as much later as it was saved.
    fn replay(&mut self, saved: &Answers, question: &str) -> Option<Vec<u8>> {
        let mut answers = saved.to(question).skip(self.sent as usize);
        let (this, next) = (answers.next(), answers.next());
        self.sent += 1;
        self.due +=
            this.zip(next).map_or(FAR_FUTURE, |(this, next)| next.at.saturating_sub(this.at));
        this.map(|this| archived(|archive| archive.json(&this.value)))
    }
}

struct Session {
    phone: Arc<Phone>,
    random: Rng,
    output: Vec<u8>,
    last_identifier: u32,
    channels: HashMap<i32, String>,
    unacknowledged: Vec<Envelope>,
    rate: f64,
    graphics: Option<Tap>,
    /// The GPU samples' timestamp. It restarts with each connection, since a real device is not
    /// known to keep it.
    timestamp_us: u64,
    monitor: Option<Tap>,
    monitor_interval: Duration,
    /// A monitor that was stopped does not start again on the same connection.
    is_monitor_spent: bool,
    attributes: Vec<String>,
    energy_readings: usize,
    trace: Option<Tap>,
    /// `None` until the trace has been configured.
    trace_interval: Option<Duration>,
    traced_until: Duration,
}

/// Serves one client until it disconnects, or a `--disconnect` fault starts.
/// Fails if the client closes the stream or breaks the protocol, or I/O fails.
pub async fn instruments(stream: impl Stream, phone: Arc<Phone>) -> Result<()> {
    let (input, mut output) = split(stream);
    let (received, mut inbox) = mpsc::unbounded_channel();
    let read = async move {
        let mut input = BufReader::new(input);
        loop {
            let message = frames::read(&mut input).await;
            let is_last = message.is_err();
            if received.send(message).is_err() || is_last {
                return future::pending().await;
            }
        }
    };
    let mut session = Session::new(phone.clone());
    let answer = async {
        loop {
            output.write_all(&std::mem::take(&mut session.output)).await?;
            output.flush().await?;
            let may_send = session.unacknowledged.len() < MAX_UNACKNOWLEDGED;
            tokio::select! {
                biased;
                Some(message) = inbox.recv() => session.on_message(message?)?,
                () = due(&session.graphics), if may_send => session.push_graphics(),
                () = due(&session.monitor) => session.push_processes(),
                () = due(&session.trace) => session.push_trace(),
            }
        }
    };
    tokio::select! {
        biased;
        () = phone.unplugged() => Ok(()),
        never = read => never,
        ended = answer => ended,
    }
}

async fn due(tap: &Option<Tap>) {
    match tap {
        Some(tap) if tap.due <= Instant::now() => {}
        Some(tap) => sleep_until(tap.due).await,
        None => future::pending().await,
    }
}

impl Session {
    fn new(phone: Arc<Phone>) -> Self {
        let mut session = Self {
            random: Rng::with_seed(phone.options.seed),
            phone,
            output: Vec::new(),
            last_identifier: 0,
            channels: HashMap::new(),
            unacknowledged: Vec::new(),
            rate: samples::DEFAULT_RATE,
            graphics: None,
            timestamp_us: 0,
            monitor: None,
            monitor_interval: Duration::from_secs(1),
            is_monitor_spent: false,
            attributes: Vec::new(),
            energy_readings: 0,
            trace: None,
            trace_interval: None,
            traced_until: Duration::ZERO,
        };
        let capabilities = ["com.apple.private.DTXConnection", "frametare.simulator"];
        let capabilities =
            archived(|archive| archive.plain_table(capabilities.map(|name| (name, 1.into()))));
        let selector = archived(|archive| archive.plain("_notifyOfPublishedCapabilities:"));
        let envelope = session.envelope(0, false);
        session.send(envelope, CALL, Some(&capabilities), &selector);
        session
    }

    fn envelope(&mut self, channel: i32, wants_reply: bool) -> Envelope {
        self.last_identifier += 1;
        Envelope {
            identifier: self.last_identifier,
            conversation: 0,
            channel: channel.wrapping_neg(),
            wants_reply,
        }
    }

    fn send(&mut self, to: Envelope, kind: u32, argument: Option<&[u8]>, payload: &[u8]) {
        self.output.extend(frames::write(
            to,
            kind,
            argument,
            payload,
            self.phone.options.fragment.into(),
        ));
    }

    fn on_message(&mut self, message: Received) -> Result<()> {
        match message {
            Received::Ack(ack) => {
                let sent = Envelope {
                    conversation: ack.conversation.wrapping_sub(1),
                    wants_reply: true,
                    ..ack
                };
                ensure!(
                    self.unacknowledged.contains(&sent),
                    "an acknowledgement of nothing: {ack:?}"
                );
                self.unacknowledged.retain(|other| *other != sent);
                let sent = self.graphics.as_ref().map(|tap| tap.sent);
                if let Some(all) = self.phone.options.flood.filter(|all| sent == Some(*all))
                    && self.unacknowledged.is_empty()
                {
                    self.phone.log(&format!("flooded {all}"));
                }
            }
            Received::Call { envelope, selector, arguments } => {
                let service =
                    self.channels.get(&envelope.channel).cloned().unwrap_or("control".into());
                let argument_text: String = arguments.iter().filter_map(describe).collect();
                self.phone.log(&format!("call {service} {selector}{argument_text}"));
                if self.phone.options.hang.as_ref() == Some(&selector) {
                    return Ok(());
                }
                let reply = Envelope {
                    conversation: envelope.conversation.wrapping_add(1),
                    wants_reply: false,
                    ..envelope
                };
                match self.handle_call(envelope.channel, &service, &selector, &arguments) {
                    _ if !envelope.wants_reply => {}
                    Ok(None) => self.send(reply, ACK, None, &[]),
                    Ok(Some(result)) => self.send(reply, OBJECT, None, &result),
                    Err(reason) => {
                        let code = if reason == STILL_ENDING { 2 } else { 1 };
                        self.send(reply, ERROR, None, &samples::error(reason, code));
                    }
                }
            }
        }
        Ok(())
    }

    /// Runs a call. Returns its archived result, or `None` if it has no result.
    fn handle_call(
        &mut self,
        channel: i32,
        service: &str,
        selector: &str,
        arguments: &[Value],
    ) -> Result<Option<Vec<u8>>, &'static str> {
        let phone = self.phone.clone();
        let options = &phone.options;
        let first = arguments.first();
        let names = |names: &[&str]| {
            Ok(Some(archived(|archive| {
                let names = names.iter().map(|name| archive.plain(*name)).collect();
                archive.array(names)
            })))
        };
        match (service, selector) {
            ("control", "_notifyOfPublishedCapabilities:" | "_channelCanceled:") => {}
            ("control", "_requestChannelWithCode:identifier:") => {
                let name = arguments.get(1).and_then(Value::as_string);
                let energy = (name == Some(ENERGY) && options.sensors != Sensors::Denied)
                    .then_some("energy");
                let name = name
                    .and_then(|name| name.strip_prefix("com.apple.instruments.server.services."));
                let name = name.filter(|name| SERVICES.contains(name)).or(energy);
                let name = name.ok_or("no such service")?;
                let code = first.and_then(Value::as_signed_integer).ok_or("no channel code")?;
                self.channels.insert(code as i32, name.into());
            }
            ("graphics.opengl", "setSamplingRate:") if options.reject_rate => {
                return Err("the rate cannot be set");
            }
            ("graphics.opengl", "setSamplingRate:") if options.ignore_rate => {}
            ("graphics.opengl", "setSamplingRate:") => {
                self.rate = first
                    .and_then(Value::as_real)
                    .filter(|rate| rate.is_finite())
                    .ok_or("the rate is no real")?;
            }
            ("graphics.opengl", "startSamplingAtTimeInterval:") => {
                self.phone.start_clock();
                let due = Instant::now() + samples::gap(self.rate, &mut self.random);
                self.graphics = Some(Tap { channel, due, sent: 0 });
            }
            ("graphics.opengl", "stopSampling") => self.graphics = None,
            ("sysmontap", "setConfig:") => {
                let setting = |name| first?.as_dictionary()?.get(name);
                let interval_ns = setting("sampleInterval").and_then(Value::as_unsigned_integer);
                let interval_ns = interval_ns.ok_or("no sampleInterval")?.clamp(1, u64::MAX >> 8);
                self.monitor_interval =
                    Duration::from_nanos(interval_ns.next_multiple_of(MONITOR_STEP_NS));
                let attributes =
                    setting("procAttrs").and_then(Value::as_array).ok_or("no procAttrs")?;
                self.attributes =
                    attributes.iter().cloned().filter_map(Value::into_string).collect();
                if options.reverse_columns {
                    self.attributes.reverse();
                }
            }
            ("sysmontap", "start") if self.is_monitor_spent => {}
            ("sysmontap", "start") => {
                self.phone.start_clock();
                let envelope = self.envelope(channel, false);
                let rejection = options
                    .reject_config
                    .as_deref()
                    .or_else(|| options.replay.as_ref()?.repeating("rejection", 0)?.as_str());
                let notice = rejection.map_or_else(samples::start_notice, samples::rejection);
                self.send(envelope, OBJECT, None, &notice);
                let due = Instant::now() + self.monitor_interval * options.rows_per_push;
                self.monitor = rejection.is_none().then_some(Tap { channel, due, sent: 0 });
            }
            ("sysmontap", "stop") => {
                self.monitor = None;
                self.is_monitor_spent = true;
            }
            ("coreprofilesessiontap", "setConfig:") => {
                self.trace_interval = Some(
                    kernel::interval_of(first)
                        .inspect_err(|reason| phone.log(&format!("error {reason}")))?,
                );
            }
            ("coreprofilesessiontap", "start") => self.start_trace(channel),
            ("coreprofilesessiontap", "stop") => self.trace = None,
            ("deviceinfo", "machTimeInfo") => {
                self.phone.start_clock();
                let numbers = [kernel::ticks_at(phone.sampling_time()), 125, 3];
                return Ok(Some(archived(|archive| {
                    let numbers = numbers.map(|number| archive.plain(number));
                    archive.array(numbers.into())
                })));
            }
            ("energy", "startSamplingForPIDs:" | "stopSamplingForPIDs:") => {
                self.phone.start_clock()
            }
            ("energy", "sampleAttributes:forPIDs:") => {
                let pid = arguments
                    .get(1)
                    .and_then(|pids| pids.as_array()?.first()?.as_unsigned_integer());
                let pid = pid.ok_or("no pids")?;
                self.energy_readings += 1;
                let Some(saved) = &options.replay else {
                    return Ok(Some(samples::energy(&phone, pid)));
                };
                let costs =
                    saved.repeating("energy", self.energy_readings - 1).ok_or("none saved")?;
                return Ok(Some(archived(|archive| {
                    let costs = archive.json(costs);
                    archive.table([(pid, costs)])
                })));
            }
            ("processcontrol", "processIdentifierForBundleIdentifier:") => {
                let pid = match (first.and_then(Value::as_string), &options.replay) {
                    (Some("com.apple.springboard"), _) => Some(SPRINGBOARD_PID),
                    (_, Some(saved)) => saved.repeating("pid", 0).and_then(|pid| pid.as_u64()),
                    (bundle, None) => phone.app_pid().filter(|_| bundle == Some(&options.app)),
                };
                return Ok(Some(archived(|archive| archive.plain(pid.unwrap_or(0)))));
            }
            (
                "processcontrol",
                "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:",
            ) => {
                arguments
                    .get(1)
                    .and_then(Value::as_string)
                    .filter(|app| *app == options.app)
                    .ok_or("no such app")?;
                if phone.is_busy_ending_app() {
                    return Err(STILL_ENDING);
                }
                let selector =
                    archived(|archive| archive.plain("outputReceived:fromProcess:atTime:"));
                let line = archived(|archive| archive.plain("a line of the app's output\n"));
                for _ in 0..options.launch_output {
                    let envelope = self.envelope(channel, false);
                    self.send(envelope, CALL, Some(&line), &selector);
                }
                let kills = arguments.get(4).and_then(|launch_options| {
                    launch_options.as_dictionary()?.get("KillExisting")?.as_boolean()
                });
                if kills == Some(true) || self.phone.app_pid().is_none() {
                    self.phone.launch_app();
                }
                return Ok(Some(archived(|archive| {
                    archive.plain(self.phone.app_pid().unwrap_or(0))
                })));
            }
            ("deviceinfo", "sysmonProcessAttributes") => {
                return names(&samples::PROCESS_ATTRIBUTES);
            }
            ("deviceinfo", "sysmonSystemAttributes") => return names(&["physMemSize"]),
            ("deviceinfo", "execnameForPid:") => {
                return Ok(Some(archived(|archive| archive.plain("/usr/libexec/daemon"))));
            }
            _ => return Err("no such call"),
        }
        Ok(None)
    }

    fn push_graphics(&mut self) {
        let phone = self.phone.clone();
        let gap = samples::gap(self.rate, &mut self.random);
        let Some(tap) = &mut self.graphics else { return };
        if let Some(saved) = &phone.options.replay {
            let (channel, sample) = (tap.channel, tap.replay(saved, "graphics"));
            return self.push_unacknowledged(channel, OBJECT, sample);
        }
        match phone.options.flood {
            None => tap.due += gap,
            Some(all) if tap.sent + 1 >= all => tap.due += FAR_FUTURE,
            Some(_) => {}
        }
        if !phone.is_during(&phone.options.repeat_keys) {
            self.timestamp_us += gap.as_micros() as u64;
        }
        if phone.is_during(&phone.options.stall) {
            return;
        }
        let mut sample =
            samples::graphics(&phone, tap.sent == 0, gap, self.timestamp_us, &mut self.random);
        if phone.is_during(&phone.options.garble) {
            sample.truncate(sample.len() / 2);
        }
        tap.sent += 1;
        let channel = tap.channel;
        let envelope = self.envelope(channel, true);
        self.unacknowledged.push(envelope);
        self.send(envelope, OBJECT, None, &sample);
    }

    fn start_trace(&mut self, channel: i32) {
        let Some(interval) = self.trace_interval else { return };
        if self.phone.options.tracing == Tracing::Busy {
            return self.push_unacknowledged(
                channel,
                OBJECT,
                Some(kernel::notice("another session owns the trace", 1)),
            );
        }
        self.phone.start_clock();
        self.phone.is_traced.store(true, Relaxed);
        self.push_unacknowledged(channel, OBJECT, Some(kernel::notice("started", 0)));
        self.push_unacknowledged(channel, DATA, Some(kernel::snapshot()));
        self.traced_until = self.phone.sampling_time();
        self.trace = Some(Tap { channel, due: Instant::now() + interval, sent: 0 });
    }

    fn push_trace(&mut self) {
        let Some(tap) = &mut self.trace else { return };
        let now = self.phone.sampling_time();
        let header = if tap.sent == 0 { kernel::header(now) } else { Vec::new() };
        let bytes = [
            header,
            kernel::events(&self.phone, std::mem::replace(&mut self.traced_until, now)..now),
        ]
        .concat();
        tap.due = Instant::now() + self.trace_interval.unwrap_or(FAR_FUTURE);
        tap.sent += 1;
        let channel = tap.channel;
        self.push_unacknowledged(channel, DATA, Some(bytes).filter(|bytes| !bytes.is_empty()));
    }

    fn push_unacknowledged(&mut self, channel: i32, kind: u32, sample: Option<Vec<u8>>) {
        let envelope = self.envelope(channel, false);
        sample.iter().for_each(|sample| self.send(envelope, kind, None, sample));
    }

    fn push_processes(&mut self) {
        let Some(tap) = &mut self.monitor else { return };
        if let Some(saved) = &self.phone.options.replay {
            let (channel, sample) = (tap.channel, tap.replay(saved, "processes"));
            return self.push_unacknowledged(channel, DATA, sample);
        }
        let (now, count) = (self.phone.sampling_time(), self.phone.options.rows_per_push);
        let ticks = Vec::from_iter(
            (0..count)
                .rev()
                .map(|age| kernel::ticks_at(now.saturating_sub(self.monitor_interval * age))),
        );
        let rows = samples::processes(
            &self.phone,
            &self.attributes,
            tap.sent == 0,
            &ticks,
            &mut self.random,
        );
        tap.due = Instant::now().max(tap.due + self.monitor_interval * count);
        tap.sent += 1;
        let channel = tap.channel;
        let envelope = self.envelope(channel, false);
        if !self.phone.is_during(&self.phone.options.stall_app) {
            self.send(envelope, DATA, None, &rows);
        }
    }
}

/// Formats a plain argument for the log. A real always has a decimal point.
fn describe(argument: &Value) -> Option<String> {
    match argument {
        Value::Real(number) => Some(format!(" {number:?}")),
        Value::Integer(number) => Some(format!(" {number}")),
        Value::String(text) => Some(format!(" {}", text.escape_debug())),
        _ => None,
    }
}
