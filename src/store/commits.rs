//! The table of commits: for each group and topic, one dense row for each commit.

use std::collections::BTreeMap;

use crate::domain::expiry::Expiry;
use crate::domain::incident::Loss;
use crate::domain::moves::Move;
use crate::domain::names::TopicName;
use crate::domain::progress::Progress;
use crate::domain::rhythm::Rhythm;
use crate::domain::snapshot::Commit;
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct GroupRow {
    /// The start of the last cycle that read the group's commits.
    pub read_at: Option<Timestamp>,
    /// The time of the assessment of that cycle.
    pub assessed_at: Option<Timestamp>,
    /// Where its partition of the offsets topic ended in that cycle.
    pub read_through: Option<Offset>,
    /// The leader and epoch of that partition.
    pub coordinator: Option<(BrokerId, Option<Epoch>)>,
    pub retention: Option<Span>,
    /// When the group last had a member, as far as polls can tell.
    pub active: Option<Observed>,
    /// Since when it has had members, but for pauses shorter than `stall_after`.
    pub running_since: Option<Timestamp>,
    pub rhythm: Rhythm,
    /// No consumer of it runs.
    pub is_at_rest: bool,
    pub members: Option<usize>,
    /// When it last rebalanced, or its coordinator moved.
    pub disturbed_at: Option<Timestamp>,
    pub commits_seen: Option<u64>,
    /// Commit records per second, smoothed.
    pub commit_rate: Option<f64>,
    /// Moves that were made after its commits were last read.
    pub moves_ahead: Vec<Move>,
    pub positions: BTreeMap<TopicName, Position>,
}

/// A group's commits in one topic.
#[derive(Clone, Debug, Default)]
pub struct Position {
    /// In partition order.
    pub commits: Vec<CommitRow>,
    /// The number of partitions that the topic had when the position was first seen.
    pub first_width: Option<usize>,
    /// Since when an expiry clock has been seen running.
    pub expiring_since: Option<Timestamp>,
    /// Since when the group has had members, and none of them has subscribed to the topic.
    pub unsubscribed_since: Option<Timestamp>,
    /// That has lasted long enough to be meant.
    pub is_dropped: bool,
    pub last_commit: Option<Timestamp>,
    /// Rewinds that may be late retries of old commits, each with when it was seen.
    pub doubtful_rewinds: Vec<(Loss, Timestamp)>,
    pub trend: Trend,
    pub progress: Option<Progress>,
}

impl Position {
    pub fn commit(&self, partition: PartitionId) -> Option<&CommitRow> {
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
