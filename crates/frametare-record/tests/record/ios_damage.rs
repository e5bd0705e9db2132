//! No bytes make a decoder panic, loop or take all memory.

use frametare_record::sources::ios::{
    archive::{self, Object},
    dtx::{Decoder, Kind, Message},
};
use plist::{Dictionary, Uid, Value};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

fn uid(place: u64) -> Value {
    Value::Uid(Uid::new(place))
}

fn table<const COUNT: usize>(entries: [(&str, Value); COUNT]) -> Value {
    Dictionary::from_iter(entries).into()
}

/// An archive whose root is object 2. Object 1 is the class of its arrays.
fn archive_of(objects: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let first = ["$null".into(), table([("$classname", "NSArray".into())])];
    let objects: Vec<_> = first.into_iter().chain(objects).collect();
    let mut bytes = Vec::new();
    table([("$objects", objects.into()), ("$top", table([("root", uid(2))]))])
        .to_writer_binary(&mut bytes)
        .unwrap();
    bytes
}

fn array(places: &[u64]) -> Value {
    table([
        ("$class", uid(1)),
        ("NS.objects", places.iter().copied().map(uid).collect::<Vec<_>>().into()),
    ])
}

fn error_of(bytes: &[u8]) -> String {
    archive::decode(bytes).unwrap_err().to_string()
}

#[test]
fn cycles_depth_and_shared_objects_are_bounded() {
    let nested = |depth: u64, width| {
        archive_of((0..depth).map(|level| array(&vec![level + 3; width])).chain(["é".into()]))
    };
    assert!(archive::decode(&nested(30, 1)).unwrap().to_json().contains("[[[\"é\"]]]"));
    assert!(error_of(&nested(5000, 1)).contains("too deeply"));
    assert!(error_of(&archive_of([array(&[3]), array(&[2])])).contains("contains itself"));
    assert!(error_of(&archive_of([uid(2)])).contains("contains itself"));
    // 10^30 strings, in under 2 KiB.
    assert!(error_of(&nested(30, 10)).contains("32 MiB"));
    assert!(
        error_of(&archive_of([array(&[3; 64]), Value::Data(vec![0; 1 << 20])])).contains("32 MiB")
    );
    assert!(error_of(&archive_of([array(&[9])])).contains("no object"));
}

#[test]
fn numbers_keep_their_whole_range_in_json() {
    let numbers = [u64::MAX.into(), i64::MIN.into(), f64::NAN.into(), 0.1.into()];
    let decoded =
        archive::decode(&archive_of([array(&[3, 4, 5, 6, 0])].into_iter().chain(numbers))).unwrap();
    assert_eq!(decoded.to_json(), r#"[18446744073709551615,-9223372036854775808,"NaN",0.1,null]"#);
    assert_eq!(decoded.items()[4], Object::Null);
}

fn header(fragment: u32, fragments: u32, length: u32, identifier: u32) -> Vec<u8> {
    [0x1f3d_5b79, 32, fragments << 16 | fragment, length, identifier, 0, 0, 0]
        .map(u32::to_le_bytes)
        .concat()
}

fn drain(bytes: &[u8]) -> Result<Vec<Message>, String> {
    let mut decoder = Decoder::default();
    decoder.feed(bytes);
    std::iter::from_fn(|| decoder.message().transpose())
        .collect::<Result<_, _>>()
        .map_err(|error| error.to_string())
}

#[test]
fn frames_that_break_the_limits_are_refused_before_their_bodies_come() {
    let piece = |fragment, identifier| [header(fragment, 3, 10, identifier), vec![0; 10]].concat();
    let many: Vec<u8> = (0..9).flat_map(|identifier| header(0, 3, 20, identifier)).collect();
    for (bytes, words) in [
        (header(0, 1, u32::MAX, 1), "8 MiB"),
        (header(0, 2, 9 << 20, 1), "8 MiB"),
        (vec![0x47; 32], "does not start"),
        (many, "unfinished"),
        (piece(1, 1), "fits no message"),
        ([header(0, 3, 20, 1), piece(2, 1)].concat(), "fits no message"),
        ([header(0, 3, 15, 1), piece(1, 1), piece(2, 1)].concat(), "fits no message"),
    ] {
        assert!(drain(&bytes).unwrap_err().contains(words), "{words}");
    }
    let interleaved = [
        header(0, 3, 20, 1),
        header(0, 3, 20, 2),
        piece(1, 1),
        piece(1, 2),
        piece(2, 2),
        piece(2, 1),
    ];
    let identifiers: Vec<_> =
        drain(&interleaved.concat()).unwrap().iter().map(|message| message.identifier).collect();
    assert_eq!(identifiers, [2, 1]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_gives_an_error_or_valid_json(flips in prop::collection::vec(any::<(Index, u8)>(), 1..6)) {
        let payload = archive_of([array(&[3, 4, 5]), "text".into(), "é".into(), array(&[6, 3]), 1.5.into()]);
        let auxiliary = [0x1f0, 0, 12, 0, 10, 3, 7].map(u32::to_le_bytes).concat();
        let mut bytes = Vec::new();
        Message { identifier: 1, conversation: 0, channel: -1, expects_reply: true, kind: Kind::CALL, auxiliary, payload }.encode(&mut bytes);
        flips.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        for message in drain(&bytes).unwrap_or_default() {
            _ = message.arguments();
            if let Ok(object) = archive::decode(&message.payload) {
                prop_assert!(serde_json::from_str::<serde_json::Value>(&object.to_json()).is_ok());
            }
        }
    }
}
