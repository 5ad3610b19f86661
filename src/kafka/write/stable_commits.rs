//! What have these groups committed, with the metadata, and is a transaction about to change it?

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};
use kafka_protocol::protocol::Request;

use crate::domain::names::{GroupName, TopicPartition};
use crate::domain::snapshot::{Protocol, Topics};
use crate::domain::standing::{CommitValue, Standing, Stored};
use crate::domain::units::{Epoch, Offset, PartitionId};
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::wire::error::check_item;
use crate::kafka::wire::question::text;
use crate::kafka::wire::{Connection, Question, WireError};

pub struct StableCommits<'a> {
    pub groups: Vec<GroupName>,
    /// What to name to a broker that cannot be asked for all.
    pub topics: &'a Topics,
}

impl Question for StableCommits<'_> {
    /// In the groups' order, each as if it had no protocol type and no member.
    type Answer = Vec<Known<Standing>>;
    const API: &'static str = "OffsetFetch";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, OffsetFetchRequest::KEY, 1..=7)?;
        let can_hold = connection.can_hold();
        let template = OffsetFetchRequest::default()
            .with_topics((api.version < 2).then(|| self.every_partition()))
            .with_require_stable(api.version >= 7);
        let requests: Vec<_> =
            self.groups.iter().map(|name| template.clone().with_group_id(text(name))).collect();
        let mut answer = Vec::new();
        connection.send_all(api, requests, |response| answer.push(read(&response, can_hold))).await?;
        Ok(answer)
    }
}

impl StableCommits<'_> {
    fn every_partition(&self) -> Vec<OffsetFetchRequestTopic> {
        let named = self.topics.iter().map(|(name, topic)| {
            let partitions = topic.numbered().map(|(id, _)| id.0).collect();
            OffsetFetchRequestTopic::default().with_name(text(name)).with_partition_indexes(partitions)
        });
        named.collect()
    }
}

fn read(response: &OffsetFetchResponse, can_hold: bool) -> Known<Standing> {
    check_item(response.error_code)?;
    let mut standing = Standing { can_hold, ..Standing::vacant(Protocol::Assign) };
    for topic in &response.topics {
        let name = topic.name.as_str().into();
        for row in &topic.partitions {
            if row.error_code == ResponseError::UnstableOffsetCommit.code() {
                standing.in_transaction = true;
                continue;
            }
            match check_item(row.error_code) {
                Err(Unknown::NoTopic) => continue,
                other => other?,
            }
            if let (Some(partition), Some(offset)) =
                (PartitionId::from_wire(row.partition_index), Offset::from_wire(row.committed_offset))
            {
                let value = CommitValue {
                    offset,
                    epoch: Epoch::from_wire(row.committed_leader_epoch),
                    metadata: row.metadata.as_deref().unwrap_or_default().into(),
                };
                standing.commits.insert(TopicPartition::new(&name, partition), Stored { value, stamp: None });
            }
        }
    }
    Ok(standing)
}
