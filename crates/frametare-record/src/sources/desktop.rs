//! Records a process on this machine: a command, or one that is running.

mod detached;
mod details;
mod diagnosis;
mod family;
mod launch;
mod metrics;
#[cfg(target_os = "linux")]
mod no_frames;
mod stacks;

use std::{ffi::OsString, time::Duration};

use frametare_core::{
    Event,
    catalogue::{MEMORY_COUNTING_KEY, OVERLAY_KEY, PROCESS_MEMORY},
};
use frametare_link::{
    ADDRESS_VARIABLE,
    hooks::{OPENGL_VARIABLE, OVERLAY_VARIABLE, VULKAN_VARIABLE},
    protocol::{RINGS_VARIABLE, STACKS_VARIABLE},
};
use frametare_probe::{MEMORY_COUNTING, Probe, ProbeError};

use self::stacks::StackSampler;
pub(crate) use self::{
    details::command_details,
    launch::{Launched, Lifetime},
};
use crate::{
    link::{Clock, Hub, Overlay, Rings},
    source::{
        Capture, Context, Description, Diagnosis, End, InPlan, Notice, Opened, OptionKind,
        OptionSpec, Request, Role, Sink, Source, SourceError, Start, StopKind,
    },
};

const TITLE: &str = "a desktop process";
const PID: OptionSpec =
    OptionSpec::with_value("pid", OptionKind::Pid, "N", "Record this running process")
        .planned(InPlan::Refused);

/// For an app that is still running, a little longer than it may hold on to its records.
const DRAIN_RUNNING: Duration = Duration::from_millis(400);
/// For an app that has exited, whose last records are in the socket.
const DRAIN_EXITED: Duration = Duration::from_secs(2);

/// Records the CPU, memory and GPU of a command or of `--pid`, and what it sends over the link.
///
/// An app stamps what it sends with the system's clock, whatever clock the recorder has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Desktop;

impl Source for Desktop {
    fn description(&self) -> Description {
        Description {
            metrics: metrics::all(),
            ..Description::new(
                "desktop",
                TITLE,
                Role::Desktop,
                &[PID, stacks::OPTION, stacks::PROFILE],
            )
        }
    }

    fn check(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        if request.options.has(PID.name) != request.command.is_empty() {
            return Err(SourceError::Usage("give either a command or --pid".into()));
        }
        stacks::check(request)?;
        request.chosen_metrics(
            TITLE,
            &metrics::all(),
            ", and with --ios or --android, a phone's",
        )?;
        Ok(request.empty_slots_warning().into_iter().collect())
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let pid = request.options.text(PID.name).and_then(|pid| pid.parse().ok());
        let probe = pid.map(Probe::new).transpose().map_err(SourceError::failed)?;
        let mut opened = Opened::new(DesktopCapture {
            request: request.clone(),
            process: pid.zip(probe.map(Probe::counting_pages_once)),
            sink: context.sink.clone(),
            hub: None,
            rings: None,
            stacks: None,
            launched: None,
            #[cfg(target_os = "linux")]
            inspector: None,
        });
        opened.details = pid.map_or_else(
            || details::for_command(request),
            |pid| details::for_process(pid, request),
        );
        opened.details.insert(MEMORY_COUNTING_KEY.into(), MEMORY_COUNTING.into());
        if request.overlay.is_some() {
            opened.details.insert(OVERLAY_KEY.into(), "on".into());
        }
        if stacks::is_wanted(request) {
            opened.details.insert("stacks".into(), "on".into());
        }
        if stacks::wants_profile(request) {
            opened.details.insert("profile".into(), "on".into());
        }
        Ok(opened)
    }

    fn diagnose(&self) -> Vec<Diagnosis> {
        diagnosis::all()
    }
}

struct DesktopCapture {
    request: Request,
    /// The process of `--pid`, until the recording starts.
    process: Option<(u32, Probe)>,
    sink: Sink,
    hub: Option<Hub>,
    rings: Option<Rings>,
    stacks: Option<StackSampler>,
    launched: Option<Launched>,
    #[cfg(target_os = "linux")]
    inspector: Option<no_frames::Inspector>,
}

