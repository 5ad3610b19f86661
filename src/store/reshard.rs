//! The stores of some shards as one, and each new shard's part of that.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Store;
use super::evidence::Evidence;
use super::partitions::TopicRow;
use crate::domain::incident::Incident;
use crate::domain::names::{GroupKey, OFFSETS_TOPIC, Storage};
use crate::domain::placement::Placement;
use crate::domain::shard::Shard;
use crate::domain::subject::Subject;
use crate::domain::units::Span;

/// Two shards that watch the same loss notice it within this time of each other.
const NOTICED_WITHIN: Span = Span::minutes(5);

impl Store {
    /// Two shards know the same group if it left one of them with an incident.
    pub fn absorb(&mut self, other: Self) {
        self.cluster_id = self.cluster_id.take().or(other.cluster_id);
        merge(&mut self.topics, other.topics, merge_topics);
        merge(&mut self.groups, other.groups, |ours, theirs| {
            if theirs.read_at > ours.read_at {
                *ours = theirs;
            }
        });
        merge(&mut self.evidence, other.evidence, |ours, theirs| merge(ours, theirs, merge_evidence));
        merge(&mut self.latches, other.latches, |ours, theirs| {
            merge(ours, theirs, |ours, theirs| ours.since = ours.since.min(theirs.since))
        });
        merge(&mut self.acks, other.acks, |ours, theirs| {
            if theirs.given_at > ours.given_at {
                *ours = theirs;
            }
        });
        merge(&mut self.own_writes.0, other.own_writes.0, |ours, theirs| merge(ours, theirs, |_, _| {}));
        self.protection_failures.extend(other.protection_failures);
        self.safe_leaders.extend(other.safe_leaders);
    }

    /// Whether the shard's pollers will read the group.
    pub fn is_for(&self, shard: Shard, key: &GroupKey) -> bool {
        let offsets = self.topics.get(OFFSETS_TOPIC).filter(|_| key.storage == Storage::Kafka);
        offsets
            .map_or(shard, |topic| {
                shard.with_offsets_partitions(
                    topic.partitions.len(),
                    Placement::of_cluster(self.cluster_id.as_deref()),
                )
            })
            .has_group(&key.name)
    }

    /// Every shard keeps every topic, since any of its groups may read it.
    pub fn part(&self, shard: Shard) -> Self {
        let has_subject = |subject: &Subject| match (subject.group(), subject.topic()) {
            (Some(key), _) => self.is_for(shard, key),
            (None, topic) => topic.is_none_or(|topic| shard.has_topic(topic)),
        };
        let mut part = self.clone();
        part.groups.retain(|key, _| self.is_for(shard, key));
        part.evidence.retain(|key, _| self.is_for(shard, key));
        part.own_writes.0.retain(|key, _| self.is_for(shard, key));
        part.protection_failures.retain(|key, _| self.is_for(shard, key));
        part.acks.retain(|_, ack| has_subject(&ack.subject));
        part.latches.values_mut().for_each(|latches| latches.retain(|subject, _| has_subject(subject)));
        part
    }
}

fn merge<K: Ord, V>(ours: &mut BTreeMap<K, V>, theirs: BTreeMap<K, V>, settle: impl Fn(&mut V, V)) {
    for (key, value) in theirs {
        match ours.entry(key) {
            Entry::Vacant(vacant) => _ = vacant.insert(value),
            Entry::Occupied(known) => settle(known.into_mut(), value),
        }
    }
}

/// The later reading counts, with what only the other shard saw happen.
fn merge_topics(ours: &mut TopicRow, mut theirs: TopicRow) {
    let read_at = |topic: &TopicRow| topic.partitions.iter().filter_map(|log| Some(log.last?.at)).max();
    if read_at(&theirs) > read_at(ours) {
        std::mem::swap(ours, &mut theirs);
    }
    if ours.id != theirs.id {
        return;
    }
    ours.recreated_at = ours.recreated_at.or(theirs.recreated_at);
    for (log, other) in ours.partitions.iter_mut().zip(theirs.partitions) {
        let Some(other) = other.upsets else { continue };
        let upsets = log.upsets.get_or_insert_default();
        upsets.cut = upsets.cut.or(other.cut);
        for incident in other.incidents {
            if upsets.incidents.iter().all(|known| known.kind != incident.kind) {
                upsets.incidents.push(incident);
            }
        }
    }
}

fn merge_evidence(ours: &mut Evidence, mut theirs: Evidence) {
    let harm = |incident: &Incident| {
        let losses = incident.losses.iter().map(|loss| (loss.partition, loss.before, loss.offsets));
        (incident.kind, losses.collect::<Vec<_>>())
    };
    let is_same = |one: &Incident, other: &Incident| {
        one.at.max(other.at) - one.at.min(other.at) < NOTICED_WITHIN && harm(one) == harm(other)
    };
    theirs.incidents.retain(|incident| !ours.incidents.iter().any(|known| is_same(known, incident)));
    ours.incidents.extend(theirs.incidents);
    ours.incidents.sort_by_key(|incident| incident.at);
    merge(&mut ours.vacancies, theirs.vacancies, |ours, theirs| ours.former = ours.former.or(theirs.former));
}
