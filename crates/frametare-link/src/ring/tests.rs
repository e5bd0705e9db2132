use std::{sync::atomic::Ordering::Relaxed, thread};

use frametare_core::RecordKinds;

use super::{
    layout::{IS_WRITTEN, RING_WORDS},
    *,
};
use crate::wire::{self, Message};

fn marker(writer: usize, number: i64) -> Message {
    Message::Marker { name: wire::name(&"m".repeat(writer * 3)), at: number }
}

fn read(reader: &mut RingReader, ring: &Ring, has_ended: bool) -> Vec<Message> {
    let mut messages = Vec::new();
    reader.read(ring, has_ended, &mut messages).unwrap();
    messages
}

#[test]
fn each_record_of_eight_threads_arrives_in_its_order_or_is_counted() {
    const RECORDS: i64 = 50_000;
    let (ring, mut reader) = (Ring::unshared(), RingReader::default());
    let (mut next_numbers, mut count) = ([0; 8], 0);
    thread::scope(|scope| {
        for writer in 0..8 {
            let ring = &ring;
            scope.spawn(move || {
                (0..RECORDS).for_each(|number| _ = ring.push(&marker(writer, number)))
            });
        }
        while count < 8 * RECORDS as u64 {
            for message in read(&mut reader, &ring, false) {
                match message {
                    Message::DroppedOf(dropped, RecordKinds::MARKERS) => count += dropped,
                    Message::Marker { name, at } => {
                        let next = &mut next_numbers[name.len() / 3];
                        assert!(at >= *next);
                        (*next, count) = (at + 1, count + 1);
                    }
                    other => panic!("{other:?}"),
                }
            }
        }
    });
    assert_eq!((count, read(&mut reader, &ring, true)), (8 * RECORDS as u64, vec![]));
}

#[test]
fn a_full_ring_drops_and_the_loss_comes_before_the_next_record() {
    let (ring, mut reader) = (Ring::unshared(), RingReader::default());
    let wakes = (0..RING_WORDS / 2 + 5).filter(|_| ring.push(&marker(0, 0))).count();
    let messages = read(&mut reader, &ring, false);
    assert_eq!((wakes, messages.len()), (1, RING_WORDS / 2 + 1));
    assert_eq!(messages.last(), Some(&Message::DroppedOf(5, RecordKinds::MARKERS)));

    ring.push(&marker(0, 1));
    ring.count_dropped(2, RecordKinds::MARKERS);
    ring.push(&marker(0, 2));
    let expected = [marker(0, 1), Message::DroppedOf(2, RecordKinds::MARKERS), marker(0, 2)];
    assert_eq!(read(&mut reader, &ring, false), expected);
}

#[test]
fn a_thread_that_died_within_a_record_hides_no_later_one() {
    for words in [[0, 0, 0], [16, 7, 0]] {
        let (ring, mut reader) = (Ring::unshared(), RingReader::default());
        (0..).zip(words).for_each(|(position, word)| ring.word(position).store(word, Relaxed));
        ring.head.0.store(3, Relaxed);
        ring.push(&marker(1, 5));
        assert_eq!(read(&mut reader, &ring, false), []);
        assert_eq!(read(&mut reader, &ring, true), [marker(1, 5)]);
    }
}

#[test]
fn a_length_that_the_hooks_cannot_have_written_is_damage() {
    for (head, header) in [(u64::MAX, 0), (2, IS_WRITTEN | 64), (900, IS_WRITTEN | 7000)] {
        let ring = Ring::unshared();
        ring.head.0.store(head, Relaxed);
        ring.word(0).store(header, Relaxed);
        assert_eq!(RingReader::default().read(&ring, false, &mut Vec::new()), Err(Damaged));
    }
}
