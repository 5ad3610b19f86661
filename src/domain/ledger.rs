//! What the offsets topic holds that no API tells. It has one entry per live key.

use std::collections::BTreeSet;

use litemap::LiteMap;

use crate::domain::names::{GroupName, TopicName, TopicPartition};
use crate::domain::units::{Offset, PartitionId, Timestamp};

/// A hash map with a fast, randomly seeded hasher.
pub type FastMap<K, V> = foldhash::HashMap<K, V>;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// How far each partition of the offsets topic has been read.
    pub partitions: Vec<TailPosition>,
    pub groups: FastMap<GroupName, GroupLedger>,
    /// The tombstones of the last few polls.
    pub deletions: FastMap<GroupName, FastMap<TopicPartition, Deletion>>,
}

/// A commit's tombstone, with what was known when it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deletion {
    pub commit: CommitRecord,
    pub classic: Option<ClassicRecord>,
    pub at: Option<Timestamp>,
    pub polls_ago: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TailPosition {
    pub next: Offset,
    /// Until the end has been reached once, entries may be history.
    pub replayed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct GroupLedger {
    pub commits: FastMap<TopicName, LiteMap<PartitionId, CommitRecord>>,
    /// Commit records read since the replay ended.
    pub commits_seen: u64,
    pub classic: Option<ClassicRecord>,
    /// Whether the group exists as a KIP-848 or streams group.
    pub modern: bool,
    pub members: FastMap<String, MemberRecord>,
    /// The topics that the broker resolved each subscribed pattern to.
    pub patterns: FastMap<String, Vec<TopicName>>,
    /// A streams topology's source topics.
    pub sources: Vec<TopicName>,
}

impl GroupLedger {
    pub fn is_empty(&self) -> bool {
        self.commits.is_empty()
            && self.classic.is_none()
            && !self.modern
            && self.members.is_empty()
            && self.patterns.is_empty()
            && self.sources.is_empty()
    }

    /// What a KIP-848 or streams group subscribes to, as its coordinator sees it.
    pub fn modern_subscription(&self) -> BTreeSet<&str> {
        let sources = if self.members.is_empty() { &[] } else { self.sources.as_slice() };
        let subscribed = self.members.values().flat_map(|member| {
            let resolved = member.pattern.as_ref().and_then(|pattern| self.patterns.get(pattern));
            member.topics.iter().chain(resolved.into_iter().flatten())
        });
        subscribed.chain(sources).map(|topic| &**topic).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitRecord {
    pub offset: Offset,
    pub committed_at: Timestamp,
    /// An expiry time stored with the commit.
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassicRecord {
    /// The layout's version. Below 2 it has no room for `state_since`.
    pub version: i16,
    pub members: usize,
    pub state_since: Option<Timestamp>,
    pub written_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemberRecord {
    pub topics: Vec<TopicName>,
    pub pattern: Option<String>,
}
