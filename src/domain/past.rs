//! Where a commit stood once, and whether that offset is still the same place.

use std::collections::BTreeMap;

use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::units::{Offset, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeIncident,
    At(Timestamp),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Past {
    /// The cluster that they are of, if its brokers tell. A daemon may watch another than ours.
    pub cluster_id: Option<String>,
    /// By group, topic and partition.
    pub commits: Vec<PastCommit>,
    /// What a person should know before going back there.
    pub warnings: Vec<String>,
    /// What was asked for and is not in `commits`. Each is an error, though the rest stands.
    pub gaps: Vec<String>,
    /// The last known log start under each commit.
    pub starts: BTreeMap<TopicPartition, Offset>,
}

impl Past {
    /// The commits of each group in each topic. None is empty.
    pub fn positions(&self) -> impl Iterator<Item = &[PastCommit]> {
        self.commits.chunk_by(|a, b| (&a.group, &a.at.topic) == (&b.group, &b.at.topic))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastCommit {
    pub group: GroupKey,
    pub at: TopicPartition,
    /// As it was committed then.
    pub offset: Offset,
    /// The time of the sample or of the incident.
    pub seen_at: Timestamp,
    pub since_then: LogFate,
}

/// What has become of the log under an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFate {
    Same,
    /// The lowest cut below the offset.
    Cut(Cut),
    Recreated,
}

impl LogFate {
    /// The fate of `offset` if the log was also cut at `cut`.
    pub fn after(self, cut: Cut, offset: Offset) -> Self {
        // A commit past the end shows no cut, so one that is proven says more, wherever it lies.
        let rank = |cut: Cut| (cut.proof == Proof::None, cut.offset, !cut.is_exact());
        match self {
            _ if cut.offset >= offset => self,
            Self::Same => Self::Cut(cut),
            Self::Cut(known) if rank(cut) < rank(known) => Self::Cut(cut),
            _ => self,
        }
    }
}
