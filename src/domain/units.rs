//! Offsets, identifiers and times. Brokers supply the numbers, so arithmetic saturates.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize, Serializer};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Deserialize)]
        #[serde(transparent)]
        // Without alignment an optional one takes 9 bytes, not 16, and each commit has dozens.
        #[repr(Rust, packed)]
        pub struct $name(pub $inner);

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                { self.0 }.serialize(serializer)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                { self.0 }.fmt(f)
            }
        }
    };
}

/// Kafka writes "none" as a negative number.
macro_rules! negative_is_none {
    ($($name:ident($inner:ty)),+) => {$(
        impl $name {
            pub fn from_wire(value: $inner) -> Option<Self> {
                (value >= 0).then_some(Self(value))
            }
        }
    )+};
}

number!(
    /// A position in a partition's log.
    Offset(i64)
);
number!(PartitionId(i32));
number!(BrokerId(i32));
number!(
    /// A partition's leader epoch.
    Epoch(i32)
);
number!(
    /// Milliseconds since the Unix epoch.
    Timestamp(i64)
);
number!(
    /// A length of time in milliseconds. It may be negative.
    Span(i64)
);
number!(
    /// The same, up to 24 days.
    ShortSpan(i32)
);
number!(ByteCount(i64));
negative_is_none!(Offset(i64), PartitionId(i32), BrokerId(i32), Epoch(i32), Timestamp(i64));

impl Offset {
    /// How many offsets this one lies past `other`, or 0.
    pub fn past(self, other: Self) -> i64 {
        self.0.saturating_sub(other.0).max(0)
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl PartitionId {
    pub fn from_index(index: usize) -> Self {
        Self(i32::try_from(index).unwrap_or(i32::MAX))
    }

    /// The place in a list of partitions; out of any list's range if negative.
    pub fn index(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }

    /// A binary search in a list in partition order. Most such lists lack none, so its index is tried first.
    #[inline]
    pub fn find_in<T>(self, items: &[T], id_of: impl Fn(&T) -> Self) -> Result<usize, usize> {
        match items.get(self.index()) {
            Some(item) if id_of(item) == self => Ok(self.index()),
            _ => items.binary_search_by_key(&self, id_of),
        }
    }
}

impl Span {
    pub const ZERO: Self = Self(0);

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self(minutes.saturating_mul(60_000))
    }

    pub const fn hours(hours: i64) -> Self {
        Self(hours.saturating_mul(3_600_000))
    }

    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * 1000.0) as i64)
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// A rate that was `before`, and has been `latest` for this long. It follows a change within
    /// about five minutes.
    pub fn smooth(self, before: Option<f64>, latest: f64) -> f64 {
        let weight = 1.0 - (-self.as_seconds() / Self::minutes(5).as_seconds()).exp();
        before.map_or(latest, |before| before + (latest - before) * weight)
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as i64)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(Span::from(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()).0)
    }
}

macro_rules! saturating {
    ($($trait:ident $method:ident $op:ident: $left:ty, $right:ty => $out:ident;)+) => {$(
        impl $trait<$right> for $left {
            type Output = $out;

            fn $method(self, other: $right) -> $out {
                $out(self.0.$op(other.0))
            }
        }
    )+};
}

saturating! {
    Add add saturating_add: Timestamp, Span => Timestamp;
    Sub sub saturating_sub: Timestamp, Span => Timestamp;
    Sub sub saturating_sub: Timestamp, Timestamp => Span;
    Add add saturating_add: Span, Span => Span;
    Sub sub saturating_sub: Span, Span => Span;
}
