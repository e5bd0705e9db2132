//! Objects' facts, snapshots and `assert_no_growth`.

use std::panic::{self, AssertUnwindSafe};

use frametare_ledger::{Growth, Handle, Kind, Ledger};

use crate::support::strict;

fn rows(growth: &Growth) -> Vec<(&str, u64, u64)> {
    growth.groups.iter().map(|group| (&*group.label, group.count, group.bytes)).collect()
}

#[track_caller]
fn helper(ledger: &Ledger, label: String) -> Handle {
    ledger.track(Kind::Texture, label, 5)
}

#[test]
fn an_object_has_its_label_site_frame_and_on_request_a_backtrace() {
    for backtraces in [false, true] {
        let ledger = Ledger::builder().any_thread(true).backtraces(backtraces).build();
        (0..3).for_each(|_| ledger.frame_completed());
        let (_handle, line) = (helper(&ledger, "tile 17".into()), line!());
        let [object] = &ledger.objects()[..] else { panic!() };
        assert_eq!((&*object.label, object.born_frame), ("tile 17", 3));
        assert_eq!((object.site.file(), object.site.line()), (file!(), line));
        let names_us =
            object.backtrace.as_ref().map(|trace| trace.to_string().contains("growth.rs"));
        assert_eq!(names_us, backtraces.then_some(true));
    }
}

#[test]
fn a_diff_has_what_was_made_between_and_lives_by_label_and_site_largest_first() {
    let ledger = strict();
    let track = |label: &'static str, bytes| ledger.track(Kind::Texture, label, bytes);
    let _before = track("a", 1000);
    let from = ledger.snapshot();
    let _between = [track("a", 1), track("b", 30), track("a", 2)];
    let _elsewhere = ledger.track(Kind::Texture, "a", 10);
    drop(track("gone", 500));
    let to = ledger.snapshot();
    let _after = track("a", 2000);
    assert_eq!(rows(&ledger.diff(from, to)), [("b", 1, 30), ("a", 1, 10), ("a", 2, 3)]);
    assert!(ledger.diff(to, to).is_empty());
}

#[test]
fn numbered_labels_are_one_group_and_endless_labels_are_bounded() {
    let (ledger, letter) = (strict(), |number: u32| char::from_u32(0x4e00 + number).unwrap());
    let start = ledger.snapshot();
    let _tiles: Vec<_> = (0..900).map(|at| helper(&ledger, format!("rgba8 {at}_{at}"))).collect();
    let _files: Vec<_> = (0..1000).map(|at| helper(&ledger, letter(at).into())).collect();
    let growth = ledger.diff(start, ledger.snapshot());
    assert_eq!(rows(&growth)[..2], [("rgba# #_#", 900, 4500), ("(other labels)", 744, 3720)]);
    assert_eq!(growth.groups.len(), 258);
    assert_eq!(ledger.objects().last().unwrap().label, letter(999).to_string());
}

#[test]
fn assert_no_growth_names_a_growing_cache_and_passes_a_bounded_one() {
    let ledger = strict();
    let (entry, line) = (|| ledger.track(Kind::Texture, "entry", 100), line!());
    let mut cache = vec![entry()];
    ledger.assert_no_growth(|| cache[0] = entry());

    let file = |name: &str| helper(&ledger, name.into());
    let mut photo = file("cat.jpg");
    ledger.assert_no_growth(|| photo = file("dog.jpg"));

    let failure = |work: &mut dyn FnMut()| {
        let caught = panic::catch_unwind(AssertUnwindSafe(|| ledger.assert_no_growth(work)));
        *caught.unwrap_err().downcast::<String>().unwrap()
    };
    assert_eq!(
        failure(&mut || cache.extend([entry(), entry()])),
        format!(
            "GPU memory grew by\n200.00B in 2 × Texture \"entry\", made at {}:{line}\n",
            file!()
        )
    );
    assert!(failure(&mut || cache[0].resize(101)).contains("1.00B"));
    assert!(failure(&mut || cache.push(file("owl.jpg"))).contains("owl.jpg"));
}
