//! Which partitions are being moved to other brokers? And who is the controller, which knows that?

use kafka_protocol::messages::{ListPartitionReassignmentsRequest, MetadataRequest};
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{WireError, check_response};
use super::question::Question;
use crate::domain::names::TopicPartition;
use crate::domain::units::{BrokerId, PartitionId};

/// With KRaft it is any broker, which passes the question on.
pub struct WhoControls;

impl Question for WhoControls {
    type Answer = Option<BrokerId>;
    const API: &'static str = "Metadata";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, MetadataRequest::KEY, 1..=13)?;
        let response = connection.send(api, MetadataRequest::default().with_topics(Some(Vec::new()))).await?;
        check_response(response.error_code)?;
        Ok(BrokerId::from_wire(response.controller_id.0))
    }
}

pub struct Reassignments;

impl Question for Reassignments {
    type Answer = Vec<TopicPartition>;
    const API: &'static str = "ListPartitionReassignments";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, ListPartitionReassignmentsRequest::KEY, 0..=0)?;
        let of_all_topics = ListPartitionReassignmentsRequest::default().with_topics(None);
        let response = connection.send(api, of_all_topics).await?;
        check_response(response.error_code)?;
        let mut moving = Vec::new();
        for topic in &response.topics {
            let name = topic.name.as_str().into();
            let ids = topic.partitions.iter().map(|partition| PartitionId(partition.partition_index));
            moving.extend(ids.map(|id| TopicPartition::new(&name, id)));
        }
        moving.sort();
        moving.dedup();
        Ok(moving)
    }
}
