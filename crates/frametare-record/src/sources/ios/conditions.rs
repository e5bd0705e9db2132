//! The phone's thermal state and its battery.
//!
//! Each has a connection of its own, so that a phone that refuses or hangs there disturbs nothing else.

use std::{convert::Infallible, future, time::Duration};

use frametare_core::{Metric, catalogue::*};
use idevice::diagnostics_relay::DiagnosticsRelayClient;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    app::pid_of,
    archive::Object,
    connection::{Channel, Connection, close_if_open},
    context::CaptureContext,
    error::IosError,
    transport::{Connect, Lockdown, step},
};
use crate::{
    source::AnswerLog,
    sources::phone::{APP, PhoneInfo, Stamp, plausible},
};

pub const METRICS: [Metric; 3] = [THERMAL_STATE, BATTERY_TEMPERATURE, BATTERY_LEVEL];

const ENERGY: &str = "com.apple.xcode.debug-gauge-data-providers.Energy";
const THERMAL_FIELD: &str = "energy.thermalstate.cost";
/// The gauge answers about a process, and this one is always there.
const SPRINGBOARD: &str = "com.apple.springboard";
const DIAGNOSTICS: &str = "com.apple.mobile.diagnostics_relay";
/// The wait after a refusal, which will most likely come again.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);

/// Xcode's Energy gauge, which has the thermal state.
pub struct EnergyGauge {
    control: Channel,
    channel: Channel,
    pid: Option<u32>,
}

impl EnergyGauge {
    pub async fn open(connection: &mut Connection<'_>) -> Result<Self, IosError> {
        let channel = connection.open_named(ENERGY).await?;
        Ok(Self { control: connection.open("processcontrol").await?, channel, pid: None })
    }

    /// The thermal state, from 0 to 3. `None` if the phone gives none.
    pub async fn read(
        &mut self,
        connection: &mut Connection<'_>,
        app: Option<&str>,
        answers: &AnswerLog,
    ) -> Result<Option<f64>, IosError> {
        let mut pid = None;
        for bundle in app.into_iter().chain([SPRINGBOARD]) {
            if pid.is_none() {
                pid = pid_of(connection, self.control, bundle).await?;
            }
        }
        let Some(pid) = pid else { return Ok(None) };
        let pids = Object::Array(vec![Object::Integer(pid.into())]);
        if self.pid.replace(pid) != Some(pid) {
            connection.stop_channel(self.channel);
            connection.stop_at_close(self.channel, "stopSamplingForPIDs:", vec![pids.clone()]);
            connection
                .call(self.channel, "startSamplingForPIDs:", std::slice::from_ref(&pids))
                .await?;
        }
        let arguments = [Object::Dictionary(Vec::new()), pids];
        let answer = connection.call(self.channel, "sampleAttributes:forPIDs:", &arguments).await?;
        let costs = answer.entries().first().map(|(_, costs)| costs);
        answers.add("energy", || serde_json::to_value(costs?).ok());
        let state = costs.and_then(|costs| costs.get(THERMAL_FIELD)?.number());
        Ok(state.filter(|state| [0.0, 1.0, 2.0, 3.0].contains(state)))
    }
}

/// Samples the thermal state from the capture's start on. The connection is stored in `opened`, so
/// that sampling can be stopped even if this future is dropped.
pub async fn watch_thermal_state<'a>(
    context: &CaptureContext<'a, impl Connect>,
    opened: &mut Option<Connection<'a>>,
) -> Infallible {
    if !THERMAL_STATE.is_chosen(&context.request.metrics) {
        return future::pending().await;
    }
    let app = context.request.options.text(APP.name);
    context.output.ready.wait().await;
    loop {
        let watch = async {
            let connection = opened.insert(context.open().await?);
            let mut gauge = EnergyGauge::open(connection).await?;
            loop {
                let state =
                    gauge.read(connection, app.as_deref(), &context.request.answers).await?;
                send(context, &[(THERMAL_STATE, state)]);
                sleep(CONDITIONS_INTERVAL).await;
            }
        };
        let _: Result<Infallible, IosError> = watch.await;
        close_if_open(opened).await;
        sleep(RETRY_INTERVAL).await;
    }
}

/// Samples the battery from the capture's start on.
pub async fn watch_battery(context: &CaptureContext<'_, impl Connect>) -> Infallible {
    let is_wanted = [BATTERY_TEMPERATURE, BATTERY_LEVEL]
        .iter()
        .any(|metric| metric.is_chosen(&context.request.metrics));
    if !is_wanted || !context.has_lockdown {
        return future::pending().await;
    }
    let udid = &context.output.ready.wait().await.device.id;
    loop {
        let watch = async {
            let mut lockdown = Lockdown::open(Some(udid), &mut PhoneInfo::default()).await?;
            let mut relay = DiagnosticsRelayClient::new(lockdown.plist_service(DIAGNOSTICS).await?);
            drop(lockdown);
            loop {
                let entry = relay.ioregistry(None, None, Some("IOPMPowerSource"));
                let entry = step("the battery", entry).await?.unwrap_or_default();
                send(context, &battery_values(&entry, &context.request.answers));
                sleep(CONDITIONS_INTERVAL).await;
            }
        };
        let _: Result<Infallible, IosError> = watch.await;
        sleep(RETRY_INTERVAL).await;
    }
}

fn battery_values(entry: &plist::Dictionary, answers: &AnswerLog) -> [(Metric, Option<f64>); 2] {
    let keys = ["Temperature", "CurrentCapacity", "MaxCapacity"];
    let numbers = keys.map(|key| entry.get(key)?.as_signed_integer());
    let fields = keys.into_iter().zip(numbers).map(|(key, number)| (key, json!(number)));
    answers.add("battery", || Some(Value::from_iter(fields)));
    let [hundredths, charge, full_charge] = numbers.map(|number| Some(number? as f64));
    [
        (BATTERY_TEMPERATURE, hundredths.map(|hundredths| hundredths / 100.0)),
        // Some phones count in percent, and some in mAh.
        (BATTERY_LEVEL, charge.map(|charge| 100.0 * charge / full_charge.unwrap_or(100.0))),
    ]
}

fn send(context: &CaptureContext<impl Connect>, values: &[(Metric, Option<f64>)]) {
    let stamp = Stamp::whole_device(context.output.elapsed());
    let wanted = plausible(values.to_vec())
        .into_iter()
        .filter(|(metric, _)| metric.is_chosen(&context.request.metrics));
    context.output.send(wanted.map(|(metric, value)| stamp.sample(metric, value)).collect());
}
