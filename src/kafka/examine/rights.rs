//! Finds out what the principal may do, with requests that change and read nothing.
//!
//! A broker checks rights before it checks that a thing exists or that it is in charge of it.
//! So any broker can be asked, and a made-up name shows whether a right holds for every name.

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Request, StrBytes};

use super::Reached;
use crate::domain::filter::NameFilter;
use crate::domain::names::GroupName;
use crate::kafka::wire::{Connection, ListGroups, Question, WireError};

/// No topic or group has it, and no prefixed ACL is likely to match it.
pub const ANY_NAME: &str = "0-offsetwatch-doctor-asks-for-any-name";
const NAMES_PER_REQUEST: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    DescribeTopic,
    DescribeGroup,
    DescribeTopicConfigs,
    ReadTopic,
    ReadGroup,
    DescribeCluster,
    DescribeClusterConfigs,
}

impl Reached {
    pub async fn groups(&mut self, filter: &NameFilter) -> Result<Vec<GroupName>, WireError> {
        let listed = self.link.ask(&ListGroups { filter }).await?;
        Ok(listed.into_iter().map(|group| group.name).collect())
    }

    /// Those of `names` on which the right is denied. For the cluster's rights, give one broker's id.
    pub async fn denied(&mut self, right: Right, names: &[String]) -> Result<Vec<String>, WireError> {
        let mut denied = Vec::new();
        for names in names.chunks(NAMES_PER_REQUEST) {
            denied.extend(self.link.ask(&Denied { right, names }).await?);
        }
        denied.sort();
        Ok(denied)
    }
}

/// On which of these names is the right denied?
pub struct Denied<'a> {
    pub right: Right,
    pub names: &'a [String],
}

impl Question for Denied<'_> {
    type Answer = Vec<String>;
    const API: &'static str = "Rights";

    async fn ask(&self, connection: &mut Connection) -> Result<Vec<String>, WireError> {
        use ResponseError::{ClusterAuthorizationFailed, GroupAuthorizationFailed, TopicAuthorizationFailed};
        let refusals = [ClusterAuthorizationFailed, GroupAuthorizationFailed, TopicAuthorizationFailed]
            .map(|error| error.code());
        let codes = error_codes(connection, self.right, self.names).await?;
        Ok(codes.into_iter().filter(|(_, code)| refusals.contains(code)).map(|(name, _)| name).collect())
    }
}

async fn error_codes(
    connection: &mut Connection,
    right: Right,
    names: &[String],
) -> Result<Vec<(String, i16)>, WireError> {
    let texts = names.iter().cloned().map(StrBytes::from_string);
    Ok(match right {
        Right::DescribeTopic => {
            let api = connection.negotiate("ListOffsets", ListOffsetsRequest::KEY, 1..=7)?;
            let latest = vec![ListOffsetsPartition::default().with_timestamp(-1)];
            let topics = texts.map(|name| {
                ListOffsetsTopic::default().with_name(name.into()).with_partitions(latest.clone())
            });
            let request =
                ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(topics.collect());
            let topics = connection.send(api, request).await?.topics;
            topics
                .iter()
                .filter_map(|topic| Some((topic.name.to_string(), topic.partitions.first()?.error_code)))
                .collect()
        }
        Right::DescribeGroup => {
            let api = connection.negotiate("DescribeGroups", DescribeGroupsRequest::KEY, 0..=5)?;
            let request = DescribeGroupsRequest::default().with_groups(texts.map(Into::into).collect());
            let groups = connection.send(api, request).await?.groups;
            groups.iter().map(|group| (group.group_id.to_string(), group.error_code)).collect()
        }
        Right::DescribeTopicConfigs | Right::DescribeClusterConfigs => {
            let api = connection.negotiate("DescribeConfigs", DescribeConfigsRequest::KEY, 1..=4)?;
            let (topic, broker) = (2, 4);
            let resource = DescribeConfigsResource::default()
                .with_resource_type(if right == Right::DescribeTopicConfigs { topic } else { broker })
                .with_configuration_keys(Some(vec!["min.insync.replicas".into()]));
            let resources = texts.map(|name| resource.clone().with_resource_name(name));
            let results = connection
                .send(api, DescribeConfigsRequest::default().with_resources(resources.collect()))
                .await?
                .results;
            results.iter().map(|result| (result.resource_name.to_string(), result.error_code)).collect()
        }
        Right::ReadTopic => {
            let api = connection.negotiate("Fetch", FetchRequest::KEY, 4..=12)?;
            let past_any_end =
                vec![FetchPartition::default().with_fetch_offset(i64::MAX).with_partition_max_bytes(1)];
            let topics = texts.map(|name| {
                FetchTopic::default().with_topic(name.into()).with_partitions(past_any_end.clone())
            });
            let topics = connection
                .send(api, FetchRequest::default().with_max_bytes(1).with_topics(topics.collect()))
                .await?
                .responses;
            topics
                .iter()
                .filter_map(|topic| Some((topic.topic.to_string(), topic.partitions.first()?.error_code)))
                .collect()
        }
        Right::ReadGroup => {
            // A heartbeat takes the same right as a commit, and that of an unknown member changes nothing.
            let api = connection.negotiate("Heartbeat", HeartbeatRequest::KEY, 0..=4)?;
            let stranger = HeartbeatRequest::default().with_generation_id(-1).with_member_id(ANY_NAME.into());
            let requests: Vec<_> = texts.map(|name| stranger.clone().with_group_id(name.into())).collect();
            let mut codes = Vec::new();
            connection.send_all(api, requests, |response| codes.push(response.error_code)).await?;
            names.iter().cloned().zip(codes).collect()
        }
        Right::DescribeCluster => {
            let api = connection.negotiate("DescribeLogDirs", DescribeLogDirsRequest::KEY, 1..=4)?;

            let answer =
                connection.send(api, DescribeLogDirsRequest::default().with_topics(Some(Vec::new()))).await?;
            let is_refusal = api.version < 3 && answer.results.is_empty();
            let code =
                if is_refusal { ResponseError::ClusterAuthorizationFailed.code() } else { answer.error_code };
            names.iter().map(|name| (name.clone(), code)).collect()
        }
    })
}
