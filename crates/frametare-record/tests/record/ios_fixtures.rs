//! Bytes from real devices decode to what their `SOURCES.md` says.

use std::{collections::BTreeMap, fs, time::Duration};

use frametare_core::{Event, PublishInterval};
use frametare_record::sources::ios::{
    ByteStream, Connect, IosError, Update,
    archive::{self, Object},
    capture,
    dtx::{Argument, Decoder, Kind, Message},
};
use frametare_record::{Request, sources::PhoneInfo};
use serde_json::{Value, json};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(test_support::fixtures("ios").join(name)).unwrap()
}

/// The same whether the bytes come at once or one by one.
fn messages(bytes: &[u8]) -> Vec<Message> {
    let [whole, dripped] = [bytes.len(), 1].map(|piece| {
        let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
        for piece in bytes.chunks(piece) {
            decoder.feed(piece);
            messages.extend(std::iter::from_fn(|| decoder.message().unwrap()));
        }
        messages
    });
    assert_eq!(whole, dripped);
    whole
}

fn as_json(object: &Object) -> Value {
    serde_json::from_str(&object.to_json()).unwrap()
}

fn decoded(bytes: &[u8]) -> Value {
    as_json(&archive::decode(bytes).unwrap())
}

fn capabilities() -> Value {
    json!({ "com.apple.private.DTXBlockCompression": 2, "com.apple.private.DTXConnection": 1 })
}

fn arguments(message: &Message) -> Value {
    let values = message.arguments().unwrap().into_iter().map(|argument| match argument {
        Argument::Archive(bytes) => decoded(&bytes),
        Argument::Integer(number) => number.into(),
        other => panic!("{other:?}"),
    });
    values.collect()
}

#[test]
#[ignore = "needs fixtures"]
fn single_frames_have_their_headers_and_content() {
    let tap = json!({ "$class": "DTActivityTraceTapMessage", "DTTapMessagePlist": { "k": 0 } });
    let proxy = "dtxproxy:XCTestManager_IDEInterface:XCTestManager_DaemonConnectionInterface";
    #[rustfmt::skip]
    let table = [
        ("notifyOfPublishedCapabilites", (2, 0, 0, false, 2, 425, 596), Some(json!("_notifyOfPublishedCapabilities:")), json!([capabilities()])),
        ("requestChannelWithCodeIdentifier.bin", (3, 0, 0, true, 2, 255, 430), Some(json!("_requestChannelWithCode:identifier:")), json!([1, proxy])),
        ("dtactivitytapmessage.bin", (5, 0, -1, false, 3, 0, 434), Some(tap), json!([])),
        ("nsnull.bin", (151, 1, 0, false, 3, 0, 377), Some(json!({ "Value": null, "ObjectType": "passthrough" })), json!([])),
        ("unknown-d-h-h-message.bin", (18, 0, -2, false, 1, 0, 586), None, json!([])),
        ("instruments-metrics-dtx.bin", (61, 0, -9, false, 7, 0, 43_060), None, json!([])),
    ];
    for (name, header, payload, expected_arguments) in table {
        let bytes = fixture(name);
        // Twice over, to see that what cannot be decoded is still stepped over exactly.
        let [message, again] = &messages(&bytes.repeat(2))[..] else { panic!("{name}") };
        let total = message.auxiliary.len() + message.payload.len();
        let found = (
            message.identifier,
            message.conversation,
            message.channel,
            message.expects_reply,
            message.kind.0,
            message.auxiliary.len(),
            total,
        );
        assert_eq!((found, message), (header, again), "{name}");
        assert_eq!(archive::decode(&message.payload).ok().as_ref().map(as_json), payload, "{name}");
        assert_eq!(arguments(message), expected_arguments, "{name}");
    }
}

#[test]
#[ignore = "needs fixtures"]
fn what_is_no_archive_keeps_its_bytes() {
    let raw = fixture("unknown-d-h-h-message.bin");
    assert!(messages(&raw)[0].payload.starts_with(&[0x01, 0x64, 0x00, 0x68]));
    let compressed = &messages(&fixture("instruments-metrics-dtx.bin"))[0];
    assert_eq!(
        (compressed.kind, &compressed.payload[..4]),
        (Kind::COMPRESSED, &158_592_u32.to_le_bytes()[..])
    );
    assert!(compressed.payload[4..].starts_with(b"bv41") && compressed.payload.ends_with(b"bv4$"));
}

