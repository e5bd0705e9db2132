//! Any sequence of calls, against a list that is summed afresh each time.

use frametare_ledger::{Handle, Kind};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::support::watched;

const KINDS: [Kind; 3] = [Kind::Texture, Kind::Buffer, Kind::Named("Mesh")];

#[derive(Clone, Debug)]
enum Step {
    Track { kind: usize, bytes: u64, native_id: Option<u64>, is_static: bool },
    Resize(Index, u64),
    Release(Index),
    Mark(Index),
    Drop(Index),
    Frame,
}

struct Model {
    handle: Handle,
    kind: usize,
    bytes: u64,
    native_id: Option<u64>,
    is_live: bool,
    is_marked: bool,
}

fn step() -> impl Strategy<Value = Step> {
    let bytes = || 0..1_u64 << 40;
    let track = (0..KINDS.len(), bytes(), prop::option::weighted(0.8, 0..150_u64), any::<bool>());
    prop_oneof![
        8 => track.prop_map(|(kind, bytes, native_id, is_static)| Step::Track { kind, bytes, native_id, is_static }),
        2 => (any::<Index>(), bytes()).prop_map(|(which, bytes)| Step::Resize(which, bytes)),
        1 => any::<Index>().prop_map(Step::Release),
        1 => any::<Index>().prop_map(Step::Mark),
        3 => any::<Index>().prop_map(Step::Drop),
        1 => Just(Step::Frame),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn totals_peaks_and_violations_are_those_of_the_model(steps in prop::collection::vec(step(), 0..600)) {
        let (ledger, _) = watched(true);
        let (start, mut objects) = (ledger.snapshot(), Vec::<Model>::new());
        let (mut peaks, mut violations) = ([0; KINDS.len()], 0);
        for step in steps {
            match step {
                Step::Track { kind, bytes, native_id, is_static } => {
                    let label = if is_static { "label".into() } else { std::borrow::Cow::from(format!("label {bytes}")) };
                    let handle = match native_id {
                        Some(id) => ledger.track_native(KINDS[kind], label, bytes, id),
                        None => ledger.track(KINDS[kind], label, bytes),
                    };
                    let is_twice = native_id.is_some() && objects.iter().any(|object| object.is_live && (object.kind, object.native_id) == (kind, native_id));
                    violations += u64::from(is_twice);
                    objects.push(Model { handle, kind, bytes, native_id, is_live: !is_twice, is_marked: false });
                }
                _ if objects.is_empty() => {}
                Step::Resize(which, bytes) => {
                    which.get(&objects).handle.resize(bytes);
                    which.get_mut(&mut objects).bytes = bytes;
                }
                Step::Release(which) => {
                    which.get(&objects).handle.release();
                    which.get_mut(&mut objects).is_live = false;
                }
                Step::Mark(which) => {
                    which.get(&objects).handle.mark_for_cleanup(1, 1, || {});
                    which.get_mut(&mut objects).is_marked = true;
                }
                Step::Drop(which) => drop(objects.swap_remove(which.index(objects.len()))),
                Step::Frame => {
                    ledger.frame_completed();
                    for swept in objects.iter_mut().filter(|object| object.is_live && object.is_marked) {
                        (swept.is_live, violations) = (false, violations + 1);
                    }
                }
            }
            for (kind, peak) in peaks.iter_mut().enumerate() {
                let live = objects.iter().filter(|object| object.is_live && object.kind == kind);
                let (count, bytes) = live.fold((0, 0), |(count, bytes), object| (count + 1, bytes + object.bytes));
                *peak = bytes.max(*peak);
                let totals = ledger.kind(KINDS[kind]);
                prop_assert_eq!((totals.count, totals.bytes, totals.peak_bytes), (count, bytes, *peak));
            }
            prop_assert_eq!(ledger.violations(), violations);
        }
        let groups = ledger.diff(start, ledger.snapshot()).groups;
        prop_assert_eq!(groups.iter().map(|group| group.bytes).sum::<u64>(), ledger.total().bytes);
    }
}
