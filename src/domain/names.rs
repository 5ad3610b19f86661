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
