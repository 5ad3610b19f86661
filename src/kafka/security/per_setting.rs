//! Values that are shared across the process.

use std::sync::{Arc, Mutex, PoisonError};

/// One value for all who have equal settings: a cluster's links, its tail, and other clusters.
pub struct PerSetting<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K: Clone + PartialEq, V: Default> PerSetting<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn get(&self, settings: &K) -> Arc<V> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = known.iter().find(|(key, _)| key == settings) {
            return Arc::clone(value);
        }
        let value = Arc::default();
        known.push((settings.clone(), Arc::clone(&value)));
        value
    }
}
