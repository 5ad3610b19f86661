//! Safe downtime, and the cap on groups.

use super::incidents::resting;
use super::world::*;
use crate::domain::snapshot::{Commit, Protocol};
use crate::domain::units::{ByteCount, Offset, PartitionId, Span};
use crate::domain::unknown::Unknown;

#[test]
fn safe_downtime_is_unknown_where_a_size_limit_cannot_be_judged() {
    let mut world = World::new(1).with_tail();
    world.commit(0, 0);
    (world.topic_config().retention_bytes, world.partition(0).size) = (Ok(Some(1 << 20)), Ok(ByteCount(0)));
    assert_eq!(world.position().safe_downtime, Err(Unknown::Pending));
    assert!(world.position().safe_downtime.is_ok());
    world.topic_config().tiered = true;
    assert_eq!(world.position().safe_downtime, Err(Unknown::Unsupported));
}

#[test]
fn safe_downtime_is_unknown_without_a_commit() {
    let mut world = World::new(1);
    world.members(Protocol::Classic, Some(&["t"]));
    assert!(world.position().safe_downtime.is_err());
}

#[test]
fn the_cap_drops_groups_that_never_page_and_then_the_least_endangered() {
    let mut world = resting(10, 7);
    let commit = |offset| Commit { partition: PartitionId(0), offset: Offset(offset), epoch: None };
    world.commit_as("console-consumer-1", commit(7));
    world.wait(Span::hours(20));
    ["calm", "rewound"].iter().for_each(|name| world.commit_as(name, commit(7)));
    world.poll();
    world.commit_as("rewound", commit(1));
    let by_danger = ["rewound", "g", "calm", "console-consumer-1"];
    for max_groups in 0..=by_danger.len() {
        world.settings.max_groups = max_groups;
        for group in world.poll().groups {
            assert_eq!(
                group.is_exported,
                by_danger[..max_groups].contains(&&*group.key.name),
                "{:?}",
                group.key
            );
        }
    }
}
