//! `record --opengl`.

use serde_json::{Value, json};

use crate::support::{Session, succeeds};

fn record(session: &Session, app: &str) -> (Value, String) {
    succeeds(&mut session.record(&format!("--opengl -- {app}")));
    (session.summary()["opengl_memory"].take(), session.tables())
}

/// Each group's label and bytes, as an object.
fn bytes_by_label(groups: &Value) -> Value {
    let groups = groups.as_array().unwrap().iter();
    groups.map(|group| (group["label"].as_str().unwrap(), group["bytes"].clone())).collect()
}

#[test]
fn each_kind_of_object_has_its_requested_bytes() {
    let session = Session::with_apps();
    let expected = json!({
        "mips": 4 * (16 * 4 + 8 * 2 + 4 + 2 + 1),
        "few mips": 16 * 16 + 8 * 8,
        "cube": 6 * 8 * 8 * 3,
        "array": 5 * 4 * (8 * 8 + 4 * 4),
        "volume": 4 * (64 + 8 + 1),
        "compressed": 3 * 3 * 16,
        "compressed storage": 8 * (4 + 1 + 1 + 1),
        "multisample": 4 * 8 * 8 * 4,
        "respecified": 3 * 3 * 8,
        "copied": 5 * 7 * 3,
        "direct cube": 6 * 4 * (16 + 4),
        "DEPTH24_STENCIL8 10×10, 4 samples": 4 * 10 * 10 * 4,
        "RGB565 10×3": 10 * 3 * 2,
        "index buffer": 77,
        "immutable": 300,
    });
    for app in ["./linked glx link", "./gl_app egl proc-address"] {
        let (memory, _) = record(&session, &format!("{app} every-object"));
        assert_eq!(bytes_by_label(&memory["leaks"]), expected);
    }
}

#[test]
fn a_base_format_takes_the_type_of_its_pixels_only_in_opengl_es() {
    let session = Session::with_apps();
    for (api, bytes) in [("gles", 1600), ("egl", 400)] {
        assert_eq!(
            record(&session, &format!("./linked {api} link floats")).0["leaked_bytes"],
            bytes
        );
    }
}

#[test]
fn objects_leak_only_with_the_last_context_of_their_group() {
    let session = Session::with_apps();
    for api in ["glx", "egl"] {
        let (memory, _) = record(&session, &format!("./linked {api} link shared"));
        assert_eq!(
            bytes_by_label(&memory["leaks"]),
            json!({"uniform buffer": 600, "index buffer": 70})
        );
        assert_eq!(memory["peak_bytes"], 5670.0);
    }
}

#[test]
fn growth_and_leaks_are_named_and_gated() {
    let session = Session::with_apps();
    let (memory, text) = record(&session, "./linked glx link growth");
    assert!(memory["growth"][0]["label"] == "cache" && text.contains("its context"), "{text}");
    session.passes("opengl_memory.peak_bytes == 20KiB");
    session.exceeds("opengl_memory.leaked_count == 0");

    let (memory, _) = record(&session, "./linked glx link exits");
    assert_eq!(bytes_by_label(&memory["alive_at_exit"]), json!({"vertex buffer": 50}));
    session.fails("opengl_memory.leaked_count == 0", "not known");
}

#[test]
fn each_marker_has_the_memory_of_its_own_moment() {
    let session = Session::new();
    session.compile("markers", "markers.c", "-DLINKED -lX11 -lGL -lEGL");
    let (memory, _) = record(&session, "./markers");
    let steps = memory["growth"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(steps.map(|step| json!([step["from"], step["to"], step["bytes"]]))),
        json!([
            ["third", "end", 400_000],
            ["second", "third", 30_000],
            ["before any frame", "second", 2000]
        ])
    );
}

#[test]
fn a_format_of_unknown_size_is_said_and_passes_no_rule_on_bytes() {
    let session = Session::with_apps();
    let (memory, text) = record(&session, "./linked glx link unsized");
    assert_eq!(
        json!([memory["unsized_count"], memory["leaked_count"], memory["leaked_bytes"]]),
        json!([1, 1, null])
    );
    assert!(text.contains("format 0x84EE 64×64") && text.contains("size is not known"), "{text}");
    for rule in
        ["opengl_memory.peak_bytes", "opengl_memory.leaked_bytes", "opengl.memory.bytes.max"]
    {
        session.fails(&format!("{rule} <= 1GiB"), "size is not known");
    }
}
