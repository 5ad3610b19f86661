//! The retention that would save unread records, and what it would cost in disk.

#[cfg(test)]
mod tests;

use crate::domain::configs::TopicConfig;
use crate::domain::snapshot::Partition;
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::FoundRecord;

/// A shorter stretch of a log says little about its rate.
const RATE_WINDOW: Span = Span::minutes(5);
/// Sizes are estimates, so a limit is to have this much room over them.
const SIZE_MARGIN: f64 = 1.25;
const MIB: f64 = (1 << 20) as f64;

/// A topic's new limits. `None` leaves one as it is; none is ever lowered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Raise {
    pub time: Option<Span>,
    pub bytes: Option<i64>,
}

/// For a verdict, whose command is a label and must not change with each poll: `retention` doubled
/// until a third of it remains for a record that has `left` under the present one.
pub fn doubled(retention: Span, left: Span) -> Raise {
    let mut time = Span(retention.0.max(1)).scaled(2.0);
    while time.scaled(2.0 / 3.0) < retention - left && time < Span(i64::MAX) {
        time = time + time;
    }
    Raise { time: Some(time), bytes: None }
}

/// One partition, and the stopped groups' place in it.
#[derive(Clone, Debug)]
pub struct Log {
    pub partition: Partition,
    /// The lowest of their commits, if they have any here.
    pub commit: Option<Offset>,
    /// The timestamp of its first record.
    pub began: Known<Timestamp>,
    /// Retention takes the record at the commit to be no older than this.
    pub unread_since: Known<Timestamp>,
}

impl Log {
    /// The oldest unread offset that still exists.
    pub fn oldest_unread(&self) -> Known<Option<Offset>> {
        let Some(commit) = self.commit else { return Ok(None) };
        let (start, end) = (self.partition.start?, self.partition.end?);
        Ok(Some(commit.max(start)).filter(|offset| *offset < end))
    }

    fn length(&self) -> Known<i64> {
        Ok(self.partition.end?.past(self.partition.start?))
    }

    /// The time over which the records that it has were written.
    fn stretch(&self, now: Timestamp) -> Known<Span> {
        if self.length()? == 0 { Ok(Span::ZERO) } else { Ok(now - self.began?) }
    }

    fn usage(&self, is_compacted: bool, now: Timestamp) -> Known<Usage> {
        let size = self.partition.size?.0 as f64;
        let unread = self.oldest_unread()?.map_or(Ok(0), |offset| Ok(self.partition.end?.past(offset)))?;
        // Compaction thins out the old offsets, so the unread ones may hold nearly all of the bytes.
        let share =
            if is_compacted && unread > 0 { 1.0 } else { unread as f64 / self.length()?.max(1) as f64 };
        Ok(Usage {
            size,
            rate: size / self.stretch(now)?.max(RATE_WINDOW).as_seconds(),
            unread: self.commit.and(Some(size * share)),
            replicas: self.partition.replicas.len().max(1) as f64,
        })
    }
}

/// In bytes and seconds, of one replica.
struct Usage {
    size: f64,
    rate: f64,
    /// `None` where the groups have no commit.
    unread: Option<f64>,
    replicas: f64,
}

/// Why a topic's growth cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoRate {
    Unread(Unknown),
    Tiered,
    TooYoung,
}

/// In bytes, over all replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disk {
    pub now: i64,
    pub per_day: i64,
    /// What the topic keeps under the new limits, less what it would under the old.
    pub more: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rescue {
    /// The limits as they are.
    pub time: Option<Span>,
    pub bytes: Option<i64>,
    /// Of the oldest unread record; `None` if nothing is unread.
    pub age: Known<Option<Span>>,
    pub raise: Raise,
    pub disk: Result<Disk, NoRate>,
}

impl Rescue {
    /// A size limit whose effect is unknown does not pass for enough.
    pub fn is_needless(&self) -> bool {
        self.raise == Raise::default() && (self.bytes.is_none() || self.disk.is_ok())
    }
}

/// A new retention is a whole number of these.
fn step(downtime: Span) -> Span {
    if downtime >= Span::hours(24) { Span::hours(1) } else { Span::minutes(1) }
}

