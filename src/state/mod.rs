//! The store on disk. `docs/state.md` describes the format.

mod directory;
mod file;
mod format;
mod load;
mod save;
#[cfg(test)]
mod tests;

pub use directory::{StateDir, path, read_only};
pub use file::StateError;
#[cfg(test)]
pub use file::reopened;
