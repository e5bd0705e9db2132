//! `compare` on runs whose intervals were worked out by hand.

use frametare_core::{catalogue::*, *};
use frametare_gate::{Comparison, Direction::*, Run, Scope, compare};

use test_support::recordings::*;

fn run_of(recording: &MemoryRows) -> Run {
    Run::read("run", &mut recording.clone(), &Scope::default()).unwrap()
}

fn gauge(metric: &Metric, values: &[f64]) -> Run {
    run_of(&recording(1000 * values.len() as u64, samples(metric.clone(), values)))
}

fn compared(base: &[Run], new: &[Run]) -> Comparison {
    compare(&Vec::from_iter(base), &Vec::from_iter(new))
}

/// A steady run of five seconds at each level.
fn levels(metric: &Metric, base: &[f64], new: &[f64]) -> Comparison {
    let [base, new] =
        [base, new].map(|side| Vec::from_iter(side.iter().map(|it| gauge(metric, &[*it; 5]))));
    compared(&base, &new)
}

#[track_caller]
fn assert_reach(comparison: &Comparison, expected: f64) {
    let (low, high) = comparison.figures[0].interval.unwrap();
    assert!(((high - low) / 2.0 - expected).abs() < 1e-3, "{low} to {high}");
}

#[test]
fn a_lone_run_varies_as_its_blocks_or_as_the_other_sides_runs() {
    // t is 12.7062, 4.3027, 2.7764 and 2.2622 with 1, 2, 4 and 9 degrees of freedom.
    let cpu = |values: &[f64]| gauge(&PROCESS_CPU, values);
    assert_reach(
        &levels(&PROCESS_CPU, &[10.0, 14.0], &[20.0, 22.0, 24.0]),
        12.7062 * (16.0_f64 / 3.0).sqrt(),
    );
    assert_reach(
        &levels(&PROCESS_CPU, &[20.0, 22.0, 24.0], &[10.0]),
        4.3027 * (16.0_f64 / 3.0).sqrt(),
    );
    let (wavy, three) =
        (|| cpu(&[10.0, 20.0, 30.0, 40.0, 50.0]), [20.0, 22.0, 24.0].map(|it| cpu(&[it; 5])));
    assert_reach(&compared(&[wavy()], &three), 4.3027 * (50.0_f64 + 4.0 / 3.0).sqrt());
    assert_reach(&compared(&[wavy()], &[cpu(&[7.0; 5])]), 2.7764 * 50.0_f64.sqrt());
    let long = |seconds: usize| {
        cpu(&[[10.0].repeat(seconds / 5), [20.0].repeat(seconds * 4 / 5)].concat())
    };
    assert_reach(&compared(&[long(95)], &[cpu(&[7.0; 95])]), 2.7764 * 2.0);
    assert_reach(&compared(&[long(100)], &[cpu(&[7.0; 100])]), 2.2622 * 4.0 / 3.0);

    assert_reach(&levels(&PROCESS_CPU, &[10.0, 12.0], &[20.0, 22.0]), 12.7062 * 2.0_f64.sqrt());
    assert_reach(
        &levels(&PROCESS_CPU, &[10.0, 12.0, 14.0], &[20.0, 22.0, 24.0]),
        2.7764 * (8.0_f64 / 3.0).sqrt(),
    );
    let as_wavy = [10.0, 30.0, 15.0, 15.0, 15.0, 25.0, 25.0, 25.0].into_iter().zip(5..);
    let as_wavy = Vec::from_iter(as_wavy.map(|(level, seconds)| cpu(&vec![level; seconds])));
    assert_reach(&compared(&[wavy()], &as_wavy), 2.7764 * 7.5);

    let later = Scope { from: Some("2s".into()), ..Scope::default() };
    let values = [99.0, 99.0, 10.0, 20.0, 30.0, 40.0, 50.0];
    let late =
        Run::read("late", &mut recording(7000, samples(PROCESS_CPU, &values)), &later).unwrap();
    assert_reach(&compared(&[late], &[cpu(&[7.0; 5])]), 2.7764 * 50.0_f64.sqrt());
}

