//! The table of commits: for each group and topic, one dense row for each commit.

use litemap::LiteMap;

use crate::domain::incident::Loss;
use crate::domain::moves::Move;
use crate::domain::names::TopicName;
use crate::domain::progress::Progress;
use crate::domain::rebalances::Rebalances;
use crate::domain::rhythm::Rhythm;
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::store::commit::{CommitRow, Observed};
use crate::store::rows::CommitRows;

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
    pub rebalances: Option<Rebalances>,
    pub commits_seen: Option<u64>,
    /// Commit records per second, smoothed.
    pub commit_rate: Option<f64>,
    /// Moves that were made after its commits were last read.
    pub moves_ahead: Vec<Move>,
    pub positions: LiteMap<TopicName, Position>,
}

/// A group's commits in one topic.
#[derive(Clone, Debug, Default)]
pub struct Position {
    pub commits: CommitRows,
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
    #[inline]
    pub fn commit(&self, partition: PartitionId) -> Option<CommitRow> {
        self.commits.get(partition)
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
