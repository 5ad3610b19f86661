//! The ledger's rows: one for each commit that the offsets topic holds.

use crate::domain::units::{Offset, PartitionId, Timestamp};

/// A group's commits in one topic, in partition order.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    rows: Box<[Row]>,
    /// One for each row. Empty until one of them has an expiry time, as few do from Kafka 2.1.
    expiries: Box<[Option<Timestamp>]>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Row {
    partition: PartitionId,
    offset: Offset,
    committed_at: Timestamp,
    since: Timestamp,
    step: u32,
    back: u32,
}

impl Entries {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn get(&self, partition: PartitionId) -> Option<Entry> {
        let at = self.find(partition).ok()?;
        let Row { offset, committed_at, since, step, back, .. } = self.rows[at];
        let expires_at = self.expiries.get(at).copied().flatten();
        Some(Entry { record: CommitRecord { offset, committed_at, expires_at }, since, step, back })
    }

    #[inline]
    pub fn set(&mut self, partition: PartitionId, Entry { record, since, step, back }: Entry) {
        let at = self.find(partition).unwrap_or_else(|at| {
            insert(&mut self.rows, at);
            if !self.expiries.is_empty() {
                insert(&mut self.expiries, at);
            }
            at
        });
        let CommitRecord { offset, committed_at, expires_at } = record;
        self.rows[at] = Row { partition, offset, committed_at, since, step, back };
        if expires_at.is_some() && self.expiries.is_empty() {
            self.expiries = vec![None; self.rows.len()].into();
        }
        self.expiries.get_mut(at).into_iter().for_each(|expiry| *expiry = expires_at);
    }

    pub fn remove(&mut self, partition: PartitionId) -> Option<Entry> {
        let (entry, at) = (self.get(partition)?, self.find(partition).ok()?);
        remove(&mut self.rows, at);
        if !self.expiries.is_empty() {
            remove(&mut self.expiries, at);
        }
        Some(entry)
    }

    #[inline]
    fn find(&self, partition: PartitionId) -> Result<usize, usize> {
        partition.find_in(&self.rows, |row| row.partition)
    }
}

/// Doubling would leave a third of the ledger's memory unused.
fn insert<T: Default>(items: &mut Box<[T]>, at: usize) {
    let mut longer = std::mem::take(items).into_vec();
    longer.reserve_exact(1);
    longer.insert(at, T::default());
    *items = longer.into();
}

fn remove<T>(items: &mut Box<[T]>, at: usize) {
    let mut shorter = std::mem::take(items).into_vec();
    shorter.remove(at);
    *items = shorter.into();
}

/// The newest record of one commit, and how the commit came by its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub record: CommitRecord,
    /// When it was first committed at this offset. Many clients repeat a commit that has not moved.
    pub since: Timestamp,
    /// The size of its last step forward, or 0.
    pub step: u32,
    /// The size of its last step if that went back, or 0.
    pub back: u32,
}

impl Entry {
    /// The offset that it had before this one.
    pub fn replaced(&self) -> Option<Offset> {
        let step = i64::from(self.step) - i64::from(self.back);
        (step != 0).then(|| Offset(self.record.offset.0.saturating_sub(step)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitRecord {
    pub offset: Offset,
    pub committed_at: Timestamp,
    /// An expiry time stored with the commit.
    pub expires_at: Option<Timestamp>,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn entries_are_a_map_by_partition(changes in prop::collection::vec((0..6, any::<Option<(u32, Option<i64>)>>()), 0..30)) {
            let (mut entries, mut map) = (Entries::default(), BTreeMap::new());
            for (id, change) in changes {
                let Some((step, expiry)) = change else {
                    prop_assert_eq!(entries.remove(PartitionId(id)), map.remove(&id));
                    continue;
                };
                let record = CommitRecord { offset: Offset(1), committed_at: Timestamp(2), expires_at: expiry.map(Timestamp) };
                let entry = Entry { record, since: Timestamp(3), step, back: 4 };
                entries.set(PartitionId(id), entry);
                map.insert(id, entry);
            }
            for id in 0..6 {
                prop_assert_eq!(entries.get(PartitionId(id)), map.get(&id).copied());
            }
            prop_assert_eq!(entries.is_empty(), map.is_empty());
        }
    }
}
