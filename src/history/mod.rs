//! Where commits and logs stood, and what happened to each group. `docs/history.md` describes it.

mod archive;
mod capture;
mod chronicle;
pub mod course;
pub mod error;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod pack;
pub mod past;
pub mod recorder;
pub mod reshard;
pub mod segment;
#[cfg(test)]
pub mod tests;
mod thin;
pub mod timeline;
mod told;
