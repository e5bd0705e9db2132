//! Records a process on this machine: one that is running, or a command.

use std::{fs, thread, time::Duration};

use anyhow::Context;
use frametare_core::{Note, Origin, Record};
use frametare_link::{Hub, clock::Clock};
use frametare_probe::Probe;

use super::{
    Recorder,
    events::{Event, Inbox},
    launch::Launched,
    sampler::{METRICS, Subject},
    session::End,
    vulkan::{self, Layer, SignOfLife},
};
use crate::{failure::Failure, output};

/// For an app that is still running, a little longer than it may hold on to its records.
const DRAIN_RUNNING: Duration = Duration::from_millis(400);
/// For one that has exited, whose last records are in the socket.
const DRAIN_EXITED: Duration = Duration::from_secs(2);

pub fn record(recorder: &Recorder, inbox: Inbox) -> Result<End, Failure> {
    let Recorder { args, events, .. } = recorder;
    args.sampling.metrics_of(
        "a desktop process",
        &METRICS,
        ", and with --ios or --android, a phone's",
    )?;
    let probe = args.pid.map(Probe::new).transpose().map_err(Failure::source)?;
    let layer = args.vulkan.then(Layer::unpack).transpose().map_err(Failure::Source)?;
    let environment = layer.as_ref().map_or(&[][..], |layer| &layer.environment);
    let writer = recorder.create_file(Origin::Desktop, [])?;

    let (clock, from_apps) = (Clock::start(), events.clone());
    let sign_of_life = SignOfLife::awaited_if(args.vulkan);
    let watcher = sign_of_life.clone();
    let hub = Hub::new(clock, move |records| {
        watcher.look_in(&records);
        from_apps.send(Event::Records(records));
    });
    let started = match args.pid.zip(probe) {
        Some((pid, probe)) => hub
            .attach(pid)
            .map(|()| (Subject::Process(pid, probe.into()), None))
            .context("cannot start the link"),
        None => (hub.listen().context("cannot open the link's socket"))
            .and_then(|address| {
                Launched::start(&args.command, address, environment, events.clone())
            })
            .map(|(launched, family)| {
                (Subject::Family(launched.pid, family.into()), Some(launched))
            }),
    };
    let (subject, launched) = match started {
        Ok(started) => started,
        Err(error) => {
            drop(writer);
            _ = fs::remove_file(&recorder.path);
            return Err(Failure::Source(error));
        }
    };
    let recorded = recorder.record(writer, subject, clock, inbox, |end| {
        let (patience, events) =
            (if end.is_exit() { DRAIN_EXITED } else { DRAIN_RUNNING }, events.clone());
        let sign_of_life = sign_of_life.clone();
        thread::spawn(move || {
            hub.drain(patience);
            if sign_of_life.is_missing() {
                let note = Note { at: clock.now(), text: vulkan::NEVER_ATTACHED.into() };
                events.send(Event::Records(vec![Record::Note(note)]));
            }
            events.send(Event::Drained);
        });
    });

    if let Some(launched) = launched {
        match &recorded {
            Ok(End::CommandExited(_) | End::ProcessExited) => {}
            Ok(End::Duration) => launched.stop(false),
            Ok(End::Interrupted { by_ctrl_c }) => launched.stop(*by_ctrl_c),
            // Nobody asked for the app to stop, and it may hold someone's unsaved work.
            Ok(End::SizeBudget(_) | End::SourceFailed(_)) | Err(_) => {
                output::say(&format!("the command (pid {}) is left as it is", launched.pid))
            }
        }
    }
    match recorded? {
        end if sign_of_life.is_missing() => {
            Ok(End::SourceFailed(format!("{end}, and the Vulkan layer never attached")))
        }
        end => Ok(end),
    }
}
