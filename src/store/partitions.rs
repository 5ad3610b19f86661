//! The table of partitions: for each topic, one row for each partition, indexed by its id.

use uuid::Uuid;

use crate::domain::incident::{Cut, LogIncident};
use crate::domain::replicas::Replicas;
use crate::domain::snapshot::Partition;
use crate::domain::units::{BrokerId, Epoch, Offset, Timestamp};
use crate::store::time_index::TimeIndex;

#[derive(Clone, Debug, Default)]
pub struct TopicRow {
    pub id: Option<Uuid>,
    pub partitions: Vec<PartitionRow>,
    /// Since when the topic has been known to be deleted.
    pub missing_since: Option<Timestamp>,
    /// When it was found to be a new topic of the same name.
    pub recreated_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct PartitionRow {
    /// The last reading that was believed.
    pub last: Option<LogSample>,
    /// The end in the reading before that.
    pub previous_end: Option<Offset>,
    /// What moved the start between those two.
    pub deleted_by: Deleter,
    /// Whether every poll since `last` could read the log.
    pub unbroken: bool,
    pub replicas: Replicas,
    /// The last ISR that had a member.
    pub isr: Replicas,
    /// Whether, since `last`, the ISR was replaced by replicas that were all outside it.
    pub isr_replaced: bool,
    /// Offsets written per second, smoothed.
    pub write_rate: Option<f64>,
    pub index: TimeIndex,
    /// Most logs have none, so it is kept apart.
    pub upsets: Option<Box<Upsets>>,
}

/// What elections and losses have left of a log's past.
#[derive(Clone, Debug, Default)]
pub struct Upsets {
    /// Where earlier epochs ended. The answers hold while the epoch of `last` does.
    pub epoch_ends: Vec<(Epoch, Option<Offset>)>,
    /// The latest truncation, and when it was noticed.
    pub cut: Option<(Cut, Timestamp)>,
    pub incidents: Vec<LogIncident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogSample {
    pub start: Offset,
    pub end: Offset,
    pub leader: Option<BrokerId>,
    pub epoch: Option<Epoch>,
    /// The start of the cycle that read it.
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deleter {
    /// The records were old enough for `retention.ms`.
    Age,
    /// No limit was near, so somebody asked for it.
    Request,
    #[default]
    Unknown,
}

impl PartitionRow {
    pub fn start(&self) -> Option<Offset> {
        self.last.map(|last| last.start)
    }

    pub fn epoch_ends(&self) -> &[(Epoch, Option<Offset>)] {
        self.upsets.as_ref().map_or(&[], |upsets| &upsets.epoch_ends)
    }

    pub fn cut(&self) -> Option<(Cut, Timestamp)> {
        self.upsets.as_ref()?.cut
    }

    pub fn incidents(&self) -> &[LogIncident] {
        self.upsets.as_ref().map_or(&[], |upsets| &upsets.incidents)
    }

    /// The truncation, if it was noticed after `time`. A group with no such time is newer than any cut.
    pub fn cut_since(&self, time: Option<Timestamp>) -> Option<Cut> {
        self.cut().filter(|(_, noticed)| time.is_some_and(|time| *noticed > time)).map(|(cut, _)| cut)
    }

    /// Where `epoch` ended, if that was asked under the partition's present epoch.
    pub fn epoch_end(&self, epoch: Epoch, partition: &Partition) -> Option<Option<Offset>> {
        self.last.filter(|last| last.epoch == partition.epoch)?;
        self.epoch_ends().iter().find(|(known, _)| *known == epoch).map(|(_, end)| *end)
    }
}
