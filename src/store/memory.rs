//! What is carried from one assessment to the next.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::domain::expiry::Expiry;
use crate::domain::filter::Filters;
use crate::domain::incident::{Cut, Incident, IncidentKind, LogIncident, Loss};
use crate::domain::names::{GroupKey, OFFSETS_TOPIC, Storage, TopicName};
use crate::domain::progress::Progress;
use crate::domain::snapshot::Commit;
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::wanted::Unread;
use crate::store::time_index::TimeIndex;

/// One group's incidents. A topic has at most one of each kind.
pub type GroupIncidents = BTreeMap<TopicName, Vec<Incident>>;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub logs: BTreeMap<TopicName, TopicMemory>,
    pub groups: BTreeMap<GroupKey, GroupMemory>,
    /// Apart from `groups`, since they outlive the offsets that they are about.
    pub incidents: BTreeMap<GroupKey, GroupIncidents>,
    pub incident_totals: BTreeMap<IncidentKind, u64>,
    /// The start of the last cycle that saw every group. A commit it lacked was made later.
    pub listed_at: BTreeMap<Storage, Timestamp>,
    /// Topics whose records may not be fetched, and when that was last tried.
    pub fetch_denied: BTreeMap<TopicName, Timestamp>,
}

impl Memory {
    pub fn log(&self, topic: &str, partition: PartitionId) -> Option<&LogMemory> {
        self.logs.get(topic)?.partitions.get(partition.index())
    }

    pub fn log_mut(&mut self, topic: &str, partition: PartitionId) -> Option<&mut LogMemory> {
        self.logs.get_mut(topic)?.partitions.get_mut(partition.index())
    }

    /// Drops what is no longer watched, which would otherwise look as if it had vanished.
    pub fn narrow(&mut self, filters: &Filters, watches_zookeeper: bool) {
        let watched = |key: &GroupKey| {
            filters.groups.keeps(&key.name) && (watches_zookeeper || key.storage == Storage::Kafka)
        };
        self.logs.retain(|topic, _| filters.topics.keeps(topic) || &**topic == OFFSETS_TOPIC);
        self.groups.retain(|key, _| watched(key));
        self.groups
            .values_mut()
            .for_each(|group| group.topics.retain(|topic, _| filters.topics.keeps(topic)));
        self.incidents.retain(|key, _| watched(key));
        self.incidents.values_mut().for_each(|topics| topics.retain(|topic, _| filters.topics.keeps(topic)));
        // What comes into view now is not new.
        self.listed_at.clear();
    }
}

#[derive(Clone, Debug, Default)]
pub struct TopicMemory {
    pub id: Option<Uuid>,
    pub partitions: Vec<LogMemory>,
    /// Since when the metadata has lacked the topic.
    pub missing_since: Option<Timestamp>,
    /// When it was found to be a new topic of the same name.
    pub recreated_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct LogMemory {
    /// The last reading that was believed.
    pub last: Option<LogSample>,
    /// The end in the reading before that.
    pub previous_end: Option<Offset>,
    /// Whether every poll since `last` could read the log.
    pub unbroken: bool,
    pub replicas: Vec<BrokerId>,
    /// The last ISR that had a member.
    pub isr: Vec<BrokerId>,
    /// Whether, since `last`, the ISR was replaced by replicas that were all outside it.
    pub isr_replaced: bool,
    /// Offsets written per second, smoothed.
    pub write_rate: Option<f64>,
    pub index: TimeIndex,
    /// Where earlier epochs ended. The answers hold while the epoch of `last` does.
    pub epoch_ends: Vec<(Epoch, Option<Offset>)>,
    /// The latest truncation, and when it was noticed.
    pub cut: Option<(Cut, Timestamp)>,
    pub incidents: Vec<LogIncident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogSample {
    pub start: Offset,
    pub end: Offset,
    pub leader: Option<BrokerId>,
    pub epoch: Option<Epoch>,
    /// The start of the cycle that read it.
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct GroupMemory {
    /// The start of the last cycle that read the group's commits.
    pub read_at: Option<Timestamp>,
    /// The time of the assessment of that cycle.
    pub assessed_at: Option<Timestamp>,
    /// The leader and epoch of the group's partition of the offsets topic.
    pub coordinator: Option<(BrokerId, Option<Epoch>)>,
    pub retention: Option<Span>,
    /// When the group last had a member, as far as polls can tell.
    pub active: Option<Observed>,
    /// Since when it has had members, but for pauses shorter than `stall_after`.
    pub running_since: Option<Timestamp>,
    pub members: Option<usize>,
    /// When it last rebalanced, or its coordinator moved.
    pub disturbed_at: Option<Timestamp>,
    pub commits_seen: Option<u64>,
    pub topics: BTreeMap<TopicName, PositionMemory>,
}

/// One group on one topic.
#[derive(Clone, Debug, Default)]
pub struct PositionMemory {
    /// In partition order.
    pub commits: Vec<CommitMemory>,
    /// Since when an expiry clock has been seen running.
    pub expiring_since: Option<Timestamp>,
    /// The group has members, and none of them subscribes to the topic.
    pub unsubscribed: bool,
    pub last_commit: Option<Timestamp>,
    /// Rewinds that may be late retries of old commits, each with when it was seen.
    pub doubtful_rewinds: Vec<(Loss, Timestamp)>,
    pub trend: Trend,
    pub progress: Option<Progress>,
}

impl PositionMemory {
    pub fn commit(&self, partition: PartitionId) -> Option<&CommitMemory> {
        let at = self.commits.binary_search_by_key(&partition, |known| known.commit.partition);
        self.commits.get(at.ok()?)
    }
}

/// The lag right after commits moved. Sampled there, a rare committer's sawtooth does not show.
#[derive(Clone, Debug, Default)]
pub struct Trend {
    /// Oldest first, a few per window.
    pub samples: Vec<LagSample>,
    /// The time between the last two moves.
    pub commit_spacing: Option<Span>,
}

#[derive(Clone, Copy, Debug)]
pub struct LagSample {
    pub at: Timestamp,
    pub lag: i64,
    /// The sum of the log ends.
    pub written: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitMemory {
    pub commit: Commit,
    /// When the commit took this value.
    pub moved: Observed,
    /// The assessment that first saw this value.
    pub first_seen: Timestamp,
    /// Since when records have been waiting at this value.
    pub behind_since: Option<Timestamp>,
    pub unread: Option<Unread>,
    pub divergence: Divergence,
    /// Whether this value has been reported as below the log start.
    pub known_overtaken: bool,
    /// Whether it has been reported as beyond the end, or diverged.
    pub known_cut: bool,
    pub expiry: Expiry,
    /// The deadline that it would have if the group stopped now.
    pub if_stopped: Expiry,
}

impl CommitMemory {
    pub fn new(commit: Commit, moved: Observed, first_seen: Timestamp) -> Self {
        Self {
            commit,
            moved,
            first_seen,
            behind_since: None,
            unread: None,
            divergence: Divergence::None,
            known_overtaken: false,
            known_cut: false,
            expiry: Expiry::NEVER,
            if_stopped: Expiry::NEVER,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    None,
    /// The commit lies past the end of its epoch, but nothing else speaks for a cut.
    Uncorroborated {
        by_commit_time: bool,
    },
    /// The client commits an epoch that ended long ago, so its epochs mean nothing.
    StaleEpoch,
    At(Offset),
}

/// When something happened, as far as polls can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observed {
    /// It was seen to happen, at this time or a little later.
    After(Timestamp),
    /// It had happened already when we first looked.
    Before(Timestamp),
}
