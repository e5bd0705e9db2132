//! `frametare-ios` and `frametare-android`. Nothing here connects to anything.

use std::{collections::BTreeMap, error::Error, fmt::Debug, time::Duration};

use frametare_core::{Metric, PublishInterval, Record, SourceInterval, metric};

use crate::{Data, ms};

#[test]
fn an_iphone_is_described_and_configured() {
    use frametare_ios::*;
    struct Unplugged;
    impl Connect for Unplugged {
        async fn connect(&mut self) -> Result<(Box<dyn Stream>, Device), IosError> {
            Err(IosError::NoDevice)
        }
    }
    let _ = async |settings: &Settings, now: &dyn Fn() -> Duration| -> Result<(), IosError> {
        let opened: Opened = open(&mut Unplugged, now).await?;
        let _: &Device = &opened.device;
        capture(Unplugged, Some(opened), settings, now, async {}, &mut |_: Update| {}).await
    };

    let settings = closed! { Settings { metrics: Vec<String> = vec![], app: Option<String> = Some("a.b".into()),
    launch: bool = false, interval: PublishInterval = PublishInterval::default(),
    source_interval: SourceInterval = SourceInterval(ms(500)) } };
    assert!(settings.available().contains(&metric::PROCESS_CPU));
    assert_eq!(settings.policy().unwrap().name, "renderer-headroom2x.v1");
    let device = closed! { Device { udid: String = "1".into(), model: Option<String> = None,
    os_version: Option<String> = None, is_simulator: bool = true } };
    let listed = closed! { Listed { device: Device = device, obstacle: Option<IosError> = Some(IosError::Locked) } };
    let ready = closed! { Ready { at: Duration = ms(1), first_response: Duration = ms(1), device: Device = listed.device } };
    match Update::Ready(ready) {
        Update::Opened(device) | Update::Ready(Ready { device, .. }) => {
            assert_eq!(serde_json::to_value(device).unwrap()["is_simulator"], true);
        }
        Update::Records(records) => panic!("{records:?}"),
    }
    signatures! {
        |route| match route { Route::Usbmuxd(udid) => Ok(udid), Route::Rsd(host, port) => Err((host, port)) }
            => fn(Route) -> Result<Option<String>, (String, u16)>;
        devices => fn(Route, Option<String>) -> Result<Vec<Listed>, IosError>;
        Source::new => fn(Route, fn() -> Duration, fn(Update), fn(&IosError)) -> Result<Source, IosError>;
        Source::open => fn(&Source);
        Source::start => fn(&Source, Settings);
        Source::stop => fn(Source) -> Result<(), IosError>;
    }
    implements! {
        [Clone + Debug + Send + Sync] Settings, Ready, Update, Route;
        [Default] Settings, Device, dtx::Decoder;
        [Data] Device, dtx::Message, dtx::Argument, dtx::Kind, archive::Object;
        [Error + Send + Sync] IosError, dtx::DtxError, archive::ArchiveError;
        [Send] Source, Listed;
    }
}

#[test]
fn a_dtx_message_survives_encoding() {
    use frametare_ios::{
        archive::{self, ArchiveError, Object},
        dtx::*,
    };
    let message = closed! { Message { identifier: u32 = 7, conversation: u32 = 0, channel: i32 = -1, expects_reply: bool = true,
    kind: Kind = Kind(Kind::DATA.0), auxiliary: Vec<u8> = vec![], payload: Vec<u8> = vec![1, 2, 3] } };
    let (mut bytes, mut decoder) = (Vec::new(), Decoder::default());
    message.encode(&mut bytes);
    decoder.feed(&bytes);
    assert_eq!((message.ack().kind, decoder.message()), (Kind::ACK, Ok(Some(message))));
    let object = |argument| match argument {
        Argument::Text(text) => Object::Text(text),
        Argument::Archive(bytes) => Object::Data(bytes),
        Argument::Integer(number) => Object::Integer(number.into()),
        Argument::Real(number) => Object::Real(number),
    };
    let children = |object: &Object| match object {
        Object::Null | Object::Bool(_) | Object::Integer(_) | Object::Real(_) => 0,
        Object::Text(_) | Object::Data(_) | Object::Date(_) => 0,
        Object::Array(items) => items.len(),
        Object::Dictionary(entries) | Object::Instance(_, entries) => entries.len(),
    };
    let sample = Object::Dictionary(vec![("fps".into(), object(Argument::Integer(60)))]);
    assert_eq!((children(&sample), sample.get("fps").and_then(Object::number)), (1, Some(60.0)));
    signatures! {
        Message::arguments => fn(&Message) -> Result<Vec<Argument>, DtxError>;
        [archive::decode, archive::decode_top] => [fn(&[u8]) -> Result<Object, ArchiveError>; 2];
        Object::to_json => fn(&Object) -> String;
    }
}

