//! The real capture against the simulator's Instruments service, on a virtual clock.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use clap::Parser;
use frametare_core::{
    NoteKind::{AppGone, Back, DeviceAway, Other},
    catalogue::*,
    *,
};
use frametare_record::sources::ios::{ByteStream, Connect, IosError, Update, capture};
use frametare_record::{Request, sources::PhoneInfo};
use frametare_sim::ios::{Options, Phone, instruments};
use tokio::time::{Instant, sleep};

struct Cable(Arc<Phone>);

impl Connect for Cable {
    async fn connect(&mut self) -> Result<(Box<dyn ByteStream>, PhoneInfo), IosError> {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        tokio::spawn(instruments(theirs, self.0.clone()));
        Ok((Box::new(ours), PhoneInfo::default()))
    }
}

struct Run {
    result: Result<(), IosError>,
    recording: MemoryRows,
    /// The calls on the graphics channel.
    calls: Vec<String>,
    launches: usize,
    took: Duration,
}

/// Captures for so many seconds after the first sample, or for a minute if there is none.
fn run(flags: &[&str], request: &Request, seconds: u64) -> Run {
    let log = Arc::new(Mutex::new(Vec::new()));
    let (options, calls) = (Options::parse_from([&["ios"], flags].concat()), log.clone());
    let phone = Phone::new(options, move |line| calls.lock().unwrap().push(line.to_owned()));
    let info = Info { origin: Origin::Simulator, interval: request.interval, details: [].into() };
    let length = Duration::from_secs(seconds);
    let mut events = Vec::new();

    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let (result, took) = runtime.unwrap().block_on(async {
        let (start, ready) = (Instant::now(), tokio::sync::Notify::new());
        let stop = async {
            _ = tokio::time::timeout(Duration::from_secs(60), ready.notified()).await;
            sleep(length).await;
        };
        let deliver = &mut |update| match update {
            Update::Connected(_) => {}
            Update::Ready(_) => ready.notify_one(),
            Update::Events(batch) => events.extend(batch),
        };
        (capture(Cable(phone), request, &|| start.elapsed(), stop, deliver).await, start.elapsed())
    });
    let recording = MemoryRows::from_events(info, length, events);
    let log = log.lock().unwrap();
    let calls = log.iter().filter_map(|line| line.strip_prefix("call graphics.opengl "));
    let launches = log.iter().filter(|line| line.starts_with("call processcontrol launch")).count();
    Run { result, recording, calls: calls.map(str::to_owned).collect(), launches, took }
}

impl Run {
    fn number(&self, metric: &Metric) -> usize {
        self.recording.outline.metrics.iter().position(|known| **known == *metric).unwrap()
    }

    fn samples(&self, metric: &Metric) -> Vec<Sample> {
        let wanted = self.number(metric);
        let samples = self.recording.rows.iter().filter_map(|row| match row {
            Row::Sample(number, _, sample) if *number == wanted => Some(*sample),
            _ => None,
        });
        samples.collect()
    }

    fn published(&self, metric: &Metric) -> impl Iterator<Item = &Published> {
        let wanted = self.number(metric);
        self.recording.rows.iter().filter_map(move |row| match row {
            Row::Published(number, published) if *number == wanted => Some(published),
            _ => None,
        })
    }

    fn missing(&self, metric: &Metric) -> Vec<u64> {
        let runs = self.published(metric).filter(|published| published.value.is_err());
        runs.flat_map(|published| published.slot..published.slot + published.slots).collect()
    }

    fn graphics_messages(&self) -> impl Iterator<Item = &RawEvent> {
        self.recording.rows.iter().filter_map(|row| match row {
            Row::Raw(event) if event.channel == IOS_GRAPHICS => Some(event),
            _ => None,
        })
    }

    fn graphics(&self) -> RawStats {
        let mut stats = RawAccumulator::default();
        self.graphics_messages().for_each(|event| stats.push(event));
        stats.finish()
    }

    fn notes(&self) -> Vec<(u64, &str)> {
        self.recording.outline.notes.iter().map(|note| (note.at.as_secs(), &*note.text)).collect()
    }

    fn note_kinds(&self) -> Vec<NoteKind> {
        self.recording.outline.notes.iter().map(|note| note.kind).collect()
    }

    fn losses(&self) -> Vec<(u64, RecordKinds)> {
        self.recording.outline.losses.iter().map(|loss| (loss.count, loss.kinds)).collect()
    }
}

fn only(metrics: &[Metric]) -> Request {
    Request {
        metrics: metrics.iter().map(|metric| metric.name.to_string()).collect(),
        ..Request::default()
    }
}

