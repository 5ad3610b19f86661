//! What have these groups committed?

use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopic};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};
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

/// A group can have thousands of commits, so this bounds the size of a response.
const MAX_GROUPS_PER_REQUEST: usize = 200;

pub struct FetchCommits<'a> {
    pub groups: Vec<GroupName>,
    /// The topics to name to a broker that cannot be asked for all.
    pub likely_topics: &'a Expected,
    pub topics: &'a Topics,
    pub filter: &'a NameFilter,
}

/// The layouts before and from version 8 have the same fields in different types.
macro_rules! read_commits {
    ($question:expr, $holder:expr) => {
        check_item($holder.error_code).and_then(|()| {
            $question.collect($holder.topics.iter().map(|topic| {
                let rows = topic.partitions.iter().map(|row| Row {
                    partition: row.partition_index,
                    offset: row.committed_offset,
                    epoch: row.committed_leader_epoch,
                    error_code: row.error_code,
                });
                (topic.name.as_str(), rows)
            }))
        })
    };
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
            let read = |response: OffsetFetchResponse| {
                answer.extend(
                    response
                        .groups
                        .iter()
                        .map(|group| (group.group_id.as_str().into(), read_commits!(self, group))),
                );
            };
            connection.send_all(api, requests, read).await?;
        } else {
            let request = |name: &GroupName| {
                OffsetFetchRequest::default()
                    .with_group_id(text(name))
                    .with_topics((api.version < 2).then(|| self.named_topics(name)))
            };
            let requests: Vec<_> = self.groups.iter().map(request).collect();
            let mut names = self.groups.iter().cloned();
            let read = |response: OffsetFetchResponse| {
                answer.extend(names.next().map(|name| (name, read_commits!(self, response))));
            };
            connection.send_all(api, requests, read).await?;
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

    fn collect<'r>(
        &self,
        topics: impl Iterator<Item = (&'r str, impl Iterator<Item = Row>)>,
    ) -> Known<Commits> {
        let mut commits = Commits::new();
        for (topic, rows) in topics {
            let Some(name) = self.selected(topic) else { continue };
            let of_topic = commits.entry(name).or_default();
            of_topic.reserve_exact(rows.size_hint().0);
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
