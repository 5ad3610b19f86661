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

/// One loss of one position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub kind: IncidentKind,
    pub at: Timestamp,
    pub closed_at: Option<Timestamp>,
    /// False where a healthy consumer would have left the same trace. It is then closed at once.
    pub is_certain: bool,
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

    pub fn has_proven_cut(&self) -> bool {
        self.losses.iter().any(|loss| loss.cut.is_some_and(Cut::is_proven))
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
    /// The highest commit that this incident struck.
    pub commit: Offset,
    /// The commit when it first struck.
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

    /// Where the consumer stood in the log as it is now. Past a cut, the old commit would skip new records.
    pub fn place(&self) -> Offset {
        self.cut.map_or(self.before, |cut| cut.offset.min(self.before))
    }

    /// Where it should resume in a log that starts at `start`.
    pub fn resume_at(&self, start: Option<Offset>) -> Offset {
        self.place().max(start.unwrap_or_default())
    }
}

/// Where a log was truncated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub offset: Offset,
    pub proof: Proof,
}

/// What shows a cut, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// Nothing but a commit past the end, which is `offset`. The log may never have been longer.
    None,
    /// The log shrank, and `offset` is the first end seen afterwards. The cut may be lower.
    End,
    /// A leader epoch ends at `offset`.
    Epoch,
}

impl Cut {
    pub fn is_exact(self) -> bool {
        self.proof == Proof::Epoch
    }

    pub fn is_proven(self) -> bool {
        self.proof > Proof::None
    }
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
