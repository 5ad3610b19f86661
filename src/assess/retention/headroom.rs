//! Time lag, and how long retention will spare the oldest unread record.

use crate::assess::facts::{Cause, SizeHeadroom};
use crate::domain::configs::TopicConfig;
use crate::domain::snapshot::Partition;
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::store::partitions::PartitionRow;

/// One commit against its partition's log.
pub struct Standing<'a> {
    /// The next offset that holds something for the consumer.
    pub commit: Offset,
    pub start: Known<Offset>,
    pub end: Known<Offset>,
    pub log: Option<&'a PartitionRow>,
    pub config: Known<TopicConfig>,
    /// The partition in Kafka's own cycle, which is the one that reads sizes.
    pub sized: Known<&'a Partition>,
}

impl Standing<'_> {
    /// The oldest unread offset that still exists.
    fn oldest_unread(&self) -> Known<Option<Offset>> {
        let (start, end) = (self.start?, self.end?);
        Ok(Some(self.commit.max(start)).filter(|offset| *offset < end))
    }

    pub fn time_lag(&self, now: Timestamp, interval: Span) -> Known<Span> {
        let end = self.end?;
        if self.commit == end {
            return Ok(Span::ZERO);
        }
        // The record is gone or never was, and 0 would read as healthy.
        if self.commit > end || self.commit < self.start? {
            return Err(Unknown::OutOfRange);
        }
        self.log.ok_or(Unknown::Pending)?.index.age(self.commit, now, interval)
    }

    /// A safe bound: segment rolls and the broker's check interval only make deletion later.
    pub fn time_headroom(&self, now: Timestamp) -> Known<Option<Span>> {
        let retention = self.config.and_then(|config| config.retention_time);
        let Some((offset, retention)) = self.at_risk(retention)? else { return Ok(None) };
        self.time_left(offset, retention, now).map(Some)
    }

    fn time_left(&self, offset: Offset, kept_for: Span, now: Timestamp) -> Known<Span> {
        Ok(self.log.ok_or(Unknown::Pending)?.index.written(offset)? + kept_for - now)
    }

    /// An estimate: it takes the unread offsets to be of the log's average size.
    pub fn size_headroom(&self) -> Known<Option<SizeHeadroom>> {
        self.at_risk(self.size_limit())?
            .map(|(offset, limit)| self.size_headroom_from(offset, limit))
            .transpose()
    }

    /// If the consumer stopped now, the time until age would first cost it a record, and size, and
    /// compaction a tombstone.
    pub fn downtime(&self, now: Timestamp) -> Known<[Option<(Span, Cause)>; 3]> {
        let oldest_unread = self.oldest_unread()?;
        // With nothing unread, the next record may be written at once.
        let left = |kept_for: Span| {
            oldest_unread.map_or(Ok(kept_for), |offset| self.time_left(offset, kept_for, now))
        };
        let by_time = self.config?.retention_time?.map(left).transpose()?;
        let by_compaction = self.config?.tombstone_retention?.map(left).transpose()?;
        if self.config?.retention_bytes?.is_some() {
            // Neither a size nor a rate that is unknown may pass for no limit.
            if self.config?.tiered {
                return Err(Unknown::Unsupported);
            }
            self.log.and_then(|log| log.write_rate).ok_or(Unknown::Pending)?;
        }
        let from = oldest_unread.unwrap_or(self.end?);
        let by_size = self.size_limit()?.map(|limit| self.size_headroom_from(from, limit)).transpose()?;
        Ok([
            by_time.map(|span| (span, Cause::Time)),
            by_size.and_then(|headroom| headroom.time).map(|span| (span, Cause::Size)),
            by_compaction.map(|span| (span, Cause::Compaction)),
        ])
    }

    /// On a tiered topic the limit counts remote segments, whose size no API tells.
    fn size_limit(&self) -> Known<Option<i64>> {
        self.config.and_then(|config| if config.tiered { Ok(None) } else { config.retention_bytes })
    }

    fn size_headroom_from(&self, offset: Offset, limit: i64) -> Known<SizeHeadroom> {
        let partition = self.sized?;
        let offset_bytes = partition.size? as f64 / partition.end?.past(partition.start?).max(1) as f64;
        let bytes = limit.saturating_sub((self.end?.past(offset) as f64 * offset_bytes).ceil() as i64);
        let byte_rate = self.log.and_then(|log| log.write_rate).unwrap_or(0.0) * offset_bytes;
        let time = if byte_rate > 0.0 {
            Some(Span::from_seconds(bytes as f64 / byte_rate))
        } else {
            (bytes <= 0).then_some(Span::ZERO)
        };
        Ok(SizeHeadroom { bytes, time })
    }

    /// The oldest unread offset and the limit, unless either is known not to exist.
    fn at_risk<T: Copy>(&self, limit: Known<Option<T>>) -> Known<Option<(Offset, T)>> {
        match (self.oldest_unread(), limit) {
            (Ok(None), _) | (_, Ok(None)) => Ok(None),
            (offset, limit) => Ok(offset?.zip(limit?)),
        }
    }
}
