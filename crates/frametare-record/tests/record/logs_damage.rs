//! No damage to a log makes the reader panic.

use frametare_core::{MemoryRows, Row};
use frametare_record::logs::LogFile;
use proptest::{prelude::*, sample, test_runner::RngSeed};

const LOGS: [&str; 2] = [
    "Application,ProcessID,Dropped,MsBetweenPresents\na,1,0,16.5\n\"b\",2,1,8.25\na,1,0,NA\n",
    "os,cpu\nx,y\nfps;frametime;cpu_load;elapsed\n60,5;16528;3;1000\n62,5;16000;4;16001000\n50;20000;5;36001000\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_log_is_refused_or_stays_within_its_duration(
        log in sample::select(&LOGS[..]),
        damage in prop::collection::vec((any::<sample::Index>(), sample::select(&b"\0\n\r\",;.-e90 \xff\xc3"[..]), any::<bool>()), 0..5),
    ) {
        let mut bytes = log.as_bytes().to_vec();
        for (place, byte, insert) in damage {
            if insert { bytes.insert(place.index(bytes.len()), byte) } else { *place.get_mut(&mut bytes) = byte }
        }
        if let Ok(mut file) = LogFile::from_reader(&bytes[..], None) && let Ok(log) = MemoryRows::load(&mut file) {
            let duration = log.outline.duration;
            assert!(!log.rows.iter().any(|row| matches!(row, Row::Frame(_, frame, _) if frame.at > duration)));
        }
    }
}
