//! The writes that offsetwatch has said it would make, so that they are not taken for a consumer's.

use std::collections::BTreeMap;

use crate::domain::names::{GroupKey, TopicName};
use crate::domain::snapshot::Commit;
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::domain::writes::OwnWrite;

/// Past this many changes, the oldest go.
const MAX_CHANGES: usize = 1_000_000;

/// Oldest first. Only changes that move a commit are kept: a hold leaves nothing to explain.
pub type GroupWrites = BTreeMap<TopicName, BTreeMap<PartitionId, Vec<OwnChange>>>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnWrites(pub BTreeMap<GroupKey, GroupWrites>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnChange {
    pub from: Option<Offset>,
    pub to: Offset,
    /// When it was taken up, by the engine's clock. The writer's may be another.
    pub told_at: Timestamp,
    /// No poll has yet found the commit moved.
    pub is_awaited: bool,
}

impl OwnWrites {
    pub fn add(&mut self, write: &OwnWrite, now: Timestamp) {
        for change in write.changes.iter().filter(|change| change.from != Some(change.to)) {
            let topic = self.0.entry(write.group.clone()).or_default().entry(change.at.topic.clone());
            let known = topic.or_default().entry(change.at.partition).or_default();
            known.retain(|one| (one.from, one.to) != (change.from, change.to));
            known.push(OwnChange { from: change.from, to: change.to, told_at: now, is_awaited: true });
        }
    }

    pub fn of(&self, group: &GroupKey, topic: &str, partition: PartitionId) -> &[OwnChange] {
        let found = self.0.get(group).and_then(|topics| topics.get(topic)?.get(&partition));
        found.map_or(&[], Vec::as_slice)
    }

    /// Whether this commit would be ours, and so no sign of a consumer.
    pub fn awaits(&self, group: &GroupKey, topic: &str, commit: &Commit) -> bool {
        self.of(group, topic, commit.partition).iter().any(|one| one.is_awaited && one.to == commit.offset)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&GroupKey, &TopicName, PartitionId, &OwnChange)> {
        self.0.iter().flat_map(|(key, topics)| {
            topics.iter().flat_map(move |(topic, partitions)| {
                partitions.iter().flat_map(move |(id, all)| all.iter().map(move |one| (key, topic, *id, one)))
            })
        })
    }

    /// Keeps those that `keep` wants, as far as there is room.
    pub fn retain(
        &mut self,
        mut keep: impl FnMut(&GroupKey, &TopicName, PartitionId, &mut OwnChange) -> bool,
    ) {
        let mut times: Vec<Timestamp> = self.iter().map(|(.., change)| change.told_at).collect();
        let excess = times.len().checked_sub(MAX_CHANGES + 1);
        let too_old = excess.map(|last| *times.select_nth_unstable(last).1);
        self.0.retain(|key, topics| {
            topics.retain(|topic, partitions| {
                partitions.retain(|id, changes| {
                    changes
                        .retain_mut(|change| Some(change.told_at) > too_old && keep(key, topic, *id, change));
                    !changes.is_empty()
                });
                !partitions.is_empty()
            });
            !topics.is_empty()
        });
    }
}
