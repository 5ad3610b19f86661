//! What do these partitions of the offsets topic hold from these places on?

use std::time::Duration;

use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use kafka_protocol::protocol::Request;

use super::batches::Place;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::units::PartitionId;
use crate::kafka::wire::error::check_response;
use crate::kafka::wire::question::text;
use crate::kafka::wire::{Connection, Question, WireError};

/// A larger batch still comes whole.
pub const FETCH_BYTES: i32 = 256 << 10;
const READ_COMMITTED: i8 = 1;

pub struct FetchRecords {
    pub places: Vec<(PartitionId, Place)>,
    /// The broker answers once it has this many bytes, or has waited this long.
    pub min_bytes: i32,
    pub wait: Duration,
}

impl Question for FetchRecords {
    type Answer = FetchResponse;
    const API: &'static str = "Fetch";

    async fn ask(&self, connection: &mut Connection) -> Result<FetchResponse, WireError> {
        let api = connection.negotiate(Self::API, FetchRequest::KEY, 4..=12)?;
        let partition = |(id, place): &(PartitionId, Place)| {
            // With it, the broker tells of a cut that the log has since outgrown.
            let epoch = place.epoch.filter(|_| api.version >= 12);
            FetchPartition::default()
                .with_partition(id.0)
                .with_fetch_offset(place.next.0)
                .with_last_fetched_epoch(epoch.map_or(-1, |epoch| epoch.0))
                .with_partition_max_bytes(FETCH_BYTES)
        };
        let topic = FetchTopic::default().with_topic(text(OFFSETS_TOPIC));
        let request = FetchRequest::default()
            .with_isolation_level(READ_COMMITTED)
            .with_min_bytes(self.min_bytes)
            .with_max_bytes(FETCH_BYTES)
            .with_max_wait_ms(self.wait.as_millis() as i32)
            .with_topics(vec![topic.with_partitions(self.places.iter().map(partition).collect())]);
        let response = connection.send(api, request).await?;
        check_response(response.error_code).map(|()| response)
    }
}
