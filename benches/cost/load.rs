//! The reference load, or a multiple of it: 500 topics of 20 partitions, and 500 groups on 5 topics each.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::ops::Range;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{CreateTopicsRequest, OffsetCommitRequest, ProduceRequest};
use kafka_protocol::records::{Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType};

use crate::support::*;

const PARTITIONS: i32 = 20;
const TOPICS_PER_GROUP: usize = 5;
/// Each partition starts with this many records, an hour apart.
const RECORDS: i64 = 20;
/// When busy, each partition gets a record and each group commits this often, as clients do by default.
const ROUND: Duration = Duration::from_secs(5);
const STEPS_PER_ROUND: usize = 10;
/// A broker maps two files for each partition, and Linux allows a process 65,530 maps.
const PARTITIONS_PER_BROKER: usize = 17_000;
/// Kafka's defaults where the tests' differ, but for the replication and the size of the indexes.
pub const SETTINGS: &[&str] = &[
    "background.threads=10",
    "broker.heartbeat.interval.ms=2000",
    "broker.session.timeout.ms=120000",
    "log.index.size.max.bytes=1024",
    "log.retention.check.interval.ms=300000",
    "num.io.threads=8",
    "num.network.threads=3",
    "offsets.retention.check.interval.ms=600000",
    "offsets.topic.num.partitions=50",
    "offsets.topic.replication.factor=1",
];

pub struct Load {
    pub cluster: Cluster,
    /// There are as many groups as topics.
    pub topics: usize,
}

/// Connections to each broker, and who leads and coordinates what.
struct Clients {
    brokers: BTreeMap<String, TcpStream>,
    leaders: Vec<Vec<String>>,
    coordinators: Vec<String>,
}

fn topic_name(index: usize) -> String {
    format!("topic-{index:04}")
}

fn group_name(index: usize) -> String {
    format!("group-{index:04}")
}

impl Load {
    pub fn stage(times: usize) -> Self {
        let (topics, began) = (500 * times, Instant::now());
        let brokers = (topics * PARTITIONS as usize).div_ceil(PARTITIONS_PER_BROKER).max(3);
        let load = Self { cluster: Cluster::start(KRAFT, brokers, SETTINGS), topics };
        for first in (0..topics).step_by(100) {
            let topic = |index| {
                CreatableTopic::default()
                    .with_name(text(&topic_name(index)))
                    .with_num_partitions(PARTITIONS)
                    .with_replication_factor(1)
            };
            let request = CreateTopicsRequest::default()
                .with_topics((first..first + 100).map(topic).collect())
                .with_timeout_ms(25_000);
            let response = call(&load.cluster.any_broker(), 2, &request).unwrap();
            response.topics.iter().for_each(|topic| check(topic.error_code).unwrap());
            load.cluster.commit(&group_name(first), &topic_name(first + 4), &[(0, 0)]);
        }
        let clients = load.clients();
        let history = batch((0..RECORDS).map(|index| (RECORDS - index) as f64 * 3600.0));
        for index in 0..topics {
            clients.produce(index..index + 1, &history);
        }
        for group in 0..topics {
            clients.commit(group, |partition| 1 + (group as i64 * 7 + i64::from(partition)) % (RECORDS - 1));
        }
        println!(
            "{brokers} brokers, {} partitions, {topics} groups, {} commits; staged in {:.0?}",
            topics * PARTITIONS as usize,
            load.commits(),
            began.elapsed()
        );
        load
    }

    pub fn commits(&self) -> usize {
        self.topics * TOPICS_PER_GROUP * PARTITIONS as usize
    }