#[test]
fn a_change_counts_from_half_a_percent_and_with_one_run_from_a_tenth() {
    let verdict = |base: &[f64], new: &[f64]| levels(&PROCESS_CPU, base, new).verdict;
    assert_eq!(
        [179.0, 180.0, 220.0, 221.0].map(|it| verdict(&[200.0], &[it])),
        [Better, NotDistinguishable, NotDistinguishable, Worse]
    );
    let base = [200.0 - 1.0 / 1024.0, 200.0 + 1.0 / 1024.0];
    let moved = |by: f64| verdict(&base, &base.map(|it| it + by));
    assert_eq!(
        [-1.0, -0.9, 0.9, 1.01].map(moved),
        [Better, NotDistinguishable, NotDistinguishable, Worse]
    );
    assert_eq!([verdict(&base, &[205.0]), verdict(&[205.0], &base)], [Worse, Better]);
}

#[test]
fn which_way_is_better_depends_on_the_metric() {
    let own = Metric::gauge("entities", Unit::Count);
    let ways =
        |metric: &Metric| [20.0, 5.0].map(|it| levels(metric, &[10.0], &[it]).figures[0].verdict);
    assert_eq!(
        [ways(&PROCESS_MEMORY), ways(&IOS_FPS), ways(&own)],
        [[Worse, Better], [Better, Worse], [Higher, Lower]]
    );
    let names = |metric: &Metric| {
        Vec::from_iter(levels(metric, &[1.0], &[2.0]).figures.into_iter().map(|it| it.figure))
    };
    assert_eq!(
        [names(&PROCESS_MEMORY), names(&own)].concat(),
        ["process.memory.median", "entities.mean"]
    );
    assert!(
        names(&RECORDER_CPU).is_empty()
            && names(&Metric::gauge("gpu.memory.layer.bytes", Unit::Bytes)).is_empty()
    );
    assert_eq!(levels(&own, &[0.0], &[5.0]).figures[0].change_pct, None);
    assert_eq!(levels(&own, &[-4.0], &[-3.0]).figures[0].change_pct, Some(25.0));
}

#[test]
fn the_whole_allows_for_the_number_of_figures() {
    // t is 3.06: past the 2.78 that one figure needs, and short of the 4.18 that two do with the new runs capped.
    let side = |level: f64| {
        [0.0, 1.0, 2.0].map(|more| {
            run_of(&recording(
                5000,
                [samples(PROCESS_CPU, &[level + more; 5]), samples(PROCESS_MEMORY, &[more; 5])]
                    .concat(),
            ))
        })
    };
    let both = compared(&side(10.0), &side(12.5));
    assert_eq!((both.figures[0].verdict, both.verdict), (Worse, NotDistinguishable));
    assert_eq!(compared(&side(10.0), &side(13.2)).verdict, Worse);
}

#[test]
fn a_side_that_is_not_whole_can_be_worse_and_never_better() {
    let with =
        |cpu, more: Vec<Event>| recording(5000, [samples(PROCESS_CPU, &[cpu; 5]), more].concat());
    let verdict =
        |base: &MemoryRows, new: &MemoryRows| compared(&[run_of(base)], &[run_of(new)]).verdict;
    let (base, light) = (with(10.0, vec![]), with(5.0, vec![]));
    assert_eq!(
        [5.0, 20.0].map(|cpu| verdict(&base, &with(cpu, vec![loss(1, 1)]))),
        [Unknown, Worse]
    );
    let mut unsealed = light.clone();
    unsealed.outline.state = State::Unsealed;
    assert_eq!(verdict(&base, &unsealed), Unknown);
    let drawing = with(10.0, frames("game", &[100; 60]));
    assert_eq!([verdict(&drawing, &light), verdict(&light, &drawing)], [Unknown, Worse]);
    assert_eq!(
        verdict(&with(10.0, samples(Metric::gauge("own", Unit::Count), &[1.0])), &light),
        Better
    );
    assert_eq!(verdict(&base, &with(5.0, frames("game", &[100; 60]))), Unknown);

    let of_stream = |name: &str| {
        let scope = Scope { stream: Some(name.into()), ..Scope::default() };
        let [base, new] = [(10.0, 200), (5.0, 100)].map(|(cpu, time_ms)| {
            let streams = [
                frames("small", &vec![time_ms; 12_000 / time_ms as usize]),
                frames("large", &[50; 200]),
            ];
            let recording =
                recording(12_000, [samples(PROCESS_CPU, &[cpu; 12]), streams.concat()].concat());
            [Run::read("run", &mut recording.clone(), &scope).unwrap()]
        });
        let comparison = compared(&base, &new);
        (comparison.verdict, comparison.figures[0].base)
    };
    assert_eq!(
        [of_stream("small"), of_stream("absent")],
        [(Better, Some(5.0)), (Unknown, Some(10.0))]
    );
}

