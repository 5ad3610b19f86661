//! Staging a cluster with plain protocol requests, which can do what client libraries refuse to.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};

use super::{Cluster, Znodes, eventually, framed, offset_list, read_frame, wait_until};

pub const TOPIC_RESOURCE: i8 = 2;
pub const BROKER_RESOURCE: i8 = 4;

pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.into()).into()
}

/// Sends one request on a new connection.
pub fn call<R: Request>(address: &str, version: i16, request: &R) -> Result<R::Response, String> {
    call_on(&TcpStream::connect(address).map_err(|error| error.to_string())?, version, request)
}

pub fn call_on<R: Request>(mut stream: &TcpStream, version: i16, request: &R) -> Result<R::Response, String> {
    let mut frame = Vec::new();
    let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    header.with_client_id(Some(text("tests"))).encode(&mut frame, R::header_version(version)).unwrap();
    request.encode(&mut frame, version).unwrap();
    let mut exchange = || {
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        stream.write_all(&framed(&frame))?;
        read_frame(stream).map(Bytes::from)
    };
    let mut reply = exchange().map_err(|error| error.to_string())?;
    ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
    Ok(R::Response::decode(&mut reply, version).unwrap())
}

pub fn check(error_code: i16) -> Result<(), String> {
    kafka_protocol::ResponseError::try_from_code(error_code).map_or(Ok(()), |error| Err(error.to_string()))
}

/// A commit from outside any group's membership.
pub fn commit_request(group: &str, topic: &str, offsets: &[(i32, i64)]) -> OffsetCommitRequest {
    let partition = |&(partition, offset): &(i32, i64)| {
        OffsetCommitRequestPartition::default().with_partition_index(partition).with_committed_offset(offset)
    };
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text(topic))
        .with_partitions(offsets.iter().map(partition).collect());
    OffsetCommitRequest::default().with_group_id(text(group)).with_topics(vec![topic])
}

impl Cluster {
    pub fn metadata_from(&self, id: usize) -> Result<MetadataResponse, String> {
        let version = if self.at_least([0, 10]) { 1 } else { 0 };
        call(
            &self.address(id),
            version,
            &MetadataRequest::default().with_topics((version == 0).then(Vec::new)),
        )
    }

    pub fn any_broker(&self) -> String {
        self.address(self.running().next().unwrap())
    }

    pub fn metadata(&self) -> MetadataResponse {
        eventually("metadata", || self.metadata_from(self.running().next().unwrap()))
    }

    /// Each partition's leader and ISR size, in order.
    pub fn leaders(&self, topic: &str) -> Vec<(i32, usize)> {
        let topics = self.metadata().topics.into_iter();
        let mut partitions: Vec<_> = topics
            .filter(|found| found.name == Some(text(topic)))
            .flat_map(|found| found.partitions)
            .collect();
        partitions.sort_by_key(|partition| partition.partition_index);
        partitions.iter().map(|partition| (partition.leader_id.0, partition.isr_nodes.len())).collect()
    }

    /// ZooKeeper-mode brokers take administrative requests only at the controller.
    pub fn controller(&self) -> String {
        if self.is_kraft() {
            self.any_broker()
        } else {
            self.address(self.metadata().controller_id.0.max(0) as usize)
        }
    }

    /// A topic on broker 0. `settings` are `key=value`.
    pub fn create_topic(&self, name: &str, partitions: usize, settings: &[&str]) {
        self.create_topic_on(name, &vec![&[0][..]; partitions], settings);
    }

