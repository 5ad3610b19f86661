//! Folds records into the ledger.

use super::decode::{Change, Record};
use crate::domain::filter::Filters;
use crate::domain::ledger::{Deletion, FastMap, GroupLedger, Ledger};
use crate::domain::names::TopicPartition;
use crate::domain::units::Timestamp;

/// Keeps what a commit's tombstone is about to remove, to tell an expiry from a deletion.
pub fn witness(ledger: &mut Ledger, record: &Record<'_>, at: Option<Timestamp>) {
    let Change::Commit { topic, partition, record: None } = record.change else { return };
    let Some(group) = ledger.groups.get(record.group) else { return };
    let Some((topic, commits)) = group.commits.get_key_value(topic) else { return };
    if let Some(&commit) = commits.get(&partition) {
        let deletion = Deletion { commit, classic: group.classic, at, polls_ago: 0 };
        ledger
            .deletions
            .entry(record.group.into())
            .or_default()
            .insert(TopicPartition::new(topic, partition), deletion);
    }
}

/// `is_news` is false during the replay.
pub fn apply(ledger: &mut Ledger, filters: &Filters, record: Record<'_>, is_news: bool) {
    let group = match ledger.groups.get_mut(record.group) {
        Some(group) => group,
        None if filters.groups.keeps(record.group) => ledger.groups.entry(record.group.into()).or_default(),
        None => return,
    };
    if is_news && matches!(record.change, Change::Commit { record: Some(_), .. }) {
        group.commits_seen += 1;
    }
    change(group, filters, record.change);
    if group.is_empty() {
        ledger.groups.remove(record.group);
    }
}

fn change(group: &mut GroupLedger, filters: &Filters, change: Change<'_>) {
    match change {
        Change::Commit { topic, partition, record: Some(record) } => {
            if let Some(commits) = group.commits.get_mut(topic) {
                commits.insert(partition, record);
            } else if filters.topics.keeps(topic) {
                group.commits.insert(topic.into(), [(partition, record)].into_iter().collect());
            }
        }
        Change::Commit { topic, partition, record: None } => {
            let Some(commits) = group.commits.get_mut(topic) else { return };
            commits.remove(&partition);
            if commits.is_empty() {
                group.commits.remove(topic);
            }
        }
        // A group's tombstone can be a change of protocol, so its commits stay.
        Change::Classic(record) => group.classic = record,
        Change::Modern { exists } => group.modern = exists,
        Change::Member { id, record } => set(&mut group.members, id, record),
        Change::Pattern { pattern, topics } => set(&mut group.patterns, pattern, topics),
        Change::Topology { sources } => group.sources = sources.unwrap_or_default(),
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
    use crate::domain::ledger::{ClassicRecord, CommitRecord};
    use crate::domain::units::{Offset, PartitionId};

    #[test]
    fn a_tombstone_removes_its_own_key_and_the_last_one_the_group() {
        let mut ledger = Ledger::default();
        let commit = |record| Change::Commit { topic: "t", partition: PartitionId(0), record };
        let stored = CommitRecord { offset: Offset(1), committed_at: Timestamp(2), expires_at: None };
        let classic = ClassicRecord { version: 3, members: 0, state_since: None, written_at: None };
        for change in [commit(Some(stored)), Change::Classic(Some(classic)), Change::Classic(None)] {
            apply(&mut ledger, &Filters::default(), Record { group: "g", change }, true);
        }
        assert_eq!(ledger.groups["g"].commits["t"][&PartitionId(0)], stored);

        apply(&mut ledger, &Filters::default(), Record { group: "g", change: commit(None) }, true);
        assert!(ledger.groups.is_empty());
    }
}
