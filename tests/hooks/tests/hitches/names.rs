//! Where functions get their names.

use serde_json::{Value, json};

use crate::{
    solo_session::SoloSession,
    support::{source, succeeds, unwrapped},
};

#[test]
fn cpp_names_are_demangled() {
    let session = SoloSession::new("gl");
    let mut compile = session.shell("c++ -O2 -o planted -x c++ \"$0\" -L. -ldrawing -Wl,-rpath,.");
    succeeds(compile.arg(source("c/hitches/planted.c")));
    succeeds(&mut session.record("--stacks -- ./planted spin"));
    assert_eq!(
        json!([session.hitch_values("function"), session.hitch_values("location")]),
        json!([["find_path()"], [null]])
    );
}

#[test]
#[ignore = "needs fixtures"]
fn the_fixtures_spin_on_the_clock_is_named_and_not_its_inlined_helpers() {
    let session = SoloSession::new("stand_in");
    let compile = r#"cc -O2 -g -shared -fPIC -o libGL.so.1 "$0/driver_stand_in.c" && cc -O2 -g -o app "$0/driver_app.c" ./libGL.so.1"#;
    succeeds(session.shell(compile).arg(test_support::fixtures("faults")));
    succeeds(session.record("--stacks -- ./app submit").env("MODE", "swap"));
    let worst = &session.summary()["worst_frames"][0];
    assert_eq!(
        [&worst["cause"], &worst["function"], &worst["thread"]],
        ["CPU", "slow_game_logic", "main"]
    );
}

#[test]
fn a_stripped_app_has_offsets_until_its_debug_file_is_there() {
    let session = SoloSession::new("gl");
    let address =
        succeeds(&mut session.shell("nm planted | sed -n 's/^0*\\(.*\\) t find_path$/\\1/p'"));
    succeeds(&mut session.shell("objcopy --only-keep-debug planted apart && strip planted"));
    let text = succeeds(&mut session.record("--stacks -- ./planted spin"));
    assert!(unwrapped(&text).contains("planted has no symbols. For names and lines"), "{text}");
    assert_eq!(session.hitch_values("function"), json!([format!("planted+0x{}", address.trim())]));

    let install =
        "folder=cache/debuginfod_client/$(readelf -n planted | sed -n 's/.*Build ID: //p')
        mkdir -p $folder && mv apart $folder/debuginfo";
    succeeds(&mut session.shell(install));
    succeeds(&mut session.record("--stacks -- ./planted spin"));
    assert_eq!(session.hitch_values("function"), json!(["find_path"]));
    assert!(session.hitches()[0]["location"].as_str().unwrap().contains("planted.c:"));
}

#[test]
fn gpu_objects_are_grouped_by_the_function_that_made_them() {
    for (api, flag, key) in
        [("gl", "--opengl", "opengl_memory"), ("vulkan", "--vulkan", "vulkan_memory")]
    {
        let session = SoloSession::new(api);
        let groups = |flags: &str| -> Vec<Value> {
            succeeds(&mut session.record(&format!("{flags} -- ./planted leak")));
            let mut leaks = session.summary()[key]["leaks"].as_array().unwrap().clone();
            leaks.retain(|group| group["label"].as_str().unwrap().contains("512×512"));
            leaks.iter().map(|group| json!([group["count"], group["site"]])).collect()
        };
        assert_eq!(groups(flag), [json!([3, ""])]);
        let made_by = |name| format!("made by {name} (drawing_{api}.c)");
        assert_eq!(
            groups(&format!("{flag} --stacks")),
            [json!([2, made_by("make_atlas")]), json!([1, made_by("make_shadow_map")])]
        );
    }
}
