//! Time lag, and how long retention will spare the oldest unread record.

use crate::assess::facts::Cause;
use crate::assess::partition::SizeHeadroom;
use crate::assess::times::{TimeLag, Wait};
use crate::domain::configs::TopicConfig;
use crate::domain::snapshot::Partition;
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::store::commit::{CommitRow, Observed};
use crate::store::commits::GroupRow;
use crate::store::partitions::PartitionRow;
use crate::store::time_index::Bracket;

/// One commit against its partition's log.
pub struct Standing<'a> {
    /// The next offset that holds something for the consumer.
    pub commit: Offset,
    pub start: Known<Offset>,
    pub end: Known<Offset>,
    pub log: Option<&'a PartitionRow>,
    pub config: &'a Known<TopicConfig>,
    /// The partition in Kafka's own cycle, which is the one that reads sizes.
    pub sized: Known<&'a Partition>,
}

/// The same, with what the index knows of the oldest unread offset that still exists.
pub struct LookedUp<'a> {
    place: Standing<'a>,
    oldest_unread: Known<Option<Offset>>,
    proven: Bracket,
}

impl<'a> Standing<'a> {
    #[inline]
    pub fn looked_up(self) -> LookedUp<'a> {
        let unread = |start| self.end.map(|end| Some(self.commit.max(start)).filter(|offset| *offset < end));
        let oldest_unread = self.start.and_then(unread);
        let proven =
            self.log.zip(oldest_unread.ok().flatten()).map(|(log, offset)| log.index.bracket(offset));
        LookedUp { place: self, oldest_unread, proven: proven.unwrap_or_default() }
    }
}

/// Whether it would make a verdict if the commit's records had waited since before we first saw it.
pub fn may_be_stuck(group: &GroupRow, known: &CommitRow, stall_after: Span, now: Timestamp) -> bool {
    let has_moved_lately = matches!(known.moved, Observed::After(at) if now - at < stall_after);
    group.rhythm.run.is_some()
        && !has_moved_lately
        && known.behind_since.is_some_and(|since| now - since < stall_after)
}

impl LookedUp<'_> {
    pub(in crate::assess) fn time_lag(&self, now: Timestamp, interval: Span) -> TimeLag {
        match (self.age(now, interval), self.proven.earliest) {
            (Ok(age), _) => TimeLag::Is(age),
            (Err(Unknown::Pending), Some(earliest)) => TimeLag::AtMost((now - earliest).max(Span::ZERO)),
            (Err(reason), _) => TimeLag::Unknown(reason),
        }
    }

    fn age(&self, now: Timestamp, interval: Span) -> Known<Span> {
        let Standing { commit, start, end, log, .. } = self.place;
        if commit == end? {
            return Ok(Span::ZERO);
        }
        // The record is gone or never was, and 0 would read as healthy.
        if commit > end? || commit < start? {
            return Err(Unknown::OutOfRange);
        }
        log.ok_or(Unknown::Pending)?.index.age(commit, self.proven, now, interval)
    }

    pub(in crate::assess) fn wait(
        &self,
        lag: TimeLag,
        may_be_stuck: impl FnOnce() -> bool,
        stall_after: Span,
        now: Timestamp,
    ) -> Wait {
        let is_old = match lag {
            TimeLag::Is(lag) => Some(lag >= stall_after),
            TimeLag::AtMost(_) | TimeLag::Unknown(Unknown::Pending) => {
                self.proven.is_before(now - stall_after)
            }
            TimeLag::Unknown(_) => Some(false),
        };
        match is_old {
            Some(true) => Wait::Long,
            None if may_be_stuck() => Wait::InDoubt,
            _ => Wait::Short,
        }
    }

    /// A safe bound: segment rolls and the broker's check interval only make deletion later.
    pub fn time_headroom(&self, now: Timestamp) -> Known<Option<Span>> {
        let retention = self.config().and_then(|config| config.retention_time);
        let Some((offset, retention)) = self.at_risk(retention)? else { return Ok(None) };
        self.time_left(offset, retention, now).map(Some)
    }

    fn time_left(&self, offset: Offset, kept_for: Span, now: Timestamp) -> Known<Span> {
        let written = || self.place.log.ok_or(Unknown::Pending)?.index.written(offset);
        Ok(self.proven.earliest.map_or_else(written, Ok)? + kept_for - now)
    }

    fn config(&self) -> Known<&TopicConfig> {
        self.place.config.as_ref().map_err(|reason| *reason)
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
        let oldest_unread = self.oldest_unread?;
        // With nothing unread, the next record may be written at once.
        let left = |kept_for: Span| {
            oldest_unread.map_or(Ok(kept_for), |offset| self.time_left(offset, kept_for, now))
        };
        let by_time = self.config()?.retention_time?.map(left).transpose()?;
        let by_compaction = self.config()?.tombstone_retention?.map(left).transpose()?;
        if self.config()?.retention_bytes?.is_some() {
            // Neither a size nor a rate that is unknown may pass for no limit.
            if self.config()?.tiered {
                return Err(Unknown::Unsupported);
            }
            self.place.log.and_then(|log| log.write_rate).ok_or(Unknown::Pending)?;
        }
        let from = oldest_unread.unwrap_or(self.place.end?);
        let by_size = self.size_limit()?.map(|limit| self.size_headroom_from(from, limit)).transpose()?;
        Ok([
            by_time.map(|span| (span, Cause::Time)),
            by_size.and_then(|headroom| headroom.time).map(|span| (span, Cause::Size)),
            by_compaction.map(|span| (span, Cause::Compaction)),
        ])
    }

    /// On a tiered topic the limit counts remote segments, whose size no API tells.
    fn size_limit(&self) -> Known<Option<i64>> {
        self.config().and_then(|config| if config.tiered { Ok(None) } else { config.retention_bytes })
    }

    fn size_headroom_from(&self, offset: Offset, limit: i64) -> Known<SizeHeadroom> {
        let partition = self.place.sized?;
        let (size, unread) = (partition.size?.0 as f64, self.place.end?.past(offset) as f64);
        let average = size / partition.end?.past(partition.start?).max(1) as f64;
        let (offset_bytes, unread_bytes) = match partition.new_offset_bytes {
            _ if !(*self.place.config)?.compacted => (average, unread * average),
            // Compaction thins out the old offsets, so the average is too low for the newest.
            Some(new) => {
                let each = average.max(new.get().into());
                (each, size.min(unread * each))
            }
            None if unread == 0.0 || unread * average >= limit as f64 => (average, unread * average),
            // Until it has been seen to grow, all of it may be unread. Past the limit, that says nothing.
            None if size < limit as f64 => (average, size),
            None => return Err(Unknown::Unsupported),
        };
        let bytes = limit.saturating_sub(unread_bytes.ceil() as i64);
        let byte_rate = self.place.log.and_then(|log| log.write_rate).unwrap_or(0.0) * offset_bytes;
        let time = if byte_rate > 0.0 {
            Some(Span::from_seconds(bytes as f64 / byte_rate))
        } else {
            (bytes <= 0).then_some(Span::ZERO)
        };
        Ok(SizeHeadroom { bytes, time })
    }

    /// The oldest unread offset and the limit, unless either is known not to exist.
    fn at_risk<T: Copy>(&self, limit: Known<Option<T>>) -> Known<Option<(Offset, T)>> {
        match (self.oldest_unread, limit) {
            (Ok(None), _) | (_, Ok(None)) => Ok(None),
            (offset, limit) => Ok(offset?.zip(limit?)),
        }
    }
}
