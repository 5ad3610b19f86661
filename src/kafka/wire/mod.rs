//! Questions to brokers, one file each, and the connections that carry them.

mod brokers;
mod configs;
mod connection;
mod describe_groups;
mod error;
mod handshake;
mod link;
mod list_groups;
mod list_offsets;
mod log_dirs;
mod metadata;
mod offset_fetch;
mod partitions;
mod streams_groups;
mod versions;

use std::future::Future;

use kafka_protocol::protocol::StrBytes;

pub use brokers::Brokers;
pub use configs::{DescribeBroker, DescribeTopics};
pub use connection::Connection;
pub use describe_groups::{DescribeClassicGroups, DescribeConsumerGroups, Described};
pub use error::WireError;
pub use list_groups::ListGroups;
pub use list_offsets::{ListOffsets, OffsetQuery};
pub use log_dirs::LogSizes;
pub use metadata::Metadata;
pub use offset_fetch::FetchCommits;
pub use partitions::Target;
pub use streams_groups::DescribeStreamsGroups;

/// Something to ask one broker. It picks versions and splits itself into requests.
pub trait Question: Send + Sync {
    type Answer: Send;
    /// The API's name, as metrics and logs show it.
    const API: &'static str;

    fn ask(
        &self,
        connection: &mut Connection,
    ) -> impl Future<Output = Result<Self::Answer, WireError>> + Send;
}

/// A name as one of `kafka-protocol`'s string types.
fn text<T: From<StrBytes>>(name: &str) -> T {
    StrBytes::from_string(name.to_owned()).into()
}
