//! What is carried from one assessment to the next.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{Commit, Expiry, GroupKey, Offset, PartitionId, Storage, Timestamp, TopicName, Unknown};

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub logs: BTreeMap<TopicName, TopicMemory>,
    pub groups: BTreeMap<GroupKey, GroupMemory>,
    /// The start of the last cycle that saw every group. A commit it lacked was made later.
    pub listed_at: BTreeMap<Storage, Timestamp>,
}

impl Memory {
    pub fn log(&self, topic: &str, partition: PartitionId) -> Option<&LogMemory> {
        self.logs.get(topic)?.partitions.get(partition.index())
    }

    pub fn log_mut(&mut self, topic: &str, partition: PartitionId) -> Option<&mut LogMemory> {
        self.logs.get_mut(topic)?.partitions.get_mut(partition.index())
    }
}

#[derive(Clone, Debug, Default)]
pub struct TopicMemory {
    pub id: Option<Uuid>,
    pub partitions: Vec<LogMemory>,
}

#[derive(Clone, Debug, Default)]
pub struct LogMemory {
    pub last: Option<LogSample>,
    /// Offsets written per second, smoothed.
    pub write_rate: Option<f64>,
    pub index: TimeIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogSample {
    pub start: Offset,
    pub end: Offset,
    /// The start of the cycle that read it.
    pub at: Timestamp,
}

/// When one partition's offsets were written. All groups on the partition share it.
#[derive(Clone, Debug, Default)]
pub struct TimeIndex {
    /// From look-ups, in offset order.
    pub marks: Vec<Mark>,
    /// From polled ends, in offset order.
    pub arrivals: Vec<Arrival>,
    /// When a look-up last showed that records are stamped with about their arrival time.
    pub stamped_on_arrival: Option<Timestamp>,
    /// Why the last look-up told nothing, and when that was.
    pub failure: Option<(Unknown, Timestamp)>,
}

/// What look-ups proved about one offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub offset: Offset,
    /// Every record below `offset` is older than this.
    pub all_before: Timestamp,
    /// The timestamp of the record at `offset`, if there was one.
    pub timestamp: Option<Timestamp>,
    pub learnt_at: Timestamp,
}

/// The offsets from `first` up to, but not including, `end` arrived between two times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub first: Offset,
    pub end: Offset,
    pub after: Timestamp,
    pub before: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupMemory {
    /// The start of the last cycle that read the group's commits.
    pub read_at: Option<Timestamp>,
    /// When the group last had a member, as far as polls can tell.
    pub active: Option<Observed>,
    pub topics: BTreeMap<TopicName, PositionMemory>,
}

/// One group on one topic.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PositionMemory {
    /// In partition order.
    pub commits: Vec<CommitMemory>,
    /// Since when an expiry clock has been seen running.
    pub expiring_since: Option<Timestamp>,
}

impl PositionMemory {
    pub fn commit(&self, partition: PartitionId) -> Option<&CommitMemory> {
        let at = self.commits.binary_search_by_key(&partition, |known| known.commit.partition);
        self.commits.get(at.ok()?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitMemory {
    pub commit: Commit,
    /// When the commit took this value.
    pub moved: Observed,
    pub expiry: Expiry,
}

/// When something happened, as far as polls can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observed {
    /// It was seen to happen, at this time or a little later.
    After(Timestamp),
    /// It had happened already when we first looked.
    Before(Timestamp),
}