fn with_app() -> Request {
    let mut request = Request::default();
    request.options.set("app", Some("com.example.demo"));
    request
}

fn with_app_every_3_s() -> Request {
    Request { source_interval: Some(SourceInterval(Duration::from_secs(3))), ..with_app() }
}

const WITH_POLICY: [&str; 3] =
    ["setSamplingRate: 5.0", "startSamplingAtTimeInterval: 0.0", "stopSampling"];

#[test]
fn with_the_policy_a_thousand_runs_have_all_of_their_first_120_seconds() {
    for seed in 0..1000 {
        let run = run(&["--seed", &seed.to_string()], &only(&[IOS_RENDERER]), 140);
        let mut slots = MetricAccumulator::default();
        run.published(&IOS_RENDERER).for_each(|published| slots.push_published(published));
        let stats = slots.stats(PublishInterval::default(), 0..120);
        assert_eq!((stats.slots, stats.valid, run.notes()), (120, 120, vec![]), "seed {seed}");
        let raw = run.graphics();
        assert!((raw.source_hz.unwrap() - 1.952).abs() < 0.005, "{raw:?}");
        // The virtual clock's timers resolve a millisecond.
        assert!(
            raw.min_arrival_gap_s >= Some(0.503) && raw.max_arrival_gap_s <= Some(0.517),
            "{raw:?}"
        );
    }
}

#[test]
fn without_it_seconds_go_missing_and_nothing_is_repeated_to_hide_that() {
    for seed in 0..50 {
        let run = run(&["--seed", &seed.to_string()], &only(&[IOS_TILER]), 140);
        assert!((run.graphics().source_hz.unwrap() - 0.988).abs() < 0.002);
        let samples = run.samples(&IOS_TILER);
        let empty: Vec<u64> = (0..140)
            .filter(|slot| samples.iter().all(|sample| sample.arrived.as_secs() != *slot))
            .collect();
        assert!(empty.first().is_some_and(|slot| *slot < 120), "seed {seed}");
        assert_eq!(run.missing(&IOS_TILER), empty);
    }
}

#[test]
fn the_policy_applies_exactly_to_renderer_published_each_second() {
    let every = |ms| PublishInterval::new(Duration::from_millis(ms)).unwrap();
    let polled_each_second = Some(SourceInterval(Duration::from_secs(1)));
    for (request, applies) in [
        (Request::default(), true),
        (only(&[IOS_FPS, IOS_RENDERER]), true),
        (with_app_every_3_s(), true),
        (only(&[IOS_TILER, IOS_DEVICE, IOS_FPS]), false),
        (
            Request {
                interval: every(2000),
                source_interval: polled_each_second,
                ..Request::default()
            },
            false,
        ),
        (Request { interval: every(500), ..Request::default() }, false),
    ] {
        let run = run(&[], &request, 10);
        assert_eq!(run.calls, WITH_POLICY[usize::from(!applies)..], "{request:?}");
        let raw = run.graphics();
        assert_eq!(raw.policy.as_deref().zip(raw.requested), applies.then_some((IOS_POLICY, 5.0)));
        assert_eq!(run.notes(), []);
    }
    assert!(
        run(&[], &Request { options: with_app().options, ..only(&[PROCESS_CPU]) }, 5)
            .calls
            .is_empty()
    );
}

#[test]
fn a_refused_or_unanswered_call_fails_the_source_within_its_time_and_still_stops() {
    let [set, start, stop] = WITH_POLICY;
    for (flags, words, calls, seconds) in [
        (&["--reject-rate"][..], "the rate cannot be set", &[set, stop][..], 0),
        (&["--hang", "setSamplingRate:"], "sampling rate (it gave no answer", &[set, stop], 8),
        (&["--hang", "startSamplingAtTimeInterval:"], "no answer to start", &[set, start, stop], 8),
        (&["--hang", "_requestChannelWithCode:identifier:"], "no answer to opening", &[], 8),
        (&["--stall", "0s+1h"], "no new GPU samples", &[set, start, stop], 8),
        (&["--garble", "0s+1h"], "a message of type 3", &[set, start, stop], 8),
    ] {
        let run = run(flags, &Request::default(), 100);
        assert!(run.result.unwrap_err().to_string().contains(words), "{flags:?}");
        assert_eq!(
            (run.calls, run.took.as_secs()),
            (calls.iter().map(|call| call.to_string()).collect(), seconds)
        );
    }
    let unconfirmed = run(&["--hang", stop], &Request::default(), 10);
    assert_eq!((unconfirmed.result.is_ok(), unconfirmed.took.as_secs()), (true, 12));
}

