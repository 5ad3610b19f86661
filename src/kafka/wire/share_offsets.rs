//! Where do these share groups start, and how far behind are they?
//!
//! `kafka-protocol` lacks version 1, which has the lag, so the response is read by hand.

use kafka_protocol::messages::DescribeShareGroupOffsetsRequest;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::protocol::Request;

use super::connection::{Connection, encoded};
use super::describe_groups::in_batches;
use super::error::{WireError, check_item};
use super::question::Question;
use crate::domain::names::GroupName;
use crate::domain::snapshot::ShareOffset;
use crate::domain::units::{Offset, PartitionId};
use crate::domain::unknown::Known;
use crate::kafka::reader::{Read, Reader};

pub struct ShareOffsets(pub Vec<GroupName>);

impl Question for ShareOffsets {
    type Answer = Vec<(GroupName, Known<Vec<ShareOffset>>)>;
    const API: &'static str = "DescribeShareGroupOffsets";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, DescribeShareGroupOffsetsRequest::KEY, 0..=1)?;
        let all_topics_of =
            |id| DescribeShareGroupOffsetsRequestGroup::default().with_group_id(id).with_topics(None);
        let requests = in_batches(&self.0, |ids| {
            DescribeShareGroupOffsetsRequest::default()
                .with_groups(ids.into_iter().map(all_topics_of).collect())
        });
        let mut groups = Vec::new();
        // The request is the same in both versions.
        connection
            .exchange(api, true, encoded(requests, 0)?, |body| {
                let mut reader = Reader::new(&body).flexible(true);
                let _throttle_time = reader.i32()?;
                groups.extend(reader.structs(|group| read_group(group, api.version))?);
                Ok(())
            })
            .await?;
        Ok(groups)
    }
}

fn read_group(reader: &mut Reader<'_>, version: i16) -> Read<(GroupName, Known<Vec<ShareOffset>>)> {
    let name = reader.string()?;
    let topics = reader.structs(|reader| {
        let (topic, _id) = (reader.string()?, reader.take(16)?);
        reader.structs(|reader| {
            let (partition, start, _leader_epoch) =
                (PartitionId(reader.i32()?), reader.i64()?, reader.i32()?);
            let lag = if version >= 1 { Some(reader.i64()?).filter(|lag| *lag >= 0) } else { None };
            let (error_code, _message) = (reader.i16()?, reader.opaque_string()?);
            let start = check_item(error_code).ok().and(Offset::from_wire(start));
            Ok(start.map(|start| ShareOffset { topic: topic.into(), partition, start, lag }))
        })
    })?;
    let (error_code, _message) = (reader.i16()?, reader.opaque_string()?);
    Ok((name.into(), check_item(error_code).map(|()| topics.into_iter().flatten().flatten().collect())))
}
