//! Questions to brokers, one file each, and the connections that carry them.

mod brokers;
mod configs;
mod connection;
mod describe_groups;
mod epoch_ends;
pub(super) mod error;
mod handshake;
mod link;
mod list_groups;
mod list_offsets;
mod log_dirs;
mod metadata;
mod offset_fetch;
mod partitions;
pub(super) mod question;
mod share_offsets;
mod streams_groups;
mod unread;
pub(super) mod versions;

pub use brokers::Brokers;
pub use configs::{DescribeBroker, DescribeTopics};
pub use connection::Connection;
pub use describe_groups::{DescribeClassicGroups, DescribeConsumerGroups, Described};
pub use epoch_ends::EpochEnds;
pub use error::{NoBroker, WireError};
pub use list_groups::ListGroups;
pub use list_offsets::{ListOffsets, OffsetQuery};
pub use log_dirs::LogSizes;
pub use metadata::Metadata;
pub use offset_fetch::FetchCommits;
pub use partitions::Target;
pub use question::Question;
pub use share_offsets::ShareOffsets;
pub use streams_groups::DescribeStreamsGroups;
pub use unread::FirstUnread;
