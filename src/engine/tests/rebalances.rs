//! Groups that never settle, and groups that only look so.

use super::incidents::{WINDOW, resting};
use super::world::*;
use crate::domain::expiry::Rule;
use crate::domain::snapshot::{Membership, Protocol};

/// Polls for twice `stall_after`, and says whether the group ends up with a ticket.
fn ends_unsettled(world: &mut World, mut before_poll: impl FnMut(&mut World, i64)) -> bool {
    let mut poll = |number| {
        before_poll(world, number);
        world.report().verdicts.iter().any(|verdict| verdict.kind.name == "unsettled")
    };
    (0..2 * WINDOW.0 / INTERVAL.0).fold(false, |_, number| poll(number))
}

fn rebalance(world: &mut World, number: i64) {
    world.members(Protocol::Consumer, Some(&["t"]));
    world.group().membership.as_mut().unwrap().epoch = Some(number as i32 / 4);
}

#[test]
fn rebalances_are_a_ticket_only_while_they_keep_a_group_from_its_work() {
    assert!(!ends_unsettled(&mut resting(10, 10), rebalance), "it has nothing to read");
    let mut world = resting(1000, 7);
    assert!(ends_unsettled(&mut world, rebalance));
    assert!(!ends_unsettled(&mut world, |world, number| {
        rebalance(world, 1000 + number);
        world.commit(0, 8 + number);
    }));
}

#[test]
fn one_endless_rebalance_is_a_ticket_until_the_group_has_been_calm() {
    let mut world = resting(10, 10);
    world.members(Protocol::Classic, Some(&["t"]));
    world.group().membership = Ok(Membership::new("PreparingRebalance", 2));
    assert!(ends_unsettled(&mut world, |_, _| {}));
    world.members(Protocol::Classic, Some(&["t"]));
    assert!(!ends_unsettled(&mut world, |_, _| {}));
}

#[test]
fn a_streams_group_that_tells_no_topology_and_is_not_ready_has_a_deadline() {
    let mut world = resting(10, 7);
    world.members(Protocol::Streams, Some(&["t"]));
    world.group().membership.as_mut().unwrap().state = "NotReady".into();
    assert_eq!(world.position().expiry().rule, Rule::None);
    world.group().membership.as_mut().unwrap().subscribed = None;
    assert_eq!(world.position().expiry().rule, Rule::Unsubscribed);
}
