//! When the broker may delete a commit.

pub mod deadline;
pub mod tailed;
