//! The assessment, fed with snapshots that a test makes up and a clock that it moves.

mod expiry;
mod hazards;
pub mod incidents;
mod progress;
mod time;
pub mod world;
