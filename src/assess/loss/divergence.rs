//! Whether a commit's leader epoch was cut short. That needs no history, and survives regrowth.
//!
//! Some clients commit epoch 0 or a stale one, which looks the same after any clean election. So a
//! cut is believed only with a second sign.

use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::snapshot::Partition;
use crate::domain::units::{Epoch, Offset, Span, Timestamp};
use crate::domain::wanted::{Findings, TimeProbe};
use crate::store::commit::{CommitRow, Divergence};
use crate::store::partitions::PartitionRow;

/// The first record after a cut must be this much newer than the commit. An unclean election takes
/// longer than that, and it allows for producers whose clocks run ahead.
const MARGIN: Span = Span::seconds(3);

pub enum Ruling {
    Is(Divergence),
    NeedsEpochEnd(Epoch),
    NeedsRecord(TimeProbe),
    NeedsConfirmation,
}

pub struct EpochCheck<'a> {
    pub topic: &'a TopicName,
    pub partition: &'a Partition,
    pub log: Option<&'a PartitionRow>,
    pub findings: &'a Findings,
}

impl EpochCheck<'_> {
    /// `before` is the partition's commit in the last poll; `committed_at` comes from the tail.
    pub fn judge(
        &self,
        known: &CommitRow,
        before: Option<&CommitRow>,
        committed_at: impl FnOnce() -> Option<Timestamp>,
    ) -> Ruling {
        let unchanged = Ruling::Is(known.divergence);
        let Some(epoch) =
            known.commit.epoch.filter(|epoch| self.partition.epoch.is_none_or(|current| *epoch < current))
        else {
            return unchanged;
        };
        let Ok(start) = self.partition.start.and_then(|start| self.partition.end.map(|_| start)) else {
            return unchanged;
        };
        if matches!(known.divergence, Divergence::At(_) | Divergence::StaleEpoch) {
            return unchanged;
        }
        let at = TopicPartition::new(self.topic, known.commit.partition);
        let remembered = self.log.and_then(|log| log.epoch_end(epoch, self.partition)).map(Ok);
        let cut = match remembered.or_else(|| self.findings.epoch_ends.get(&(at.clone(), epoch)).copied()) {
            None => return Ruling::NeedsEpochEnd(epoch),
            // Retention drops old epochs, whose end is then given as the log start.
            Some(Ok(Some(cut))) if start < cut && cut < known.commit.offset => cut,
            Some(_) => return unchanged,
        };
        let advanced = |before: &CommitRow| {
            before.commit.epoch == Some(epoch) && (cut..known.commit.offset).contains(&before.commit.offset)
        };
        if before.is_some_and(advanced) {
            return Ruling::Is(Divergence::StaleEpoch);
        }
        self.corroborate(known, at, cut, committed_at())
    }

    fn corroborate(
        &self,
        known: &CommitRow,
        at: TopicPartition,
        cut: Offset,
        committed_at: Option<Timestamp>,
    ) -> Ruling {
        let unchanged = Ruling::Is(known.divergence);
        let confirmed = self.findings.confirmed_ends.get(&at);
        if self.partition.end.is_ok_and(|end| end < known.commit.offset) {
            return match confirmed {
                None => Ruling::NeedsConfirmation,
                Some(Ok(log_end)) if *log_end < known.commit.offset => Ruling::Is(Divergence::At(cut)),
                Some(_) => unchanged,
            };
        }
        let by_commit_time = committed_at.is_some();
        if matches!(known.divergence, Divergence::Uncorroborated { by_commit_time: tried } if tried || !by_commit_time)
        {
            return unchanged;
        }
        // The consumer cannot have read past a record that was written after it committed.
        let probe = TimeProbe { at, time: committed_at.unwrap_or(known.first_seen) + MARGIN };
        match (self.findings.records.get(&probe), confirmed) {
            (None, _) => Ruling::NeedsRecord(probe),
            (Some(Err(_)), _) => unchanged,
            (Some(Ok(found)), _) if found.is_none_or(|found| found.offset != cut) => {
                Ruling::Is(Divergence::Uncorroborated { by_commit_time })
            }
            (_, None) => Ruling::NeedsConfirmation,
            (_, Some(Ok(_))) => Ruling::Is(Divergence::At(cut)),
            (_, Some(Err(_))) => unchanged,
        }
    }
}
