//! `Memory` on disk. `docs/state.md` describes the format.

mod file;
mod store;
#[cfg(test)]
mod tests;
mod v1;

pub use file::StateError;
pub use store::{Store, read_only};
