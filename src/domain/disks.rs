//! What the brokers' disks hold, as sums.

use std::collections::BTreeMap;

use crate::domain::names::TopicName;
use crate::domain::units::BrokerId;

/// It has only what is known in full.
#[derive(Clone, Debug, Default)]
pub struct Disks {
    /// The bytes of all replicas of each topic.
    pub topics: BTreeMap<TopicName, i64>,
    pub directories: BTreeMap<BrokerId, Vec<Directory>>,
}

/// One of a broker's `log.dirs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directory {
    pub path: String,
    /// The bytes of its logs. `None` while it is offline.
    pub size: Option<i64>,
    /// Of the volume that it is on. Brokers tell both from 3.3.
    pub capacity: Option<i64>,
    pub free: Option<i64>,
}
