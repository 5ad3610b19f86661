//! What one assessment found. Verdicts rest on it, and the metrics export it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::assess::last_known::LastKnown;
use crate::assess::partition::{PartitionFacts, Partitions};
use crate::domain::configs::Configs;
use crate::domain::expiry::{Basis, Expiry, Rule};
use crate::domain::hazard::Hazard;
use crate::domain::incident::{Cut, Loss};
use crate::domain::incident::{Incident, IncidentKind, LogIncident};
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::policy::Policy;
use crate::domain::progress::Progress;
use crate::domain::rebalances::Rebalances;
use crate::domain::rhythm::Rhythm;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{Cycle, Owner, Protocol, Source, Topic};
use crate::domain::spelled::spelled;
use crate::domain::units::{BrokerId, Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};

#[derive(Debug, Default)]
pub struct Facts {
    pub at: Timestamp,
    pub shard: Shard,
    /// Absent when no broker answered. Its groups' commits are in `groups` alone.
    pub cluster: Option<Arc<Cycle>>,
    pub configs: Arc<Configs>,
    /// In the order of their keys.
    pub groups: Vec<GroupFacts>,
    /// How many of them the cap leaves out of the metrics.
    pub dropped_groups: usize,
    pub hazards: Vec<Hazard>,
    pub log_incidents: Vec<(TopicPartition, LogIncident)>,
    /// Incidents opened since the start.
    pub incident_totals: BTreeMap<IncidentKind, u64>,
    /// For each broker, the partitions whose last known ISR lacks it.
    pub out_of_sync: BTreeMap<BrokerId, usize>,
    /// The partitions without a leader, each with the replicas that can lead it safely. All of them while no broker answers.
    pub offline: Vec<(TopicPartition, Vec<BrokerId>)>,
    /// The partitions that have a leader, and refuse writes with `acks=all`.
    pub under_min_isr: Vec<TopicPartition>,
    pub sources: BTreeMap<Source, SourceHealth>,
    /// Offsets of the offsets topic that the tail has yet to read.
    pub tail_lag: Option<i64>,
    /// How far the system's clock is ahead of the brokers'. Zero while it is trusted.
    pub clock_skew: Span,
}

impl Facts {
    pub fn group(&self, key: &GroupKey) -> Option<&GroupFacts> {
        self.groups.get(self.groups.binary_search_by(|group| group.key.cmp(key)).ok()?)
    }

    /// The shard's topics that pass the filters.
    pub fn topics(&self) -> impl Iterator<Item = (&TopicName, &Topic)> {
        self.cluster
            .iter()
            .flat_map(|cycle| &cycle.topics)
            .filter(|(name, topic)| topic.selected && self.shard.has_topic(name))
    }
}

#[derive(Clone, Debug, Default)]
pub struct SourceHealth {
    /// The first thing that was missing, in words.
    pub problem: Option<String>,
    pub last_success: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct GroupFacts {
    pub key: GroupKey,
    /// Why its commits could not be read.
    pub unreadable: Option<Unknown>,
    /// Where it stood before that.
    pub last_known: Option<LastKnown>,
    /// False where the cap on groups leaves it out of the metrics.
    pub is_exported: bool,
    /// It is another shard's by now, and is here for its incidents alone.
    pub is_guest: bool,
    /// Absent when the group could not be described.
    pub status: Option<GroupStatus>,
    /// The coordinator's setting.
    pub offsets_retention: Option<Span>,
    pub policy: Arc<Policy>,
    /// Commit records since the tail's replay ended.
    pub commits_seen: Option<u64>,
    /// Commit records per second, smoothed.
    pub commit_rate: Option<f64>,
    pub rebalances: Option<Rebalances>,
    pub rhythm: Rhythm,
    /// No consumer of it runs.
    pub is_at_rest: bool,
    /// For how long the daemon has failed to hold its offsets, and why.
    pub protection_failure: Option<(Span, String)>,
    pub topics: Vec<PositionFacts>,
}

#[derive(Clone, Debug)]
pub struct GroupStatus {
    pub state: Arc<str>,
    pub protocol: Protocol,
    pub coordinator: Option<BrokerId>,
    pub members: usize,
}

/// A group's commits in one topic.
#[derive(Clone, Debug)]
pub struct PositionFacts {
    pub topic: TopicName,
    pub partitions: Partitions,
    /// By partition id. Empty without members.
    pub(super) owners: Box<[Option<Arc<Owner>>]>,
    /// What `expiry` gives, which several kinds and series ask for.
    pub(super) soonest: OnceLock<Expiry>,
    pub uncommitted: Option<usize>,
    /// The offsets in the partitions that have no commit.
    pub uncommitted_offsets: i64,
    /// Those of them that a group at rest will be given, or not, by its reset policy.
    pub awaited_offsets: i64,
    /// Partitions that are assigned to a member.
    pub owned: Option<usize>,
    pub last_commit: Option<Timestamp>,
    pub progress: Option<Progress>,
    /// Since when records have been waiting.
    pub behind_since: Option<Timestamp>,
    /// The group has run without this topic for long enough to mean it.
    pub is_dropped: bool,
    /// The soonest deadline that a commit would have if the group stopped now.
    pub expiry_if_stopped: Option<Timestamp>,
    /// If the group stopped now, the time until its first loss. `None` if there would be none.
    pub safe_downtime: Known<Option<(Span, Cause)>>,
    pub reset: Option<ResetCost>,
    /// Oldest first.
    pub incidents: Box<[Incident]>,
    /// The log of each partition that one of them struck, in order.
    pub(super) struck: Box<[(PartitionId, StruckLog)]>,
    /// When the topic was found to be a new one of the same name.
    pub recreated_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StruckLog {
    /// As last known.
    pub start: Option<Offset>,
    /// Its latest truncation, and when that was noticed.
    pub cut: Option<(Cut, Timestamp)>,
}

/// What each reset policy would do. Which one a consumer has cannot be seen from outside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResetCost {
    /// With `earliest`.
    pub replay: i64,
    /// With `latest`.
    pub skip: i64,
}

spelled! {
    Cause {
        Expiry = "expiry",
        Time = "time",
        Size = "size",
        /// A tombstone may be removed unread.
        Compaction = "compaction",
        /// A partition with records has no commit.
        Uncommitted = "uncommitted",
    }
}

impl PositionFacts {
    /// Whether the offsets are gone, and the row is there for its incidents alone.
    pub fn is_evidence_only(&self) -> bool {
        self.partitions.is_empty() && self.uncommitted.is_none()
    }

