//! Is there a record for a consumer from these offsets on, or only what transactions left behind?
//!
//! Only batch headers are read. Payloads are neither decompressed, kept nor logged.

use std::collections::BTreeSet;

use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{WireError, check_item};
use super::partitions::{Batches, Target};
use super::question::{Question, text};
use crate::domain::units::Offset;
use crate::domain::unknown::Known;
use crate::domain::wanted::Unread;
use crate::kafka::reader::{Read, Reader};

/// Brokers exceed these only to send a response's first batch whole.
const PARTITION_BYTES: i32 = 16 << 10;
const RESPONSE_BYTES: i32 = 1 << 20;
const READ_COMMITTED: i8 = 1;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;

pub struct FirstUnread(pub Vec<Target<Offset>>);

impl Question for FirstUnread {
    type Answer = Vec<Known<Unread>>;
    const API: &'static str = "Fetch";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let Ok(api) = connection.negotiate(Self::API, FetchRequest::KEY, 4..=12) else {
            // A broker this old has no transactions.
            return Ok(self.0.iter().map(|target| Ok(Unread::RecordAt(target.detail))).collect());
        };
        let batches = Batches::new(&self.0);
        let topics = batches.build(
            |target| {
                FetchPartition::default()
                    .with_partition(target.partition.0)
                    .with_current_leader_epoch(target.wire_epoch())
                    .with_fetch_offset(target.detail.0)
                    .with_partition_max_bytes(PARTITION_BYTES)
            },
            |name, partitions| FetchTopic::default().with_topic(text(name)).with_partitions(partitions),
        );
        // By default a request neither waits nor opens a session.
        let request =
            FetchRequest::default().with_isolation_level(READ_COMMITTED).with_max_bytes(RESPONSE_BYTES);
        let requests: Vec<_> = topics.into_iter().map(|topics| request.clone().with_topics(topics)).collect();
        let read = |data: &PartitionData| {
            (data.partition_index, check_item(data.error_code).map(|()| headers(data)))
        };
        let mut answers = batches.answers();
        connection
            .send_all(api, requests, |response| {
                answers.file(
                    response
                        .responses
                        .iter()
                        .map(|topic| (topic.topic.as_str(), topic.partitions.iter().map(read))),
                );
            })
            .await?;
        Ok(answers
            .values
            .into_iter()
            .zip(&self.0)
            .map(|(batches, target)| Ok(first_unread(&batches?, target.detail)))
            .collect())
    }
}

#[derive(Clone, Copy, Debug)]
struct Batch {
    first: Offset,
    next: Offset,
    is_delivered: bool,
}

fn first_unread(batches: &[Batch], from: Offset) -> Unread {
    match batches.iter().find(|batch| batch.is_delivered && batch.next > from) {
        Some(batch) => Unread::RecordAt(batch.first.max(from)),
        None => Unread::NothingBefore(batches.last().map_or(from, |batch| batch.next.max(from))),
    }
}

fn headers(data: &PartitionData) -> Vec<Batch> {
    let mut aborted: Vec<(i64, i64)> =
        data.aborted_transactions.iter().flatten().map(|one| (one.first_offset, one.producer_id.0)).collect();
    let mut aborting = BTreeSet::new();
    let mut reader = Reader::new(data.records.as_deref().unwrap_or_default());
    let mut next_batch = || -> Read<Batch> {
        let (first, length) = (reader.i64()?, reader.i32()?);
        // The last batch may be cut short; its header is enough.
        let mut header = Reader::new(reader.take_up_to(usize::try_from(length).unwrap_or(0)));
        let (_epoch_or_checksum, magic) = (header.i32()?, header.i8()?);
        if magic < 2 {
            return Ok(Batch { first: Offset(0), next: Offset(first.saturating_add(1)), is_delivered: true });
        }
        let (_checksum, attributes, last_delta) = (header.i32()?, header.i16()?, header.i32()?);
        let (_timestamps, producer) = (header.take(16)?, header.i64()?);
        let (_epoch_and_sequence, records) = (header.take(6)?, header.i32()?);
        let last = first.saturating_add(last_delta.into());
        aborting.extend(aborted.extract_if(.., |(from, _)| *from <= last).map(|(_, producer)| producer));
        let is_marker = attributes & CONTROL != 0;
        let is_aborted = attributes & TRANSACTIONAL != 0 && aborting.contains(&producer);
        if is_marker {
            aborting.remove(&producer);
        }
        Ok(Batch {
            first: Offset(first),
            next: Offset(last.saturating_add(1)),
            is_delivered: !is_marker && !is_aborted && records > 0,
        })
    };
    std::iter::from_fn(|| next_batch().ok()).collect()
}
