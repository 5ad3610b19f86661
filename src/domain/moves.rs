//! Changes of a commit that two polls alone would miss or misread.

use crate::domain::names::TopicPartition;
use crate::domain::units::{Offset, Span, Timestamp};

/// A step forward is a leap if it is this many times the one before.
const LEAP_FACTOR: i64 = 8;

/// One record of the offsets topic that deleted a commit, made a first one, or moved it oddly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub at: TopicPartition,
    /// Where the record is in the group's partition of the offsets topic.
    pub place: Offset,
    pub step: Step,
}

/// A commit's change, as the tail or two polls saw it. `None` stands for no commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub from: Option<Offset>,
    pub to: Option<Offset>,
    /// By the broker's clock. Polls do not tell it.
    pub time: Option<Timestamp>,
    pub author: Author,
    pub stride: Stride,
    /// For a tombstone, when the commit was due to expire.
    pub due: Option<Due>,
}

impl Step {
    /// What lies between two polled values.
    pub fn polled(from: Option<Offset>, to: Option<Offset>, stride: Stride) -> Self {
        Self { from, to, time: None, author: Author::Unseen, stride, due: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Member,
    /// The last member left the commit, and this replaced it while there was none.
    Outsider,
    /// A client that uses `assign()`, or an administrator.
    Anybody,
    /// Only polls saw the change, so it may be many commits.
    Unseen,
}

/// The size of a step forward, beside the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Usual,
    Leap,
    /// None before it is known.
    First,
}

impl Stride {
    /// `before` is 0 where no step is known.
    pub fn of(size: i64, before: u32) -> Self {
        match i64::from(before) {
            0 => Self::First,
            before if size > before * LEAP_FACTOR => Self::Leap,
            _ => Self::Usual,
        }
    }
}

/// A step's size, as it is kept for each commit.
pub fn step_size(from: Offset, to: Offset) -> u32 {
    u32::try_from(to.past(from)).unwrap_or(u32::MAX)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    At(Timestamp),
    /// One offset retention after this time.
    RetentionAfter(Timestamp),
}

impl Due {
    pub fn time(self, retention: Option<Span>) -> Option<Timestamp> {
        match self {
            Self::At(time) => Some(time),
            Self::RetentionAfter(since) => Some(since + retention?),
        }
    }
}

/// How much of what the tail replays is still news.
#[derive(Clone, Copy, Debug, Default)]
pub struct Horizon {
    /// Moves from this time on have not been assessed.
    pub unassessed: Timestamp,
    /// With no history of our own, rewinds from this time on are worth knowing too.
    pub rewinds: Timestamp,
}
