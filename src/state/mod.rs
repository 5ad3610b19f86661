//! The store on disk. `docs/state.md` describes the format.

mod directory;
mod file;
mod format;
mod inbox;
pub mod journal;
mod load;
pub mod notes;
pub mod offline;
mod save;
pub mod spool;
#[cfg(test)]
mod tests;

pub use directory::{StateDir, path, read_only};
pub use file::StateError;
#[cfg(test)]
pub use file::reopened;
pub use inbox::Inbox;
