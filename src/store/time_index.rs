//! What look-ups and polled ends prove about when an offset was written.
//!
//! "When" is the largest timestamp from the log start through the offset. It never falls as the
//! offset rises, so it can be searched for, and it is what time retention goes by.

use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::FoundRecord;

/// Entries of each kind kept beyond those that bracket a commit. Consumers are heading for them.
const SPARE_ENTRIES: usize = 8;
/// Reached only where nobody consumes, so that nothing else trims the arrivals.
const MAX_ARRIVALS: usize = 256;
const COMPACTED_MARK_LIFETIME: Span = Span::minutes(15);
/// Time lag may be off by this share of itself, if that is more than one poll interval.
const RELATIVE_TOLERANCE: f64 = 0.02;

/// When one partition's offsets were written. All groups on the partition share it.
#[derive(Clone, Debug, Default)]
pub struct TimeIndex {
    /// From look-ups, in offset order.
    pub marks: Vec<Mark>,
    /// When the oldest of them was learnt.
    pub marked_at: Timestamp,
    /// From polled ends, in offset order.
    pub arrivals: Vec<Arrival>,
    /// When a look-up last showed that records are stamped with about their arrival time.
    pub stamped_on_arrival: Option<Timestamp>,
    /// Why the last look-up told nothing, and when that was.
    pub failure: Option<(Unknown, Timestamp)>,
}

/// What look-ups proved about one offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub offset: Offset,
    /// Every record below `offset` is older than this.
    pub all_before: Timestamp,
    /// Of the record at `offset`, if there was one.
    pub stamp: Option<Stamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    Own(Timestamp),
    /// An earlier record's. The true one may be later.
    Bound(Timestamp),
}

impl Mark {
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.stamp.map(|(Stamp::Own(time) | Stamp::Bound(time))| time)
    }

    pub fn is_bound(&self) -> bool {
        matches!(self.stamp, Some(Stamp::Bound(_)))
    }
}

/// The offsets from `first` up to, but not including, `end` arrived between two times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub first: Offset,
    pub end: Offset,
    pub after: Timestamp,
    pub before: Timestamp,
}

/// Bounds, both inclusive, on when an offset was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bracket {
    pub earliest: Option<Timestamp>,
    pub latest: Option<Timestamp>,
}

impl Bracket {
    /// Whether the record is older than `time`, if the bracket lies on one side of it.
    pub fn is_before(self, time: Timestamp) -> Option<bool> {
        match self {
            Self { earliest: Some(earliest), .. } if earliest >= time => Some(false),
            Self { latest: Some(latest), .. } if latest < time => Some(true),
            _ => None,
        }
    }

    /// The record's age, if the bracket is narrow enough to tell.
    pub fn age(self, now: Timestamp, interval: Span) -> Option<Span> {
        let latest = self.latest.map_or(now, |latest| latest.min(now));
        let width = latest - self.earliest?.min(latest);
        // The middle is then off by three quarters of the tolerance at most.
        (width <= tolerance(now - latest, interval).scaled(1.5)).then(|| now - latest + width.scaled(0.5))
    }
}

pub fn tolerance(age: Span, interval: Span) -> Span {
    interval.max(age.scaled(RELATIVE_TOLERANCE))
}

impl TimeIndex {
    /// The nearest marks that bound `offset` from below and from above.
    pub fn neighbours(&self, offset: Offset) -> (Option<&Mark>, Option<&Mark>) {
        let (below, above) = self.marks.split_at(self.marks.partition_point(|mark| mark.offset <= offset));
        (below.iter().rfind(|mark| mark.stamp.is_some()), above.first())
    }

    /// What record timestamps prove.
    pub fn bracket(&self, offset: Offset) -> Bracket {
        let (below, above) = self.neighbours(offset);
        let earliest = below.and_then(Mark::timestamp);
        let latest = match below {
            Some(mark) if mark.offset == offset && !mark.is_bound() => earliest,
            _ => above.map(|mark| mark.all_before - Span(1)),
        };
        Bracket { earliest, latest }
    }

    pub fn arrival(&self, offset: Offset) -> Option<&Arrival> {
        let after = self.arrivals.partition_point(|arrival| arrival.end <= offset);
        self.arrivals.get(after).filter(|arrival| arrival.first <= offset)
    }

    /// A time before which `offset` had not been written: for records that carry none, the broker
    /// goes by their segment's last change.
    pub fn arrived_after(&self, offset: Offset) -> Option<Timestamp> {
        let after = self.arrivals.partition_point(|arrival| arrival.first <= offset);
        Some(self.arrivals.get(after.checked_sub(1)?)?.after)
    }

    /// The earliest time that retention may go by for `offset`.
    pub fn written(&self, offset: Offset) -> Known<Timestamp> {
        let reason = self.why_unknown();
        let is_unstamped = matches!(reason, Unknown::NoTimestamps | Unknown::Unsupported);
        let by_arrival = || self.arrived_after(offset).filter(|_| is_unstamped);
        self.bracket(offset).earliest.or_else(by_arrival).ok_or(reason)
    }

    /// The age of the record at `offset`, whose bracket is `proven`, once it is known within tolerance.
    pub fn age(&self, offset: Offset, proven: Bracket, now: Timestamp, interval: Span) -> Known<Span> {
        let by_arrival = || {
            let arrival = self.stamped_on_arrival.and(self.arrival(offset))?;
            let earliest = proven.earliest.map_or(arrival.after, |earliest| earliest.max(arrival.after));
            let latest = proven.latest.map_or(arrival.before, |latest| latest.min(arrival.before));
            Bracket { earliest: Some(earliest), latest: Some(latest) }
                .age(now, interval)
                .filter(|_| earliest <= latest)
        };
        proven.age(now, interval).or_else(by_arrival).ok_or(self.why_unknown())
    }

