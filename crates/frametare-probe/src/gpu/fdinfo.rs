//! Parses the kernel's DRM client statistics, from `/proc/PID/fdinfo/FD`.

use std::collections::HashMap;

use super::busy::{Clock, Counter, Counters, Key};

/// Adds the engines of the client that `text` describes. Any other text adds nothing.
pub(super) fn add_client(text: &str, counters: &mut Counters) {
    let fields: HashMap<&str, &str> = (text.lines())
        .filter_map(|line| line.strip_prefix("drm-")?.split_once(':'))
        .map(|(key, value)| (key.trim(), value.trim()))
        .collect();
    let Some(driver) = fields.get("driver") else { return };
    let field =
        |prefix: &str, engine: &str| quantity(fields.get(format!("{prefix}{engine}").as_str())?);
    // Devices that are not on PCI have no `pdev`. Clients without an id cannot be told apart, so
    // they count once: too little is better than several times too much.
    let device = fields.get("pdev").unwrap_or(driver);
    let client = field("client-id", "").unwrap_or(0);

    let engines = (fields.keys())
        .filter(|key| !key.starts_with("engine-capacity-"))
        .filter_map(|key| key.strip_prefix("engine-").or_else(|| key.strip_prefix("cycles-")));
    for engine in engines {
        // Cycles against the top frequency are a share of peak speed, so they come last.
        let counter = field("engine-", engine).map(Counter::nanoseconds).or_else(|| {
            let clock = (field("total-cycles-", engine).map(Clock::Total))
                .or_else(|| Some(Clock::PerSecond(field("maxfreq-", engine)? as f64)))?;
            Some(Counter { busy: field("cycles-", engine)?, clock, capacity: 1 })
        });
        if let Some(counter) = counter {
            let capacity = field("engine-capacity-", engine).unwrap_or(1).max(1);
            let key = Key { device: (*device).to_owned(), engine: engine.to_owned(), client };
            counters.entry(key).or_insert(Counter { capacity, ..counter });
        }
    }
}

/// The work that the client has given its GPU so far, in that GPU's own unit. `None` if the driver does not count it.
#[cfg(target_os = "linux")]
pub(super) fn work_of_client(text: &str) -> Option<u64> {
    let mut counters = Counters::new();
    add_client(text, &mut counters);
    counters.values().map(|counter| counter.busy).reduce(u64::saturating_add)
}

/// A number in nanoseconds, hertz or no unit.
fn quantity(value: &str) -> Option<u64> {
    let mut words = value.split_whitespace();
    let number: u64 = words.next()?.parse().ok()?;
    number.checked_mul(match words.next() {
        None | Some("ns" | "Hz") => 1,
        Some("KHz" | "kHz") => 1_000,
        Some("MHz") => 1_000_000,
        Some(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{super::busy::BusyTracker, *};

    /// The load after each reading but the first. They are a second apart, and each is a list of
    /// descriptors, with `;` between lines.
    fn loads(readings: &[&[&str]]) -> Vec<Option<f64>> {
        let mut tracker = BusyTracker::default();
        let start = Instant::now();
        let loads = readings.iter().zip(0..).map(|(descriptors, second)| {
            let mut counters = Counters::new();
            for lines in *descriptors {
                add_client(
                    &format!("driver: x;{lines}")
                        .split(';')
                        .map(|line| format!("drm-{line}\n"))
                        .collect::<String>(),
                    &mut counters,
                );
            }
            tracker.busiest_percent(counters, start + Duration::from_secs(second))
        });
        loads.skip(1).collect()
    }

    #[test]
    fn the_busiest_engine_counts_and_capacity_divides() {
        let before = "engine-render: 0 ns;engine-video: 0 ns;engine-capacity-video: 2";
        let after =
            "engine-render: 250000000 ns;engine-video: 1000000000 ns;engine-capacity-video: 2";
        assert_eq!(loads(&[&[before], &[after]]), [Some(50.0)]);
    }

    #[test]
    fn clients_add_up_but_repeats_and_other_devices_do_not() {
        let reading = |ns: u64| {
            [("a", 1), ("a", 1), ("a", 2), ("b", 1)]
                .map(|(pdev, id)| format!("pdev: {pdev};client-id: {id};engine-gfx: {ns} ns"))
        };
        let before = reading(0);
        let after = reading(250_000_000);
        assert_eq!(
            loads(&[&before.each_ref().map(String::as_str), &after.each_ref().map(String::as_str)]),
            [Some(50.0)]
        );
    }

    #[test]
    fn cycles_go_by_their_own_clock_or_the_top_frequency() {
        assert_eq!(
            loads(&[
                &["cycles-rcs: 0;total-cycles-rcs: 100"],
                &["cycles-rcs: 50;total-cycles-rcs: 300"]
            ]),
            [Some(25.0)]
        );
        assert_eq!(
            loads(&[&["cycles-f: 0;maxfreq-f: 2 MHz"], &["cycles-f: 500000;maxfreq-f: 2 MHz"]]),
            [Some(25.0)]
        );
        let both = [
            "engine-f: 0 ns;cycles-f: 0;maxfreq-f: 8 Hz",
            "engine-f: 500000000 ns;cycles-f: 1;maxfreq-f: 8 Hz",
        ];
        assert_eq!(loads(&[&both[..1], &both[1..]]), [Some(50.0)]);
    }

    #[test]
    fn a_dip_is_held_until_it_is_passed() {
        let readings: [&[&str]; 3] =
            [&["engine-gfx: 500000000 ns"], &["engine-gfx: 0 ns"], &["engine-gfx: 750000000 ns"]];
        assert_eq!(loads(&readings), [Some(0.0), Some(25.0)]);
    }

    #[test]
    fn a_new_client_is_only_a_baseline_and_the_impossible_is_missing() {
        assert_eq!(loads(&[&[], &["engine-gfx: 900000000 ns"], &[]]), [None, None]);
        assert_eq!(
            loads(&[
                &["engine-gfx: 0 ns"],
                &["engine-gfx: 1010000000 ns"],
                &["engine-gfx: 90000000000 ns"]
            ]),
            [Some(100.0), None]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_gives_a_percentage_or_nothing(
            texts in prop::array::uniform2("((engine-|cycles-|total-cycles-|maxfreq-|engine-capacity-)[ab]:[ \t]?-?[0-9]{0,21}( ns| MHz| .)?;){0,8}")
        ) {
            let load = loads(&[&[&texts[0]], &[&texts[1]]])[0];
            prop_assert!(load.is_none_or(|percent| (0.0..=100.0).contains(&percent)));
        }
    }
}