#[test]
fn unlike_sides_are_warned_of() {
    let on = |host: &str, cpu| {
        let mut recording = recording(5000, samples(PROCESS_CPU, &[cpu; 5]));
        recording.outline.info.details.insert("host".into(), host.into());
        run_of(&recording)
    };
    let warnings = |base: &[Run], new: &[Run]| compared(base, new).warnings.join("; ");
    assert_eq!(warnings(&[on("a", 1.0)], &[on("a", 2.0)]), "");
    assert_eq!(warnings(&[on("a", 1.0)], &[on("a", 1.0)]), "run is on both sides");
    assert_eq!(
        warnings(&[on("a", 1.0)], &[on("b", 2.0)]),
        "the runs differ in their machine: a against b"
    );
    assert!(
        warnings(&[on("a", 1.0), on("b", 2.0)], &[on("a", 3.0), on("b", 4.0)])
            .ends_with("a and b against a and b")
    );
}

#[test]
fn the_table_and_the_bars_have_the_figures() {
    let text = |it: &Comparison| it.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    let rise = levels(&PROCESS_CPU, &[20.0], &[30.0]);
    assert!(text(&rise).contains("process.cpu.mean worse 20% 30% +10 pt +50.0% +10 pt to +10 pt"));
    assert!(text(&rise).contains("under 10% gets") && text(&rise).ends_with("Overall: worse."));
    assert!(text(&levels(&IOS_FPS, &[30.0], &[20.0])).contains(" -10 fps -33.3%"));
    assert!(text(&levels(&IOS_FPS, &[30.0], &[30.0])).contains("30 fps 0 fps 0%"));
    assert!(text(&levels(&IOS_FPS, &[1.0], &[2.0, 3.0])).contains("One side has one run"));
    assert_eq!(rise.section().bars[0].percents, Some([50.0; 3]));
    let from_zero = &levels(&PROCESS_CPU, &[0.0], &[30.0]).section().bars[0];
    assert_eq!((&*from_zero.name, from_zero.words.join(" ")), ("CPU", "0% 30% +30 pt".into()));
    assert_eq!(
        [
            rise.notes.len(),
            compared(&[gauge(&IOS_FPS, &[1.0])], &[gauge(&IOS_FPS, &[2.0])]).notes.len()
        ],
        [1, 2]
    );
}

#[test]
fn one_bad_run_among_good_ones_is_not_averaged_away() {
    let leak = |bytes| {
        let census = |occasion, bytes| {
            let (ledger, count) = (APP_LEDGER.prefix.into(), u64::from(bytes > 0));
            Event::Census(Box::new(Census {
                at: ms(1),
                ledger,
                subject: 1,
                occasion,
                marker: None,
                count,
                bytes,
                groups: vec![],
            }))
        };
        vec![census(Occasion::Created, 0), census(Occasion::Leaked, bytes)]
    };
    let run = |times_ms: &[u64], length_ms, more: Vec<Event>| {
        run_of(&recording(length_ms, [frames("game", times_ms), more].concat()))
    };
    let sound =
        |time_ms: u64, more: Vec<Event>| [0, 1, 2].map(|run| run_with(run, time_ms, more.clone()));
    let verdict = |base: &[Run], odd: Run| {
        let [_, second, third] = sound(10, leak(0));
        compared(base, &[odd, second, third]).verdict
    };
    let base = sound(20, leak(0));
    let steady = [10; 1000];
    assert_eq!(verdict(&base, run(&steady, 10_000, leak(0))), Better);
    assert_eq!(verdict(&base, run(&steady, 10_000, leak(64))), Worse);
    assert_eq!(verdict(&sound(20, vec![]), run(&steady, 10_000, leak(64))), Unknown);
    let stalled = [&[10; 500][..], &[300], &[10; 470]].concat();
    assert_eq!(verdict(&base, run(&stalled, 10_000, leak(0))), NotDistinguishable);
    assert_eq!(verdict(&base, run(&steady[..300], 3000, leak(0))), Unknown);
}

/// Ten seconds of steady frames, and so many more.
fn run_with(more_frames: u64, time_ms: u64, events: Vec<Event>) -> Run {
    let count = 10_000 / time_ms + more_frames;
    run_of(&recording(
        count * time_ms,
        [frames("game", &vec![time_ms; count as usize]), events].concat(),
    ))
}
