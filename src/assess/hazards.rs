//! Settings that make a loss likely.

use std::collections::BTreeSet;

use crate::assess::inputs::Settings;
use crate::domain::configs::TopicConfig;
use crate::domain::hazard::HazardCheck::*;
use crate::domain::hazard::{Hazard, HazardCheck, Site};
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::snapshot::{Cycle, Snapshot, Topic};
use crate::domain::units::Span;

const SAFE_REPLICATION: usize = 3;
/// The cleaner spares the active segment, and waits until as much is dirty as is clean.
const SEGMENTS_OF_A_HEALTHY_LOG: i64 = 4;
/// Many times a commit record, to allow for tombstones, group records and filtered groups.
const BYTES_PER_LIVE_COMMIT: i64 = 2048;

pub fn find(snapshot: &Snapshot, settings: &Settings) -> Vec<Hazard> {
    let Some(cycle) = snapshot.kafka.as_ref().filter(|_| settings.shard.is_first()) else {
        return Vec::new();
    };
    let (configs, by_hand) = (&snapshot.configs, settings.offsets_retention);
    let mut found = BTreeSet::new();
    let mut note = |check: HazardCheck, holds: bool, site: Site| {
        let keeps_all =
            |topic: &str| configs.topic(topic).is_ok_and(|config| config.retention_time == Ok(None));
        let is_unbounded =
            check == OffsetsExpireBeforeRecords && matches!(&site, Site::Topic(topic) if keeps_all(topic));
        found.extend(holds.then_some(Hazard { check, site, is_unbounded }))
    };

    let offsets_retention =
        |id| configs.broker(id).and_then(|config| config.offsets_retention).ok().flatten();
    let longest = cycle.brokers.keys().filter_map(|id| offsets_retention(*id)).max();
    for &id in cycle.brokers.keys() {
        note(
            OffsetsRetentionDiffers,
            offsets_retention(id).is_some_and(|own| Some(own) < longest),
            Site::Broker(id),
        );
        note(LogCleanerDisabled, configs.broker(id).is_ok_and(|config| config.cleaner_off), Site::Broker(id));
    }
    for (_, group) in cycle.groups_of_all_shards() {
        let kept = |id| configs.broker(id).and_then(|config| config.offsets_retention).unwrap_or(by_hand);
        let Some(kept) = group.coordinator.and_then(kept) else { continue };
        for (topic, _) in group.commits.iter().flatten() {
            let outlives = |retention: Option<Span>| retention.is_none_or(|retention| retention > kept);
            let records = configs.topic(topic).and_then(|config| config.retention_time);
            note(OffsetsExpireBeforeRecords, records.is_ok_and(outlives), Site::Topic(topic.clone()));
        }
    }
    for (name, topic) in &cycle.topics {
        let mut note = |check, holds| note(check, holds, Site::Topic(name.clone()));
        // Old brokers leave dead replicas out, so the longest list is the replication factor.
        let replicas = topic.partitions.iter().map(|partition| partition.replicas.len()).max().unwrap_or(0);
        let is_offsets_topic = &**name == OFFSETS_TOPIC;
        note(OffsetsTopicReplicationLow, is_offsets_topic && !topic.degraded && replicas < SAFE_REPLICATION);
        let Ok(config) = configs.topic(name) else { continue };
        note(UncleanElectionEnabled, replicas > 1 && config.unclean_election);
        note(MinIsrAllowsLoss, replicas > 1 && config.min_isr.is_some_and(|min_isr| min_isr < 2));
        if is_offsets_topic {
            // A broker that does not tell the policy gives neither.
            note(
                OffsetsTopicNotCompacted,
                config.deletes || (!config.compacted && config.retention_time.is_ok()),
            );
            note(OffsetsTopicOversized, is_oversized(cycle, topic, config));
        }
    }
    found.into_iter().collect()
}

fn is_oversized(cycle: &Cycle, topic: &Topic, config: TopicConfig) -> bool {
    let Some(segment) = config.segment_bytes else { return false };
    let mut allowed = vec![segment.saturating_mul(SEGMENTS_OF_A_HEALTHY_LOG); topic.partitions.len()];
    for (name, group) in cycle.groups_of_all_shards() {
        let commits: usize = group.commits.iter().flatten().map(|(_, commits)| commits.len()).sum();
        if let Some(bytes) = topic.home_of(name).and_then(|(id, _)| allowed.get_mut(id.index())) {
            *bytes = bytes.saturating_add(commits as i64 * BYTES_PER_LIVE_COMMIT);
        }
    }
    topic
        .partitions
        .iter()
        .zip(allowed)
        .any(|(partition, allowed)| partition.size.is_ok_and(|size| size.0 > allowed))
}
