//! The only way from the program to the code that changes a cluster.

mod command;
mod cuts;
mod error;
mod keep;
pub mod protect;
mod replay;
mod restore;
mod retention;
pub mod site;
mod undo;

pub use command::run;
