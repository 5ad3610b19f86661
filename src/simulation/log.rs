//! One partition's log: batches in segments, and the broker's ways of deleting them.

use std::ops::Range;

use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::wanted::{FoundRecord, TimeProbe};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub retention: Option<Span>,
    pub bytes: Option<i64>,
    pub segment: Span,
    pub is_compacted: bool,
}

pub const RECORD_BYTES: i64 = 100;

#[derive(Clone, Debug)]
struct Batch {
    offsets: Range<i64>,
    timestamp: Option<Timestamp>,
    /// False for a transaction marker, and for what compaction has removed.
    has_records: bool,
}

#[derive(Clone, Debug)]
struct Segment {
    batches: Vec<Batch>,
    largest: Option<Timestamp>,
    first_written: Timestamp,
    last_written: Timestamp,
}

impl Segment {
    fn offsets(&self) -> Range<i64> {
        self.batches[0].offsets.start..self.batches[self.batches.len() - 1].offsets.end
    }

    /// Without timestamps, retention goes by the file's last change.
    fn time(&self) -> Timestamp {
        self.largest.unwrap_or(self.last_written)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    segments: Vec<Segment>,
    pub start: i64,
    pub end: i64,
    /// Where each leader epoch but the present one ended.
    pub epoch_ends: Vec<i64>,
    pub offline_until: Timestamp,
}

impl Log {
    pub fn epoch(&self) -> i32 {
        self.epoch_ends.len() as i32
    }

    /// The epoch in which the offset before `next` was written.
    pub fn epoch_before(&self, next: i64) -> i32 {
        self.epoch_ends.iter().filter(|end| **end < next).count() as i32
    }

    pub fn append(
        &mut self,
        count: i64,
        timestamp: Option<Timestamp>,
        has_records: bool,
        now: Timestamp,
        limits: Limits,
    ) {
        let batch = Batch { offsets: self.end..self.end + count, timestamp, has_records };
        self.end += count;
        // The broker rolls by the records' own times, where they have any.
        let has_room = |segment: &&mut Segment| match timestamp.zip(segment.batches[0].timestamp) {
            Some((new, first)) => new - first <= limits.segment,
            None => now - segment.first_written <= limits.segment,
        };
        match self.segments.last_mut().filter(has_room) {
            Some(segment) => {
                (segment.largest, segment.last_written) = (segment.largest.max(timestamp), now);
                segment.batches.push(batch);
            }
            None => self.segments.push(Segment {
                batches: vec![batch],
                largest: timestamp,
                first_written: now,
                last_written: now,
            }),
        }
    }

    fn batches_from(&self, offset: i64) -> impl Iterator<Item = &Batch> {
        let first = self.segments.partition_point(|segment| segment.offsets().end <= offset);
        self.segments[first..]
            .iter()
            .flat_map(|segment| &segment.batches)
            .filter(move |batch| batch.offsets.end > offset)
    }

    /// The records in a range, without markers and gaps.
    pub fn records(&self, range: Range<i64>) -> i64 {
        let batches = self.batches_from(range.start).take_while(|batch| batch.offsets.start < range.end);
        let overlap =
            |batch: &Batch| (batch.offsets.end.min(range.end) - batch.offsets.start.max(range.start)).max(0);
        batches.filter(|batch| batch.has_records).map(overlap).sum()
    }

    pub fn next_record(&self, from: i64) -> Option<i64> {
        self.batches_from(from).find(|batch| batch.has_records).map(|batch| batch.offsets.start.max(from))
    }

    /// The offset after the last of up to `count` records from `from` on.
    pub fn after_reading(&self, from: i64, mut count: i64) -> i64 {
        let mut next = from;
        for batch in self.batches_from(from).filter(|batch| batch.has_records) {
            let first = batch.offsets.start.max(from);
            next = batch.offsets.end.min(first + count);
            count -= next - first;
            if count == 0 {
                break;
            }
        }
        next
    }

    /// ListOffsets by time. As the broker does, it searches only the first segment that seems to have a match.
    pub fn first_from(&self, time: Timestamp) -> Option<FoundRecord> {
        let found = |batch: &Batch| {
            let offset = Offset(batch.offsets.start.max(self.start));
            batch.timestamp.map(|timestamp| FoundRecord { offset, timestamp })
        };
        if time == TimeProbe::NEWEST {
            return self.batches_from(0).filter_map(found).max_by_key(|found| found.timestamp);
        }
        let segment = self.segments.iter().find(|segment| segment.time() >= time)?;
        segment
            .batches
            .iter()
            .filter(|batch| batch.offsets.end > self.start && batch.timestamp >= Some(time))
            .find_map(found)
    }

    /// The least time that retention can go by for the record at `offset`, however segments are cut.
    pub fn written(&self, offset: i64) -> Option<Timestamp> {
        let earlier = self.batches_from(self.start).take_while(|batch| batch.offsets.start <= offset);
        let unstamped = || {
            self.segments
                .iter()
                .find(|segment| segment.offsets().end > offset)
                .map(|segment| segment.first_written)
        };
        earlier.filter_map(|batch| batch.timestamp).max().or_else(unstamped)
    }

    pub fn bytes(&self) -> i64 {
        self.segments.first().map_or(0, |first| (self.end - first.offsets().start) * RECORD_BYTES)
    }

    /// Where the log would start after a retention check, and whether size decided.
    pub fn retained_from(&self, now: Timestamp, limits: Limits) -> (i64, bool) {
        let (mut start, mut by_size) = (self.start, false);
        for segment in &self.segments {
            let is_old = limits.retention.is_some_and(|retention| now - segment.time() > retention);
            if !is_old
                && limits.bytes.is_none_or(|bytes| (self.end - segment.offsets().end) * RECORD_BYTES < bytes)
            {
                break;
            }
            (start, by_size) = (start.max(segment.offsets().end), by_size || !is_old);
        }
        (start, by_size)
    }

    pub fn delete_before(&mut self, start: i64) {
        self.start = start;
        self.segments.retain(|segment| segment.offsets().end > start);
    }

    /// Removes every other batch of the closed segments.
    pub fn compact(&mut self) {
        let closed = self.segments.len().saturating_sub(1);
        for segment in &mut self.segments[..closed] {
            segment
                .batches
                .iter_mut()
                .step_by(2)
                .for_each(|batch| (batch.has_records, batch.timestamp) = (false, None));
        }
    }

    /// Elects a leader whose log ends at `end`.
    pub fn elect(&mut self, end: i64) {
        self.end = end;
        self.segments.retain_mut(|segment| {
            segment.batches.retain_mut(|batch| {
                batch.offsets.end = batch.offsets.end.min(end);
                !batch.offsets.is_empty()
            });
            segment.largest = segment.batches.iter().filter_map(|batch| batch.timestamp).max();
            !segment.batches.is_empty()
        });
        self.epoch_ends.iter_mut().for_each(|old| *old = end.min(*old));
        self.epoch_ends.push(end);
    }
}