#[test]
fn a_rate_that_did_not_take_is_warned_of_once_and_early() {
    let run = run(&["--ignore-rate"], &Request::default(), 100);
    let [(3, warning)] = run.notes()[..] else { panic!("{:?}", run.notes()) };
    assert!(warning.contains("at 0.99 Hz") && !run.missing(&IOS_RENDERER).is_empty(), "{warning}");
}

#[test]
fn values_are_unchanged_and_zero_is_real_and_missing_is_missing() {
    let run = run(&["--omit", "Tiler Utilization %", "--fragment", "100"], &with_app(), 45);

    let raw: Vec<serde_json::Value> =
        run.graphics_messages().map(|event| serde_json::from_str(&event.fields).unwrap()).collect();
    let values = |metric: &Metric| {
        run.samples(metric).iter().map(|sample| Some(sample.value)).collect::<Vec<_>>()
    };
    let field = |name| raw.iter().map(|fields| fields[name].as_f64()).collect::<Vec<_>>();
    assert_eq!(raw[0].as_object().unwrap().len(), 13, "all its fields, and no others");
    assert_eq!(values(&IOS_RENDERER), field("Renderer Utilization %"));
    assert_eq!(values(&IOS_DEVICE), field("Device Utilization %"));
    assert_eq!(values(&IOS_GPU_MEMORY), field("In use system memory"));
    assert_eq!(values(&IOS_FPS), field("CoreAnimationFramesPerSecond")[1..], "less the first");
    for still in [&IOS_RENDERER, &IOS_FPS] {
        assert!(run.published(still).any(|published| published.value == Ok(0.0)));
    }
    assert_eq!(run.missing(&IOS_TILER).len(), 45);
    assert!(values(&PROCESS_CPU).iter().all(|cpu| (35.0..45.0).contains(&cpu.unwrap())));
    assert!(
        values(&PROCESS_MEMORY)
            .iter()
            .all(|bytes| (390..394).contains(&(bytes.unwrap() as u64 >> 20)))
    );
    assert!(run.recording.outline.streams.is_empty());
}

#[test]
fn stalls_repeated_keys_and_garbage_are_missing_slots() {
    let flags = ["--stall", "10500ms+3s", "--repeat-keys", "20500ms+3s", "--garble", "30500ms+3s"];
    let run = run(&flags, &Request::default(), 40);
    // Time zero is the first sample, half a second after the faults' own.
    assert_eq!(run.missing(&IOS_RENDERER), [10, 11, 12, 20, 21, 22, 30, 31, 32]);
    assert_eq!(run.graphics().keys_not_rising, 6);
    assert_eq!(run.losses().iter().map(|(count, _)| count).sum::<u64>(), 6);
    assert!(run.losses().iter().all(|(_, kinds)| *kinds == RecordKinds::DEVICE_SAMPLES));
    assert_eq!(run.calls, WITH_POLICY);
}

#[test]
fn samples_with_no_timestamp_are_kept_and_not_published() {
    let run = run(&["--omit", "XRVideoCardRunTimeStamp"], &Request::default(), 5);
    assert_eq!(
        (run.missing(&IOS_RENDERER).len(), run.graphics().keys_not_rising, run.note_kinds()),
        (5, 10, vec![Other])
    );
}

#[test]
fn after_a_pulled_cable_or_a_long_silence_the_policy_is_applied_again_in_a_new_epoch() {
    let pulled = run(&["--disconnect", "10s+5s"], &with_app(), 30);
    let silent = run(&["--stall", "10s+9s"], &with_app(), 30);
    assert_eq!(pulled.calls, [&WITH_POLICY[..2], &WITH_POLICY].concat());
    assert_eq!(silent.calls, WITH_POLICY.repeat(2));
    for (run, missing) in [(&pulled, 10..15), (&silent, 10..18)] {
        assert_eq!(run.missing(&IOS_RENDERER), missing.collect::<Vec<_>>());
        let raw = run.graphics();
        assert_eq!(
            (raw.epochs, raw.keys_not_rising, raw.policy.as_deref()),
            (2, 0, Some(IOS_POLICY))
        );
        assert!(
            run.notes().last().unwrap().1.contains("was back") && run.notes().len() < 5,
            "{:?}",
            run.notes()
        );
        let mut kinds = run.note_kinds();
        kinds.retain(|kind| *kind != Other);
        assert_eq!(kinds.pop(), Some(Back));
        assert!(
            run.recording.outline.notes.iter().all(|note| note.pid.is_none()),
            "only the device"
        );
        kinds.dedup();
        assert_eq!(kinds, [DeviceAway]);
        assert!(!run.missing(&PROCESS_MEMORY).contains(&29));
    }
}