    pub fn why_unknown(&self) -> Unknown {
        self.failure.map_or(Unknown::Pending, |(reason, _)| reason)
    }

    /// Takes in the answer to "which is the first record from `asked` on?".
    /// `start` and `end` were read before the question was put.
    pub fn learn(
        &mut self,
        asked: Timestamp,
        found: Option<FoundRecord>,
        (start, end): (Offset, Offset),
        now: Timestamp,
    ) {
        let from_the_first = asked <= Timestamp(0);
        // Segments without timestamps answer with their first offset, or not at all.
        if found.map_or(from_the_first, |found| found.timestamp < asked) {
            self.failure = Some((Unknown::NoTimestamps, now));
            // That no record was found from some time on proves nothing, then.
            self.marks.retain(|mark| mark.stamp.is_some());
            return;
        }
        self.failure = None;
        let offset = match found {
            // Offsets before the first record were compacted away; their reader gets this one.
            Some(_) if from_the_first => start,
            Some(found) => found.offset,
            None => end,
        };
        let mark = Mark { offset, all_before: asked, stamp: found.map(|found| Stamp::Own(found.timestamp)) };
        self.begin_marks(now);
        match self.marks.binary_search_by_key(&offset, |known| known.offset) {
            Ok(at) => {
                let known = &mut self.marks[at];
                known.all_before = known.all_before.min(asked);
                known.stamp = mark.stamp.or(known.stamp);
            }
            Err(at) => {
                // Doubling would leave a third of this memory unused, on every partition.
                self.marks.reserve_exact(1);
                self.marks.insert(at, mark);
            }
        }
    }

    /// Takes in that the first segment has a record from `time` on, though below the log start.
    /// Retention goes by that one too.
    pub fn learn_of_deleted(&mut self, time: Timestamp, start: Offset, now: Timestamp) {
        self.marks.retain(|mark| mark.offset > start && mark.all_before > time);
        let mark = Mark { offset: start, all_before: Timestamp(0), stamp: Some(Stamp::Bound(time)) };
        self.begin_marks(now);
        self.marks.insert(0, mark);
    }

    fn begin_marks(&mut self, now: Timestamp) {
        if self.marks.is_empty() {
            self.marked_at = now;
        }
    }

    /// Notes whether the record at `offset` is stamped with about the time that it arrived.
    pub fn compare_with_arrival(&mut self, offset: Offset, now: Timestamp, interval: Span) {
        let Some(&arrival) = self.arrival(offset) else { return };
        let Bracket { earliest, latest } = self.bracket(offset);
        let slack = arrival_slack(interval);
        if latest.is_some_and(|latest| latest < arrival.after - slack)
            || earliest.is_some_and(|earliest| earliest > arrival.before + slack)
        {
            self.stamped_on_arrival = None;
        } else if earliest.is_some_and(|earliest| earliest >= arrival.after - slack) {
            self.stamped_on_arrival = Some(now);
        }
    }

    pub fn arrived(&mut self, arrival: Arrival) {
        if self.arrivals.len() >= MAX_ARRIVALS {
            self.arrivals.remove(0);
        }
        self.arrivals.reserve_exact(1);
        self.arrivals.push(arrival);
    }

    /// A deleted record no longer shields the segments after it.
    pub fn forget_below(&mut self, start: Offset) {
        self.marks.retain(|mark| mark.offset >= start);
        self.arrivals.drain(..self.newest_arrival_through(start));
    }

    /// The index of the arrival that bounds the time of `offset` from below, or 0.
    fn newest_arrival_through(&self, offset: Offset) -> usize {
        self.arrivals.partition_point(|arrival| arrival.first <= offset).saturating_sub(1)
    }

    pub fn forget_what_compaction_may_have_removed(&mut self, now: Timestamp) {
        if now - self.marked_at >= COMPACTED_MARK_LIFETIME {
            self.marks.clear();
        }
    }

    /// Keeps what brackets `positions`, which are in order, and the newest few entries.
    pub fn trim(&mut self, positions: &[Offset]) {
        let limit = 2 * (positions.len() + SPARE_ENTRIES);
        if self.marks.len() > limit {
            let neighbours = positions.iter().map(|position| self.neighbours(*position));
            let mut needed: Vec<Offset> =
                neighbours.flat_map(<[_; 2]>::from).flatten().map(|mark| mark.offset).collect();
            needed.extend(self.marks.iter().rev().take(SPARE_ENTRIES).map(|mark| mark.offset));
            needed.sort_unstable();
            self.marks.retain(|mark| needed.binary_search(&mark.offset).is_ok());
        }
        let Some(&slowest) = positions.first() else { return self.arrivals.clear() };
        self.arrivals.drain(..self.newest_arrival_through(slowest));
        // Without timestamps the arrivals are all that there is.
        let older =
            self.arrivals.len().saturating_sub(if self.failure.is_some() { MAX_ARRIVALS / 2 } else { limit });
        if older > 0 {
            let needed: Vec<usize> =
                positions.iter().map(|position| self.newest_arrival_through(*position)).collect();
            let mut index = 0..;
            self.arrivals
                .retain(|_| index.next().is_some_and(|at| at >= older || needed.binary_search(&at).is_ok()));
        }
    }
}

/// How much earlier than its arrival a record may be stamped and still count as on time.
pub fn arrival_slack(interval: Span) -> Span {
    interval.scaled(0.25)
}
