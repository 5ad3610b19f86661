//! What is known of one cluster, carried from one cycle to the next.

pub mod commit;
pub mod commits;
pub mod evidence;
pub mod own_writes;
pub mod partitions;
mod reshard;
pub mod rows;
pub mod time_index;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::domain::ack::{Ack, Slot};
use crate::domain::filter::Filters;
use crate::domain::incident::{Incident, IncidentKind};
use crate::domain::names::{GroupKey, OFFSETS_TOPIC, Storage, TopicName};
use crate::domain::note::Note;
use crate::domain::protection::Failures;
use crate::domain::snapshot::SafeLeaders;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::{PartitionId, Timestamp};
use crate::store::commits::GroupRow;
use crate::store::evidence::GroupEvidence;
use crate::store::own_writes::OwnWrites;
use crate::store::partitions::{PartitionRow, TopicRow};

#[derive(Clone, Debug, Default)]
pub struct Store {
    pub cluster_id: Option<Arc<str>>,
    /// Its keys are also the one copy of each topic's name; see [`intern`].
    pub topics: BTreeMap<TopicName, TopicRow>,
    /// As a broker last told them.
    pub safe_leaders: SafeLeaders,
    pub groups: BTreeMap<GroupKey, GroupRow>,
    pub evidence: BTreeMap<GroupKey, GroupEvidence>,
    pub latches: Latches,
    pub acks: Acks,
    pub idle_acks: IdleAcks,
    pub own_writes: OwnWrites,
    pub protection_failures: Failures,
    pub incident_totals: BTreeMap<IncidentKind, u64>,
    /// The start of the last cycle that saw every group. A commit it lacked was made later.
    pub listed_at: BTreeMap<Storage, Timestamp>,
    /// Topics whose records may not be fetched, and when that was last tried.
    pub fetch_denied: BTreeMap<TopicName, Timestamp>,
}

pub type Acks = BTreeMap<Slot, Ack>;
/// Those whose verdict has ended, and since when.
pub type IdleAcks = BTreeMap<Slot, Timestamp>;

/// The verdicts of the last cycle, by the name of their kind.
pub type Latches = BTreeMap<Arc<str>, BTreeMap<Subject, Latch>>;

/// What is kept of a verdict, to tell its age and to hold it while its facts cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latch {
    pub severity: Severity,
    pub since: Timestamp,
    pub deadline: Option<Timestamp>,
}

/// The table's own copy of a name, so that those of each poll can be freed.
pub fn intern<'a>(topics: &'a BTreeMap<TopicName, TopicRow>, name: &'a TopicName) -> &'a TopicName {
    topics.get_key_value(name).map_or(name, |(name, _)| name)
}

impl Store {
    pub fn take_up(&mut self, note: Note, now: Timestamp) {
        match note {
            Note::Acks(acks) => self.acks.extend(acks.into_iter().map(|ack| (ack.slot(), ack))),
            Note::Revoked(acks) => {
                for ack in acks {
                    if self.acks.get(&ack.slot()).is_some_and(|known| known.id == ack.id) {
                        self.acks.remove(&ack.slot());
                    }
                }
            }
            Note::Writes(writes) => writes.iter().for_each(|write| self.own_writes.add(write, now)),
        }
    }

    pub fn log(&self, topic: &str, partition: PartitionId) -> Option<&PartitionRow> {
        self.topics.get(topic)?.partitions.get(partition.index())
    }

    pub fn log_mut(&mut self, topic: &str, partition: PartitionId) -> Option<&mut PartitionRow> {
        self.topics.get_mut(topic)?.partitions.get_mut(partition.index())
    }

    pub fn incidents(&self) -> impl Iterator<Item = &Incident> {
        self.evidence.values().flat_map(BTreeMap::values).flat_map(|evidence| &evidence.incidents)
    }

    /// The groups that have incidents.
    pub fn struck_groups(&self) -> impl Iterator<Item = &GroupKey> {
        let has_incidents =
            |topics: &GroupEvidence| topics.values().any(|evidence| !evidence.incidents.is_empty());
        self.evidence.iter().filter(move |(_, topics)| has_incidents(topics)).map(|(key, _)| key)
    }

    /// Drops what is no longer watched, which would otherwise look as if it had vanished.
    pub fn narrow(&mut self, filters: &Filters, watches_zookeeper: bool) {
        let watched = |key: &GroupKey| {
            filters.groups.keeps(&key.name) && (watches_zookeeper || key.storage == Storage::Kafka)
        };
        self.topics.retain(|topic, _| filters.topics.keeps(topic) || &**topic == OFFSETS_TOPIC);
        self.groups.retain(|key, _| watched(key));
        self.groups
            .values_mut()
            .for_each(|group| group.positions.retain(|topic, _| filters.topics.keeps(topic)));
        self.evidence.retain(|key, _| watched(key));
        self.evidence.values_mut().for_each(|topics| topics.retain(|topic, _| filters.topics.keeps(topic)));
        // What comes into view now is not new.
        self.listed_at.clear();
    }
}