#[test]
fn a_restarted_app_is_a_new_identity_and_the_gpu_goes_on() {
    let run = run(&["--restart-app", "10s+4s"], &with_app(), 30);
    let mut identities: Vec<_> =
        run.samples(&PROCESS_CPU).iter().map(|sample| (sample.epoch, sample.subject)).collect();
    identities.dedup();
    assert_eq!(identities, [(1, 812), (2, 813)]);
    let missing = run.missing(&PROCESS_CPU);
    assert!(missing.starts_with(&[9, 10, 11, 12]) && missing.len() <= 6, "{missing:?}");
    assert_eq!((run.missing(&IOS_RENDERER), run.note_kinds()), (vec![], vec![AppGone, Back]));
    assert_eq!(run.recording.outline.notes[1].pid, Some(813));
}

#[test]
fn a_restarted_app_that_exits_before_any_list_has_it_is_gone_again() {
    let flags = ["--restart-app", "10s+4s", "--restart-app", "16s+1h"];
    assert_eq!(run(&flags, &with_app_every_3_s(), 30).note_kinds(), [AppGone, Back, AppGone]);
}

#[test]
fn the_app_is_launched_once_whether_or_not_its_metrics_are_chosen() {
    for mut request in [with_app(), Request { options: with_app().options, ..only(&[IOS_FPS]) }] {
        request.options.set("launch", None);
        let run = run(&["--disconnect", "5s+2s"], &request, 15);
        assert_eq!((run.launches, run.graphics().epochs), (1, 2), "{:?}", request.metrics);
    }
}

#[test]
fn an_app_is_gone_though_no_list_shows_it_or_none_of_its_metrics_is_chosen() {
    let unlisted = ["--disconnect", "4s+3s", "--restart-app", "5s+1h", "--stall-app", "4s+1h"];
    let without_metrics = Request { options: with_app().options, ..only(&[IOS_FPS]) };
    for run in [run(&unlisted, &with_app(), 30), run(&unlisted[2..4], &without_metrics, 30)] {
        let exits = run.note_kinds().into_iter().filter(|kind| *kind == AppGone);
        assert_eq!(exits.count(), 1, "{:?}", run.notes());
    }
}

#[test]
fn an_app_or_a_device_that_stays_away_is_never_back() {
    assert_eq!(run(&["--restart-app", "5s+1h"], &with_app(), 20).note_kinds(), [AppGone]);
    let mut kinds = run(&["--disconnect", "5s+1h"], &with_app(), 20).note_kinds();
    kinds.dedup();
    assert_eq!(kinds, [DeviceAway]);
}

#[test]
fn an_app_that_restarted_while_nobody_saw_its_process_was_gone() {
    for unseen in [["--disconnect", "10s+5s"], ["--stall-app", "10s+9s"]] {
        let flags = [unseen, ["--restart-app", "11s+1s"]].concat();
        let run = run(&flags, &with_app(), 30);
        assert!(
            run.note_kinds().windows(2).any(|pair| pair == [AppGone, Back]),
            "{:?}",
            run.notes()
        );
    }
}

#[test]
fn a_silent_process_channel_costs_the_gpu_nothing_and_is_warned_of_once() {
    let run = run(&["--stall-app", "5s+25s"], &with_app(), 40);
    assert_eq!(
        (run.missing(&IOS_RENDERER), run.graphics().epochs, run.note_kinds()),
        (vec![], 1, vec![Other])
    );
    let missing = run.missing(&PROCESS_MEMORY);
    assert!(missing.contains(&20) && !missing.contains(&35), "{missing:?}");
}

#[test]
fn real_timestamps_rise_by_their_fractions_and_stuck_ones_get_a_new_connection() {
    let real = run(&["--real-timestamps"], &Request::default(), 20);
    assert_eq!((real.graphics().keys_not_rising, real.notes()), (0, vec![]));
    let stuck = run(&["--repeat-keys", "2s+9s"], &Request::default(), 20);
    assert!(stuck.notes()[0].1.contains("had not risen") && stuck.graphics().epochs == 2);
}

#[test]
fn one_hiccup_is_no_slow_rate_and_a_loss_before_the_first_sample_is_counted() {
    let run = run(&["--garble", "0s+1200ms", "--stall", "3s+1s"], &Request::default(), 20);
    assert_eq!((run.notes(), run.losses()), (vec![], vec![(2, RecordKinds::DEVICE_SAMPLES)]));
}
