//! How many bytes do logs take on this broker's disks, and how many are free?
//!
//! The reply can list every replica on the broker, so it is summed as it is read.

use bytes::Bytes;
use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::protocol::Request;

use super::connection::{Connection, encoded};
use super::error::{WireError, check_response};
use super::partitions::Target;
use super::question::{Question, text};
use crate::domain::disks::Directory;
use crate::domain::ledger::FastMap;
use crate::domain::names::TopicName;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::reader::{Read, Reader};

const API: &str = "DescribeLogDirs";
/// Redpanda lists what it has uploaded as one more directory.
const REMOTE: &str = "remote://";

/// The sizes of these partitions.
pub struct LogSizes(pub Vec<Target<()>>);

impl Question for LogSizes {
    type Answer = Vec<Known<i64>>;
    const API: &'static str = API;

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        Ok(describe(connection, &self.0, false).await?.sizes)
    }
}

pub struct LogDirs {
    pub targets: Vec<Target<()>>,
    /// Also asks for the sums over all that the broker has.
    pub with_sums: bool,
}

pub struct Usage {
    /// In the targets' order.
    pub sizes: Vec<Known<i64>>,
    pub sums: Option<Sums>,
}

#[derive(Default)]
pub struct Sums {
    pub directories: Vec<Directory>,
    /// A topic is here once for each directory that has some of it.
    pub topics: Vec<TopicSum>,
}

pub struct TopicSum {
    pub topic: TopicName,
    pub replicas: usize,
    pub bytes: i64,
}

impl Question for LogDirs {
    type Answer = Usage;
    const API: &'static str = API;

    async fn ask(&self, connection: &mut Connection) -> Result<Usage, WireError> {
        describe(connection, &self.targets, self.with_sums).await
    }
}

async fn describe(
    connection: &mut Connection,
    targets: &[Target<()>],
    all: bool,
) -> Result<Usage, WireError> {
    let api = connection.negotiate(API, DescribeLogDirsRequest::KEY, 0..=4)?;
    let topic = |run: &[Target<()>]| {
        let ids = run.iter().map(|target| target.partition.0).collect();
        DescribableLogDirTopic::default().with_topic(text(&run[0].topic)).with_partitions(ids)
    };
    let named = (!all).then(|| targets.chunk_by(|a, b| a.topic == b.topic).map(topic).collect());
    // `kafka-protocol` lacks version 0, which is laid out as version 1.
    let bodies = encoded(vec![DescribeLogDirsRequest::default().with_topics(named)], api.version.max(1))?;
    let mut reply = Bytes::new();
    let keep = |body| {
        reply = body;
        Ok(())
    };
    connection.exchange(api, api.version >= 2, bodies, keep).await?;
    let usage = read(&reply, api.version, targets)?;
    Ok(Usage { sums: usage.sums.filter(|_| all), ..usage })
}

fn read(reply: &[u8], version: i16, targets: &[Target<()>]) -> Result<Usage, WireError> {
    let mut reader = Reader::new(reply).flexible(version >= 2);
    let _throttle_time = reader.i32()?;
    if version >= 3 {
        check_response(reader.i16()?)?;
    }
    let places = targets.iter().enumerate().map(|(at, target)| ((&*target.topic, target.partition.0), at));
    let mut tally = Tally {
        places: places.collect(),
        sizes: vec![Err(Unknown::BrokerError); targets.len()],
        sums: Sums::default(),
        has_empty_remote: false,
    };
    reader.structs(|reader| tally.directory(reader, version))?;
    // Before version 3, Kafka refuses with no directories, and Redpanda with a remote one that is empty.
    if tally.sums.directories.is_empty() || tally.has_empty_remote {
        return Err(WireError::Refused(ResponseError::ClusterAuthorizationFailed));
    }
    Ok(Usage { sizes: tally.sizes, sums: Some(tally.sums) })
}

struct Tally<'a> {
    places: FastMap<(&'a str, i32), usize>,
    sizes: Vec<Known<i64>>,
    sums: Sums,
    has_empty_remote: bool,
}

