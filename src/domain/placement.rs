//! Which partition of the offsets topic holds a group. Its leader is the group's coordinator.

use xxhash_rust::xxh64::xxh64;

use crate::domain::units::PartitionId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    Kafka,
    Redpanda,
}

impl Placement {
    pub fn of_cluster(id: Option<&str>) -> Self {
        if id.is_some_and(|id| id.starts_with("redpanda.")) { Self::Redpanda } else { Self::Kafka }
    }

    /// `None` where there are no partitions.
    pub fn partition(self, group: &str, partitions: usize) -> Option<PartitionId> {
        let partitions = i32::try_from(partitions).ok().filter(|count| *count > 0)?;
        Some(PartitionId(match self {
            // Kafka's `abs` maps the one value that has no opposite to 0.
            Self::Kafka => java_hash(group).checked_abs().unwrap_or(0) % partitions,
            Self::Redpanda => jump_hash(xxh64(group.as_bytes(), 0), partitions),
        }))
    }
}

fn java_hash(text: &str) -> i32 {
    text.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// Lamping and Veach's consistent hash: the last bucket below `buckets` in a sequence that `key` seeds.
fn jump_hash(mut key: u64, buckets: i32) -> i32 {
    let jumps = std::iter::successors(Some(0_i32), |bucket| {
        key = key.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
        let stride = f64::from(1_u32 << 31) / ((key >> 33) + 1) as f64;
        Some(((f64::from(*bucket) + 1.0) * stride) as i32).filter(|next| *next < buckets)
    });
    jumps.last().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kafka_hashes_as_java_does() {
        let partition = |name| Placement::Kafka.partition(name, 50).unwrap().0;
        assert_eq!(partition("hello"), 99_162_322 % 50);
        // The hash of this word is i32::MIN.
        assert_eq!(partition("polygenelubricants"), 0);
        // Two UTF-16 units: 0xD83D * 31 + 0xDE00.
        assert_eq!(partition("😀"), 1_772_899 % 50);
        assert_eq!(Placement::Kafka.partition("g", 0), None);
    }

    /// The values are those of Redpanda's own `jump_consistent_hash.h`, over the reference XXH64.
    #[test]
    fn redpanda_jumps_from_an_xxhash() {
        let placement = Placement::of_cluster(Some("redpanda.7a1c"));
        let partitions = |name| [1, 16, 1000].map(|count| placement.partition(name, count).unwrap().0);
        assert_eq!(["hello", "billing", "😀"].map(partitions), [[0, 5, 309], [0, 0, 172], [0, 10, 770],]);
        assert_eq!(Placement::of_cluster(Some("lkc-1")), Placement::Kafka);
    }
}
