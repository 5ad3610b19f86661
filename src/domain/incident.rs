//! Evidence that a consumer lost its place, or that a log was cut. It is latched, since the state
//! that shows it can last only seconds.

use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::spelled::spelled;
use crate::domain::units::{Offset, PartitionId, Timestamp};

spelled! {
    IncidentKind {
        Expired = "expired",
        Overtaken = "overtaken",
        BeyondEnd = "beyond_end",
        Diverged = "diverged",
        Rewound = "rewound",
        Skipped = "skipped",
    }
}

spelled! {
    LogIncidentKind {
        Truncated = "truncated",
        UncleanElection = "unclean_election",
        Recreated = "recreated",
    }
}

/// One kind of harm to one group on one topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub kind: IncidentKind,
    pub at: Timestamp,
    pub closed_at: Option<Timestamp>,
    /// In partition order.
    pub losses: Vec<Loss>,
}

impl Incident {
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    pub fn offsets(&self) -> i64 {
        self.losses.iter().map(|loss| loss.offsets).fold(0, i64::saturating_add)
    }

    /// The partitions that have yet to recover.
    pub fn open_losses(&self) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(|loss| self.is_open() && !loss.is_over)
    }

    pub fn loss(&self, partition: PartitionId) -> Option<&Loss> {
        self.losses.get(self.losses.binary_search_by_key(&partition, |loss| loss.partition).ok()?)
    }
}

/// An incident on one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loss {
    pub partition: PartitionId,
    /// The commit that this incident struck.
    pub commit: Offset,
    /// The commit from before the first incident of a chain.
    pub before: Offset,
    pub offsets: i64,
    pub cut: Option<Cut>,
    /// This partition has recovered, though others may keep the incident open.
    pub is_over: bool,
}

impl Loss {
    pub fn new(partition: PartitionId, commit: Offset, offsets: i64, cut: Option<Cut>) -> Self {
        Self { partition, commit, before: commit, offsets, cut, is_over: false }
    }

    /// Where the consumer should resume. Past a cut, the old commit would skip new records.
    pub fn resume_at(&self) -> Offset {
        self.cut.map_or(self.before, |cut| cut.offset.min(self.before))
    }
}

/// Where a log was truncated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub offset: Offset,
    /// Without leader epochs, `offset` is the first end seen afterwards. The cut may be lower.
    pub is_exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogIncident {
    pub kind: LogIncidentKind,
    pub at: Timestamp,
    /// Offsets that the log had and no longer has.
    pub offsets: i64,
}

/// What an assessment noticed for the first time. Each is one line of the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Opened(GroupKey, TopicName, Incident),
    /// An open incident has struck further partitions.
    Spread(GroupKey, TopicName, Incident),
    Log(TopicPartition, LogIncident),
    /// Commits are gone or replaced, and nothing tells whether they expired.
    Vanished(GroupKey, TopicName, Vec<(PartitionId, Offset)>),
}
