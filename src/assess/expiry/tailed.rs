//! The ledger's word on one group, as far as it can be trusted.

use crate::domain::entries::{CommitRecord, Entries, Entry};
use crate::domain::ledger::{GroupLedger, Ledger};
use crate::domain::names::GroupName;
use crate::domain::snapshot::{Commit, Cycle};
use crate::domain::units::{Span, Timestamp};

/// A record that differs from the fetched commit must be the newer one. This allows for clock skew.
const CLOCK_SKEW: Span = Span::minutes(1);

/// What the tail can vouch for about one group.
#[derive(Clone, Copy)]
pub struct Tailed<'a> {
    pub group: &'a GroupLedger,
    /// Whether the tail has read all that the cycle saw. If not, times may be too early.
    pub is_current: bool,
}

impl<'a> Tailed<'a> {
    /// Nothing until the group's partition has been replayed to its end.
    pub fn find(ledger: &'a Ledger, cycle: &Cycle, name: &GroupName) -> Option<Self> {
        let next = ledger.cursor(name)?.next;
        Some(Self {
            group: ledger.groups.get(name)?,
            is_current: cycle.offsets_log_end(name).is_some_and(|end| next >= end),
        })
    }

    pub fn topic(&self, topic: &str) -> Option<TailedTopic<'a>> {
        Some(TailedTopic { entries: self.group.commits.get(topic)?, is_current: self.is_current })
    }
}

/// The same, about its commits in one topic.
#[derive(Clone, Copy)]
pub struct TailedTopic<'a> {
    pub entries: &'a Entries,
    pub is_current: bool,
}

impl<'a> TailedTopic<'a> {
    /// The entry of exactly this commit.
    pub fn entry(&self, commit: &Commit) -> Option<Entry> {
        self.entries
            .get(commit.partition)
            .filter(|entry| self.is_current && entry.record.offset == commit.offset)
    }

    /// When exactly this commit was made.
    pub fn commit_time(&self, commit: &Commit) -> Option<Timestamp> {
        Some(self.entry(commit)?.record.committed_at)
    }

    /// The record of a fetched commit, or of a later one.
    pub fn record(&self, commit: &Commit, cycle: &Cycle) -> Option<CommitRecord> {
        let record = self.entries.get(commit.partition)?.record;
        let contradicts = self.is_current
            && record.offset != commit.offset
            && record.committed_at < cycle.started - CLOCK_SKEW;
        (!contradicts).then_some(record)
    }
}
