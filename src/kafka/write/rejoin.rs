//! Joins a classic group and leaves at once. Nothing else restarts its retention period.

use bytes::{BufMut, Bytes};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::{JoinGroupRequest, LeaveGroupRequest};
use kafka_protocol::protocol::Request;

use crate::domain::names::GroupName;
use crate::domain::snapshot::Protocol;
use crate::domain::standing::Standing;
use crate::kafka::wire::error::check_response;
use crate::kafka::wire::question::text;
use crate::kafka::wire::{Connection, Question, WireError};

/// How long the member stays if we die before it has left.
const SESSION_MS: i32 = 10_000;
/// A consumer that starts meanwhile is turned away unless it has an assignor in common with us.
const ASSIGNORS: [&str; 5] = ["range", "roundrobin", "sticky", "cooperative-sticky", "stream"];

pub struct Rejoin<'a>(pub &'a GroupName, pub &'a Standing);

impl Question for Rejoin<'_> {
    type Answer = ();
    const API: &'static str = "JoinGroup";
    const IS_REPEATABLE: bool = false;

    async fn ask(&self, connection: &mut Connection) -> Result<(), WireError> {
        let Self(name, standing) = self;
        // Later versions take a round trip more, to fetch a member id.
        let join = connection.negotiate(Self::API, JoinGroupRequest::KEY, 2..=3)?;
        let leave = connection.negotiate("LeaveGroup", LeaveGroupRequest::KEY, 0..=2)?;
        let protocol = JoinGroupRequestProtocol::default().with_metadata(subscription(standing));
        let request = JoinGroupRequest::default()
            .with_group_id(text(name))
            .with_session_timeout_ms(SESSION_MS)
            .with_rebalance_timeout_ms(SESSION_MS)
            .with_protocol_type(text(match &standing.protocol {
                Protocol::Other(name) => name,
                _ => "consumer",
            }))
            .with_protocols(ASSIGNORS.map(|name| protocol.clone().with_name(text(name))).into());
        let joined = connection.send(join, request).await?;
        check_response(joined.error_code)?;
        let request = LeaveGroupRequest::default().with_group_id(text(name)).with_member_id(joined.member_id);
        check_response(connection.send(leave, request).await?.error_code)
    }
}

/// Every topic with a commit, since one that no member subscribes to can expire on the spot.
fn subscription(standing: &Standing) -> Bytes {
    let mut topics: Vec<_> = standing.commits.keys().map(|at| &at.topic).collect();
    topics.dedup();
    let (mut bytes, version, no_user_data) = (Vec::new(), 0, -1);
    bytes.put_i16(version);
    bytes.put_u32(topics.len() as u32);
    for topic in topics {
        bytes.put_u16(topic.len() as u16);
        bytes.put_slice(topic.as_bytes());
    }
    bytes.put_i32(no_user_data);
    bytes.into()
}
