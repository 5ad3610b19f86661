//! Partitions that are offline, and ones that only seem so.

use super::world::*;
use crate::domain::incident::LogIncidentKind;
use crate::domain::names::TopicPartition;
use crate::domain::snapshot::Partition;
use crate::domain::units::{BrokerId, PartitionId};
use crate::verdict::kinds::offline::start_order;

#[test]
fn eligible_replicas_stand_in_for_the_last_isr_also_through_an_outage_and_a_restart() {
    let mut world = World::new(1);
    let (first, offline) = (TopicPartition::new(&"t".into(), PartitionId(0)), |world: &mut World| {
        world.poll().offline.into_iter().find(|(at, _)| &*at.topic == "t").unwrap().1
    });
    world.poll();
    *world.partition(0) = Partition::unread(None, None);
    assert_eq!(offline(&mut world), [BROKER]);
    world.cycle.safe_leaders.insert(first, vec![BrokerId(1)]);
    assert_eq!(offline(&mut world), [BrokerId(1)]);
    world.reachable = false;
    assert_eq!(offline(&mut world), [BrokerId(1)]);
    world.store = crate::state::reopened(&world.store);
    assert_eq!(offline(&mut world), [BrokerId(1)]);
}

#[test]
fn the_start_order_names_no_choice_that_another_has_made() {
    let mut world = World::new(4);
    world.poll();
    for (index, safe) in [&[0][..], &[0, 1], &[2, 3], &[1, 2, 3]].into_iter().enumerate() {
        *world.partition(index) = Partition::unread(None, None);
        let at = TopicPartition::new(&"t".into(), PartitionId::from_index(index));
        world.cycle.safe_leaders.insert(at, safe.iter().copied().map(BrokerId).collect());
    }
    let (_, advice) = start_order(&world.poll());
    assert!(advice.ends_with("until these are up: broker 0; 2 or 3."), "{advice}");
}

#[test]
fn a_topic_with_fewer_partitions_is_new_unless_its_id_says_otherwise() {
    for (id, incidents) in [(None, vec![LogIncidentKind::Recreated]), (Some(uuid::Uuid::max()), vec![])] {
        let mut world = World::new(3);
        world.cycle.topics.get_mut("t").unwrap().id = id;
        world.poll();
        world.poll();
        world.cycle.topics.get_mut("t").unwrap().partitions.truncate(1);
        let facts = world.poll();
        assert_eq!(facts.offline, []);
        assert_eq!(
            facts.log_incidents.iter().map(|(_, incident)| incident.kind).collect::<Vec<_>>(),
            incidents
        );
    }
}
