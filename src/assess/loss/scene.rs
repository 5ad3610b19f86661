//! What the ways of losing a place are judged against, and what they find.

use crate::assess::activity::Activity;
use crate::assess::expiry::deadline::Expirer;
use crate::assess::inputs::Inputs;
use crate::domain::incident::{IncidentKind, Loss};
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::snapshot::Partition;
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::store::commit::CommitRow;
use crate::store::commits::{GroupRow, Position};
use crate::store::own_writes::OwnWrites;
use crate::store::partitions::{PartitionRow, TopicRow};

/// After a longer gap between polls, a consumer had time to read what has since been deleted.
const MAX_UNSEEN_GAP: Span = Span::minutes(5);
/// From this many offsets, a skip that may be meant, or may be none, is worth a person's time.
pub const LARGE_SKIP: i64 = 1000;

/// One position in one poll.
pub struct Scene<'a> {
    pub inputs: Inputs<'a>,
    pub key: &'a GroupKey,
    pub topic: &'a TopicName,
    pub activity: &'a Activity,
    pub expirer: &'a Expirer<'a>,
    /// The group and the position in the last poll.
    pub group: Option<&'a GroupRow>,
    pub before: Option<&'a Position>,
    pub logs: Option<&'a TopicRow>,
    pub partitions: &'a [Partition],
    pub own_writes: &'a OwnWrites,
    /// Whether the tail has shown every commit that this poll may have seen.
    pub is_tailed: bool,
}

impl<'a> Scene<'a> {
    pub fn partition(&self, id: PartitionId) -> Option<&'a Partition> {
        self.partitions.get(id.index())
    }

    pub fn log(&self, id: PartitionId) -> Option<&'a PartitionRow> {
        self.logs?.partitions.get(id.index())
    }

    pub fn start(&self, id: PartitionId) -> Option<Offset> {
        self.partition(id)?.start.ok().or_else(|| self.log(id)?.start())
    }

    /// Where the log ended in the last poll.
    pub fn previous_end(&self, id: PartitionId) -> Option<Offset> {
        let log = self.log(id)?;
        let last = log.last?;
        if last.at < self.expirer.cycle.started { Some(last.end) } else { log.previous_end }
    }

    /// Where it ended when the group was last read, by the write rate if polls have missed the group since.
    pub fn end_when_read(&self, id: PartitionId) -> Option<Offset> {
        let missed =
            self.assessed_at().map_or(Span::ZERO, |at| self.inputs.now - at - self.inputs.settings.interval);
        let written = self.log(id)?.write_rate.unwrap_or_default() * missed.as_seconds().max(0.0);
        Some(Offset(self.previous_end(id)?.0.saturating_sub(written as i64)))
    }

    /// The commit in the last poll, unless it was about an earlier topic of this name.
    #[inline]
    pub fn commit_before(&self, id: PartitionId) -> Option<CommitRow> {
        self.before?.commit(id).filter(|known| !known.is_stale && !self.is_new_topic())
    }

    /// Whether the topic was found recreated since the group was last read.
    pub fn is_new_topic(&self) -> bool {
        self.logs
            .and_then(|logs| logs.recreated_at)
            .is_some_and(|at| self.assessed_at().map_or(at == self.inputs.now, |assessed| at > assessed))
    }

    /// Whether the commit of the last poll had stood for the group's `stall_after`.
    pub fn has_rested(&self, id: PartitionId) -> bool {
        self.commit_before(id)
            .is_some_and(|before| self.inputs.now - before.resting_since() >= self.activity.window)
    }

    pub fn assessed_at(&self) -> Option<Timestamp> {
        self.group?.assessed_at
    }

    /// Whether the group was last read a short while ago.
    pub fn was_watched(&self) -> bool {
        let longest = MAX_UNSEEN_GAP.max(self.inputs.settings.interval.scaled(4.0));
        self.assessed_at().is_some_and(|at| self.inputs.now - at <= longest)
    }

    pub fn confirmed_end(&self, id: PartitionId) -> Option<Offset> {
        self.inputs.findings.confirmed_end(&TopicPartition::new(self.topic, id))
    }
}

/// A loss on one partition.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub kind: IncidentKind,
    pub loss: Loss,
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// A healthy consumer would have left the same trace.
    Doubtful,
    /// It happened, but needs nobody.
    Slight,
    Harm,
}

impl Found {
    pub fn harm(kind: IncidentKind, partition: PartitionId, commit: Offset, offsets: i64) -> Self {
        Self { kind, loss: Loss::new(partition, commit, offsets, None), weight: Weight::Harm }
    }

    /// Harm if `is_harm`, and else of the lesser weight.
    pub fn or_only(self, lesser: Weight, is_harm: bool) -> Self {
        Self { weight: if is_harm { Weight::Harm } else { lesser }, ..self }
    }
}
