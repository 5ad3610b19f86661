//! Committing for a group from outside. Nothing that polls may use this folder.

pub mod commit;
pub mod coordinators;
pub mod rejoin;
pub mod stable_commits;
