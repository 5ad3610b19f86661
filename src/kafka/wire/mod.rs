//! Questions to brokers, one file each, and the connections that carry them.

mod brokers;
mod configs;
mod connection;
mod describe_groups;
mod eligible;
mod epoch_ends;
pub(super) mod error;
mod handshake;
mod link;
mod list_groups;
mod list_offsets;
mod log_dirs;
mod metadata;
mod offset_fetch;
mod pace;
mod partitions;
pub(super) mod question;
mod reassignments;
mod share_offsets;
mod streams_groups;
#[cfg(test)]
mod tests;
mod throttle;
mod unread;
pub(super) mod versions;

pub use brokers::Brokers;
pub use configs::{DescribeBroker, DescribeTopics};
pub use connection::Connection;
pub use describe_groups::{DescribeClassicGroups, DescribeConsumerGroups, Described};
pub use eligible::EligibleLeaders;
pub use epoch_ends::EpochEnds;
pub use error::{NoBroker, WireError};
pub use link::{Aside, Dialer};
pub use list_groups::ListGroups;
pub use list_offsets::{ListOffsets, OffsetQuery};
pub use log_dirs::{LogDirs, LogSizes, Sums, Usage};
pub use metadata::Metadata;
pub use offset_fetch::FetchCommits;
pub use pace::Tier;
pub use partitions::Target;
pub use question::Question;
pub use reassignments::{Reassignments, WhoControls};
pub use share_offsets::ShareOffsets;
pub use streams_groups::DescribeStreamsGroups;
pub use unread::FirstUnread;
