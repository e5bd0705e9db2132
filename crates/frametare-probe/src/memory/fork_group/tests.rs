use super::*;

/// Each member is its pid, its MiB and the MiB of its faults. All but pid 1 are forks. Returns the group's MiB.
fn follow(group: &mut ForkGroup, members: &[(u32, u64, u64)]) -> u64 {
    let reading = |&(pid, mib, fault_mib): &(u32, u64, u64)| Reading {
        id: (pid, 0),
        parent: u32::from(pid != 1),
        bytes: mib << 20,
        fault_bytes: fault_mib << 20,
        is_fork: pid != 1,
    };
    group.follow(&Vec::from_iter(members.iter().map(reading)));
    group.bytes() >> 20
}

/// Each member is its MiB, its proportional MiB and its shared MiB.
fn walked(members: &[(u64, u64, u64)]) -> Walk {
    let pages = |(file_bytes, &(mib, proportional, shared)): (u64, &(u64, u64, u64))| Pages {
        bytes: mib << 20,
        proportional_bytes: proportional << 20,
        shared_bytes: shared << 20,
        file_bytes,
    };
    Walk::Done((0..).zip(members).map(pages).collect())
}

const THREE: [(u32, u64, u64); 3] = [(1, 300, 300), (2, 300, 0), (3, 300, 0)];

fn three_that_share_300_mib() -> ForkGroup {
    let mut group = ForkGroup::default();
    follow(&mut group, &THREE);
    follow(&mut group, &THREE);
    group.correct(walked(&[(300, 100, 300); 3]));
    group
}

#[test]
fn a_single_process_is_never_walked() {
    let mut group = ForkGroup::default();
    for (mib, fault_mib) in [(100, 100), (4000, 9000), (10, 20_000)] {
        assert_eq!(follow(&mut group, &[(1, mib, fault_mib)]), mib);
        assert!(!group.is_due());
    }
}

#[test]
fn forks_add_nothing_and_are_walked_once_if_they_stay() {
    let mut group = ForkGroup::default();
    assert_eq!((follow(&mut group, &THREE), group.is_due()), (300, false));
    assert_eq!((follow(&mut group, &THREE), group.is_due()), (300, true));
    group.correct(walked(&[(300, 100, 300); 3]));
    assert_eq!((follow(&mut group, &THREE), group.is_due()), (300, false));
}

#[test]
fn growth_release_and_exits_show_with_no_walk() {
    let mut group = three_that_share_300_mib();
    assert_eq!(follow(&mut group, &[(1, 300, 300), (2, 350, 50), (3, 320, 20)]), 370);
    assert_eq!(follow(&mut group, &[(1, 300, 300), (2, 310, 50), (3, 320, 20)]), 330);
    // The others still hold what the parent frees.
    assert_eq!(follow(&mut group, &[(1, 0, 300), (2, 310, 50), (3, 320, 20)]), 330);
    assert_eq!(follow(&mut group, &[(1, 0, 300), (2, 310, 50)]), 310);
    assert_eq!(follow(&mut group, &[(1, 0, 300), (2, 10, 50)]), 10);
}

#[test]
fn faults_move_nothing_but_call_for_the_walk_that_finds_the_copies() {
    let mut group = three_that_share_300_mib();
    let after_writes = [(1, 300, 300), (2, 300, 0), (3, 300, 300)];
    assert_eq!((follow(&mut group, &after_writes), group.is_due()), (300, true));
    group.correct(Walk::Disturbed);
    assert_eq!((follow(&mut group, &after_writes), group.is_due()), (300, true));
    group.correct(walked(&[(300, 150, 300), (300, 150, 300), (300, 300, 0)]));
    assert_eq!(group.bytes() >> 20, 600);
    assert_eq!(follow(&mut group, &after_writes[..2]), 300);
}

#[test]
fn a_group_that_forks_at_every_sample_is_still_walked() {
    let mut group = ForkGroup::default();
    let due = (2..8).filter(|pid| {
        assert_eq!(follow(&mut group, &[(1, 300, 300), (*pid, 300, 0)]), 300);
        group.is_due()
    });
    assert_eq!(due.count(), 3);
}

#[test]
fn a_walk_that_meets_a_vfork_does_not_count_the_parent_twice() {
    let mut group = ForkGroup::default();
    follow(&mut group, &THREE[..2]);
    let all =
        Pages { bytes: 300 << 20, proportional_bytes: 300 << 20, shared_bytes: 0, file_bytes: 9 };
    group.correct(Walk::Done(vec![all; 2]));
    assert_eq!(group.bytes() >> 20, 300);
    // A true fork, whose parent has written to every page.
    group.correct(Walk::Done(vec![all, Pages { file_bytes: 1, ..all }]));
    assert_eq!(group.bytes() >> 20, 600);
}

#[test]
fn what_cannot_be_walked_counts_in_full() {
    let mut group = three_that_share_300_mib();
    group.correct(Walk::Refused);
    assert_eq!((follow(&mut group, &THREE), group.is_due()), (900, false));
}
