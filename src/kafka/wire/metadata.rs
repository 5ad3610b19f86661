//! Which brokers, topics and partitions are there?

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
use kafka_protocol::messages::{self, MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{BadReply, WireError, check_response};
use super::question::Question;
use crate::domain::address::Address;
use crate::domain::filter::NameFilter;
use crate::domain::ledger::FastMap;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::snapshot::{Partition, Replicas, Topic, Topics};
use crate::domain::units::{BrokerId, Epoch, PartitionId};

/// Asks for all topics. Naming one could create it.
pub struct Metadata<'a> {
    pub filter: &'a NameFilter,
}

impl Question for Metadata<'_> {
    /// The brokers, the topics and the cluster's id.
    type Answer = (BTreeMap<BrokerId, Address>, Topics, Option<Arc<str>>);
    const API: &'static str = "Metadata";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, MetadataRequest::KEY, 0..=13)?;
        // Version 0 says "all" with an empty list, later ones with null.
        let request = MetadataRequest::default().with_topics((api.version == 0).then(Vec::new));
        self.read(connection.send(api, request).await?, api.version)
    }
}

impl Metadata<'_> {
    fn read(
        &self,
        response: MetadataResponse,
        version: i16,
    ) -> Result<<Self as Question>::Answer, WireError> {
        check_response(response.error_code)?;
        let mut brokers = BTreeMap::new();
        for broker in &response.brokers {
            let port = u16::try_from(broker.port).map_err(|_| BadReply::Port)?;
            brokers.insert(BrokerId(broker.node_id.0), Address { host: broker.host.to_lowercase(), port });
        }
        // A broker that has just started answers with an empty cluster.
        if brokers.is_empty() {
            return Err(WireError::Refused(ResponseError::BrokerNotAvailable));
        }
        let (mut topics, mut lists) = (Topics::new(), Lists::default());
        for topic in response.topics {
            let Some(name) = topic.name.clone() else { continue };
            let selected = self.filter.keeps(&name);
            if (selected || name.as_str() == OFFSETS_TOPIC) && !topic.partitions.is_empty() {
                topics.insert(name.as_str().into(), read_topic(topic, selected, version, &mut lists));
            }
        }
        Ok((brokers, topics, response.cluster_id.map(|id| id.as_str().into())))
    }
}

type Lists = FastMap<Vec<messages::BrokerId>, Replicas>;

fn read_topic(topic: MetadataResponseTopic, selected: bool, version: i16, lists: &mut Lists) -> Topic {
    let degraded = topic.partitions.iter().any(|partition| partition.error_code != 0);
    let mut partitions = vec![Partition::unread(None, None); topic.partitions.len()];
    for partition in topic.partitions {
        if let Some(slot) = partitions.get_mut(PartitionId(partition.partition_index).index()) {
            *slot = read_partition(partition, version, lists);
        }
    }
    Topic {
        id: Some(topic.topic_id).filter(|id| !id.is_nil()),
        selected,
        degraded,
        partitions,
        ..Topic::default()
    }
}

/// The error code is ignored: REPLICA_NOT_AVAILABLE comes with a leader that works.
fn read_partition(partition: MetadataResponsePartition, version: i16, lists: &mut Lists) -> Partition {
    let mut ids = |nodes| {
        Arc::clone(
            lists.entry(nodes).or_insert_with_key(|nodes| nodes.iter().map(|id| BrokerId(id.0)).collect()),
        )
    };
    // Before version 9 the epoch can be stale during a reassignment, and would fence our requests.
    let epoch = Epoch::from_wire(partition.leader_epoch).filter(|_| version >= 9);
    Partition {
        replicas: ids(partition.replica_nodes),
        isr: ids(partition.isr_nodes),
        ..Partition::unread(BrokerId::from_wire(partition.leader_id.0), epoch)
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::metadata_response::MetadataResponseBroker;

    use super::super::question::text;
    use super::*;

    #[test]
    fn a_broker_listed_twice_is_one_and_a_missing_replica_keeps_the_leader() {
        let broker = |host| MetadataResponseBroker::default().with_host(text(host)).with_port(9092);
        let partition = MetadataResponsePartition::default()
            .with_error_code(ResponseError::ReplicaNotAvailable.code())
            .with_leader_id(0.into());
        let topic =
            MetadataResponseTopic::default().with_name(Some(text("t"))).with_partitions(vec![partition]);
        let response = MetadataResponse::default()
            .with_brokers(vec![broker("Kafka-0"), broker("kafka-0")])
            .with_topics(vec![topic]);

        let (brokers, topics, _) = Metadata { filter: &NameFilter::default() }.read(response, 12).unwrap();

        assert_eq!(brokers.values().map(Address::to_string).collect::<Vec<_>>(), ["kafka-0:9092"]);
        assert_eq!(topics["t"].partitions[0].leader, Some(BrokerId(0)));
    }
}