    /// A topic with the given replicas for each partition.
    pub fn create_topic_on(&self, name: &str, replicas: &[&[i32]], settings: &[&str]) {
        let settings = || settings.iter().map(|setting| setting.split_once('=').unwrap());
        if self.at_least([0, 11]) {
            let assignment = |(partition, brokers): (i32, &&[i32])| {
                let brokers = brokers.iter().map(|id| BrokerId(*id)).collect();
                CreatableReplicaAssignment::default().with_partition_index(partition).with_broker_ids(brokers)
            };
            let config = |(key, value)| {
                CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
            };
            let topic = CreatableTopic::default()
                .with_name(text(name))
                .with_num_partitions(-1)
                .with_replication_factor(-1)
                .with_assignments((0..).zip(replicas).map(assignment).collect())
                .with_configs(settings().map(config).collect());
            let request = CreateTopicsRequest::default().with_topics(vec![topic]).with_timeout_ms(25_000);
            // A request that timed out may have been carried out.
            let mut may_exist = false;
            eventually("a new topic", || {
                let code = call(&self.controller(), 2, &request).map(|reply| reply.topics[0].error_code);
                let is_there = code == Ok(kafka_protocol::ResponseError::TopicAlreadyExists.code());
                if is_there && may_exist {
                    return Ok(());
                }
                may_exist |= !is_there;
                check(code?)
            });
        } else {
            let object = |entries: Vec<(String, serde_json::Value)>| {
                serde_json::Value::Object(entries.into_iter().collect())
            };
            let config = object(settings().map(|(key, value)| (key.into(), value.into())).collect());
            let partitions = object(
                (0..).zip(replicas).map(|(id, brokers)| (format!("{id}"), (*brokers).into())).collect(),
            );
            let znodes = Znodes::connect(&self.zookeeper());
            znodes.set(&format!("/config/topics/{name}"), &format!(r#"{{"version":1,"config":{config}}}"#));
            znodes.set(
                &format!("/brokers/topics/{name}"),
                &format!(r#"{{"version":1,"partitions":{partitions}}}"#),
            );
        }
        self.wait_for_leaders(name, replicas.len());
    }

    /// Adds partitions, up to `count`.
    pub fn grow_topic(&self, name: &str, count: usize) {
        let topic = CreatePartitionsTopic::default()
            .with_name(text(name))
            .with_count(count as i32)
            .with_assignments(None);
        let request = CreatePartitionsRequest::default().with_topics(vec![topic]).with_timeout_ms(25_000);
        check(call(&self.controller(), 0, &request).unwrap().results[0].error_code).unwrap();
        self.wait_for_leaders(name, count);
    }

    fn wait_for_leaders(&self, topic: &str, partitions: usize) {
        eventually("a topic's leaders", || {
            let leaders = self.leaders(topic);
            (leaders.len() == partitions && leaders.iter().all(|(id, _)| *id >= 0))
                .then_some(())
                .ok_or(format!("{leaders:?}"))
        });
    }

    pub fn delete_topic(&self, name: &str) {
        let request =
            DeleteTopicsRequest::default().with_topic_names(vec![text(name)]).with_timeout_ms(25_000);
        check(call(&self.controller(), 1, &request).unwrap().responses[0].error_code).unwrap();
        wait_until("a deleted topic", || self.leaders(name).is_empty());
    }

    pub fn delete_records(&self, topic: &str, partitions: std::ops::Range<i32>, before: i64) {
        let partitions = partitions
            .map(|id| DeleteRecordsPartition::default().with_partition_index(id).with_offset(before));
        let topic =
            DeleteRecordsTopic::default().with_name(text(topic)).with_partitions(partitions.collect());
        let request = DeleteRecordsRequest::default().with_topics(vec![topic]).with_timeout_ms(25_000);
        eventually("deleted records", || {
            call(&self.any_broker(), 0, &request)?.topics[0]
                .partitions
                .iter()
                .try_for_each(|partition| check(partition.error_code))
        });
    }

    pub fn coordinator_of(&self, group: &str) -> Result<String, String> {
        let found = call(&self.any_broker(), 0, &FindCoordinatorRequest::default().with_key(text(group)))?;
        check(found.error_code).map(|()| format!("{}:{}", found.host, found.port))
    }

    /// Commits as an `assign()` client or an administrator does.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[(i32, i64)]) {
        if self.at_least([0, 9]) {
            return self.send_commit(2, &commit_request(group, topic, offsets));
        }
        // kafka-protocol lacks the versions that 0.8 speaks.
        eventually("a coordinator", || self.coordinator_of(group));
        let consumer: BaseConsumer =
            self.client(&[&format!("group.id={group}"), "enable.auto.commit=false"]).create().unwrap();
        eventually("a commit", || {
            consumer.commit(&offset_list(topic, offsets), CommitMode::Sync).map_err(|error| error.to_string())
        });
    }

    /// Commits partition 0, with the epoch where the broker can store one.
    pub fn commit_with_epoch(&self, group: &str, topic: &str, offset: i64, epoch: i32) {
        if !self.at_least([2, 1]) {
            return self.commit(group, topic, &[(0, offset)]);
        }
        let mut request = commit_request(group, topic, &[(0, offset)]);
        request.topics[0].partitions[0].committed_leader_epoch = epoch;
        self.send_commit(6, &request);
    }

    /// The leader epoch of a topic with one partition, or -1.
    pub fn leader_epoch(&self, topic: &str) -> i32 {
        if !self.at_least([2, 1]) {
            return -1;
        }
        let topics =
            call(&self.any_broker(), 7, &MetadataRequest::default().with_topics(None)).unwrap().topics;
        topics.iter().find(|found| found.name == Some(text(topic))).unwrap().partitions[0].leader_epoch
    }

    pub fn send_commit(&self, version: i16, request: &OffsetCommitRequest) {
        eventually("a commit", || {
            let response = call(&self.coordinator_of(&request.group_id)?, version, request)?;
            response
                .topics
                .iter()
                .flat_map(|topic| &topic.partitions)
                .try_for_each(|partition| check(partition.error_code))
        });
    }

    pub fn delete_group(&self, group: &str) {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![text(group)]);
        eventually("a deleted group", || {
            check(call(&self.coordinator_of(group)?, 0, &request)?.results[0].error_code)
        });
    }

    pub fn group_names(&self) -> Vec<String> {
        let listed = eventually("the groups", || {
            let response = call(&self.any_broker(), 0, &ListGroupsRequest::default())?;
            check(response.error_code).map(|()| response.groups)
        });
        let mut names: Vec<String> = listed.iter().map(|group| group.group_id.to_string()).collect();
        names.sort();
        names
    }

    pub fn set_config(&self, resource_type: i8, name: &str, key: &str, value: &str) {
        let config = AlterableConfig::default().with_name(text(key)).with_value(Some(text(value)));
        let resource =
            AlterConfigsResource::default().with_resource_type(resource_type).with_resource_name(text(name));
        let request = IncrementalAlterConfigsRequest::default()
            .with_resources(vec![resource.with_configs(vec![config])]);
        check(call(&self.any_broker(), 0, &request).unwrap().responses[0].error_code).unwrap();
    }

    pub fn drop_acls(&self, resource_type: i8) {
        let any = 1;
        let filter = DeleteAclsFilter::default()
            .with_resource_type_filter(resource_type)
            .with_resource_name_filter(None)
            .with_pattern_type_filter(any)
            .with_principal_filter(None)
            .with_host_filter(None)
            .with_operation(any)
            .with_permission_type(any);
        let deleted = call(&self.any_broker(), 1, &DeleteAclsRequest::default().with_filters(vec![filter]));
        check(deleted.unwrap().filter_results[0].error_code).unwrap();
    }

    /// Lets everybody do everything to a resource, but for the given operations.
    pub fn deny(&self, resource_type: i8, name: &str, operations: &[i8]) {
        let (literal, all, allow, deny) = (3, 2, 3, 2);
        let acl = |operation, permission| {
            AclCreation::default()
                .with_resource_type(resource_type)
                .with_resource_name(text(name))
                .with_resource_pattern_type(literal)
                .with_principal(text("User:*"))
                .with_host(text("*"))
                .with_operation(operation)
                .with_permission_type(permission)
        };
        let acls =
            [acl(all, allow)].into_iter().chain(operations.iter().map(|operation| acl(*operation, deny)));
        let response =
            call(&self.any_broker(), 1, &CreateAclsRequest::default().with_creations(acls.collect()))
                .unwrap();
        response.results.iter().for_each(|result| check(result.error_code).unwrap());
    }
}
