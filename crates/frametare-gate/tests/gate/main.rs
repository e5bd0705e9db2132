//! The statistics of `compare`, and the cooldown's clocks. The commands have their tests in `frametare`.

mod compare;

use std::time::Duration;

use frametare_gate::accept::cooldown_left;

#[test]
fn a_cooldown_must_pass_on_both_clocks() {
    let s = Duration::from_secs;
    let left =
        |monotonic, wall: Option<u64>| cooldown_left(s(600), s(monotonic), wall.map(s)).as_secs();
    assert_eq!(left(600, Some(600)), 0);
    assert_eq!(left(10, Some(9000)), 590, "the date was set forward, or the machine slept");
    assert_eq!(left(9000, Some(100)), 500, "the date was set back");
    assert_eq!(left(9000, None), 600);
}
