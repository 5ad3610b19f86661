//! Where a commit stood once, and whether that offset is still the same place.

use crate::domain::incident::Cut;
use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::units::{Offset, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeIncident,
    At(Timestamp),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Past {
    pub commits: Vec<PastCommit>,
    /// What a person should know before going back there.
    pub warnings: Vec<String>,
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
