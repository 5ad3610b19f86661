//! The size of one log, between two readings of it.

use std::num::NonZeroU32;

use crate::domain::snapshot::Partition;
use crate::domain::units::Offset;

/// The weight that past growth keeps at each new reading.
const MEMORY: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub start: Offset,
    pub end: Offset,
}

impl Bounds {
    pub fn of(partition: &Partition) -> Option<Self> {
        Some(Self { start: partition.start.ok()?, end: partition.end.ok()? })
    }

    pub fn length(self) -> i64 {
        self.end.past(self.start)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LogSize {
    pub bytes: i64,
    /// As they were when the size was asked for.
    pub bounds: Bounds,
    /// What it has lately grown by, in bytes and in offsets.
    growth: (f64, f64),
}

impl LogSize {
    pub fn after(before: Option<Self>, bytes: i64, bounds: Bounds) -> Self {
        let growth = match before {
            // Readings with a deletion or a cleaning between them say nothing of what was added.
            Some(old)
                if old.bounds.start == bounds.start && old.bounds.end < bounds.end && old.bytes <= bytes =>
            {
                (
                    old.growth.0 * MEMORY + (bytes - old.bytes) as f64,
                    old.growth.1 * MEMORY + bounds.end.past(old.bounds.end) as f64,
                )
            }
            Some(old) => old.growth,
            None => (0.0, 0.0),
        };
        Self { bytes, bounds, growth }
    }

    /// The size now, if offsets have kept their average. An empty log had none.
    pub fn at(self, bounds: Bounds) -> Option<i64> {
        match self.bounds.length() {
            _ if bounds == self.bounds => Some(self.bytes),
            0 => None,
            length => Some((self.bytes as f64 * bounds.length() as f64 / length as f64) as i64),
        }
    }

    pub fn new_offset_bytes(self) -> Option<NonZeroU32> {
        let (bytes, offsets) = self.growth;
        NonZeroU32::new((bytes / offsets.max(1.0)).ceil() as u32)
    }
}
