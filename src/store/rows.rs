//! A position's commits, packed. Those that were made together have their times and deadlines in
//! common, so these are kept once. A report shares the rows with the store, and so does the next
//! cycle if nothing has changed.

use std::sync::Arc;

use crate::domain::expiry::Expiry;
use crate::domain::snapshot::Commit;
use crate::domain::units::{Offset, PartitionId, Timestamp};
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
    /// Its place in `common`.
    common: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Common {
    moved: Observed,
    first_seen: Timestamp,
    behind_since: Option<Timestamp>,
    /// Counted from the commit, which makes it the same for most.
    ahead: Ahead,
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
        self.find(partition).map(|own| self.unpack(own))
    }

    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> {
        self.own.iter().map(|own| own.commit.partition)
    }

    pub fn has(&self, partition: PartitionId) -> bool {
        self.find(partition).is_some()
    }

    #[inline]
    fn find(&self, partition: PartitionId) -> Option<&Own> {
        self.own.get(partition.find_in(&self.own, |own| own.commit.partition).ok()?)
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
            ahead: shifted(common.ahead, own.commit.offset.0),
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

/// It wraps, so that shifting back always gives the same.
#[inline(always)]
fn shifted(ahead: Ahead, by: i64) -> Ahead {
    let shift = |offset: Offset| Offset(offset.0.wrapping_add(by));
    match ahead {
        Ahead::Unchecked => Ahead::Unchecked,
        Ahead::NothingBefore(offset) => Ahead::NothingBefore(shift(offset)),
        Ahead::OneBefore(offset) => Ahead::OneBefore(shift(offset)),
        Ahead::RecordAt(offset) => Ahead::RecordAt(shift(offset)),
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
                ahead: shifted(row.ahead, row.commit.offset.0.wrapping_neg()),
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
            Own { commit: row.commit, step: row.step, pace: row.pace, common: at as u32 }
        };
        let own = rows.into_iter().map(pack).collect();
        Self { own, common: distinct.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(partition: i32, seen: i64) -> CommitRow {
        let commit = Commit { partition: PartitionId(partition), offset: Offset(seen * 7), epoch: None };
        let ahead =
            [Ahead::OneBefore(commit.offset.next()), Ahead::RecordAt(Offset(i64::MIN)), Ahead::Unchecked];
        let row = CommitRow::new(commit, Observed::After(Timestamp(seen)), Timestamp(seen));
        CommitRow { ahead: ahead[seen as usize % 3], ..row }
    }

    #[test]
    fn rows_come_back_as_they_went_in() {
        let rows: Vec<_> = (0..100).map(|at| row(at * 2, i64::from(at % 11))).collect();
        let packed: CommitRows = rows.iter().copied().collect();
        assert_eq!(packed.iter().collect::<Vec<_>>(), rows);
        assert_eq!((packed.get(PartitionId(40)), packed.get(PartitionId(41))), (Some(rows[20]), None));
    }

    #[test]
    fn commits_that_were_made_together_take_under_32_bytes_each_and_none_again() {
        let pack = || (0..100).map(|at| row(at, i64::from(at % 2))).collect::<CommitRows>();
        let first = pack();
        assert!(size_of_val(&*first.own) + size_of_val(&*first.common) < 3200);
        let second = pack().sharing(&first);
        assert!(Arc::ptr_eq(&first.own, &second.own) && Arc::ptr_eq(&first.common, &second.common));
    }
}
