//! Each rule's violation, and each answer to one.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
    thread,
};

use frametare_ledger::{Kind, Ledger, OnViolation, Violation};

use crate::support::{Seen, count_and_bytes, strict, watched};

fn panic_of(work: impl FnOnce()) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_err();
    payload.downcast::<String>().map_or_else(|_| "the app's own".into(), |message| *message)
}

#[test]
fn a_native_object_is_tracked_once() {
    let (ledger, seen) = watched(true);
    let first = ledger.track_native(Kind::Texture, "first", 10, 7);
    let _of_another_kind = ledger.track_native(Kind::Buffer, "buffer", 1, 7);
    let (second, line) = (ledger.track_native(Kind::Texture, "second", 20, 7), line!());
    let [Violation::TrackedTwice { first: named, site }] = &seen.take()[..] else { panic!() };
    assert_eq!((&*named.label, named.native_id, site.line()), ("first", Some(7), line));
    second.resize(99);
    drop(second);
    assert_eq!(count_and_bytes(&ledger, Kind::Texture), (1, 10));

    drop(first);
    let _reused = ledger.track_native(Kind::Texture, "third", 30, 7);
    assert_eq!((seen.take().len(), ledger.violations()), (0, 1));
}

#[test]
fn only_the_render_thread_tracks_unless_the_rule_is_lifted() {
    for any_thread in [false, true] {
        let (ledger, seen) = watched(any_thread);
        let _early = ledger.track(Kind::Layer, "early", 1);
        let _context = ledger.create_context();
        let own = ledger.track(Kind::Layer, "own", 1);
        let _foreign = thread::scope(|scope| {
            let worker = scope.spawn(|| (drop(own), ledger.track(Kind::Layer, "foreign", 1)));
            worker.join().unwrap()
        });
        assert_eq!(count_and_bytes(&ledger, Kind::Layer), (2, 2));
        match &seen.take()[..] {
            [] if any_thread => {}
            [
                Violation::NoContext { object: early },
                Violation::WrongThread { object, render_thread },
            ] if !any_thread => {
                assert_eq!([&early.label, &object.label], ["early", "foreign"]);
                assert_eq!(Some(&**render_thread), thread::current().name());
            }
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_second_context_is_a_violation_and_ends_nothing() {
    let (ledger, seen) = watched(false);
    let first = ledger.create_context();
    ledger.create_context().destroy();
    drop(ledger.track(Kind::Layer, "", 1));
    assert!(matches!(seen.take()[..], [Violation::SecondContext { .. }]));

    first.destroy();
    let next_life = || drop((ledger.create_context(), ledger.track(Kind::Layer, "", 1)).1);
    thread::scope(|scope| _ = scope.spawn(next_life));
    assert!(seen.take().is_empty());
}

#[test]
fn what_outlives_its_context_is_reported_once_with_the_dump() {
    let (ledger, seen) = watched(false);
    let context = ledger.create_context();
    drop(ledger.track(Kind::Buffer, "freed", 1));
    let (_leaked, line) = (ledger.track(Kind::Texture, "shadow map", 2048), line!());
    drop(context);
    let [leaked @ Violation::Leaked { dump, .. }] = &seen.take()[..] else { panic!() };
    assert_eq!(*dump, ledger.dump());
    let expected = format!(
        "\n2.00KiB in 1 × Texture \"shadow map\", made at {}:{line}\nTexture is using 2.00KiB",
        file!()
    );
    assert!(leaked.to_string().contains(&expected), "{leaked}");

    ledger.create_context().destroy();
    assert!(seen.take().is_empty());
}

#[test]
fn a_marked_texture_that_outlives_its_frame_is_reported_and_released_once() {
    let ((ledger, seen), released) = (watched(true), Seen::new());
    let [late, timely, _unmarked] =
        [7, 8, 9].map(|id| ledger.track_native(Kind::Texture, "", 10, id));
    for (handle, name) in [(&late, "replaced"), (&late, "late"), (&timely, "timely")] {
        let release = released.callback();
        handle.mark_for_cleanup(640, 480, move || release(name));
    }
    drop(timely);
    let _in_the_freed_slot = ledger.track(Kind::Texture, "", 10);
    (0..3).for_each(|_| ledger.frame_completed());

    let [Violation::NotCleanedUp { object, width, height }] = &seen.take()[..] else { panic!() };
    assert_eq!((object.native_id, *width, *height), (Some(7), 640, 480));
    assert_eq!(count_and_bytes(&ledger, Kind::Texture), (2, 20));
    late.mark_for_cleanup(1, 1, || panic!("released twice"));
    ledger.frame_completed();
    drop(late);
    assert_eq!((released.take(), count_and_bytes(&ledger, Kind::Texture)), (vec!["late"], (2, 20)));
}

#[test]
fn a_strict_sweep_releases_all_before_it_panics_and_a_release_may_drop_its_handle() {
    let ledger = strict();
    let owners = [0, 1].map(|_| Arc::new(Mutex::new(Some(ledger.track(Kind::Texture, "", 1)))));
    for owner in &owners {
        let same = owner.clone();
        let release = move || drop(same.lock().unwrap().take());
        owner.lock().unwrap().as_ref().unwrap().mark_for_cleanup(3, 4, release);
    }
    assert!(panic_of(|| ledger.frame_completed()).contains("3x4"));
    assert!(owners.iter().all(|owner| owner.lock().unwrap().is_none()));
}

#[test]
fn a_strict_ledger_panics_and_stays_usable() {
    let ledger = Ledger::builder().on_violation(OnViolation::Panic).build();
    let message = panic_of(|| drop(ledger.track(Kind::Texture, "stray", 1)));
    assert!(message.contains("\"stray\"") && message.contains("create_context"), "{message}");
    assert_eq!(ledger.total().count, 0);
}

#[test]
fn nothing_panics_while_unwinding() {
    for on_violation in [OnViolation::Panic, OnViolation::call(|leak| panic!("{leak}"))] {
        let ledger = Ledger::builder().on_violation(on_violation).build();
        let message = panic_of(|| {
            let _context = ledger.create_context();
            std::mem::forget(ledger.track(Kind::Texture, "", 1));
            panic!("a constant");
        });
        assert_eq!((&*message, ledger.violations()), ("the app's own", 1));
    }
}

#[test]
fn by_default_violations_are_logged_and_a_flood_is_cut_short() {
    struct Logger(Mutex<Vec<String>>);
    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata) -> bool {
            thread::current().name().is_some_and(|name| name.contains("by_default"))
        }
        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                self.0.lock().unwrap().push(record.args().to_string());
            }
        }
        fn flush(&self) {}
    }
    static LOGGER: Logger = Logger(Mutex::new(Vec::new()));
    log::set_logger(&LOGGER).unwrap();
    log::set_max_level(log::LevelFilter::Error);

    let ledger = Ledger::new();
    let _strays: Vec<_> = (0..500).map(|_| ledger.track(Kind::Texture, "stray", 1)).collect();
    ledger.create_context().destroy();
    let lines = LOGGER.0.lock().unwrap();
    assert_eq!((lines.len(), ledger.violations()), (102, 501));
    assert!(lines[0].contains("no live context") && lines[101].contains("leaked"));
}

#[test]
fn a_release_that_panics_costs_no_other_its_own() {
    let ((ledger, seen), released) = (watched(true), Seen::new());
    let [first, second] = [0, 1].map(|_| ledger.track(Kind::Texture, "", 1));
    let release = released.callback();
    first.mark_for_cleanup(1, 1, || panic!("a constant"));
    second.mark_for_cleanup(1, 1, move || release("second"));
    assert_eq!(panic_of(|| ledger.frame_completed()), "the app's own");
    assert_eq!((released.take(), seen.take().len()), (vec!["second"], 2));
}