/// The limits under which nothing that is unread, or written from now on, is deleted within `downtime`.
pub fn rescue(config: Known<TopicConfig>, logs: &[Log], downtime: Span, now: Timestamp) -> Known<Rescue> {
    let config = config?;
    let (time, bytes) = (config.retention_time?, config.retention_bytes?);
    let ages = || {
        logs.iter().map(|log| match log.oldest_unread()? {
            Some(_) => Ok(Some((now - log.unread_since?).max(Span::ZERO))),
            None => Ok(None),
        })
    };
    let raised_time = time.and_then(|time| {
        // A record of unknown age may be about to go.
        let oldest = ages().filter_map(|age| age.unwrap_or(Some(time))).max().unwrap_or_default();
        let (needed, step) = (oldest + downtime, step(downtime));
        (needed >= time).then(|| Span(needed.0 / step.0 * step.0) + step)
    });
    let usages = usages(config, logs, now);
    let raised_bytes = bytes.zip(usages.as_ref().ok()).and_then(|(bytes, usages)| {
        let at_the_end = |usage: &Usage| Some(usage.unread? + usage.rate * downtime.as_seconds());
        let needed = usages.iter().filter_map(at_the_end).fold(0.0, f64::max) * SIZE_MARGIN;
        (needed > bytes as f64).then(|| ((needed / MIB).ceil() * MIB) as i64)
    });
    let disk = usages.map(|usages| {
        let total = |of: &dyn Fn(&Usage) -> f64| {
            usages.iter().map(|usage| of(usage) * usage.replicas).sum::<f64>().ceil() as i64
        };
        let more = |usage: &Usage| {
            kept(usage, raised_time.or(time), raised_bytes.or(bytes)) - kept(usage, time, bytes)
        };
        Disk {
            now: total(&|usage| usage.size),
            per_day: total(&|usage| usage.rate * Span::hours(24).as_seconds()),
            more: total(&more),
        }
    });
    let age = ages().try_fold(None, |oldest, age: Known<Option<Span>>| Ok(age?.max(oldest)));
    Ok(Rescue { time, bytes, age, raise: Raise { time: raised_time, bytes: raised_bytes }, disk })
}

fn usages(config: TopicConfig, logs: &[Log], now: Timestamp) -> Result<Vec<Usage>, NoRate> {
    if config.tiered {
        return Err(NoRate::Tiered);
    }
    let usages = logs
        .iter()
        .map(|log| log.usage(config.compacted, now))
        .collect::<Known<_>>()
        .map_err(NoRate::Unread)?;
    let has_a_rate = logs.iter().any(|log| log.stretch(now).is_ok_and(|stretch| stretch >= RATE_WINDOW));
    if has_a_rate { Ok(usages) } else { Err(NoRate::TooYoung) }
}

/// The size at which a log settles under the tighter limit. With neither, a raise changes nothing.
fn kept(usage: &Usage, time: Option<Span>, bytes: Option<i64>) -> f64 {
    let by_time = time.map(|time| usage.rate * time.as_seconds());
    by_time.into_iter().chain(bytes.map(|bytes| bytes as f64)).reduce(f64::min).unwrap_or_default()
}

/// Finds the age of a topic's oldest unread record by halving. Only the oldest matters, so a partition
/// is asked no more once it is proven younger than another. Stopping early errs on the safe side.
pub struct AgeSearch {
    /// Some unread record is known to be no younger than this.
    latest: Timestamp,
    precision: Span,
}

impl AgeSearch {
    pub fn new(downtime: Span, now: Timestamp) -> Self {
        Self { latest: now, precision: step(downtime).scaled(0.25) }
    }

    /// The time to look up next, and in which of the logs.
    pub fn next(&self, logs: &[Log]) -> Option<(Timestamp, Vec<usize>)> {
        let since = |log: &Log| log.oldest_unread().ok().flatten().and(log.unread_since.ok());
        let earliest = logs.iter().filter_map(since).min()?;
        let middle = earliest + (self.latest - earliest).scaled(0.5);
        let may_be_older = |at: &usize| since(&logs[*at]).is_some_and(|since| since < middle);
        (self.latest - earliest > self.precision)
            .then(|| (middle, (0..logs.len()).filter(may_be_older).collect()))
    }

    /// Takes in the first record of `log` from the time `asked` on.
    pub fn learn(&mut self, log: &mut Log, asked: Timestamp, found: Known<Option<FoundRecord>>) {
        match (found, log.oldest_unread()) {
            (Ok(Some(found)), Ok(Some(unread))) if found.offset <= unread && found.timestamp >= asked => {
                log.unread_since = Ok(found.timestamp);
            }
            // Without an answer, too, the record may be older.
            _ => self.latest = self.latest.min(asked),
        }
    }
}
