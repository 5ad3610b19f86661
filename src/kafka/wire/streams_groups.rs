//! Who is in these streams groups? `kafka-protocol` lacks this API, so it is read by hand.

use kafka_protocol::messages::ConsumerGroupDescribeRequest;

use super::connection::{Connection, encoded};
use super::describe_groups::{Described, in_batches};
use super::error::{WireError, check_item};
use super::question::Question;
use crate::domain::names::GroupName;
use crate::domain::snapshot::{Membership, Owner};
use crate::domain::unknown::Known;
use crate::kafka::reader::{Read, Reader};

const KEY: i16 = 89;

pub struct DescribeStreamsGroups(pub Vec<GroupName>);

impl Question for DescribeStreamsGroups {
    type Answer = Described;
    const API: &'static str = "StreamsGroupDescribe";

    async fn ask(&self, connection: &mut Connection) -> Result<Described, WireError> {
        let api = connection.negotiate(Self::API, KEY, 0..=0)?;
        // The request has the same layout as version 0 of ConsumerGroupDescribe.
        let requests = in_batches(&self.0, |ids| ConsumerGroupDescribeRequest::default().with_group_ids(ids));
        let mut described = Vec::new();
        connection
            .exchange(api, true, encoded(requests, 0)?, |body| {
                let mut reader = Reader::new(&body).flexible(true);
                let _throttle_time = reader.i32()?;
                described.extend(reader.structs(read_group)?);
                Ok(())
            })
            .await?;
        Ok(described)
    }
}

struct Subtopology<'a> {
    id: &'a str,
    sources: Vec<&'a str>,
}

struct Member<'a> {
    id: &'a str,
    client_id: &'a str,
    host: &'a str,
    active: Tasks<'a>,
}

/// Subtopology ids, each with partitions.
type Tasks<'a> = Vec<(&'a str, Vec<i32>)>;

fn read_group(reader: &mut Reader<'_>) -> Read<(GroupName, Known<Membership>)> {
    let (error_code, _message) = (reader.i16()?, reader.opaque_string()?);
    let (name, state) = (reader.string()?, reader.string()?);
    let (epoch, _assignment_epoch) = (reader.i32()?, reader.i32()?);
    let topology = reader.nullable_struct(|topology| {
        let _epoch = topology.i32()?;
        topology.structs(read_subtopology)
    })?;
    let members = reader.structs(read_member)?;
    let _authorized_operations = reader.i32()?;

    let topology = topology.unwrap_or_default();
    let mut membership = Membership::of(state, members.iter().map(|member| member.id));
    membership.epoch = Some(epoch);
    if !members.is_empty() {
        membership.subscribe(topology.iter().flat_map(|part| part.sources.iter().copied()));
        // The broker leaves the topology out while it cannot configure it.
        if topology.is_empty() {
            membership.subscribed = None;
        }
    }
    for member in &members {
        let owner = Owner::new(member.client_id, member.host);
        for (id, partitions) in &member.active {
            for topic in topology.iter().filter(|part| part.id == *id).flat_map(|part| &part.sources) {
                membership.assign(topic, partitions, &owner);
            }
        }
    }
    Ok((name.into(), check_item(error_code).map(|()| membership)))
}

fn read_subtopology<'a>(reader: &mut Reader<'a>) -> Read<Subtopology<'a>> {
    let id = reader.string()?;
    let mut sources = reader.array(Reader::string)?;
    let _repartition_sinks = reader.array(Reader::string)?;
    let _changelogs = reader.structs(Reader::streams_topic)?;
    sources.extend(reader.structs(Reader::streams_topic)?);
    Ok(Subtopology { id, sources })
}

fn read_member<'a>(reader: &mut Reader<'a>) -> Read<Member<'a>> {
    let (id, _epoch) = (reader.string()?, reader.i32()?);
    let (_instance, _rack) = (reader.opaque_string()?, reader.opaque_string()?);
    let (client_id, host) = (reader.string()?, reader.string()?);
    let (_topology_epoch, _process) = (reader.i32()?, reader.string()?);
    let _endpoint = reader.nullable_struct(|endpoint| Ok((endpoint.string()?, endpoint.i16()?)))?;
    reader.skip_pairs()?;
    for _offsets_then_end_offsets in 0..2 {
        reader.structs(|task| Ok((task.string()?, task.i32()?, task.i64()?)))?;
    }
    let active = reader.one_struct(read_active_tasks)?;
    let _target = reader.one_struct(read_active_tasks)?;
    let _is_classic = reader.i8()?;
    Ok(Member { id, client_id, host, active })
}

fn read_active_tasks<'a>(reader: &mut Reader<'a>) -> Read<Tasks<'a>> {
    let mut tasks = || reader.structs(|task| Ok((task.string()?, task.array(Reader::i32)?)));
    let (active, _standby, _warm_up) = (tasks()?, tasks()?, tasks()?);
    Ok(active)
}
