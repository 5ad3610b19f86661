//! What we write to a group's offsets, as the daemon is told of it.

use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::spelled::spelled;
use crate::domain::units::{Offset, Timestamp};

spelled! {
    Action {
        Hold = "hold",
        Release = "release",
        Restore = "restore",
        /// A hold that the daemon made for a `protect` policy.
        Protect = "protect",
    }
}

/// One group's part of one run. It is told before it is written, so that no poll can see it first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnWrite {
    /// What `restore --undo` takes.
    pub id: String,
    pub action: Action,
    pub at: Timestamp,
    pub group: GroupKey,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub at: TopicPartition,
    /// `None` if there was no commit.
    pub from: Option<Offset>,
    pub to: Offset,
}
