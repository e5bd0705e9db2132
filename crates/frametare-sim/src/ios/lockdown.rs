//! lockdown: reports the phone's properties, starts TLS, and starts services.

use std::sync::Arc;

use anyhow::Result;
use plist::Value;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig, crypto::ring, pki_types::PrivateKeyDer,
        server::WebPkiClientVerifier,
    },
};

use super::{
    Phone, Stream, dictionary, options::Refusal, phone::MODEL, read_request, services, write_answer,
};

pub(super) const PORT: u16 = 62_078;
pub(super) const INSTRUMENTS_PORT: u16 = 49_153;
pub(super) const TUNNEL_PORT: u16 = 49_154;
pub(super) const BUID: &str = "51A00000-0000-4000-8000-000000000001";
const HOST_ID: &str = "51A00000-0000-4000-8000-000000000002";

/// A pairing, generated at each start. As on a real phone, TLS requires the host's certificate from
/// it.
pub(super) struct Credentials {
    pub pair_record: Value,
    pub tls: TlsAcceptor,
}

impl Credentials {
    pub fn new() -> Result<Self> {
        let host = rcgen::generate_simple_self_signed(["host".into()])?;
        let device = rcgen::generate_simple_self_signed(["device".into()])?;
        let mut trusted = RootCertStore::empty();
        trusted.add(host.cert.der().clone())?;
        let key = PrivateKeyDer::Pkcs8(device.signing_key.serialize_der().into());
        #[allow(
            deprecated,
            reason = "for its lack of post-quantum ciphers, which loopback does not need"
        )]
        let provider = Arc::new(ring::default_provider());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(trusted.into(), provider.clone());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(vec![device.cert.der().clone()], key)?;
        let pem = |text: String| Value::Data(text.into());
        let pair_record = dictionary([
            ("HostID", HOST_ID.into()),
            ("SystemBUID", BUID.into()),
            ("WiFiMACAddress", "02:00:00:00:00:01".into()),
            ("DeviceCertificate", pem(device.cert.pem())),
            ("HostCertificate", pem(host.cert.pem())),
            ("HostPrivateKey", pem(host.signing_key.serialize_pem())),
            ("RootCertificate", pem(host.cert.pem())),
            ("RootPrivateKey", pem(host.signing_key.serialize_pem())),
        ]);
        Ok(Self { pair_record, tls: Arc::new(config).into() })
    }
}

pub(super) async fn serve(
    mut stream: impl Stream,
    phone: &Phone,
    device: u64,
    credentials: &Credentials,
) -> Result<()> {
    until_session(&mut stream, phone, device, false).await?;
    until_session(&mut credentials.tls.accept(stream).await?, phone, device, true).await
}

async fn until_session(
    stream: &mut impl Stream,
    phone: &Phone,
    device: u64,
    has_session: bool,
) -> Result<()> {
    loop {
        let request = read_request(stream).await?;
        let text = |key| request.get(key).and_then(Value::as_string);
        let name = text("Request").unwrap_or_default();
        let answer = match name {
            "QueryType" => Ok(vec![("Type", "com.apple.mobile.lockdown".into())]),
            "GetValue" => value(phone, device, text("Key"))
                .map(|value| vec![("Value", value)])
                .ok_or("MissingValue"),
            "StartSession"
                if phone.refuses(Refusal::NotTrusted) || text("HostID") != Some(HOST_ID) =>
            {
                Err("InvalidHostID")
            }
            "StartSession" => {
                Ok(vec![("SessionID", BUID.into()), ("EnableSessionSSL", true.into())])
            }
            "StartService" if !has_session => Err("SessionInactive"),
            "StartService" => port_of(phone, text("Service").unwrap_or_default())
                .map(|port| vec![("Port", port.into()), ("EnableServiceSSL", true.into())]),
            "Pair" => Err("PairingDialogResponsePending"),
            _ => Err("InvalidRequest"),
        };
        let starts_session = name == "StartSession" && answer.is_ok();
        let answer = answer.unwrap_or_else(|error| vec![("Error", error.into())]);
        write_answer(stream, &dictionary(answer.into_iter().chain([("Request", name.into())])))
            .await?;
        if starts_session {
            return Ok(());
        }
    }
}

fn value(phone: &Phone, device: u64, key: Option<&str>) -> Option<Value> {
    let all = dictionary([
        ("DeviceClass", "iPhone".into()),
        ("DeviceName", "frametare simulator".into()),
        ("ProductType", MODEL.into()),
        ("ProductVersion", phone.options.style.as_str().into()),
        ("UniqueChipID", device.into()),
        ("UniqueDeviceID", phone.udid(device).into()),
    ]);
    match key {
        None => Some(all),
        Some("DeveloperModeStatus") => Some((!phone.refuses(Refusal::DeveloperModeOff)).into()),
        Some(key) => all.into_dictionary()?.remove(key),
    }
}

fn port_of(phone: &Phone, service: &str) -> Result<u16, &'static str> {
    phone.log(&format!("service {service}"));
    let has_image = phone.has_image();
    match (service, phone.options.major_version()) {
        _ if phone.refuses(Refusal::Locked) => Err("PasswordProtected"),
        ("com.apple.instruments.remoteserver.DVTSecureSocketProxy", 14..17) if has_image => {
            Ok(INSTRUMENTS_PORT)
        }
        ("com.apple.internal.devicecompute.CoreDeviceProxy", 17..) => Ok(TUNNEL_PORT),
        _ => services::port_of(phone, service).ok_or("InvalidService"),
    }
}
