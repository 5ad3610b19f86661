//! Who is in these classic or KIP-848 groups, and what do they subscribe to and own?

use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, consumer_group_describe_response,
    describe_groups_response,
};
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{WireError, check_item};
use super::question::{Question, text};
use crate::domain::names::GroupName;
use crate::domain::snapshot::{Membership, Owner};
use crate::domain::unknown::Known;
use crate::kafka::consumer_protocol;

pub(super) const MAX_GROUPS_PER_REQUEST: usize = 500;

pub type Described = Vec<(GroupName, Known<Membership>)>;

pub struct DescribeClassicGroups(pub Vec<GroupName>);

impl Question for DescribeClassicGroups {
    type Answer = Described;
    const API: &'static str = "DescribeGroups";

    async fn ask(&self, connection: &mut Connection) -> Result<Described, WireError> {
        let api = connection.negotiate(Self::API, DescribeGroupsRequest::KEY, 0..=5)?;
        let requests = in_batches(&self.0, |ids| DescribeGroupsRequest::default().with_groups(ids));
        let mut described = Vec::new();
        connection
            .send_all(api, requests, |response| {
                described.extend(
                    response.groups.iter().map(|group| (group.group_id.as_str().into(), read_classic(group))),
                );
            })
            .await?;
        Ok(described)
    }
}

fn read_classic(group: &describe_groups_response::DescribedGroup) -> Known<Membership> {
    check_item(group.error_code)?;
    let mut membership =
        Membership::of(&group.group_state, group.members.iter().map(|member| member.member_id.as_str()));
    for member in &group.members {
        // Other protocol types embed other things, and a rebalancing group shows nothing.
        if group.protocol_type.as_str() != "consumer" || !membership.is_stable() {
            membership.subscribed = None;
            break;
        }
        match consumer_protocol::subscription(&member.member_metadata) {
            Ok(topics) => membership.subscribe(topics),
            // The broker cannot read it either, and then counts every topic as subscribed.
            Err(_) => membership.subscribed = None,
        }
        let owner = Owner::new(&member.client_id, &member.client_host);
        for (topic, partitions) in
            consumer_protocol::assignment(&member.member_assignment).unwrap_or_default()
        {
            membership.assign(topic, &partitions, &owner);
        }
    }
    Ok(membership)
}

pub struct DescribeConsumerGroups(pub Vec<GroupName>);

impl Question for DescribeConsumerGroups {
    type Answer = Described;
    const API: &'static str = "ConsumerGroupDescribe";

    async fn ask(&self, connection: &mut Connection) -> Result<Described, WireError> {
        let api = connection.negotiate(Self::API, ConsumerGroupDescribeRequest::KEY, 0..=1)?;
        let requests = in_batches(&self.0, |ids| ConsumerGroupDescribeRequest::default().with_group_ids(ids));
        let mut described = Vec::new();
        connection
            .send_all(api, requests, |response| {
                described.extend(
                    response
                        .groups
                        .iter()
                        .map(|group| (group.group_id.as_str().into(), read_consumer(group))),
                );
            })
            .await?;
        Ok(described)
    }
}

fn read_consumer(group: &consumer_group_describe_response::DescribedGroup) -> Known<Membership> {
    check_item(group.error_code)?;
    let mut membership =
        Membership::of(&group.group_state, group.members.iter().map(|member| member.member_id.as_str()));
    membership.epoch = Some(group.group_epoch);
    for member in &group.members {
        membership.subscribe(member.subscribed_topic_names.iter().map(|name| name.as_str()));
        // What a pattern matched shows only in the assignment that the broker computed.
        if member.subscribed_topic_regex.as_ref().is_some_and(|pattern| !pattern.is_empty()) {
            let targets = &member.target_assignment.topic_partitions;
            membership.subscribe(targets.iter().map(|topic| topic.topic_name.as_str()));
        }
        let owner = Owner::new(&member.client_id, &member.client_host);
        for topic in &member.assignment.topic_partitions {
            membership.assign(&topic.topic_name, &topic.partitions, &owner);
        }
    }
    Ok(membership)
}

pub(super) fn in_batches<R>(
    groups: &[GroupName],
    request: impl Fn(Vec<kafka_protocol::messages::GroupId>) -> R,
) -> Vec<R> {
    let ids = |batch: &[GroupName]| batch.iter().map(|name| text(name)).collect();
    groups.chunks(MAX_GROUPS_PER_REQUEST).map(ids).map(request).collect()
}
