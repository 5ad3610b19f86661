//! Folds records into the ledger, and notes the moves that polls would miss or misread.

use super::decode::{Change, Record};
use crate::domain::entries::{CommitRecord, Entries, Entry};
use crate::domain::filter::Filters;
use crate::domain::ledger::{FastMap, GroupLedger, Ledger};
use crate::domain::moves::{Author, Due, Horizon, Move, Step, Stride, step_size};
use crate::domain::names::TopicPartition;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};

/// Beyond this many moves that wait for an assessment, polls alone must do.
const MAX_PENDING_MOVES: usize = 200_000;

/// Where and when a record was written.
#[derive(Clone, Copy)]
pub struct Origin {
    pub place: Offset,
    pub written_at: Option<Timestamp>,
    /// False during the replay.
    pub is_news: bool,
    /// False for the tombstone that stands in for a value that could not be decoded.
    pub is_sound: bool,
}

pub struct Folder {
    pub filters: Filters,
    pub horizon: Horizon,
    pub poll_interval: Span,
}

impl Folder {
    pub fn apply(&self, ledger: &mut Ledger, record: Record<'_>, origin: Origin) {
        // Twice as many as are polled, since the replay also meets groups that have since been deleted.
        let has_room = self.filters.max_groups.is_none_or(|most| ledger.groups.len() / 2 < most);
        let group = match ledger.groups.get_mut(record.group) {
            Some(group) => group,
            None if has_room && self.filters.groups.keeps(record.group) => {
                ledger.groups.entry(record.group.into()).or_default()
            }
            None => return,
        };
        let mut noted = None;
        if let Change::Commit { topic, partition, record } = record.change {
            group.commits_seen += u64::from(origin.is_news && record.is_some());
            let step = self.commit(group, topic, partition, record, origin.written_at);
            let at = || TopicPartition { topic: topic.into(), partition };
            noted = step.filter(|step| self.is_wanted(step, origin)).map(|step| Move {
                at: at(),
                place: origin.place,
                step,
            });
        } else {
            membership(group, record.change, origin.written_at);
        }
        if group.is_empty() {
            ledger.groups.remove(record.group);
        }
        if let Some(noted) = noted.filter(|_| ledger.pending_moves < MAX_PENDING_MOVES) {
            ledger.pending_moves += 1;
            ledger.moves.entry(record.group.into()).or_default().push(noted);
        }
    }

    fn is_wanted(&self, step: &Step, origin: Origin) -> bool {
        // An earlier move may be what a rewind undoes.
        let bears_on_rewinds = step.to < step.from || step.author == Author::Outsider;
        let from = if bears_on_rewinds { self.horizon.rewinds } else { self.horizon.unassessed };
        origin.is_sound && (origin.is_news || step.time >= Some(from))
    }

    /// Stores a commit or its tombstone, and gives the step unless it is an ordinary one.
    fn commit(
        &self,
        group: &mut GroupLedger,
        topic: &str,
        partition: PartitionId,
        record: Option<CommitRecord>,
        written_at: Option<Timestamp>,
    ) -> Option<Step> {
        let Some(record) = record else { return self.tombstone(group, topic, partition, written_at) };
        let (has_members, left_at) = (group.has_members(), group.rhythm.last_alive());
        let commits = match group.commits.get_mut(topic) {
            Some(commits) => commits,
            None if self.filters.topics.keeps(topic) => group.commits.entry(topic.into()).or_default(),
            None => return None,
        };
        let author = if has_members { Author::Member } else { Author::Anybody };
        let (to, time) = (Some(record.offset), Some(record.committed_at));
        let first = Step { from: None, to, time, author, stride: Stride::First, due: None };
        let new = Entry { record, since: record.committed_at, step: 0, back: 0 };
        let Some(before) = commits.get(partition) else {
            commits.set(partition, new);
            return Some(first);
        };
        let from = before.record.offset;
        if record.offset == from {
            commits.set(partition, Entry { record, ..before });
            return None;
        }
        commits.set(
            partition,
            Entry { step: step_size(from, record.offset), back: step_size(record.offset, from), ..new },
        );
        let is_outsider = !has_members && left_at.is_some_and(|left_at| before.since <= left_at);
        let stride = Stride::of(record.offset.past(from), before.step);
        // For this long, polls may have seen records wait for it.
        let has_rested = record.committed_at - before.since >= self.poll_interval.scaled(2.0);
        (record.offset < from || is_outsider || stride != Stride::Usual || has_rested).then_some(Step {
            from: Some(from),
            author: if is_outsider { Author::Outsider } else { author },
            stride,
            ..first
        })
    }

