//! Names from a cluster: arbitrary text, cheap to clone.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::spelled::spelled;
use crate::domain::units::PartitionId;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

// Names have no `Display`: whoever prints one has to choose how to escape it.
macro_rules! name {
    ($name:ident) => {
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

name!(GroupName);
name!(TopicName);

impl GroupName {
    /// The partition of the offsets topic that holds this group, by Java's `String.hashCode`.
    pub fn offsets_partition(&self, partitions: usize) -> Option<PartitionId> {
        let hash =
            self.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        // Kafka's `abs` maps the one value that has no opposite to 0.
        let positive = hash.checked_abs().unwrap_or(0);
        positive.checked_rem(i32::try_from(partitions).ok()?).map(PartitionId)
    }
}

spelled! {
    /// Where a group keeps its offsets.
    Storage {
        Kafka = "kafka",
        Zookeeper = "zookeeper",
    }
}

/// One name may be in use in both stores, as two groups.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKey {
    pub name: GroupName,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    pub topic: TopicName,
    pub partition: PartitionId,
}

impl TopicPartition {
    pub fn new(topic: &TopicName, partition: PartitionId) -> Self {
        Self { topic: topic.clone(), partition }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_hash_as_in_java() {
        let partition = |name: &str| GroupName::from(name).offsets_partition(50).unwrap().0;
        assert_eq!(partition("hello"), 99_162_322 % 50);
        // The hash of this word is i32::MIN.
        assert_eq!(partition("polygenelubricants"), 0);
        // Two UTF-16 units: 0xD83D * 31 + 0xDE00.
        assert_eq!(partition("😀"), 1_772_899 % 50);
        assert_eq!(GroupName::from("g").offsets_partition(0), None);
    }
}
