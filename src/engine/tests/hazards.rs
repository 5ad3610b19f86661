use std::fmt::Write;

use super::world::*;
use crate::domain::configs::TopicConfig;
use crate::domain::hazard::HazardCheck;
use crate::domain::hazard::HazardCheck::*;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::spelled::Spelled;
use crate::domain::units::ByteCount;
use crate::testing::assert_generated;
use crate::verdict::kinds::hazard::reason_and_fix;

#[test]
fn the_offsets_topic_is_oversized_only_beyond_its_segments_and_live_commits() {
    let mut world = World::new(1);
    world.commit(0, 0);
    let properties = [("cleanup.policy", Some("compact")), ("segment.bytes", Some("1000"))];
    world.configs.topics.insert(OFFSETS_TOPIC.into(), Ok(TopicConfig::from_properties(&properties.into())));
    for (size, expected) in [(6048, false), (6049, true)] {
        world.cycle.topics.get_mut(OFFSETS_TOPIC).unwrap().partitions[0].size = Ok(ByteCount(size));
        assert_eq!(world.poll().hazards.iter().any(|hazard| hazard.check == OffsetsTopicOversized), expected);
    }
}

#[test]
fn equal_retentions_and_unread_topics_are_no_hazard() {
    let mut world = World::new(1);
    let found = |world: &mut World| {
        world.poll().hazards.iter().any(|hazard| hazard.check == OffsetsExpireBeforeRecords)
    };
    assert!(!found(&mut world));
    world.commit(0, 0);
    assert!(found(&mut world));
    world.topic_config().retention_time = Ok(Some(OFFSETS_RETENTION));
    assert!(!found(&mut world));
}

#[test]
fn the_hazards_page_gives_each_reason_and_fix() {
    let mut page = String::new();
    for check in HazardCheck::ALL {
        let (reason, fix) = reason_and_fix(*check, false);
        writeln!(page, "## {}\n\n{reason}\n\n**Fix:** {fix}\n", check.as_str()).unwrap();
        if let unbounded @ (other_reason, other_fix) = reason_and_fix(*check, true)
            && unbounded != (reason, fix)
        {
            writeln!(page, "Or: {other_reason}\n\n**Fix:** {other_fix}\n").unwrap();
        }
    }
    assert_generated("docs/hazards.md", &page);
}
