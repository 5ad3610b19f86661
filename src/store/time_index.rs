//! When offsets were written, as far as look-ups and polls have shown.

use crate::domain::units::{Offset, Timestamp};
use crate::domain::unknown::Unknown;

/// When one partition's offsets were written. All groups on the partition share it.
#[derive(Clone, Debug, Default)]
pub struct TimeIndex {
    /// From look-ups, in offset order.
    pub marks: Vec<Mark>,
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
    /// The timestamp of the record at `offset`, if there was one.
    pub timestamp: Option<Timestamp>,
    pub learnt_at: Timestamp,
}

/// The offsets from `first` up to, but not including, `end` arrived between two times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub first: Offset,
    pub end: Offset,
    pub after: Timestamp,
    pub before: Timestamp,
}
