//! The metrics: one catalogue, a text writer for the large families, and the scrape's body.

mod catalogue;
mod deflate;
mod draft;
mod exposition;
mod families;
mod metric;
mod own;
#[cfg(target_os = "linux")]
mod process;
#[cfg(test)]
mod tests;
mod writer;

pub use exposition::{Rendered, scrape};
pub use own::{ClusterMetrics, ProcessMetrics};
