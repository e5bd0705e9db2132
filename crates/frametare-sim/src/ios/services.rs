//! The small services behind lockdown: Developer Mode, the image mounter, and the battery's registry entry.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use plist::{Dictionary, Value};
use tokio::io::{AsyncReadExt, copy, sink};

use super::{Phone, Stream, dictionary, options::Refusal, read_request, write_answer};
use crate::flags::Sensors;

const AMFI_PORT: u16 = 49_155;
const MOUNTER_PORT: u16 = 49_156;
const DIAGNOSTICS_PORT: u16 = 49_157;
pub(super) const PORTS: RangeInclusive<u16> = AMFI_PORT..=DIAGNOSTICS_PORT;
const TICKET: &[u8] = b"a stored ticket";

pub(super) fn port_of(phone: &Phone, service: &str) -> Option<u16> {
    match service {
        "com.apple.amfi.lockdown" if phone.options.major_version() >= 16 => Some(AMFI_PORT),
        "com.apple.mobile.mobile_image_mounter" => Some(MOUNTER_PORT),
        "com.apple.mobile.diagnostics_relay" if phone.options.sensors != Sensors::Denied => {
            Some(DIAGNOSTICS_PORT)
        }
        _ => None,
    }
}

pub(super) async fn serve(mut stream: impl Stream, phone: &Phone, port: u16) -> Result<()> {
    let mut mounter = Mounter { phone, uploaded_signature: None };
    for count in 0.. {
        let request = read_request(&mut stream).await?;
        let answer = match port {
            AMFI_PORT => {
                let action = request.get("action").and_then(Value::as_signed_integer);
                phone.log(&format!("amfi action {}", action.context("no action")?));
                Some(dictionary([("success", true.into())]))
            }
            MOUNTER_PORT => mounter.answer(&request, &mut stream).await?,
            _ => Some(battery(phone, count)),
        };
        let Some(answer) = answer else { break };
        write_answer(&mut stream, &answer).await?;
    }
    Ok(())
}

fn battery(phone: &Phone, count: usize) -> Value {
    let is_nonsense = phone.options.sensors == Sensors::Nonsense;
    let made_up = [
        ("Serial", "BAT-0451".into()),
        ("CurrentCapacity", if is_nonsense { 2815 } else { 81 }.into()),
        ("Temperature", if is_nonsense { 0 } else { 3050 }.into()),
    ];
    let entry = match &phone.options.replay {
        None => dictionary(made_up),
        Some(saved) => {
            let fields = saved.repeating("battery", count).and_then(|answer| answer.as_object());
            let fields = fields.into_iter().flatten();
            dictionary(fields.filter_map(|(name, value)| Some((&**name, value.as_i64()?.into()))))
        }
    };
    dictionary([("Status", "Success".into()), ("Diagnostics", dictionary([("IORegistry", entry)]))])
}

struct Mounter<'a> {
    phone: &'a Phone,
    uploaded_signature: Option<Vec<u8>>,
}

impl Mounter<'_> {
    /// `None` closes the connection.
    async fn answer(
        &mut self,
        request: &Dictionary,
        stream: &mut impl Stream,
    ) -> Result<Option<Value>> {
        let phone = self.phone;
        let text = |key| request.get(key).and_then(Value::as_string).unwrap_or_default();
        let signature = request.get("ImageSignature").and_then(Value::as_data);
        let is_personalized = phone.options.major_version() >= 17;
        let image_type = if is_personalized { "Personalized" } else { "Developer" };
        let complete = || dictionary([("Status", "Complete".into())]);
        phone.log(format!("mounter {} {}", text("Command"), text("ImageType")).trim_end());
        Ok(Some(match text("Command") {
            // The newest iOS can deny an image here that `CopyDevices` lists.
            "LookupImage" => {
                let is_listed = phone.has_image() && !is_personalized;
                let signatures = Vec::from_iter(is_listed.then(|| Value::Data(TICKET.into())));
                dictionary([("ImageSignature", signatures.into()), ("Status", "Complete".into())])
            }
            "CopyDevices" => {
                let entry = dictionary([("DiskImageType", image_type.into())]);
                dictionary([(
                    "EntryList",
                    Vec::from_iter(phone.has_image().then_some(entry)).into(),
                )])
            }
            "QueryPersonalizationManifest" if phone.options.no_ticket => return Ok(None),
            "QueryPersonalizationManifest" => {
                ensure!(
                    signature.is_some_and(|bytes| bytes.len() == 48),
                    "a digest that is no SHA-384"
                );
                dictionary([("ImageSignature", Value::Data(TICKET.into()))])
            }
            "ReceiveBytes" => {
                let size = request.get("ImageSize").and_then(Value::as_unsigned_integer);
                write_answer(stream, &dictionary([("Status", "ReceiveBytesAck".into())])).await?;
                let mut image = stream.take(size.context("no ImageSize")?);
                phone.log(&format!(
                    "mounter received {} bytes",
                    copy(&mut image, &mut sink()).await?
                ));
                self.uploaded_signature = signature.map(Into::into);
                complete()
            }
            "MountImage" => {
                let is_signed = match is_personalized {
                    true => signature == Some(TICKET) && request.contains_key("ImageTrustCache"),
                    false => signature.is_some_and(|bytes| bytes.len() == 128),
                };
                let is_right = is_signed
                    && text("ImageType") == image_type
                    && signature == self.uploaded_signature.as_deref();
                let detail = if phone.refuses(Refusal::DeveloperModeOff) {
                    "Developer mode is not enabled"
                } else if phone.has_image() {
                    "The image is already mounted"
                } else if !is_right {
                    "The image's signature is not valid"
                } else {
                    phone.mount_image();
                    return Ok(Some(complete()));
                };
                dictionary([("Error", "ImageMountFailed".into()), ("DetailedError", detail.into())])
            }
            _ => dictionary([("Error", "UnknownCommand".into())]),
        }))
    }
}
