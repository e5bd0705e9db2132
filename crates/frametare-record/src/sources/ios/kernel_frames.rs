//! `--frames kernel`: reads the kernel's trace on a connection of its own, so that a flood there delays no other sample.

use std::{cell::RefCell, convert::Infallible, future, time::Duration};

use tokio::time::{sleep, timeout};

use super::{
    archive::{self, Object},
    connection::{Channel, Connection, close_if_open},
    context::CaptureContext,
    error::IosError,
    frame_check::{FrameCheck, Present},
    kdebug,
    output::Output,
    transport::Connect,
};

/// The classes and subclasses of the events that are asked for.
const FILTERS: [i128; 3] = [0x2599_0000, 0x31B0_0000, 0x3180_0108];
const SESSION_ID: &str = "7A4E0000-0000-4000-8000-00000000F4A3";
const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
const REFUSED_INTERVAL: Duration = Duration::from_secs(30);
/// The two clocks drift apart.
const CLOCK_INTERVAL: Duration = Duration::from_secs(60);
/// How long the end of a recording waits for its last second to be checked.
const LAST_CHECK_TIMEOUT: Duration = Duration::from_secs(3);

/// Turns the device's ticks into the recording's time.
struct DeviceClock {
    ticks: i128,
    at: Duration,
    tick_ns: (i128, i128),
}

impl DeviceClock {
    /// The answer takes as long to come as Core Animation's samples do, so the two line up.
    async fn read(
        connection: &mut Connection<'_>,
        channel: Channel,
        output: &Output<'_>,
    ) -> Result<Self, IosError> {
        let answer = connection.call(channel, "machTimeInfo", &[]).await?;
        match Vec::from_iter(answer.items().iter().take(3).filter_map(Object::key))[..] {
            [ticks, numerator @ 1..=1_000_000, denominator @ 1..=1_000_000] => Ok(Self {
                ticks: ticks.into(),
                at: output.elapsed(),
                tick_ns: (numerator.into(), denominator.into()),
            }),
            _ => Err(IosError::Refused {
                call: "machTimeInfo".into(),
                reason: "its answer is no clock".into(),
            }),
        }
    }

    /// `None` for a time before the recording, or one that is yet to come.
    fn present_at(&self, ticks: u64, now: Duration) -> Option<Present> {
        let ns = |ticks: i128| ticks * self.tick_ns.0 / self.tick_ns.1;
        let time = |ns: i128| Some(Duration::from_nanos(ns.try_into().ok()?));
        let at = time(self.at.as_nanos() as i128 + ns(i128::from(ticks) - self.ticks))?;
        (at < now + Duration::from_secs(1))
            .then_some(Present { at, device_time: time(ns(ticks.into()))? })
    }
}

/// Reads frames from the capture's start on. The connection is stored in `opened`, so that tracing can be stopped even if this future is dropped.
pub async fn watch_frames<'a>(
    context: &CaptureContext<'a, impl Connect>,
    opened: &mut Option<Connection<'a>>,
) -> Infallible {
    let Some(check) = &context.frames else { return future::pending().await };
    let output = &context.output;
    output.ready.wait().await;
    let mut has_warned = false;
    loop {
        let watch =
            async { read_frames(opened.insert(context.open().await?), check, output).await };
        let Err(error) = watch.await;
        close_if_open(opened).await;
        let refusal = match error {
            IosError::Notice { notice, .. } | IosError::Refused { reason: notice, .. } => {
                Some(notice)
            }
            _ => None,
        };
        if let Some(words) = refusal.as_ref().filter(|_| !std::mem::replace(&mut has_warned, true))
        {
            let text = format!(
                "the device does not trace its frames, and says {words:?}. Close Instruments and other profilers"
            );
            output.send(check.borrow_mut().refuse(&text, output.elapsed()));
        }
        sleep(if refusal.is_some() { REFUSED_INTERVAL } else { RECONNECT_INTERVAL }).await;
    }
}

async fn read_frames(
    connection: &mut Connection<'_>,
    check: &RefCell<FrameCheck>,
    output: &Output<'_>,
) -> Result<Infallible, IosError> {
    let device_info = connection.open("deviceinfo").await?;
    let mut clock = DeviceClock::read(connection, device_info, output).await?;
    let channel = connection.open("coreprofilesessiontap").await?;
    connection.stop_at_close(channel, "stop", Vec::new());
    let trigger = Object::table([
        ("tk", Object::Integer(3)),
        ("uuid", SESSION_ID.into()),
        ("kdf2", Object::Set(FILTERS.map(Object::Integer).into())),
    ]);
    let config = Object::table([
        ("rp", Object::Integer(10)),
        ("ur", Object::Integer(500)),
        ("tc", Object::Array(vec![trigger])),
    ]);
    connection.notify(channel, "setConfig:", &[config]);
    connection.notify(channel, "start", &[]);
    loop {
        let (_, message) = connection.receive().await?;
        if !channel.is_source_of(&message) {
            continue;
        }
        let now = output.elapsed();
        if message.payload.starts_with(b"bplist") {
            check_notice(&archive::decode(&message.payload).unwrap_or(Object::Null))?;
        } else if let Some(batch) = kdebug::parse(&message.payload) {
            // The frames of a message that cannot be read are missed by the check.
            let presents =
                batch.frames.into_iter().filter_map(|ticks| clock.present_at(ticks, now));
            let lost_at = batch
                .losses
                .into_iter()
                .filter_map(|ticks| Some(clock.present_at(ticks, now)?.at))
                .max();
            let mut events = Vec::new();
            check.borrow_mut().take_presents(presents, lost_at, now, &mut events);
            output.send(events);
        }
        if now > clock.at + CLOCK_INTERVAL {
            clock = DeviceClock::read(connection, device_info, output).await?;
        }
    }
}

/// Fails if the device says that it does not trace, as when another session does.
fn check_notice(message: &Object) -> Result<(), IosError> {
    let content = message.get("DTTapMessagePlist").unwrap_or(message);
    match content
        .get("notice")
        .and_then(Object::text)
        .zip(content.get("status").and_then(Object::key))
    {
        Some((notice, status)) if status != 0 => {
            Err(IosError::Notice { samples: "frame", notice: notice.chars().take(300).collect() })
        }
        _ => Ok(()),
    }
}

/// Waits until the frames up to now have been checked.
pub async fn wait_for_last_frames<R>(context: &CaptureContext<'_, R>) {
    let Some(check) =
        context.frames.as_ref().filter(|check| check.borrow().first_event_at.is_some())
    else {
        return;
    };
    let end = context.output.elapsed();
    let checked = async {
        while check.borrow().checked_until < end {
            sleep(Duration::from_millis(50)).await;
        }
    };
    _ = timeout(LAST_CHECK_TIMEOUT, checked).await;
}
