//! Where do these logs start and end, and which record is the first from a given time on?

use bytes::BufMut;
use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;
use kafka_protocol::protocol::Request;

use super::connection::{Api, Connection, put_string};
use super::error::{WireError, check_item};
use super::partitions::{Batches, Target};
use super::question::{Question, text};
use crate::domain::units::{Offset, Timestamp};
use crate::domain::unknown::Known;
use crate::domain::wanted::FoundRecord;
use crate::kafka::reader::Reader;

/// Replica ids with a special meaning.
const CONSUMER: i32 = -1;
const DEBUGGING_CLIENT: i32 = -2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetQuery {
    Start,
    /// The high watermark.
    End,
    /// The last stable offset. Like the next, it cannot share a question with other queries.
    Stable,
    /// The log end offset, with the records that are not replicated yet.
    LogEnd,
    From(Timestamp),
    /// The record with the largest timestamp. It cannot share a question either.
    Newest,
}

impl OffsetQuery {
    fn wire_timestamp(self) -> i64 {
        match self {
            Self::Start => -2,
            Self::End | Self::Stable | Self::LogEnd => -1,
            Self::Newest => -3,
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
        let query = self.0.first().map(|target| target.detail);
        let stable = query == Some(OffsetQuery::Stable);
        let asker = if query == Some(OffsetQuery::LogEnd) { DEBUGGING_CLIENT } else { CONSUMER };
        let oldest = match query {
            Some(OffsetQuery::Newest) => 7,
            Some(OffsetQuery::Stable) => 2,
            Some(OffsetQuery::From(_)) => 1,
            _ => 0,
        };
        let api = connection.negotiate(Self::API, ListOffsetsRequest::KEY, oldest..=9)?;
        let batches = Batches::new(&self.0);
        if api.version == 0 {
            return ask_version_0(connection, api, &batches, asker).await;
        }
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
            ListOffsetsRequest::default().with_replica_id(asker.into()).with_isolation_level(stable.into());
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

/// For brokers before 0.10.1. `kafka-protocol` lacks this version.
async fn ask_version_0(
    connection: &mut Connection,
    api: Api,
    batches: &Batches<'_, OffsetQuery>,
    asker: i32,
) -> Result<Vec<Known<Option<FoundRecord>>>, WireError> {
    let topics = batches.build(
        |target| (target.partition.0, target.detail.wire_timestamp()),
        |name, partitions| {
            let mut topic = Vec::new();
            put_string(&mut topic, name);
            topic.put_u32(partitions.len() as u32);
            for (partition, time) in partitions {
                let at_most_offsets = 1;
                topic.put_i32(partition);
                topic.put_i64(time);
                topic.put_i32(at_most_offsets);
            }
            topic
        },
    );
    let body = |topics: Vec<Vec<u8>>| {
        [&asker.to_be_bytes(), &(topics.len() as u32).to_be_bytes(), topics.concat().as_slice()].concat()
    };
    let mut answers = batches.answers();
    let read = |reply: bytes::Bytes| {
        let partition = |reader: &mut Reader<'_>| {
            let (partition, error_code, offsets) = (reader.i32()?, reader.i16()?, reader.array(Reader::i64)?);
            let offset = offsets.first().copied().and_then(Offset::from_wire);
            Ok((
                partition,
                check_item(error_code)
                    .map(|()| offset.map(|offset| FoundRecord { offset, timestamp: Timestamp(-1) })),
            ))
        };
        answers.file(Reader::new(&reply).array(|topic| Ok((topic.string()?, topic.array(partition)?)))?);
        Ok(())
    };
    connection.exchange(api, false, topics.into_iter().map(body).collect(), read).await?;
    Ok(answers.values)
}
