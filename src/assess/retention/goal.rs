//! An unread offset whose time is wanted, and the look-up that tells most about it.

use crate::domain::names::TopicPartition;
use crate::domain::units::{Offset, Span, Timestamp};
use crate::store::time_index::{Bracket, TimeIndex, arrival_slack, tolerance};

/// The look-up that clears a log is this far towards the line, so that its answer holds for a while.
const SHORT_OF_THE_LINE: f64 = 0.9;

pub struct Goal {
    pub at: TopicPartition,
    pub offset: Offset,
    pub range: (Offset, Offset),
    pub aim: Aim,
    pub attempts: u32,
    /// Those of them that were made between two known times.
    pub guesses: u32,
}

/// How much has to be known. A precise time is enough for any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Some bound on its age.
    Bound,
    /// That it is not from before this time. If it is, a verdict needs its value.
    Clear(Timestamp),
    /// On which side of this time it lies.
    Side(Timestamp),
    Value,
}

impl Aim {
    pub fn is_met(self, proven: Bracket) -> bool {
        match self {
            Self::Bound => proven.earliest.is_some(),
            Self::Clear(line) => proven.is_before(line) == Some(false),
            Self::Side(line) => proven.is_before(line).is_some(),
            Self::Value => false,
        }
    }
}

impl Goal {
    pub fn is_reached(&self, index: &TimeIndex, now: Timestamp, interval: Span) -> bool {
        let proven = index.bracket(self.offset);
        self.aim.is_met(proven)
            || proven.age(now, interval).is_some()
            || (self.attempts > 0
                && index.stamped_on_arrival == Some(now)
                && proven.earliest.is_some()
                && index.age(self.offset, proven, now, interval).is_ok())
    }

    /// The time to ask for next, to narrow its bracket.
    pub fn next_time(&mut self, index: &TimeIndex, now: Timestamp, interval: Span) -> Timestamp {
        let Self { offset, range: (start, end), aim, attempts, .. } = *self;
        let bracket = index.bracket(offset);
        let latest = bracket.latest.map_or(now, |latest| latest.min(now));
        let is_open = |time: &Timestamp| bracket.earliest < Some(*time) && *time <= latest;
        let on_time = index.arrival(offset).map(|arrival| arrival.after - arrival_slack(interval));
        let (below, above) = index.neighbours(offset);
        // Most consumers are near the end, and that part of the log is in the page cache.
        let is_near_the_end = end.past(offset) < end.past(start) / 100 && below.is_none() && above.is_none();
        let likely =
            [on_time, is_near_the_end.then_some(now - interval)].into_iter().filter(|_| attempts == 0);
        let deciding = match aim {
            Aim::Clear(line) => Some((now - (now - line).scaled(SHORT_OF_THE_LINE)).max(Timestamp(0))),
            Aim::Side(line) => Some(line),
            Aim::Bound | Aim::Value => None,
        };
        if let Some(time) = likely.chain([deciding]).flatten().find(is_open) {
            return time;
        }
        let (Some(below), Some(earliest)) = (below, bracket.earliest) else { return Timestamp(0) };

        let upper_offset = above.map_or(end, |mark| mark.offset);
        let offsets = upper_offset.past(below.offset).max(1) as f64;
        let guess = earliest + (latest - earliest).scaled(offset.past(below.offset) as f64 / offsets);
        let margin = |time: Timestamp| tolerance(now - time, interval).scaled(0.6);
        let upper_time = above.and_then(|mark| mark.timestamp()).map_or(latest, |time| time.min(now));
        let spacing = (upper_time - earliest).scaled(1.0 / offsets);
        self.guesses += 1;
        let time = match self.guesses {
            // Where records are far apart, a time between this one and the last finds just it.
            1 if spacing > margin(guess) => earliest + spacing.scaled(offset.past(below.offset) as f64 - 0.5),
            // With a steady write rate, one probe on each side of the guess settles it.
            1 | 2 if guess - earliest > latest - guess => guess - margin(guess),
            1 | 2 => guess + margin(guess),
            // On a quiet topic the record is in the same burst as the one below, or is the next.
            3 => earliest + margin(earliest),
            // The tolerance grows with age, so halve the range on a logarithmic scale.
            _ => {
                let floor = interval.as_seconds() * 50.0;
                let scale = |time: Timestamp| (now - time).as_seconds() + floor;
                now - Span::from_seconds((scale(earliest) * scale(latest)).sqrt() - floor)
            }
        };
        time.min(latest).max(earliest + Span(1))
    }
}
