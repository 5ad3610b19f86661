//! Where a group stood when it could last be read. It is gathered only while it cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::partition::Partitions;
use crate::domain::names::TopicName;
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::store::Store;

/// Each topic's starts and ends, by partition id.
type Logs = BTreeMap<TopicName, Vec<Option<(Offset, Offset)>>>;

/// All groups that cannot be read share it.
#[derive(Clone, Debug)]
pub struct LastLogs(Arc<Logs>);

#[derive(Clone, Debug)]
pub struct LastKnown {
    pub read_at: Timestamp,
    pub members: Option<usize>,
    pub(super) logs: LastLogs,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub commit: Offset,
    /// The start and the end.
    pub log: Option<(Offset, Offset)>,
}

impl LastLogs {
    pub(super) fn of(topics: BTreeSet<&TopicName>, store: &Store) -> Self {
        let bounds = |name: &TopicName| {
            let logs = store.topics.get(name)?.partitions.iter();
            Some((name.clone(), logs.map(|log| log.last.map(|last| (last.start, last.end))).collect()))
        };
        Self(Arc::new(topics.into_iter().filter_map(bounds).collect()))
    }
}

impl LastKnown {
    /// One for each of a position's partitions, in their order.
    pub fn places(&self, topic: &TopicName, partitions: &Partitions) -> impl Iterator<Item = Place> {
        let logs = self.logs.0.get(topic);
        let log = move |id: PartitionId| *logs?.get(id.index())?;
        partitions
            .commits
            .iter()
            .map(move |row| Place { commit: row.commit.offset, log: log(row.commit.partition) })
    }
}
