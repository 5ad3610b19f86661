//! Partitions that are offline, and ones that only seem so.

use super::world::*;
use crate::domain::incident::LogIncidentKind;
use crate::domain::names::TopicPartition;
use crate::domain::snapshot::Partition;
use crate::domain::units::{BrokerId, PartitionId};

#[test]
fn eligible_replicas_stand_in_for_the_last_isr_also_through_an_outage() {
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
