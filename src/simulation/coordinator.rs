//! The groups, their commits, the offsets topic, and the sweep of each generation of Kafka.

use std::collections::BTreeMap;

use crate::domain::entries::CommitRecord;
use crate::domain::ledger::{ClassicRecord, MemberRecord};
use crate::domain::snapshot::Generation;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::kafka::offsets_log::decode::{Change, Record};

pub const GROUPS: [&str; 2] = ["g", "h"];
pub const TOPICS: [&str; 2] = ["t", "u"];

/// A topic and a partition, by their indexes.
pub type Place = (usize, usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GroupType {
    #[default]
    Typeless,
    Classic,
    /// KIP-848.
    Modern,
}

#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub offset: i64,
    pub epoch: Option<i32>,
    pub at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct GroupState {
    pub kind: GroupType,
    /// The topics of its one member, if it has that.
    pub member: Option<Vec<usize>>,
    pub changed_at: Timestamp,
    pub commits: BTreeMap<Place, Stored>,
}

#[derive(Clone, Debug)]
pub struct Written {
    group: usize,
    pub at: Timestamp,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Commit(Place, Option<Stored>),
    /// The number of members, or a tombstone.
    Classic(Option<usize>),
    Modern(bool),
    Member(Option<Vec<usize>>),
}

impl Written {
    /// What compaction tells records apart by.
    pub fn key(&self) -> (usize, u8, Place) {
        match self.content {
            Content::Commit(place, _) => (self.group, 0, place),
            Content::Classic(_) => (self.group, 1, (0, 0)),
            Content::Modern(_) => (self.group, 2, (0, 0)),
            Content::Member(_) => (self.group, 3, (0, 0)),
        }
    }

    pub fn record(&self, generation: Generation) -> Record<'static> {
        let version = match generation {
            Generation::PerCommit => 1,
            Generation::WhenEmpty => 2,
            _ => 3,
        };
        let change = match &self.content {
            &Content::Commit((topic, partition), stored) => Change::Commit {
                topic: TOPICS[topic],
                partition: PartitionId::from_index(partition),
                record: stored.map(|Stored { offset, at, expires_at, .. }| CommitRecord {
                    offset: Offset(offset),
                    committed_at: at,
                    expires_at,
                }),
            },
            Content::Classic(members) => Change::Classic(members.map(|members| ClassicRecord {
                generation: 0,
                version,
                members,
                state_since: (version > 1).then_some(self.at),
                written_at: Some(self.at),
            })),
            &Content::Modern(exists) => Change::Modern { exists },
            Content::Member(topics) => {
                let names = |topics: &Vec<usize>| topics.iter().map(|topic| TOPICS[*topic].into()).collect();
                Change::Member {
                    id: "m",
                    record: topics
                        .as_ref()
                        .map(|topics| MemberRecord { topics: names(topics), pattern: None }),
                }
            }
        };
        Record { group: GROUPS[self.group], change }
    }
}

#[derive(Clone, Debug)]
pub struct Coordinator {
    pub generation: Generation,
    pub retention: Span,
    pub groups: [GroupState; GROUPS.len()],
    /// The offsets topic, which has one partition.
    pub written: Vec<Written>,
}

impl Coordinator {
    pub fn new(generation: Generation, retention: Span) -> Self {
        Self { generation, retention, groups: Default::default(), written: Vec::new() }
    }

    pub fn offset(&self, group: usize, place: Place) -> Option<i64> {
        self.groups[group].commits.get(&place).map(|stored| stored.offset)
    }

    pub fn join(&mut self, group: usize, kind: GroupType, topics: Vec<usize>, now: Timestamp) {
        if self.groups[group].kind != kind {
            self.retire(group, now);
        }
        let state = &mut self.groups[group];
        (state.kind, state.member, state.changed_at) = (kind, Some(topics.clone()), now);
        let contents = match kind {
            GroupType::Modern => vec![Content::Modern(true), Content::Member(Some(topics))],
            _ => vec![Content::Classic(Some(1))],
        };
        self.written.extend(contents.into_iter().map(|content| Written { group, at: now, content }));
    }

    pub fn leave(&mut self, group: usize, now: Timestamp) {
        let state = &mut self.groups[group];
        if state.member.take().is_some() {
            state.changed_at = now;
            let content = if state.kind == GroupType::Modern {
                Content::Member(None)
            } else {
                Content::Classic(Some(0))
            };
            self.written.push(Written { group, at: now, content });
        }
    }

    /// `own_retention` is one that the client sends with its commit.
    pub fn commit(
        &mut self,
        group: usize,
        place: Place,
        (offset, epoch): (i64, Option<i32>),
        own_retention: Option<Span>,
        now: Timestamp,
    ) {
        let retention =
            own_retention.or((self.generation == Generation::PerCommit).then_some(self.retention));
        let stored =
            Stored { offset, epoch, at: now, expires_at: retention.map(|retention| now + retention) };
        self.groups[group].commits.insert(place, stored);
        self.written.push(Written { group, at: now, content: Content::Commit(place, Some(stored)) });
    }

    pub fn deadline(&self, group: usize, place: Place) -> Option<Timestamp> {
        let state = &self.groups[group];
        let stored = state.commits.get(&place)?;
        let since = match &state.member {
            _ if self.generation == Generation::PerCommit => stored.at,
            Some(topics) if topics.contains(&place.0) || self.generation == Generation::WhenEmpty => {
                return None;
            }
            None if state.kind == GroupType::Classic => state.changed_at,
            _ => stored.at,
        };
        Some(stored.expires_at.unwrap_or(since + self.retention))
    }

    /// Deletes what is due, and gives it.
    pub fn sweep(&mut self, now: Timestamp) -> Vec<(usize, Place, i64)> {
        let mut expired = Vec::new();
        for group in 0..GROUPS.len() {
            let is_due = |place: &Place| self.deadline(group, *place).is_some_and(|deadline| deadline <= now);
            let due: Vec<Place> = self.groups[group].commits.keys().copied().filter(is_due).collect();
            expired.extend(
                self.delete(group, |place| due.contains(&place), now)
                    .into_iter()
                    .map(|(place, offset)| (group, place, offset)),
            );
        }
        expired
    }

    /// Deletes the commits that `picks`, and with the last of them a group without members.
    pub fn delete(
        &mut self,
        group: usize,
        picks: impl Fn(Place) -> bool,
        now: Timestamp,
    ) -> Vec<(Place, i64)> {
        let state = &mut self.groups[group];
        let gone: Vec<_> = state
            .commits
            .iter()
            .filter(|(place, _)| picks(**place))
            .map(|(place, stored)| (*place, stored.offset))
            .collect();
        state.commits.retain(|place, _| !picks(*place));
        self.written.extend(gone.iter().map(|(place, _)| Written {
            group,
            at: now,
            content: Content::Commit(*place, None),
        }));
        if state.commits.is_empty() && state.member.is_none() {
            self.retire(group, now);
        }
        gone
    }

    fn retire(&mut self, group: usize, now: Timestamp) {
        let content = match std::mem::take(&mut self.groups[group].kind) {
            GroupType::Typeless => return,
            GroupType::Classic => Content::Classic(None),
            GroupType::Modern => Content::Modern(false),
        };
        self.written.push(Written { group, at: now, content });
    }
}
