//! From what was read to what it means. No I/O and no clock: time is an argument.

mod assess;
mod expiry;
mod logs;
mod observe;
mod retention;
mod search;
mod time_index;

pub use assess::{Inputs, Settings, assess};
pub use logs::observe_logs;
pub use search::TimeSearch;

#[cfg(test)]
pub mod tests;