    /// The member that a partition with a commit is assigned to.
    pub fn owner(&self, partition: PartitionId) -> Option<&Owner> {
        self.owners.get(partition.index())?.as_deref()
    }

    pub fn open_incidents(&self) -> impl Iterator<Item = &Incident> {
        self.incidents.iter().filter(|incident| incident.is_open())
    }

    pub fn struck_log(&self, partition: PartitionId) -> StruckLog {
        partition.find_in(&self.struck, |(id, _)| *id).map(|at| self.struck[at].1).unwrap_or_default()
    }

    /// Where to resume after a loss, and how many offsets retention has taken since.
    pub fn resume(&self, loss: &Loss) -> (Offset, i64) {
        let offset = loss.resume_at(self.struck_log(loss.partition).start);
        (offset, offset.past(loss.place()))
    }

    /// The losses that a restore undoes: each partition's latest that is still open. With none open,
    /// those that closed last. Moving a partition that has recovered would do new harm.
    pub fn to_undo(&self) -> BTreeMap<PartitionId, (&Incident, &Loss)> {
        let mut losses = BTreeMap::new();
        for incident in &self.incidents {
            losses.extend(incident.open_losses().map(|loss| (loss.partition, (incident, loss))));
        }
        if losses.is_empty() {
            let latest = self.incidents.iter().filter_map(|incident| incident.closed_at).max();
            for incident in self.incidents.iter().filter(|incident| incident.closed_at == latest) {
                losses.extend(incident.losses.iter().map(|loss| (loss.partition, (incident, loss))));
            }
        }
        losses
    }

    /// The soonest deadline. It is only as sure as the least sure of the partitions.
    pub fn expiry(&self) -> Expiry {
        *self.soonest.get_or_init(|| self.find_soonest())
    }

    fn find_soonest(&self) -> Expiry {
        let all = || self.partitions.iter().map(|partition| partition.expiry);
        let Some(soonest) = all().min_by_key(|one| (one.at.is_none(), one.at, one.rule == Rule::None)) else {
            return Expiry::NEVER;
        };
        let least_sure = all().map(|one| one.basis).max().unwrap_or(soonest.basis);
        let basis = match (soonest.at, least_sure) {
            (None, _) => least_sure,
            // Another partition may expire sooner than the one shown.
            (Some(_), Basis::UpperBound | Basis::Unknown) => Basis::UpperBound,
            (Some(_), Basis::Exact | Basis::LowerBound) => soonest.basis,
        };
        Expiry { basis, ..soonest }
    }

    /// The sum over all partitions, or nothing if one is unknown.
    pub fn sum(&self, value: impl Fn(&PartitionFacts) -> Known<i64>) -> Option<i64> {
        self.combine(|partition| value(partition).map(Some), i64::saturating_add)
    }

    /// Combines the partitions that a value applies to, or gives nothing if one is unknown.
    #[inline]
    pub fn combine<T>(
        &self,
        value: impl Fn(&PartitionFacts) -> Known<Option<T>>,
        merge: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let mut combined = None;
        for partition in self.partitions.iter() {
            combined = match (combined, value(&partition).ok()?) {
                (Some(so_far), Some(next)) => Some(merge(so_far, next)),
                (so_far, next) => so_far.or(next),
            };
        }
        combined
    }
}
