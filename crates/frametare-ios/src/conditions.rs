//! The phone's thermal state and its battery.
//!
//! Each has a connection of its own, so that a phone that refuses or hangs there disturbs nothing else.

use std::{convert::Infallible, future, time::Duration};

use frametare_core::{Metric, Record, Sample, metric::*};
use frametare_source::AnswerLog;
use idevice::diagnostics_relay::DiagnosticsRelayClient;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    Connect, Device, IosError, Opened,
    app::pid_of,
    archive::Object,
    capture::Shared,
    connection::{Channel, Connection},
    transport::{Lockdown, step},
};

pub(crate) const METRICS: [Metric; 3] = [THERMAL_STATE, BATTERY_TEMPERATURE, BATTERY_LEVEL];

const ENERGY: &str = "com.apple.xcode.debug-gauge-data-providers.Energy";
const THERMAL_FIELD: &str = "energy.thermalstate.cost";
/// The gauge answers about a process, and this one is always there.
const SPRINGBOARD: &str = "com.apple.springboard";
const DIAGNOSTICS: &str = "com.apple.mobile.diagnostics_relay";
/// The wait after a refusal, which will most likely come again.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);

/// Xcode's Energy gauge, which has the thermal state.
pub(crate) struct EnergyGauge {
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
pub(crate) async fn watch_thermal_state<'a>(
    shared: &Shared<'a, impl Connect>,
    opened: &mut Option<Opened<'a>>,
) -> Infallible {
    if !shared.settings.wants(&THERMAL_STATE) {
        return future::pending().await;
    }
    shared.output.ready.wait().await;
    loop {
        let watch = async {
            let connection = &mut opened.insert(shared.open().await?).connection;
            let mut gauge = EnergyGauge::open(connection).await?;
            loop {
                let app = shared.settings.app.as_deref();
                let state = gauge.read(connection, app, &shared.extras.answers).await?;
                send(shared, [(THERMAL_STATE, state)]);
                sleep(CONDITIONS_INTERVAL).await;
            }
        };
        let _: Result<Infallible, IosError> = watch.await;
        Opened::close(opened).await;
        sleep(RETRY_INTERVAL).await;
    }
}

/// Samples the battery from the capture's start on.
pub(crate) async fn watch_battery(shared: &Shared<'_, impl Connect>) -> Infallible {
    let is_wanted = [BATTERY_TEMPERATURE, BATTERY_LEVEL].iter().any(|it| shared.settings.wants(it));
    if !is_wanted || !shared.extras.has_lockdown {
        return future::pending().await;
    }
    let udid = &shared.output.ready.wait().await.device.udid;
    loop {
        let watch = async {
            let mut lockdown = Lockdown::open(Some(udid), &mut Device::default()).await?;
            let mut relay = DiagnosticsRelayClient::new(lockdown.plist_service(DIAGNOSTICS).await?);
            drop(lockdown);
            loop {
                let entry = relay.ioregistry(None, None, Some("IOPMPowerSource"));
                let entry = step("the battery", entry).await?.unwrap_or_default();
                send(shared, battery_values(&entry, &shared.extras.answers));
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
        (BATTERY_TEMPERATURE, hundredths.map(|it| it / 100.0)),
        // Some phones count in percent, and some in mAh.
        (BATTERY_LEVEL, charge.map(|it| 100.0 * it / full_charge.unwrap_or(100.0))),
    ]
}

/// A value that is missing or impossible is left out.
fn send<const COUNT: usize>(shared: &Shared<impl Connect>, values: [(Metric, Option<f64>); COUNT]) {
    let at = shared.output.elapsed();
    let samples = values.into_iter().filter_map(|(metric, value)| {
        let value =
            value.filter(|value| metric.admits(*value) && shared.settings.wants(&metric))?;
        Some(Record::Sample(metric.into(), Sample::polled(at, 0, at.as_nanos() as i64, value)))
    });
    shared.output.send(samples.collect());
}
