//! Findings in plain words, the same in `check`, on the status page and in the JSON.

mod concerns;
mod quantities;

pub use concerns::*;
pub use quantities::*;