impl<'a> Tally<'a> {
    fn directory(&mut self, reader: &mut Reader<'a>, version: i16) -> Read<()> {
        let (error_code, path) = (reader.i16()?, reader.string()?);
        let is_local = !path.starts_with(REMOTE);
        let topics = reader.structs(|reader| self.topic(reader, is_local))?;
        let mut space = || -> Read<_> {
            Ok(if version >= 4 { Some(reader.i64()?).filter(|bytes| *bytes >= 0) } else { None })
        };
        let (capacity, free) = (space()?, space()?);
        self.has_empty_remote |= !is_local && topics.is_empty();
        let size = (error_code == 0).then(|| topics.into_iter().fold(0, i64::saturating_add));
        self.sums.directories.extend(is_local.then(|| Directory { path: path.into(), size, capacity, free }));
        Ok(())
    }

    /// Gives the bytes that the topic takes in the directory.
    fn topic(&mut self, reader: &mut Reader<'a>, is_local: bool) -> Read<i64> {
        let name = reader.string()?;
        let (mut sum, mut taken) = (TopicSum { topic: name.into(), replicas: 0, bytes: 0 }, 0_i64);
        reader.structs(|log| {
            let (partition, size, _lag) = (log.i32()?, log.i64()?.max(0), log.i64()?);
            // A "future" log is a copy on its way to another directory.
            let is_future = log.i8()? != 0;
            taken = taken.saturating_add(size);
            if is_local && !is_future {
                (sum.replicas, sum.bytes) = (sum.replicas + 1, sum.bytes.saturating_add(size));
                self.places.get(&(name, partition)).into_iter().for_each(|at| self.sizes[*at] = Ok(size));
            }
            Ok(())
        })?;
        self.sums.topics.extend((sum.replicas > 0).then_some(sum));
        Ok(taken)
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::DescribeLogDirsResponse;
    use kafka_protocol::messages::describe_log_dirs_response::*;

    use super::*;
    use crate::domain::units::PartitionId;

    /// With partition 0 of `t`, if it has a size.
    fn directory(path: &str, size: Option<i64>, is_future: bool) -> DescribeLogDirsResult {
        let log = |size| {
            DescribeLogDirsPartition::default().with_partition_size(size).with_is_future_key(is_future)
        };
        let topic =
            |size| DescribeLogDirsTopic::default().with_name(text("t")).with_partitions(vec![log(size)]);
        DescribeLogDirsResult::default()
            .with_log_dir(text(path))
            .with_topics(size.map(topic).into_iter().collect())
    }

    fn usage(directories: Vec<DescribeLogDirsResult>) -> Result<Usage, WireError> {
        let reply = encoded(vec![DescribeLogDirsResponse::default().with_results(directories)], 2).unwrap();
        let target = Target { topic: "t".into(), partition: PartitionId(0), leader_epoch: None, detail: () };
        read(&reply[0], 2, &[target])
    }

    #[test]
    fn a_future_copy_takes_disk_and_a_remote_one_does_not() {
        let Usage { sizes, sums } = usage(vec![
            directory("/a", Some(100), false),
            directory("/b", Some(40), true),
            directory("/c", None, false).with_error_code(ResponseError::KafkaStorageError.code()),
            directory("remote://bucket", Some(9000), false),
        ])
        .unwrap();
        let Sums { directories, topics } = sums.unwrap();
        assert_eq!(sizes, [Ok(100)]);
        assert_eq!(directories.iter().map(|one| one.size).collect::<Vec<_>>(), [Some(100), Some(40), None]);
        assert_eq!(topics.iter().map(|sum| (sum.replicas, sum.bytes)).collect::<Vec<_>>(), [(1, 100)]);
    }

    #[test]
    fn a_refusal_without_an_error_code_is_no_empty_disk() {
        for reply in [vec![], vec![directory("/a", None, false), directory("remote://", None, false)]] {
            assert_eq!(usage(reply).err().map(|error| error.reason()), Some(Unknown::Denied));
        }
    }
}
