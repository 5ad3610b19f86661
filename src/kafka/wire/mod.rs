//! Questions to brokers, one file each, and the connections that carry them.

mod brokers;
mod configs;
mod connection;
mod describe_groups;
mod epoch_ends;
mod error;
mod handshake;
mod link;
mod list_groups;
mod list_offsets;
mod log_dirs;
mod metadata;
mod offset_fetch;
mod partitions;
mod share_offsets;
mod streams_groups;
mod unread;
mod versions;

use std::future::Future;

use kafka_protocol::protocol::{Encodable, StrBytes};

pub use brokers::Brokers;
pub use configs::{DescribeBroker, DescribeTopics};
pub use connection::Connection;
pub use describe_groups::{DescribeClassicGroups, DescribeConsumerGroups, Described};
pub use epoch_ends::EpochEnds;
pub use error::WireError;
pub use list_groups::ListGroups;
pub use list_offsets::{ListOffsets, OffsetQuery};
pub use log_dirs::LogSizes;
pub use metadata::Metadata;
pub use offset_fetch::FetchCommits;
pub use partitions::Target;
pub use share_offsets::ShareOffsets;
pub use streams_groups::DescribeStreamsGroups;
pub use unread::FirstUnread;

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

/// Request bodies in the layout of `version`, to be sent as another version or API that shares it.
fn encoded<R: Encodable>(requests: Vec<R>, version: i16) -> Result<Vec<Vec<u8>>, WireError> {
    let encode = |request: R| {
        let mut body = Vec::new();
        request.encode(&mut body, version).map(|()| body).map_err(WireError::malformed)
    };
    requests.into_iter().map(encode).collect()
}