#[test]
#[ignore = "needs fixtures"]
fn fragments_join_into_the_list_of_processes() {
    let bytes = fixture("fragmentedmessage.bin");
    let [message] = &messages(&bytes)[..] else { panic!() };
    assert_eq!(
        (
            message.identifier,
            message.conversation,
            message.channel,
            message.kind,
            message.payload.len()
        ),
        (1, 1, 1, Kind::OBJECT, 79_627)
    );
    let list = archive::decode(&message.payload).unwrap();
    let processes = list.items();
    let having = |name| {
        processes.iter().filter(move |process| {
            process.get(name).is_some_and(|value| *value != Object::Bool(false))
        })
    };
    assert_eq!(
        [processes.len(), having("isApplication").count(), having("bundleIdentifier").count()],
        [349, 30, 0]
    );
    let mut foreground: Vec<_> =
        having("foregroundRunning").map(|process| as_json(process)["pid"].to_string()).collect();
    foreground.sort();
    assert_eq!(foreground, ["342", "61"]);

    let (first, last) = (as_json(&processes[0]), as_json(&processes[348]));
    assert_eq!(
        json!([first["name"], first["pid"], first["realAppName"]]),
        json!(["configd", 40, "/usr/libexec/configd"])
    );
    assert_eq!(processes[0].get("startDate"), Some(&Object::Date(639_298_142.279_407)));
    assert_eq!(
        json!([last["name"], last["pid"], last.get("startDate")]),
        json!(["Mach Kernel", 0, null])
    );
}

#[test]
#[ignore = "needs fixtures"]
fn a_devices_stream_is_eight_messages_and_our_ack_is_as_its_own() {
    let bytes = fixture("conn-in2.dump");
    let all = messages(&bytes);
    let rows = all.iter().map(|message| {
        let payload = (!message.payload.is_empty()).then(|| decoded(&message.payload));
        json!([message.identifier, message.conversation, message.channel, message.kind.0, payload])
    });
    let expected = json!([
        [1, 0, 0, 2, "_notifyOfPublishedCapabilities:"],
        [2, 1, 0, 0, null],
        [3, 1, 1, 3, 35],
        [5, 1, 1, 3, []],
        [6, 1, 1, 3, []],
        [7, 1, 1, 3, true],
        [8, 1, 1, 3, []],
        [9, 1, 1, 3, true],
    ]);
    assert_eq!((rows.collect::<Value>(), arguments(&all[0])), (expected, json!([capabilities()])));
    assert!(all.iter().all(|message| !message.expects_reply));

    let mut ack = Vec::new();
    Message { identifier: 2, conversation: 0, expects_reply: true, ..all[0].clone() }
        .ack()
        .encode(&mut ack);
    assert_eq!(ack, bytes[668..716]);
}

#[test]
#[ignore = "needs fixtures"]
fn archives_have_their_classes_numbers_and_keys() {
    let notice = fixture("DTSysmonTapMessage.bin");
    let of = |name| decoded(&fixture(name));
    assert_eq!(
        decoded(&notice),
        json!({ "$class": "DTSysmonTapMessage", "DTTapMessagePlist": { "k": 0, "tv": 65_536 } })
    );
    assert_eq!(
        of("DTTapHeartbeatMessage.bin"),
        json!({ "$class": "DTTapHeartbeatMessage", "DTTapMessagePlist": { "k": 8, "heart": 0 } })
    );
    let pick = |from: &Value, names: &[&str]| {
        names.iter().map(|name| from[name].clone()).collect::<Value>()
    };

    let status = of("dttapstatusmessage.bin");
    let content = &status["DTTapMessagePlist"];
    assert_eq!(status["$class"], "DTTapStatusMessage");
    assert_eq!(
        pick(content, &["k", "status", "ts", "notice"]),
        json!([8, 2_415_919_109_u32, 28_483_226_158_811_u64, "Time Mapping"])
    );
    let info: Vec<_> = content["info"].as_object().unwrap().values().collect();
    assert!(
        info.len() == 5 && info.contains(&&json!(125)) && info.contains(&&json!(3)),
        "{info:?}"
    );

    let config = of("int64-value-in-nskeyedarchive.bin");
    let names = ["pidToInjectCombineDYLIB", "targetPID", "ur", "bm", "onlySignposts"];
    assert_eq!(
        (config.as_object().unwrap().len(), pick(&config, &names)),
        (11, json!([-1, 21_761, 500, 0, true]))
    );

    let by_pid = archive::decode(&fixture("uint64-key-dictionary.bin")).unwrap();
    let [(Object::Integer(40_400), process)] = by_pid.entries() else { panic!("{by_pid:?}") };
    let files = process.get("disk.openfiles[]").unwrap().items();
    assert_eq!((process.entries().len(), files.len()), (10, 3));
    assert_eq!(process.get("time"), Some(&Object::Date(625_390_557.003_659)));
    assert_eq!(
        pick(&as_json(process), &["pid", "disk.bytes", "process.age"]),
        json!([40_400, 204_800, 0.010_608_242])
    );
}

