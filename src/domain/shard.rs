//! Which part of a cluster this process watches.

use crate::domain::names::GroupName;
use crate::domain::placement::Placement;
use crate::domain::units::PartitionId;

/// Kafka's default. It splits the groups that are in ZooKeeper, or whose offsets topic is hidden.
const DEFAULT_OFFSETS_PARTITIONS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
    offsets_partitions: usize,
    placement: Placement,
}

impl Default for Shard {
    /// The whole cluster.
    fn default() -> Self {
        Self {
            index: 0,
            count: 1,
            offsets_partitions: DEFAULT_OFFSETS_PARTITIONS,
            placement: Placement::Kafka,
        }
    }
}

impl Shard {
    /// `None` unless `index` is below `count`.
    pub fn new(index: usize, count: usize) -> Option<Self> {
        (index < count).then_some(Self { index, count, ..Self::default() })
    }

    /// The same shard of a cluster whose offsets topic has that many partitions.
    pub fn with_offsets_partitions(self, offsets_partitions: usize, placement: Placement) -> Self {
        Self { offsets_partitions: offsets_partitions.max(1), placement, ..self }
    }

    /// The index and the count, unless it is the whole cluster.
    pub fn place(self) -> Option<(usize, usize)> {
        (!self.is_whole()).then_some((self.index, self.count))
    }

    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// The first shard reports what is cluster-wide.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    pub fn has_offsets_partition(self, partition: PartitionId) -> bool {
        partition.index() % self.count == self.index
    }

    pub fn has_group(self, name: &GroupName) -> bool {
        self.is_whole()
            || self
                .placement
                .partition(name, self.offsets_partitions)
                .is_some_and(|id| self.has_offsets_partition(id))
    }

    /// Shards of different releases must agree, so the hash is a fixed one.
    pub fn has_topic(self, name: &str) -> bool {
        self.is_whole() || crc32fast::hash(name.as_bytes()) as usize % self.count == self.index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_shards() {
        let shards = || (0..3).map(|index| Shard::new(index, 3).unwrap());
        // The CRC-32 of these digits is 0xCBF43926, and Java's hash of the word is 99162322.
        assert_eq!(
            shards().map(|shard| shard.has_topic("123456789")).collect::<Vec<_>>(),
            [false, false, true]
        );
        assert_eq!(
            shards().map(|shard| shard.has_group(&"hello".into())).collect::<Vec<_>>(),
            [false, true, false]
        );
        assert_eq!(Shard::new(3, 3), None);
    }
}
