//! Where did these leader epochs end, in the log that the leader has now?

use kafka_protocol::messages::OffsetForLeaderEpochRequest;
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::offset_for_leader_epoch_response::EpochEndOffset;
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{WireError, check_item};
use super::partitions::{Batches, Target};
use super::question::{Question, text};
use crate::domain::units::{Epoch, Offset};
use crate::domain::unknown::Known;

pub struct EpochEnds(pub Vec<Target<Epoch>>);

impl Question for EpochEnds {
    type Answer = Vec<Known<Option<Offset>>>;
    const API: &'static str = "OffsetForLeaderEpoch";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        // Commits carry epochs from 2.1, which is when version 2 came.
        let api = connection.negotiate(Self::API, OffsetForLeaderEpochRequest::KEY, 2..=4)?;
        let batches = Batches::new(&self.0);
        let topics = batches.build(
            |target| {
                OffsetForLeaderPartition::default()
                    .with_partition(target.partition.0)
                    .with_current_leader_epoch(target.wire_epoch())
                    .with_leader_epoch(target.detail.0)
            },
            |name, partitions| {
                OffsetForLeaderTopic::default().with_topic(text(name)).with_partitions(partitions)
            },
        );
        let as_consumer = OffsetForLeaderEpochRequest::default().with_replica_id((-1).into());
        let requests: Vec<_> =
            topics.into_iter().map(|topics| as_consumer.clone().with_topics(topics)).collect();
        let read = |end: &EpochEndOffset| {
            (end.partition, check_item(end.error_code).map(|()| Offset::from_wire(end.end_offset)))
        };
        let mut answers = batches.answers();
        connection
            .send_all(api, requests, |response| {
                answers.file(
                    response
                        .topics
                        .iter()
                        .map(|topic| (topic.topic.as_str(), topic.partitions.iter().map(read))),
                );
            })
            .await?;
        Ok(answers.values)
    }
}
