//! usbmuxd: lists the phones, keeps the pairing record, and connects a client to a phone's port.

use std::sync::Arc;

use anyhow::Result;
use plist::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{
    Phone, Stream, dictionary, instruments,
    lockdown::{self, Credentials},
    options::Refusal,
    read_plist, services, tunnel, xml,
};

const BAD_COMMAND: u64 = 1;
const BAD_DEVICE: u64 = 2;
const REFUSED: u64 = 3;

fn result(number: u64) -> Value {
    dictionary([("MessageType", "Result".into()), ("Number", number.into())])
}

pub(super) async fn serve(
    mut stream: impl Stream,
    phone: Arc<Phone>,
    credentials: Arc<Credentials>,
) -> Result<()> {
    let (device, port) = loop {
        let length = stream.read_u32_le().await? as usize;
        let mut version_type_and_tag = [0; 12];
        stream.read_exact(&mut version_type_and_tag).await?;
        let request = read_plist(&mut stream, length.saturating_sub(16)).await?;
        let number = |key| request.get(key).and_then(Value::as_unsigned_integer).unwrap_or(0);
        let plugged_in = 1..=if phone.is_during(&phone.options.disconnect) {
            0
        } else {
            phone.options.devices.into()
        };

        let mut target = None;
        let answer = match request.get("MessageType").and_then(Value::as_string).unwrap_or_default()
        {
            "ReadBUID" => dictionary([("BUID", lockdown::BUID.into())]),
            "ListDevices" => {
                let devices: Vec<_> = plugged_in.map(|device| attached(&phone, device)).collect();
                dictionary([("DeviceList", devices.into())])
            }
            "ReadPairRecord" if phone.refuses(Refusal::Unpaired) => result(BAD_DEVICE),
            "ReadPairRecord" => {
                dictionary([("PairRecordData", Value::Data(xml(&credentials.pair_record)?))])
            }
            "Connect" if !plugged_in.contains(&number("DeviceID")) => result(BAD_DEVICE),
            "Connect" => {
                let port = (number("PortNumber") as u16).swap_bytes();
                let is_open = [lockdown::PORT, lockdown::INSTRUMENTS_PORT, lockdown::TUNNEL_PORT]
                    .contains(&port)
                    || services::PORTS.contains(&port);
                target = is_open.then_some((number("DeviceID"), port));
                result(if is_open { 0 } else { REFUSED })
            }
            _ => result(BAD_COMMAND),
        };
        let body = xml(&answer)?;
        let length = (16 + body.len() as u32).to_le_bytes();
        stream.write_all(&[&length[..], &version_type_and_tag, &body].concat()).await?;
        if let Some(target) = target {
            break target;
        }
    };

    let connected = async {
        match port {
            lockdown::PORT => lockdown::serve(stream, &phone, device, &credentials).await,
            lockdown::TUNNEL_PORT => {
                tunnel::serve(credentials.tls.accept(stream).await?, &phone, device).await
            }
            _ if services::PORTS.contains(&port) => {
                services::serve(credentials.tls.accept(stream).await?, &phone, port).await
            }
            _ => instruments(credentials.tls.accept(stream).await?, phone.clone()).await,
        }
    };
    tokio::select! {
        ended = connected => ended,
        () = phone.unplugged() => Ok(()),
    }
}

fn attached(phone: &Phone, device: u64) -> Value {
    let is_on_wifi = device <= phone.options.wifi.into();
    // A `sockaddr_in` of a documentation address, which nothing connects to.
    let address = [2, 0, 0, 0, 192, 0, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0];
    let properties = [
        ("DeviceID", device.into()),
        ("SerialNumber", phone.udid(device).into()),
        ("ConnectionType", if is_on_wifi { "Network" } else { "USB" }.into()),
        ("NetworkAddress", Value::Data(address.into())),
    ];
    dictionary([
        ("MessageType", "Attached".into()),
        ("DeviceID", device.into()),
        ("Properties", dictionary(properties)),
    ])
}
