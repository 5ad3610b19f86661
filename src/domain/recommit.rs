//! One commit that we make for a group from outside, and how that can fail.

use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::standing::{CommitValue, Stored};
use crate::domain::units::Timestamp;
use crate::domain::writes::{Action, Change, OwnWrite};

/// One use of a writing command, or one round of `protect`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// What `restore --undo` takes.
    pub id: String,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Under the broker's own rule.
    Ordinary,
    Held,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recommit {
    pub group: GroupKey,
    pub lifetime: Lifetime,
    /// In the order of their partitions.
    pub rows: Vec<Row>,
}

impl Recommit {
    pub fn as_own_write(&self, run: &Run, at: Timestamp) -> OwnWrite {
        let change = |row: &Row| Change {
            at: row.at.clone(),
            from: row.before.as_ref().map(|before| before.value.offset),
            to: row.after.offset,
        };
        OwnWrite {
            id: run.id.clone(),
            action: run.action,
            at,
            group: self.group.clone(),
            changes: self.rows.iter().map(change).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub at: TopicPartition,
    pub before: Option<Stored>,
    pub after: CommitValue,
}

impl Row {
    pub fn moves(&self) -> bool {
        self.before.as_ref().is_none_or(|before| before.value.offset != self.after.offset)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("a consumer has joined it")]
    Fenced,
    #[error("somebody else wrote its offsets at the same moment")]
    Raced,
    #[error("a right is missing; it needs {0}")]
    Denied(String),
    #[error("the broker refuses the version of the request that this needs")]
    Unsupported,
    #[error("its coordinator is unavailable, moving or loading")]
    NoCoordinator,
    #[error("{0}, so the write may or may not have arrived")]
    Unanswered(String),
    #[error("the write was rejected: {0}")]
    Rejected(String),
    #[error("{cause}; {written} of its partitions were written all the same")]
    Partly { written: usize, cause: Box<Self> },
}

impl WriteError {
    /// Whether another attempt may do better, after the group has been read again.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Partly { cause, .. } => cause.may_pass(),
            other => matches!(other, Self::NoCoordinator | Self::Unanswered(_)),
        }
    }

    pub fn after(self, written: usize) -> Self {
        if written == 0 { self } else { Self::Partly { written, cause: Box::new(self) } }
    }
}
