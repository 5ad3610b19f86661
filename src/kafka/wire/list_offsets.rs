//! Where do these logs start and end, and which record is the first from a given time on?

use bytes::BufMut;
use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::protocol::Request;

use super::connection::{Api, Connection, put_string};
use super::error::{WireError, check_item};
use super::partitions::{Answers, Batches, Target};
use super::question::{Question, text};
use crate::domain::units::{Offset, Timestamp};
use crate::domain::unknown::Known;
use crate::domain::wanted::FoundRecord;
use crate::kafka::reader::{Read, Reader};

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
        let requests = topics.into_iter().map(move |topics| request.clone().with_topics(topics));
        let mut answers = batches.answers();
        connection.read_all(api, requests, |reader| read(reader, api.version, &mut answers)).await?;
        Ok(answers.values)
    }
}

fn read(
    reader: &mut Reader<'_>,
    version: i16,
    answers: &mut Answers<'_, '_, OffsetQuery, Option<FoundRecord>>,
) -> Read<()> {
    let partition = |reader: &mut Reader<'_>| {
        let (partition, error_code) = (reader.i32()?, reader.i16()?);
        let (timestamp, offset) = match version {
            0 => (-1, reader.array(Reader::i64)?.first().copied().unwrap_or(-1)),
            _ => (reader.i64()?, reader.i64()?),
        };
        let _leader_epoch = reader.only_if(version >= 4, Reader::i32)?;
        let found =
            Offset::from_wire(offset).map(|offset| FoundRecord { offset, timestamp: Timestamp(timestamp) });
        Ok((partition, check_item(error_code).map(|()| found)))
    };
    let _throttle_time = reader.only_if(version >= 2, Reader::i32)?;
    answers.file(reader.structs(|topic| Ok((topic.string()?, topic.structs(partition)?)))?);
    Ok(())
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
    let read = |reply: bytes::Bytes| Ok(read(&mut Reader::new(&reply), 0, &mut answers)?);
    connection.exchange(api, false, topics.into_iter().map(body).collect(), read).await?;
    Ok(answers.values)
}
