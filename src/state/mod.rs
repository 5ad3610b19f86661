//! `Memory` on disk.

#[derive(Debug, thiserror::Error)]
#[error("state.dir: {0}")]
pub struct StateError(String);
