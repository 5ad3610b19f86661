//! What have these groups committed?

use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopic};
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{WireError, check_item};
use super::question::{Question, text};
use crate::domain::filter::NameFilter;
use crate::domain::names::{GroupName, TopicName};
use crate::domain::snapshot::{Commit, Commits, Topics};
use crate::domain::units::{Epoch, Offset, PartitionId};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::Expected;
use crate::kafka::reader::{Read, Reader};

/// A group can have thousands of commits, so this bounds the size of a response.
const MAX_GROUPS_PER_REQUEST: usize = 200;

pub struct FetchCommits<'a> {
    pub groups: Vec<GroupName>,
    /// The topics to name to a broker that cannot be asked for all.
    pub likely_topics: &'a Expected,
    pub topics: &'a Topics,
    pub filter: &'a NameFilter,
}

struct Row {
    partition: i32,
    offset: i64,
    epoch: i32,
    error_code: i16,
}

impl Question for FetchCommits<'_> {
    type Answer = Vec<(GroupName, Known<Commits>)>;
    const API: &'static str = "OffsetFetch";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, OffsetFetchRequest::KEY, 1..=9)?;
        let mut answer = Vec::new();
        if api.version >= 8 {
            let requests: Vec<_> = self.groups.chunks(MAX_GROUPS_PER_REQUEST).map(batched_request).collect();
            let read = |reader: &mut Reader<'_>| {
                let _throttle_time = reader.i32()?;
                answer.extend(
                    reader.structs(|group| Ok((group.string()?.into(), self.read(group, api.version)?)))?,
                );
                Ok(())
            };
            connection.read_all(api, requests, read).await?;
        } else {
            let request = |name: &GroupName| {
                OffsetFetchRequest::default()
                    .with_group_id(text(name))
                    .with_topics((api.version < 2).then(|| self.named_topics(name)))
            };
            let requests: Vec<_> = self.groups.iter().map(request).collect();
            let mut names = self.groups.iter().cloned();
            let read = |reader: &mut Reader<'_>| {
                let _throttle_time = reader.only_if(api.version >= 3, Reader::i32)?;
                answer.extend(names.next().zip(Some(self.read(reader, api.version)?)));
                Ok(())
            };
            connection.read_all(api, requests, read).await?;
        }
        Ok(answer)
    }
}

fn batched_request(groups: &[GroupName]) -> OffsetFetchRequest {
    let all_topics_of =
        |name: &GroupName| OffsetFetchRequestGroup::default().with_group_id(text(name)).with_topics(None);
    OffsetFetchRequest::default().with_groups(groups.iter().map(all_topics_of).collect())
}

impl FetchCommits<'_> {
    fn named_topics(&self, group: &GroupName) -> Vec<OffsetFetchRequestTopic> {
        let every_partition = |name: &TopicName| {
            let partitions = self.topics.get(name)?.numbered().map(|(id, _)| id.0).collect();
            Some(OffsetFetchRequestTopic::default().with_name(text(name)).with_partition_indexes(partitions))
        };
        self.likely_topics.get(group).into_iter().flatten().filter_map(every_partition).collect()
    }

    /// One group's commits.
    fn read(&self, reader: &mut Reader<'_>, version: i16) -> Read<Known<Commits>> {
        let row = |reader: &mut Reader<'_>| {
            let (partition, offset) = (reader.i32()?, reader.i64()?);
            let epoch = reader.only_if(version >= 5, Reader::i32)?.unwrap_or(-1);
            let _metadata = reader.opaque_string()?;
            Ok(Row { partition, offset, epoch, error_code: reader.i16()? })
        };
        let topics = reader.structs(|topic| Ok((topic.string()?, topic.structs(row)?)))?;
        let error_code = reader.only_if(version >= 2, Reader::i16)?.unwrap_or(0);
        Ok(check_item(error_code).and_then(|()| self.collect(topics)))
    }

    fn collect(&self, topics: Vec<(&str, Vec<Row>)>) -> Known<Commits> {
        let mut commits = Commits::new();
        for (topic, rows) in topics {
            let Some(name) = self.selected(topic) else { continue };
            let of_topic = commits.entry(name).or_default();
            of_topic.reserve_exact(rows.len());
            for row in rows {
                match check_item(row.error_code) {
                    Ok(()) => {}
                    Err(Unknown::Denied | Unknown::NoTopic) => continue,
                    // Leaving the row out would make the partition look uncommitted.
                    Err(reason) => return Err(reason),
                }
                if let (Some(partition), Some(offset)) =
                    (PartitionId::from_wire(row.partition), Offset::from_wire(row.offset))
                {
                    of_topic.push(Commit { partition, offset, epoch: Epoch::from_wire(row.epoch) });
                }
            }
            of_topic.sort_unstable_by_key(|commit| commit.partition);
            of_topic.dedup_by_key(|commit| commit.partition);
        }
        commits.retain(|_, of_topic| !of_topic.is_empty());
        Ok(commits)
    }

    /// The topic's name, shared with the metadata where possible, if it passes the filter.
    fn selected(&self, topic: &str) -> Option<TopicName> {
        match self.topics.get_key_value(topic) {
            Some((name, known)) => known.selected.then(|| name.clone()),
            None => self.filter.keeps(topic).then(|| topic.into()),
        }
    }
}
