//! What becomes of a store when shards are joined, and dealt out again.

use serde_json::json;

use super::acks::rolled_back;
use super::incidents::resting;
use crate::domain::ack::Ack;
use crate::domain::names::{GroupKey, OFFSETS_TOPIC, Storage};
use crate::domain::shard::Shard;
use crate::domain::subject::Subject;
use crate::domain::units::Span;
use crate::store::Store;

fn shards() -> [Shard; 3] {
    [0, 1, 2].map(|index| Shard::new(index, 3).unwrap())
}

#[test]
fn a_loss_that_two_shards_saw_is_one_incident_and_two_losses_are_two() {
    let saw_later = |offset| {
        let mut world = resting(5000, 5000);
        world.wait(Span::minutes(1));
        world.commit(0, offset);
        world.report();
        world.store
    };
    let mut first = rolled_back();
    first.report();
    for (offset, incidents) in [(2000, 1), (10, 2)] {
        let mut whole = first.store.clone();
        whole.absorb(saw_later(offset));
        let position = whole.groups.values().flat_map(|group| group.positions.values()).next().unwrap();
        let commit = position.commits.iter().next().unwrap().commit.offset.0;
        assert_eq!((whole.incidents().count(), commit), (incidents, offset));
    }
}

#[test]
fn a_group_goes_by_the_offsets_topic_of_its_own_cluster() {
    let mut world = resting(10, 10);
    world.report();
    let owner = |store: &Store, storage| {
        shards().iter().position(|shard| store.is_for(*shard, &GroupKey { name: "hello".into(), storage }))
    };
    // Its hash is 99162322: partition 0 of one, and 22 of the default 50.
    assert_eq!(
        [Storage::Kafka, Storage::Zookeeper].map(|storage| owner(&world.store, storage)),
        [Some(0), Some(1)]
    );
    world.store.topics.remove(OFFSETS_TOPIC);
    assert_eq!(owner(&world.store, Storage::Kafka), Some(1));
}

#[test]
fn an_acknowledgement_goes_to_each_shard_that_may_have_its_verdict() {
    let mut world = rolled_back();
    world.ack(json!({ "for_seconds": 60 }));
    world.report();
    let of_group = world.store.acks.values().next().unwrap().clone();
    let shares = |subject: Subject| {
        let ack = Ack { subject, ..of_group.clone() };
        let store = Store { acks: [(ack.slot(), ack)].into(), ..world.store.clone() };
        shards().map(|shard| store.part(shard).acks.len())
    };
    assert_eq!(shares(of_group.subject.clone()), [1, 0, 0]);
    assert_eq!(shares(Subject::Topic("123456789".into())), [0, 0, 1]);
    assert_eq!(shares(Subject::Cluster), [1, 1, 1]);
}
