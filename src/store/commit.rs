//! What is known of one commit.

use crate::domain::expiry::Expiry;
use crate::domain::snapshot::Commit;
use crate::domain::units::{Offset, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitRow {
    pub commit: Commit,
    /// When the commit took this value.
    pub moved: Observed,
    /// The assessment that first saw this value.
    pub first_seen: Timestamp,
    /// The size of its last step forward, or 0.
    pub step: u32,
    /// Offsets read per second, smoothed. It is 0 until two steps have been seen.
    pub pace: f32,
    /// Since when records have been waiting at this value.
    pub behind_since: Option<Timestamp>,
    pub ahead: Ahead,
    pub divergence: Divergence,
    /// It was made on an earlier topic of this name.
    pub is_stale: bool,
    /// Whether this value has been reported as below the log start.
    pub known_overtaken: bool,
    /// Whether it has been reported as beyond the end, or diverged.
    pub known_cut: bool,
    pub expiry: Expiry,
    /// The deadline that it would have if the group stopped now.
    pub if_stopped: Expiry,
}

impl CommitRow {
    pub fn new(commit: Commit, moved: Observed, first_seen: Timestamp) -> Self {
        Self {
            commit,
            moved,
            first_seen,
            step: 0,
            pace: 0.0,
            behind_since: None,
            ahead: Ahead::Unchecked,
            divergence: Divergence::None,
            is_stale: false,
            known_overtaken: false,
            known_cut: false,
            expiry: Expiry::NEVER,
            if_stopped: Expiry::NEVER,
        }
    }

    /// Since when the commit has had this value, or been watched at it.
    pub fn resting_since(&self) -> Timestamp {
        match self.moved {
            Observed::After(at) | Observed::Before(at) => at,
        }
    }
}

/// What the log holds for a consumer from its commit on. Transaction markers hold nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ahead {
    Unchecked,
    NothingBefore(Offset),
    /// The record at the commit, and no other before this offset.
    OneBefore(Offset),
    /// The first record, which is not at the commit or not the only one.
    RecordAt(Offset),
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
