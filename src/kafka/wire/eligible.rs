//! Which replicas outside the ISR can still lead these topics' partitions without a loss (KIP-966)?

use kafka_protocol::messages::DescribeTopicPartitionsRequest;
use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::describe_topic_partitions_response::DescribeTopicPartitionsResponsePartition;
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::WireError;
use super::question::{Question, text};
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::snapshot::SafeLeaders;
use crate::domain::units::{BrokerId, PartitionId};

pub struct EligibleLeaders(pub Vec<TopicName>);

impl Question for EligibleLeaders {
    type Answer = SafeLeaders;
    const API: &'static str = "DescribeTopicPartitions";

    async fn ask(&self, connection: &mut Connection) -> Result<SafeLeaders, WireError> {
        let api = connection.negotiate(Self::API, DescribeTopicPartitionsRequest::KEY, 0..=0)?;
        let topics = self.0.iter().map(|name| TopicRequest::default().with_name(text(name)));
        let request = DescribeTopicPartitionsRequest::default().with_topics(topics.collect());
        let (mut found, mut cursor) = (SafeLeaders::new(), None);
        loop {
            let page = connection.send(api, request.clone().with_cursor(cursor)).await?;
            for topic in &page.topics {
                let Some(name) = topic.name.as_ref().map(|name| TopicName::from(name.as_str())) else {
                    continue;
                };
                for partition in &topic.partitions {
                    let at = || TopicPartition::new(&name, PartitionId(partition.partition_index));
                    found.extend(safe_leaders(partition).map(|ids| (at(), ids)));
                }
            }
            let Some(next) = page.next_cursor else { return Ok(found) };
            cursor = Some(
                Cursor::default().with_topic_name(next.topic_name).with_partition_index(next.partition_index),
            );
        }
    }
}

/// `None` where the ISR says it all.
fn safe_leaders(partition: &DescribeTopicPartitionsResponsePartition) -> Option<Vec<BrokerId>> {
    let eligible = partition.eligible_leader_replicas.as_ref().filter(|ids| !ids.is_empty());
    // With neither, the controller waits for the last leader, which it keeps in this field.
    let last_leader = partition.last_known_elr.as_ref().filter(|ids| !ids.is_empty());
    let others = eligible.or(last_leader.filter(|_| partition.isr_nodes.is_empty()))?;
    Some(partition.isr_nodes.iter().chain(others).map(|id| BrokerId(id.0)).collect())
}
