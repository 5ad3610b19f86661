//! Which brokers, topics and partitions are there?

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::MetadataRequest;
use kafka_protocol::protocol::Request;
use uuid::Uuid;

use super::connection::Connection;
use super::error::{BadReply, WireError, check_response};
use super::question::Question;
use crate::domain::address::Address;
use crate::domain::filter::NameFilter;
use crate::domain::ledger::FastMap;
use crate::domain::names::{OFFSETS_TOPIC, TopicName};
use crate::domain::replicas::Replicas;
use crate::domain::snapshot::{Partition, Topic, Topics};
use crate::domain::units::{BrokerId, Epoch, PartitionId};
use crate::kafka::reader::{Read, Reader};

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
        let mut reply = Reply::default();
        connection.read_all(api, [request], |reader| self.read(reader, api.version, &mut reply)).await?;
        check_response(reply.error_code)?;
        let mut brokers = BTreeMap::new();
        for (id, host, port) in reply.brokers {
            brokers.insert(id, Address { host, port: u16::try_from(port).map_err(|_| BadReply::Port)? });
        }
        // A broker that has just started answers with an empty cluster.
        if brokers.is_empty() {
            return Err(WireError::Refused(ResponseError::BrokerNotAvailable));
        }
        Ok((brokers, reply.topics, reply.cluster_id))
    }
}

#[derive(Default)]
struct Reply {
    brokers: Vec<(BrokerId, String, i32)>,
    cluster_id: Option<Arc<str>>,
    topics: Topics,
    error_code: i16,
}

/// The distinct lists of brokers, by their bytes.
type Lists<'a> = FastMap<&'a [[u8; 4]], Replicas>;

impl Metadata<'_> {
    fn read(&self, reader: &mut Reader<'_>, version: i16, reply: &mut Reply) -> Read<()> {
        let _throttle_time = reader.only_if(version >= 3, Reader::i32)?;
        reply.brokers = reader.structs(|broker| {
            let found = (BrokerId(broker.i32()?), broker.string()?.to_lowercase(), broker.i32()?);
            let _rack = broker.only_if(version >= 1, Reader::opaque_string)?;
            Ok(found)
        })?;
        reply.cluster_id = reader.only_if(version >= 2, Reader::nullable_string)?.flatten().map(Arc::from);
        let _controller = reader.only_if(version >= 1, Reader::i32)?;
        let mut lists = Lists::default();
        reader.structs(|topic| {
            self.read_topic(topic, version, &mut lists).map(|topic| reply.topics.extend(topic))
        })?;
        let _rights = reader.only_if((8..=10).contains(&version), Reader::i32)?;
        reply.error_code = reader.only_if(version >= 13, Reader::i16)?.unwrap_or(0);
        Ok(())
    }

    /// The topic, if it is wanted.
    fn read_topic<'a>(
        &self,
        reader: &mut Reader<'a>,
        version: i16,
        lists: &mut Lists<'a>,
    ) -> Read<Option<(TopicName, Topic)>> {
        let (_error_code, name) = (reader.i16()?, reader.nullable_string()?);
        let id =
            reader.only_if(version >= 10, Reader::fixed)?.map(Uuid::from_bytes).filter(|id| !id.is_nil());
        let _is_internal = reader.only_if(version >= 1, Reader::i8)?;
        let mut degraded = false;
        let listed = reader.structs(|reader| {
            // No error is a reason to drop it: REPLICA_NOT_AVAILABLE comes with a leader that works.
            degraded |= reader.i16()? != 0;
            Ok((PartitionId(reader.i32()?), read_partition(reader, version, lists)?))
        })?;
        let _rights = reader.only_if(version >= 8, Reader::i32)?;
        let Some(name) = name.filter(|_| !listed.is_empty()) else { return Ok(None) };
        let selected = self.filter.keeps(name);
        let topic = || Topic { id, selected, degraded, partitions: in_order(listed), ..Topic::default() };
        Ok((selected || name == OFFSETS_TOPIC).then(|| (name.into(), topic())))
    }
}

fn in_order(listed: Vec<(PartitionId, Partition)>) -> Vec<Partition> {
    let mut slots = vec![None; listed.len()];
    for (id, partition) in listed {
        if let Some(slot) = slots.get_mut(id.index()) {
            *slot = Some(partition);
        }
    }
    slots.into_iter().map(|slot| slot.unwrap_or_else(|| Partition::unread(None, None))).collect()
}

fn read_partition<'a>(reader: &mut Reader<'a>, version: i16, lists: &mut Lists<'a>) -> Read<Partition> {
    let leader = BrokerId::from_wire(reader.i32()?);
    // Before version 9 the epoch can be stale during a reassignment, and would fence our requests.
    let epoch =
        reader.only_if(version >= 7, Reader::i32)?.and_then(Epoch::from_wire).filter(|_| version >= 9);
    let mut list = |ids: &'a [[u8; 4]]| {
        let brokers = || ids.iter().map(|id| BrokerId(i32::from_be_bytes(*id))).collect();
        lists.entry(ids).or_insert_with(brokers).clone()
    };
    let (replicas, isr) = (list(reader.i32_array()?), list(reader.i32_array()?));
    let _offline = reader.only_if(version >= 5, Reader::i32_array)?;
    Ok(Partition::on(replicas, isr, leader, epoch))
}
