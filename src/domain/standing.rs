//! A group as it is read around a write: its members, and each commit with all that it carries.

use std::collections::BTreeMap;

use crate::domain::entries::Entry;
use crate::domain::ledger::GroupLedger;
use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::snapshot::{Generation, Protocol};
use crate::domain::units::{Epoch, Offset, Span, Timestamp};
use crate::domain::unknown::Known;

/// A hold that runs out is worse than none: a commit that was not renewed then goes as soon as its
/// consumer stops. So it lasts ten years, and is released on purpose.
pub const HOLD: Span = Span::hours(24 * 3650);

pub type Standings = BTreeMap<GroupKey, Known<Standing>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub protocol: Protocol,
    /// Its coordinator's.
    pub generation: Option<Generation>,
    pub members: usize,
    /// When its last member left, if the offsets topic tells.
    pub left_at: Option<Timestamp>,
    /// An open transaction has offsets for it. Those partitions are missing from `commits`.
    pub in_transaction: bool,
    /// Whether its coordinator offers a request that carries a retention time.
    pub can_hold: bool,
    pub commits: BTreeMap<TopicPartition, Stored>,
}

impl Standing {
    /// A group without members and commits. One that does not exist reads the same.
    pub fn vacant(protocol: Protocol) -> Self {
        Self {
            can_hold: protocol != Protocol::Zookeeper,
            protocol,
            generation: None,
            members: 0,
            left_at: None,
            in_transaction: false,
            commits: BTreeMap::new(),
        }
    }

    /// Whether retention runs from when its last member left, so that no commit restarts it.
    pub fn expires_from_leaving(&self) -> bool {
        matches!(self.protocol, Protocol::Classic | Protocol::Other(_))
            && self.generation.is_none_or(|generation| generation >= Generation::WhenEmpty)
    }

    /// Adds what no API tells. The ledger must have been read up to where the log ended a moment ago.
    pub fn stamp(&mut self, ledger: &GroupLedger) {
        self.left_at = ledger.rhythm.last_alive();
        for (at, stored) in &mut self.commits {
            let entry = ledger.commits.get(&at.topic).and_then(|commits| commits.get(at.partition));
            stored.stamp = entry.filter(|entry| entry.record.offset == stored.value.offset).map(Stamp::from);
        }
    }
}

/// What a client commits for one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitValue {
    pub offset: Offset,
    pub epoch: Option<Epoch>,
    pub metadata: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    pub value: CommitValue,
    /// `None` where the offsets topic cannot be read up to this commit.
    pub stamp: Option<Stamp>,
}

impl Stored {
    pub fn is_held(&self) -> Option<bool> {
        self.stamp.map(Stamp::is_hold)
    }
}

/// The times that the broker keeps with a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub committed_at: Timestamp,
    /// When it was first committed at this offset.
    pub since: Timestamp,
    /// The offset that it had until then.
    pub replaced: Option<Offset>,
    pub expires_at: Option<Timestamp>,
}

impl Stamp {
    pub fn is_hold(self) -> bool {
        // A broker may read its clock once for each of the two times.
        self.expires_at.is_some_and(|at| at - self.committed_at >= HOLD - Span::hours(1))
    }
}

impl From<Entry> for Stamp {
    fn from(entry: Entry) -> Self {
        Self {
            committed_at: entry.record.committed_at,
            since: entry.since,
            replaced: entry.replaced(),
            expires_at: entry.record.expires_at,
        }
    }
}
