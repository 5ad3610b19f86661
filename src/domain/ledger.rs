//! What the offsets topic holds that no API tells. It has one entry per live key.

use std::collections::BTreeSet;

use crate::domain::entries::Entries;
use crate::domain::moves::Move;
use crate::domain::names::{GroupName, TopicName};
use crate::domain::placement::Placement;
use crate::domain::rhythm::Rhythm;
use crate::domain::snapshot::Cycle;
use crate::domain::units::{Offset, Timestamp};

/// A hash map with a fast, randomly seeded hasher.
pub type FastMap<K, V> = foldhash::HashMap<K, V>;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// How far each partition of the offsets topic has been read.
    pub partitions: Vec<TailCursor>,
    pub placement: Placement,
    pub groups: FastMap<GroupName, GroupLedger>,
    /// Each group's moves, oldest first, until an assessment takes them.
    pub moves: FastMap<GroupName, Vec<Move>>,
    pub pending_moves: usize,
}

impl Ledger {
    /// How far the group's partition has been read. Nothing until it has been replayed to its end.
    pub fn cursor(&self, group: &GroupName) -> Option<TailCursor> {
        let partition = self.placement.partition(group, self.partitions.len())?;
        self.partitions.get(partition.index()).copied().filter(|cursor| cursor.replayed)
    }

    /// Takes the moves that were written before the cycle had read its last.
    pub fn take_moves(&mut self, cycle: &Cycle) -> FastMap<GroupName, Vec<Move>> {
        let (mut taken, mut pending) = (FastMap::default(), std::mem::take(&mut self.moves));
        pending.retain(|group, moves| {
            let end = self.cursor(group).and(cycle.offsets_log_end(group));
            let count = moves.partition_point(|one| Some(one.place) < end);
            self.pending_moves -= count;
            taken.extend((count > 0).then(|| (group.clone(), moves.drain(..count).collect())));
            !moves.is_empty()
        });
        self.moves = pending;
        taken
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TailCursor {
    pub next: Offset,
    /// Until the end has been reached once, entries may be history.
    pub replayed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct GroupLedger {
    pub commits: FastMap<TopicName, Entries>,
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
    /// When it gained its first member and lost its last.
    pub rhythm: Rhythm,
    /// When its members last changed, or what they are given.
    pub rebalanced_at: Option<Timestamp>,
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

    pub fn has_members(&self) -> bool {
        !self.members.is_empty() || self.classic.is_some_and(|record| record.members > 0)
    }

    /// Since when it has had members without a break. Compaction can make that later than it was.
    pub fn joined_at(&self) -> Option<Timestamp> {
        self.rhythm.run.filter(|_| self.has_members()).map(|(began, _)| began)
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
pub struct ClassicRecord {
    /// The layout's version. Below 2 it has no room for `state_since`.
    pub version: i16,
    /// It rises by one with each rebalance.
    pub generation: i32,
    pub members: usize,
    pub state_since: Option<Timestamp>,
    pub written_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemberRecord {
    pub topics: Vec<TopicName>,
    pub pattern: Option<String>,
}
