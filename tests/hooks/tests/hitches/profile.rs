//! `record --profile`, on a program whose costs are known.

use serde_json::{Value, json};

use crate::{
    solo_session::SoloSession,
    support::{succeeds, unwrapped},
};

fn steady_session() -> SoloSession {
    let session = SoloSession::new("stand_in");
    session.compile_drawing("stand_in", &["hitches/steady"]);
    session
}

#[test]
fn each_function_gets_its_cost_for_an_ordinary_user_on_any_machine() {
    let session = steady_session();
    let record = || session.record_as_ordinary_user("--profile -- ./steady 1000 0");
    for (is_busy, mut command) in
        [(false, record()), (true, record()), (false, session.on_plain_kernel(&record()))]
    {
        let _load = is_busy.then(|| session.busy_cores());
        let text = unwrapped(&succeeds(&mut command));
        let functions = session.summary()["functions"].clone();
        for (name, thread, true_ms) in [
            ("animate_crowd", "main", 8.0),
            ("mix_sounds", "mixer", 5.0),
            ("step_physics", "main", 4.0),
            ("cull_scene", "main", 3.0),
        ] {
            let found =
                functions.as_array().unwrap().iter().find(|one| one["name"] == name).expect(&text);
            let share = found["ms_per_frame"].as_f64().unwrap() / true_ms;
            assert!(
                found["thread"] == thread && (0.85..1.15).contains(&share),
                "{found} in {text}"
            );
            assert!(found["location"].as_str().unwrap().contains("steady.c:"), "{found}");
        }
        assert_eq!(functions[0]["name"], "animate_crowd");
        assert!(is_busy || text.contains("ms of each frame is in animate_crowd"), "{text}");
    }
}

#[test]
fn threads_that_end_within_a_period_are_in_the_profile() {
    let session = steady_session();
    let text = succeeds(session.record("--profile -- ./steady 400 0").env("JOBS", "1"));
    let functions = session.summary()["functions"].clone();
    assert!(!text.contains("of its samples"), "{text}");
    for (name, true_ms) in [("decode_image", 3.0), ("animate_crowd", 8.0)] {
        let found =
            functions.as_array().unwrap().iter().find(|one| one["name"] == name).expect(&text);
        assert!(
            (0.7..1.15).contains(&(found["ms_per_frame"].as_f64().unwrap() / true_ms)),
            "{text}"
        );
    }
}

#[test]
fn a_function_that_got_slower_is_named_first_and_equal_builds_name_none() {
    let session = steady_session();
    for (name, extra_ms) in [("base", 0), ("equal", 0), ("slower", 2)] {
        succeeds(&mut session.record(&format!("--profile -- ./steady 400 {extra_ms}")));
        std::fs::rename(session.path().join("run.tare"), session.path().join(name)).unwrap();
    }
    let functions = |new| {
        let output =
            session.frametare(&["compare", "--json", "base", "--with", new]).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["functions"].clone()
    };
    assert_eq!(functions("equal"), json!([]));
    let first = &functions("slower")[0];
    let change_ms =
        first["new_ms_per_frame"].as_f64().unwrap() - first["base_ms_per_frame"].as_f64().unwrap();
    assert!(first["name"] == "step_physics" && (1.2..2.8).contains(&change_ms), "{first}");
}

#[test]
fn an_app_at_the_rate_of_a_film_is_paced_and_one_that_works_all_the_time_is_not() {
    let session = steady_session();
    let text = unwrapped(&succeeds(&mut session.record("-- ./steady 60 0 24")));
    assert_eq!(session.summary()["frames"][0]["limited_by"], "waiting");
    assert!(text.contains("paces it, at 24 fps") && !text.contains("slow:"), "{text}");

    let text = unwrapped(&succeeds(&mut session.record("-- ./steady 60 26.5")));
    assert_eq!(session.summary()["frames"][0]["limited_by"], "cpu");
    assert!(text.contains("slow:") && text.contains("--profile` names the costliest"), "{text}");
}
