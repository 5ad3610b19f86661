//! The facts of one commit. A report does not hold them whole: they are put together when asked for,
//! from the store's own rows, the facts of the log, and the little that was measured for the commit.

use std::sync::Arc;

use crate::assess::times::{TimeLag, TimesList, Wait};
use crate::domain::expiry::Expiry;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::store::commit::{CommitRow, Divergence, Observed};
use crate::store::rows::CommitRows;

/// The partitions of a position that have a commit, in order.
#[derive(Clone, Debug)]
pub struct Partitions {
    pub(super) commits: CommitRows,
    /// Why not, if the commits are only the last known ones.
    pub(super) reading: Known<Reading>,
}

#[derive(Clone, Debug)]
pub(super) struct Reading {
    /// By partition id. All groups on the topic share them.
    pub logs: Arc<[LogFacts]>,
    /// Why a partition is not among them.
    pub missing: Unknown,
    /// One for each commit.
    pub times: TimesList,
    /// The same, or empty if the topic is known to have no size limit.
    pub sizes: Box<[Known<Option<SizeHeadroom>>]>,
    /// The group's.
    pub habit: Arc<Habit>,
    pub is_whole: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LogFacts {
    pub start: Known<Offset>,
    pub end: Known<Offset>,
    pub write_rate: Option<f32>,
    pub quiet_for: f32,
}

/// What a commit's pace is told by.
#[derive(Clone, Copy, Debug)]
pub(super) struct Habit {
    pub is_at_rest: bool,
    pub stall_after: Span,
    pub interval: Span,
    pub now: Timestamp,
}

impl Habit {
    #[inline]
    fn pace(&self, known: &CommitRow) -> Pace {
        let rested = (self.now - known.resting_since()).max(self.interval);
        // A commit that is overdue shows that the consumer has slowed down.
        let at_most = || (2.0 * f64::from(known.step) / rested.as_seconds()) as f32;
        match known.moved {
            _ if self.is_at_rest || rested >= self.stall_after => Pace::Is(0.0),
            Observed::Before(_) => Pace::Unseen,
            _ if known.pace > 0.0 || known.step == 0 => Pace::Is(known.pace.min(at_most())),
            _ => Pace::AtMost(at_most()),
        }
    }
}

impl Partitions {
    /// Whether each has its lag, time lag and headroom.
    pub fn is_whole(&self) -> bool {
        self.reading.as_ref().is_ok_and(|reading| reading.is_whole)
    }

    pub fn is_empty(&self) -> bool {
        self.commits.is_empty()
    }

    pub fn has(&self, partition: PartitionId) -> bool {
        self.commits.has(partition)
    }

    /// Inlined, so that a caller pays only for the fields that it reads.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = PartitionFacts> + Clone {
        self.commits.iter().enumerate().map(
            #[inline(always)]
            |(index, known)| match &self.reading {
                Ok(reading) => reading.partition(index, &known),
                Err(reason) => {
                    PartitionFacts::unreadable(known.commit.partition, *reason, known.expiry.last_known())
                }
            },
        )
    }

    #[cfg(test)]
    pub fn at(&self, index: usize) -> PartitionFacts {
        self.iter().nth(index).unwrap()
    }
}

impl Reading {
    #[inline(always)]
    fn partition(&self, index: usize, known: &CommitRow) -> PartitionFacts {
        let (log, times) = (self.logs.get(known.commit.partition.index()), self.times.at(index));
        PartitionFacts {
            partition: known.commit.partition,
            commit: Ok(known.commit.offset),
            start: log.map_or(Err(self.missing), |log| log.start),
            end: log.map_or(Err(self.missing), |log| log.end),
            time_lag: match times.lag {
                TimeLag::Is(lag) => Ok(lag),
                TimeLag::AtMost(_) => Err(Unknown::Pending),
                TimeLag::Unknown(reason) => Err(reason),
            },
            time_lag_at_most: if let TimeLag::AtMost(lag) = times.lag { Some(lag) } else { None },
            wait: times.wait,
            time_headroom: times.headroom,
            size_headroom: self.sizes.get(index).copied().unwrap_or(Ok(None)),
            pace: self.habit.pace(known),
            write_rate: log.and_then(|log| log.write_rate),
            quiet_for: log.map_or(0.0, |log| log.quiet_for),
            is_one_short: times.is_one_short,
            expiry: known.expiry,
            diverged_at: if let Divergence::At(cut) = known.divergence { Some(cut) } else { None },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PartitionFacts {
    pub partition: PartitionId,
    pub commit: Known<Offset>,
    pub start: Known<Offset>,
    pub end: Known<Offset>,
    pub time_lag: Known<Span>,
    /// A safe bound, while that is pending.
    pub time_lag_at_most: Option<Span>,
    pub wait: Wait,
    /// `None` when nothing unread is at risk. While the time lag is pending, it may be far too low.
    pub time_headroom: Known<Option<Span>>,
    pub size_headroom: Known<Option<SizeHeadroom>>,
    pub pace: Pace,
    /// Offsets written per second. It takes two polls.
    pub write_rate: Option<f32>,
    /// Seconds for which polls have seen nothing written.
    pub quiet_for: f32,
    /// The record at the commit is the only one left, and may have been handled.
    pub is_one_short: bool,
    pub expiry: Expiry,
    /// Where the log was cut from under the commit.
    pub diverged_at: Option<Offset>,
}

impl PartitionFacts {
    /// A commit that could not be read. Its deadline still runs.
    #[inline]
    fn unreadable(partition: PartitionId, reason: Unknown, expiry: Expiry) -> Self {
        Self {
            partition,
            commit: Err(reason),
            start: Err(reason),
            end: Err(reason),
            time_lag: Err(reason),
            time_lag_at_most: None,
            wait: Wait::Short,
            time_headroom: Err(reason),
            size_headroom: Err(reason),
            pace: Pace::Unseen,
            write_rate: None,
            quiet_for: 0.0,
            is_one_short: false,
            expiry,
            diverged_at: None,
        }
    }

    pub fn lag(&self) -> Known<i64> {
        Ok(self.end?.past(self.commit?))
    }

    pub fn below_start(&self) -> Known<i64> {
        Ok(self.start?.past(self.commit?))
    }

    pub fn diverged(&self) -> Known<Option<i64>> {
        let commit = self.commit?;
        Ok(self.diverged_at.map(|cut| commit.past(cut)))
    }

    pub fn beyond_end(&self) -> Known<i64> {
        Ok(self.commit?.past(self.end?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeHeadroom {
    pub bytes: i64,
    /// At the current write rate; absent while nothing is written.
    pub time: Option<Span>,
}

/// Offsets that the consumer gets through in a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Is(f32),
    /// It has moved, but too seldom to tell more.
    AtMost(f32),
    /// The commit has not moved in the short time that it has been watched.
    Unseen,
}