#[test]
#[ignore = "needs fixtures"]
fn primitives_are_in_the_top_with_no_root() {
    use Object::*;
    let bytes = fixture("primitives.bin");
    let top = archive::decode_top(&bytes).unwrap();
    let values: Vec<_> =
        (0..12).map(|place| top.get(&format!("${place}")).unwrap().clone()).collect();
    let hello = || Object::from("Hello, World!");
    let data = Data(b"asdfasdfadsfadsf".into());
    #[rustfmt::skip]
    let expected = [Integer(1), Integer(1), Real(1.0), Real(1.5), data, Bool(true), hello(), hello(), hello(), Bool(false), Bool(false), Integer(42)];
    assert_eq!(values, expected);
    assert!(archive::decode(&bytes).unwrap_err().to_string().contains("no root"));
}

/// A phone that sends these bytes, whatever it is asked.
struct Playback(Option<Vec<u8>>);

impl Connect for Playback {
    async fn connect(&mut self) -> Result<(Box<dyn ByteStream>, PhoneInfo), IosError> {
        let bytes = self.0.take().ok_or(IosError::NoDevice)?;
        Ok((
            Box::new(tokio::io::join(std::io::Cursor::new(bytes), tokio::io::sink())),
            PhoneInfo::default(),
        ))
    }
}

#[test]
#[ignore = "needs fixtures"]
fn a_real_phones_gpu_samples_give_their_values() {
    // Its client numbered its calls otherwise, so the two acks get the numbers of ours.
    let mut bytes = Vec::new();
    let mut numbers = 2..;
    for mut message in messages(&fixture("instrumentsfps.bin")) {
        if message.kind == Kind::ACK {
            message.identifier = numbers.next().unwrap();
        }
        message.encode(&mut bytes);
    }
    let interval = PublishInterval::new(Duration::from_secs(2)).unwrap();
    let request = Request { interval, ..Request::default() };
    let mut values = BTreeMap::<String, Vec<f64>>::new();
    let deliver = &mut |update| {
        for event in if let Update::Events(events) = update { events } else { Vec::new() } {
            if let Event::Sample(metric, sample) = event {
                values
                    .entry(metric.name.replace("ios.foreground.", ""))
                    .or_default()
                    .push(sample.value);
            }
        }
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let stop = async { tokio::time::sleep(Duration::from_secs(1)).await };
    let run = capture(Playback(Some(bytes)), &request, &Duration::default, stop, deliver);
    runtime.unwrap().block_on(run).unwrap();
    let load = [9.0, 8.0, 12.0, 11.0];
    let expected = json!({
        "fps": [51.0, 59.0, 60.0],
        "gpu.device_utilization": load,
        "gpu.renderer_utilization": load,
        "gpu.tiler_utilization": load,
        "gpu.memory": [45_809_664.0, 66_666_496.0, 42_074_112.0, 45_318_144.0],
    });
    assert_eq!(json!(values), expected);
}

#[test]
#[ignore = "needs fixtures"]
fn a_real_phones_answer_to_a_launch_is_its_pid() {
    assert_eq!(decoded(&messages(&fixture("instrumentslaunchapp.bin"))[2].payload), 6385);
}