#[test]
fn an_android_capture_is_configured() {
    use frametare_android::*;
    let metrics: [Metric; 5] = Settings::METRICS;
    let settings = closed! { Settings { package: String = "a.b".into(), frames: FrameSource = FrameSource::default(),
    layer: Option<String> = None, meminfo_every: Option<Duration> = None,
    metrics: Vec<String> = vec![metrics[0].name.to_string()], source_interval: SourceInterval = SourceInterval(ms(500)) } };
    match settings.frames {
        FrameSource::Auto => assert_eq!(settings.metrics, ["process.cpu"]),
        FrameSource::Gfxinfo | FrameSource::SurfaceFlinger => panic!("the default is Auto"),
    }
    signatures! {
        closed! { Listed { device: Device = Device::default(), obstacle: Option<AndroidError> = Some(AndroidError::Offline) } } => Listed;
        |update| match update { Update::Records(records) => Ok(records), Update::FramesFrom(text) => Err(text) }
            => fn(Update) -> Result<Vec<Record>, String>;
        Server::find => fn() -> Result<Server, AndroidError>;
        devices => fn(&Server, Option<&str>) -> Result<Vec<Listed>, AndroidError>;
        Phone::choose => fn(&Server, Option<String>) -> Result<Phone, AndroidError>;
        [Phone::find, Phone::launch] => [fn(&Phone, &str) -> Result<(), AndroidError>; 2];
        Capture::new => fn(Phone, Settings) -> Result<Capture, AndroidError>;
        Capture::run => fn(Capture, &dyn Fn() -> Duration, fn(Duration) -> bool, fn(Update));
        Source::start => fn(Capture, fn() -> Duration, fn(Update)) -> Source;
        Source::stop => fn(Source) -> bool;
    }
    fields! {
        Phone { device: Device }
        Device { serial: String, model: Option<String>, os_version: Option<String>, is_simulator: bool }
    }
    implements! {
        [Clone + Send + Sync] Settings, Server, Phone, Device;
        [Data + Copy] FrameSource;
        [Error + Send + Sync] AndroidError;
        [Send] Capture, Source, Update, Dump;
    }
}

#[test]
fn android_dumps_are_parsed() {
    use frametare_android::{Dump, parse::*};
    let text = "16000000\n1 1000000000 1\n1 1016000000 1\n";
    let latency = closed! { Latency::parse(text).remove(0) => Latency { refresh: Duration, rows: usize, presents_ns: Vec<Option<i64>> } };
    let dump = closed! { Dump::read(text).unwrap() => Dump { format: &'static str, duration: Duration, records: Vec<Record> } };
    assert_eq!(
        (Dump::is_one(text), latency.refresh, latency.rows, dump.duration),
        (true, ms(16), 2, ms(16))
    );
    assert_eq!(
        Meminfo::parse("TOTAL PSS: 2"),
        Some(closed! { Meminfo { pss_bytes: u64 = 2048, graphics_bytes: Option<u64> = None } })
    );
    let caches = closed! { Caches { total_bytes: u64 = 64, kinds: BTreeMap<String, (u64, Option<u64>)> = BTreeMap::new() } };
    assert_eq!(Caches::parse("Total GPU memory usage:\n  64 bytes"), Some(caches));

    let row = closed! { Row { intended_ns: i64 = 1, completed_ns: i64 = 2, stages: Option<[Duration; 8]> = None,
    deadline: Option<Duration> = None, refresh: Option<Duration> = None } };
    let window = closed! { Window { pid: u32 = 1, name: &str = "a.b/a.b.Main/android.view.ViewRootImpl@1",
    total_frames: Option<u64> = None, all_vsyncs_ns: Vec<i64> = vec![1], rows: Vec<Row> = vec![row] } };
    let stats = closed! { Framestats::parse("Uptime: 5") => Framestats { uptime_ns: Option<i64>, windows: Vec<Window> } };
    assert_eq!((stats.uptime_ns, window.title().contains("Main")), (Some(5_000_000), true));
    assert_eq!(Vec::from_iter(layers("one\r\ntwo\n")), ["one", "two"]);
    signatures! {
        leak_line => fn(&str) -> Option<(u32, &str, u64, u64)>;
        driver_memory => fn(&str, &[u32]) -> Option<u64>;
        gpu_active_ns => fn(&str, u32) -> Vec<(u32, u64)>;
        gpu_busy_percent => fn(&str) -> Option<f64>;
        property => for<'a> fn(&'a str, &str) -> Option<&'a str>;
        pids => fn(&str, &str) -> Vec<u32>;
    }
}