    fn tombstone(
        &self,
        group: &mut GroupLedger,
        topic: &str,
        partition: PartitionId,
        time: Option<Timestamp>,
    ) -> Option<Step> {
        // Compaction may have taken the commit and left its tombstone.
        let before = group
            .commits
            .get_mut(topic)
            .and_then(|commits| commits.remove(partition))
            .map(|entry| entry.record);
        if group.commits.get(topic).is_some_and(Entries::is_empty) {
            group.commits.remove(topic);
        }
        let empty_since =
            group.classic.filter(|record| record.members == 0).and_then(|record| record.state_since);
        let due = before.map(|record| {
            record.expires_at.map_or(Due::RetentionAfter(empty_since.unwrap_or(record.committed_at)), Due::At)
        });
        let from = before.map(|record| record.offset);
        self.filters.topics.keeps(topic).then_some(Step {
            from,
            to: None,
            time,
            author: Author::Anybody,
            stride: Stride::First,
            due,
        })
    }
}

fn membership(group: &mut GroupLedger, change: Change<'_>, written_at: Option<Timestamp>) {
    let had_members = group.has_members();
    let mut emptied_at = None;
    group.rebalanced_at = written_at;
    match change {
        Change::Commit { .. } => {}
        // A group's tombstone can be a change of protocol, so its commits stay.
        Change::Classic(record) => {
            emptied_at = record.and_then(|record| record.state_since);
            group.classic = record;
        }
        Change::Modern { exists } => group.modern = exists,
        Change::Member { id, record } => set(&mut group.members, id, record),
        Change::Pattern { pattern, topics } => set(&mut group.patterns, pattern, topics),
        Change::Topology { sources } => group.sources = sources.unwrap_or_default(),
    }
    let never = Span(i64::MAX);
    match (had_members, group.has_members(), written_at) {
        (false, true, Some(at)) => group.rhythm.alive(at, Span::ZERO),
        (true, false, Some(at)) => group.rhythm.alive(at, never),
        // After compaction, all that is left of the last run is the record of its end.
        (false, false, _) if group.rhythm.run.is_none() => {
            emptied_at.into_iter().for_each(|at| group.rhythm.alive(at, never))
        }
        _ => {}
    }
}

fn set<V>(map: &mut FastMap<String, V>, key: &str, value: Option<V>) {
    match value {
        Some(value) => map.insert(key.to_owned(), value),
        None => map.remove(key),
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::ledger::ClassicRecord;

    #[test]
    fn a_tombstone_removes_its_own_key_and_the_last_one_the_group() {
        let mut ledger = Ledger::default();
        let folder = Folder {
            filters: Filters::default(),
            horizon: Horizon::default(),
            poll_interval: Span::seconds(15),
        };
        let origin = Origin { place: Offset(0), written_at: None, is_news: true, is_sound: true };
        let commit = |record| Change::Commit { topic: "t", partition: PartitionId(0), record };
        let stored = CommitRecord { offset: Offset(1), committed_at: Timestamp(2), expires_at: None };
        let classic =
            ClassicRecord { version: 3, generation: 1, members: 0, state_since: None, written_at: None };
        for change in [commit(Some(stored)), Change::Classic(Some(classic)), Change::Classic(None)] {
            folder.apply(&mut ledger, Record { group: "g", change }, origin);
        }
        assert_eq!(ledger.groups["g"].commits["t"].get(PartitionId(0)).unwrap().record, stored);

        folder.apply(&mut ledger, Record { group: "g", change: commit(None) }, origin);
        assert!(ledger.groups.is_empty());
    }
}
