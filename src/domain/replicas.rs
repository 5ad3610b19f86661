//! A partition's brokers. A cluster has few distinct lists, which its partitions share.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use crate::domain::units::BrokerId;

/// Boxed again, which halves the pointer that each partition has several of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replicas(Arc<Box<[BrokerId]>>);

impl Default for Replicas {
    fn default() -> Self {
        static NONE: LazyLock<Replicas> = LazyLock::new(|| Replicas::from([]));
        NONE.clone()
    }
}

impl Deref for Replicas {
    type Target = [BrokerId];

    fn deref(&self) -> &[BrokerId] {
        &self.0
    }
}

impl<T: Into<Box<[BrokerId]>>> From<T> for Replicas {
    fn from(brokers: T) -> Self {
        Self(Arc::new(brokers.into()))
    }
}

impl FromIterator<BrokerId> for Replicas {
    fn from_iter<I: IntoIterator<Item = BrokerId>>(brokers: I) -> Self {
        Self(Arc::new(brokers.into_iter().collect()))
    }
}
