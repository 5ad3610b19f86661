//! What must never make an incident.

use super::incidents::{incidents, resting};
use crate::domain::incident::IncidentKind::*;
use crate::domain::snapshot::Protocol;
use crate::domain::units::{Offset, Span};

#[test]
fn a_late_retry_of_an_old_commit_is_no_rewind_unless_it_lasts() {
    for lasts in [false, true] {
        let mut world = resting(2000, 1000);
        world.members(Protocol::Classic, Some(&["t"]));
        world.poll();
        world.commit(0, 900);
        assert_eq!(incidents(&mut world), []);
        world.commit(0, if lasts { 950 } else { 1010 });
        world.wait(Span::minutes(1));
        assert_eq!(incidents(&mut world), [(Rewound, 100, 1000, true)][..usize::from(lasts)]);
    }
}

#[test]
fn a_rewind_counts_at_once_in_a_settled_group_or_to_the_log_start() {
    for (polls, to) in [(6, 900), (1, 0)] {
        let mut world = resting(2000, 1000);
        world.members(Protocol::Classic, Some(&["t"]));
        (0..polls).for_each(|_| _ = world.poll());
        world.commit(0, to);
        assert_eq!(incidents(&mut world), [(Rewound, 1000 - to, 1000, true)]);
    }
}

#[test]
fn a_purge_behind_a_consumer_that_runs_without_members_is_no_loss() {
    let mut world = resting(1000, 100);
    world.commit(0, 1000);
    world.partition(0).start = Ok(Offset(1000));
    assert_eq!(incidents(&mut world), []);
}
