//! A position's commits, packed. Those that were made together have their times and deadlines in
//! common, so these are kept once. A report shares the rows with the store, and so does the next
//! cycle if nothing has changed.

use std::sync::Arc;

use crate::domain::expiry::Expiry;
use crate::domain::snapshot::Commit;
use crate::domain::units::{PartitionId, Timestamp};
use crate::store::commit::{Ahead, CommitRow, Divergence, Observed};

/// A row is compared with this many of the latest distinct ones, which bounds the work.
const LOOK_BACK: usize = 8;

/// In partition order.
#[derive(Clone, Debug, Default)]
pub struct CommitRows {
    own: Arc<[Own]>,
    common: Arc<[Common]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(Rust, packed)]
struct Own {
    commit: Commit,
    step: u32,
    pace: f32,
    ahead: Ahead,
    /// Its place in `common`.
    common: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Common {
    moved: Observed,
    first_seen: Timestamp,
    behind_since: Option<Timestamp>,
    divergence: Divergence,
    is_stale: bool,
    known_overtaken: bool,
    known_cut: bool,
    expiry: Expiry,
    if_stopped: Expiry,
}

impl CommitRows {
    pub fn len(&self) -> usize {
        self.own.len()
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty()
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = CommitRow> + Clone {
        self.own.iter().map(|own| self.unpack(own))
    }

    #[inline]
    pub fn get(&self, partition: PartitionId) -> Option<CommitRow> {
        let at = partition.find_in(&self.own, |own| own.commit.partition).ok()?;
        Some(self.unpack(&self.own[at]))
    }

    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> {
        self.own.iter().map(|own| own.commit.partition)
    }

    pub fn has(&self, partition: PartitionId) -> bool {
        partition.find_in(&self.own, |own| own.commit.partition).is_ok()
    }

    /// The same rows, in the memory of `other` as far as they equal those.
    pub fn sharing(self, other: &Self) -> Self {
        Self {
            own: if self.own == other.own { Arc::clone(&other.own) } else { self.own },
            common: if self.common == other.common { Arc::clone(&other.common) } else { self.common },
        }
    }

    #[inline(always)]
    fn unpack(&self, own: &Own) -> CommitRow {
        let common = &self.common[own.common as usize];
        CommitRow {
            commit: own.commit,
            step: own.step,
            pace: own.pace,
            ahead: own.ahead,
            moved: common.moved,
            first_seen: common.first_seen,
            behind_since: common.behind_since,
            divergence: common.divergence,
            is_stale: common.is_stale,
            known_overtaken: common.known_overtaken,
            known_cut: common.known_cut,
            expiry: common.expiry,
            if_stopped: common.if_stopped,
        }
    }
}

impl FromIterator<CommitRow> for CommitRows {
    fn from_iter<I: IntoIterator<Item = CommitRow>>(rows: I) -> Self {
        let mut distinct: Vec<Common> = Vec::new();
        let pack = |row: CommitRow| {
            let common = Common {
                moved: row.moved,
                first_seen: row.first_seen,
                behind_since: row.behind_since,
                divergence: row.divergence,
                is_stale: row.is_stale,
                known_overtaken: row.known_overtaken,
                known_cut: row.known_cut,
                expiry: row.expiry,
                if_stopped: row.if_stopped,
            };
            let known = (0..distinct.len()).rev().take(LOOK_BACK).find(|at| distinct[*at] == common);
            let at = known.unwrap_or_else(|| {
                distinct.push(common);
                distinct.len() - 1
            });
            Own { commit: row.commit, step: row.step, pace: row.pace, ahead: row.ahead, common: at as u32 }
        };
        let own = rows.into_iter().map(pack).collect();
        Self { own, common: distinct.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::units::Offset;

    fn row(partition: i32, seen: i64) -> CommitRow {
        let commit = Commit { partition: PartitionId(partition), offset: Offset(seen * 7), epoch: None };
        CommitRow::new(commit, Observed::After(Timestamp(seen)), Timestamp(seen))
    }

    #[test]
    fn rows_come_back_as_they_went_in() {
        let rows: Vec<_> = (0..100).map(|at| row(at * 2, i64::from(at % 11))).collect();
        let packed: CommitRows = rows.iter().copied().collect();
        assert_eq!(packed.iter().collect::<Vec<_>>(), rows);
        assert_eq!((packed.get(PartitionId(40)), packed.get(PartitionId(41))), (Some(rows[20]), None));
    }

    #[test]
    fn commits_that_were_made_together_take_under_40_bytes_each_and_none_again() {
        let pack = || (0..100).map(|at| row(at, i64::from(at % 2))).collect::<CommitRows>();
        let first = pack();
        assert!(size_of_val(&*first.own) + size_of_val(&*first.common) < 4000);
        let second = pack().sharing(&first);
        assert!(Arc::ptr_eq(&first.own, &second.own) && Arc::ptr_eq(&first.common, &second.common));
    }
}
