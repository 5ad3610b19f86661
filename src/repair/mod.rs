//! Holding, releasing and restoring offsets: plan, guard, apply, verify.
//!
//! It has no I/O and no clock. The commands, the daemon and the simulation each give it a `Site`.

pub mod apply;
pub mod file;
pub mod guard;
pub mod hold;
pub mod plan;
pub mod protect;
pub mod restore;
pub mod site;
#[cfg(test)]
mod tests;
pub mod verify;