impl Capture for DesktopCapture {
    fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        let hub = self.hub.insert(Hub::beside(
            start.app.frame_sources.clone(),
            Clock::start(),
            self.sink.clone(),
        ));
        if stacks::is_wanted(&self.request) {
            let pid = self.process.as_ref().map(|(pid, _)| *pid);
            start.environment.push((STACKS_VARIABLE, "1".into()));
            self.stacks = Some(StackSampler::start(hub, pid, stacks::wants_profile(&self.request)).map_err(|error| {
                SourceError::Failed(format!(
                    "cannot start --stacks ({error}); see that no other recorder has this process"
                ))
            })?);
        }
        let link_error =
            |error| SourceError::Failed(format!("cannot open the link's socket: {error}"));
        let wants_gpu = metrics::needs_gpu(&self.request.metrics);
        if let Some((pid, probe)) = self.process.take() {
            let mut probe = if wants_gpu { probe } else { probe.without_gpu() };
            start.app.define(move |other| other == pid);
            hub.attach(pid).map_err(link_error)?;
            // A load needs a first reading to start from.
            _ = probe.sample();
            metrics::add_poller(start, &self.request.metrics, pid, move |is_condition_due| {
                match probe.sample() {
                    Err(ProbeError::Gone { .. }) => None,
                    read => Some((
                        read.unwrap_or_default(),
                        is_condition_due.then(|| probe.gpu_condition()),
                    )),
                }
            });
        } else {
            let address = OsString::from(hub.listen().map_err(link_error)?);
            start.environment.push((ADDRESS_VARIABLE, address));
            self.rings = open_rings_for_hooks(hub, self.request.overlay.as_ref(), start);
            let adopts_orphans = self.request.adopts_orphans;
            let lifetime = Lifetime::WithDescendants { adopts_orphans, hub: hub.clone() };
            let launched =
                Launched::start(&self.request.command, lifetime, start, self.sink.clone())?;
            let launched = self.launched.insert(launched);
            let (family, app) = (launched.family.clone(), start.app.clone());
            #[cfg(target_os = "linux")]
            if let Some(given) = no_frames::Given::in_environment(&start.environment) {
                self.inspector =
                    Some(no_frames::Inspector::start(family.clone(), hub.clone(), given));
            }
            if !wants_gpu {
                family.leave_out_gpu();
            }
            let (sink, timeline) = (self.sink.clone(), start.timeline.clone());
            let mut should_warn = PROCESS_MEMORY.is_chosen(&self.request.metrics);
            metrics::add_poller(
                start,
                &self.request.metrics,
                launched.pid,
                move |is_condition_due| {
                    let resources = family.sample(app.take_foreign_cpu_time());
                    if should_warn && family.may_have_overcounted() {
                        should_warn = false;
                        sink.events(overcount_events(timeline.now()));
                    }
                    Some((resources, is_condition_due.then(|| family.gpu_condition())))
                },
            );
        }
        Ok(())
    }

    fn flush(&mut self, end: &End) -> Result<(), String> {
        let has_exited = matches!(end, End::CommandExited(_) | End::ProcessExited);
        let timeout = if has_exited { DRAIN_EXITED } else { DRAIN_RUNNING };
        let Some(hub) = &self.hub else { return Ok(()) };
        // An app's own frames come first, since the hooks' give way to them.
        hub.drain(timeout);
        self.rings.iter().for_each(Rings::drain);
        hub.settle_ends();
        self.stacks.iter().for_each(StackSampler::finish);
        #[cfg(target_os = "linux")]
        if let Some(inspector) = self.inspector.take() {
            inspector.finish(hub, end);
        }
        Ok(())
    }

    fn close(&mut self, end: Option<&End>, notify: &mut dyn FnMut(Notice)) {
        self.stacks = None;
        if let Some(launched) = self.launched.take() {
            match end {
                Some(End::CommandExited(_)) => {}
                Some(End::Duration | End::ScriptEnded) => launched.terminate(false, notify),
                Some(End::Interrupted(kind)) => {
                    launched.terminate(*kind == StopKind::CtrlC, notify)
                }
                _ if !launched.is_running() => {}
                // Nobody asked for the app to stop, and it may hold someone's unsaved work.
                _ => notify(Notice::Info(format!(
                    "the command (pid {}) is left as it is",
                    launched.pid
                ))),
            }
            launched.stop_watching();
        }
        self.rings = None;
        self.hub.take().iter().for_each(Hub::close);
    }
}

fn open_rings_for_hooks(hub: &Hub, overlay: Option<&Overlay>, start: &mut Start) -> Option<Rings> {
    start.environment.iter().find(|(name, _)| [OPENGL_VARIABLE, VULKAN_VARIABLE].contains(name))?;
    let opened = Rings::open(hub, overlay).inspect_err(|error| {
        hub.warn(format!("the hooks have no shared memory to send frames through ({error}); see that /dev/shm has room"));
    });
    let (rings, variable) = opened.ok().unzip();
    if overlay.is_some() {
        start.environment.push((OVERLAY_VARIABLE, "1".into()));
    }
    start.environment.push((RINGS_VARIABLE, variable.unwrap_or_default()));
    rings
}

fn overcount_events(at: Duration) -> Vec<Event> {
    let text = "process.memory may count shared pages more than once: the system does not show which pages a process shares";
    let counting = "anonymous and shared pages, some more than once";
    vec![Event::warning(at, text), Event::Detail(MEMORY_COUNTING_KEY.into(), counting.into())]
}
