//! Where do these logs start and end, and which record is the first from a given time on?

use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;
use kafka_protocol::protocol::Request;

use super::error::check_item;
use super::partitions::Batches;
use super::{Connection, Question, Target, WireError, text};
use crate::model::{FoundRecord, Known, Offset, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetQuery {
    Start,
    /// The high watermark.
    End,
    /// The last stable offset. It cannot share a question with the others.
    Stable,
    From(Timestamp),
}

impl OffsetQuery {
    fn wire_timestamp(self) -> i64 {
        match self {
            Self::Start => -2,
            Self::End | Self::Stable => -1,
            // Negative times would ask for something else.
            Self::From(time) => time.0.max(0),
        }
    }
}

pub struct ListOffsets(pub Vec<Target<OffsetQuery>>);

impl Question for ListOffsets {
    /// In the targets' order; `None` where no record is that recent.
    type Answer = Vec<Known<Option<FoundRecord>>>;
    const API: &'static str = "ListOffsets";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let stable = self.0.iter().any(|target| target.detail == OffsetQuery::Stable);
        let oldest = if stable { 2 } else { 1 };
        let api = connection.negotiate(Self::API, ListOffsetsRequest::KEY, oldest..=9)?;
        let batches = Batches::new(&self.0);
        let topics = batches.build(
            |target| {
                ListOffsetsPartition::default()
                    .with_partition_index(target.partition.0)
                    .with_current_leader_epoch(target.wire_epoch())
                    .with_timestamp(target.detail.wire_timestamp())
            },
            |name, partitions| ListOffsetsTopic::default().with_name(text(name)).with_partitions(partitions),
        );
        let request =
            ListOffsetsRequest::default().with_replica_id((-1).into()).with_isolation_level(stable.into());
        let requests: Vec<_> = topics.into_iter().map(|topics| request.clone().with_topics(topics)).collect();
        let mut answers = batches.answers();
        connection
            .send_all(api, requests, |response| {
                answers.file(
                    response
                        .topics
                        .iter()
                        .map(|topic| (topic.name.as_str(), topic.partitions.iter().map(read))),
                );
            })
            .await?;
        Ok(answers.values)
    }
}

fn read(partition: &ListOffsetsPartitionResponse) -> (i32, Known<Option<FoundRecord>>) {
    let timestamp = Timestamp(partition.timestamp);
    let found = Offset::from_wire(partition.offset).map(|offset| FoundRecord { offset, timestamp });
    (partition.partition_index, check_item(partition.error_code).map(|()| found))
}