    fn clients(&self) -> Clients {
        let known = eventually("every topic", || {
            let mut topics = self.cluster.metadata().topics;
            topics.retain(|topic| !topic.is_internal);
            topics.sort_by(|a, b| a.name.cmp(&b.name));
            topics
                .iter_mut()
                .for_each(|topic| topic.partitions.sort_by_key(|partition| partition.partition_index));
            (topics.len() == self.topics).then_some(topics).ok_or(String::new())
        });
        let leaders = known.iter().map(|topic| {
            topic.partitions.iter().map(|one| self.cluster.address(one.leader_id.0 as usize)).collect()
        });
        let addresses = self.cluster.running().map(|id| self.cluster.address(id));
        Clients {
            brokers: addresses
                .map(|address| (address.clone(), TcpStream::connect(address).unwrap()))
                .collect(),
            leaders: leaders.collect(),
            coordinators: (0..self.topics)
                .map(|group| eventually("a coordinator", || self.cluster.coordinator_of(&group_name(group))))
                .collect(),
        }
    }

    /// Writes and commits until it is dropped. The groups stay one to five records behind.
    pub fn traffic(&self) -> Background {
        let (clients, share, began) = (self.clients(), self.topics / STEPS_PER_ROUND, Instant::now());
        let mut step = 0;
        Background::every(Duration::ZERO, move || {
            let (round, first) = (step / STEPS_PER_ROUND, step % STEPS_PER_ROUND * share);
            clients.produce(first..first + share, &batch([0.0]));
            for group in first..first + share {
                clients.commit(group, |_| (RECORDS + round as i64 - 1 - (group % 5) as i64).max(RECORDS - 1));
            }
            step += 1;
            std::thread::sleep(
                (ROUND * step as u32 / STEPS_PER_ROUND as u32).saturating_sub(began.elapsed()),
            );
        })
    }
}

impl Clients {
    fn produce(&self, topics: Range<usize>, records: &Bytes) {
        for (address, stream) in &self.brokers {
            let topic = |index: usize| {
                let led = (0..).zip(&self.leaders[index]).filter(|(_, leader)| *leader == address);
                let data = led.map(|(id, _)| {
                    PartitionProduceData::default().with_index(id).with_records(Some(records.clone()))
                });
                TopicProduceData::default()
                    .with_name(text(&topic_name(index)))
                    .with_partition_data(data.collect())
            };
            let request = ProduceRequest::default()
                .with_acks(1)
                .with_timeout_ms(25_000)
                .with_topic_data(topics.clone().map(topic).collect());
            eventually("a write", || {
                let response = call_on(stream, 8, &request).unwrap();
                response
                    .responses
                    .iter()
                    .flat_map(|topic| &topic.partition_responses)
                    .try_for_each(|one| check(one.error_code))
            });
        }
    }

    fn commit(&self, group: usize, offset: impl Fn(i32) -> i64) {
        let (name, offsets) =
            (group_name(group), (0..PARTITIONS).map(|id| (id, offset(id))).collect::<Vec<_>>());
        let topics = (group..group + TOPICS_PER_GROUP).map(|index| topic_name(index % self.leaders.len()));
        let topics = topics.flat_map(|topic| commit_request(&name, &topic, &offsets).topics).collect();
        let request = OffsetCommitRequest::default().with_group_id(text(&name)).with_topics(topics);
        eventually("a commit", || commit_on(&self.brokers[&self.coordinators[group]], &request));
    }
}

pub fn commit_on(coordinator: &TcpStream, request: &OffsetCommitRequest) -> Result<(), String> {
    let response = call_on(coordinator, 6, request).unwrap();
    response.topics.iter().flat_map(|topic| &topic.partitions).try_for_each(|one| check(one.error_code))
}

/// One batch of records that are so many seconds old.
fn batch(ages: impl IntoIterator<Item = f64>) -> Bytes {
    let record = |(index, age): (i32, f64)| Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: -1,
        producer_id: -1,
        producer_epoch: -1,
        timestamp_type: TimestampType::Creation,
        offset: index.into(),
        sequence: index - 1,
        timestamp: ((now() - age) * 1000.0) as i64,
        key: None,
        value: Some(Bytes::from_static(&[b'x'; 100])),
        headers: Default::default(),
    };
    let (records, mut bytes) = ((0..).zip(ages).map(record).collect::<Vec<_>>(), BytesMut::new());
    RecordBatchEncoder::encode(
        &mut bytes,
        &records,
        &RecordEncodeOptions { version: 2, compression: Compression::None },
    )
    .unwrap();
    bytes.freeze()
}
