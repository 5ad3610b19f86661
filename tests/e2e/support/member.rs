//! A classic group member that embeds whatever bytes a test wants, as Connect and odd clients do.

use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, LeaveGroupRequest, SyncGroupRequest,
};

use super::{Background, Cluster, call, check, commit_request, eventually, text};

/// The only member of its group. It never joins again, so it holds up any rebalance.
pub struct RawMember<'a> {
    cluster: &'a Cluster,
    join: JoinGroupRequest,
    joined: JoinGroupResponse,
    _heartbeats: Background,
}

/// A version 0 subscription to one topic.
pub fn subscription(topic: &str) -> Vec<u8> {
    [&[0, 0, 0, 0, 0, 1, 0, topic.len() as u8], topic.as_bytes(), &[0xff; 4]].concat()
}

/// A version 0 assignment of one topic's first partitions.
pub fn assignment(topic: &str, partitions: usize) -> Vec<u8> {
    let count = partitions as i32;
    let numbers: Vec<u8> = [count].into_iter().chain(0..count).flat_map(i32::to_be_bytes).collect();
    [&[0, 0, 0, 0, 0, 1, 0, topic.len() as u8], topic.as_bytes(), &numbers, &[0xff; 4]].concat()
}

impl<'a> RawMember<'a> {
    pub fn join(
        cluster: &'a Cluster,
        group: &str,
        protocol_type: &str,
        metadata: &[u8],
        assignment: &[u8],
    ) -> Self {
        let protocol = JoinGroupRequestProtocol::default()
            .with_name(text("any"))
            .with_metadata(Bytes::copy_from_slice(metadata));
        let join = JoinGroupRequest::default()
            .with_group_id(text(group))
            .with_session_timeout_ms(30_000)
            .with_rebalance_timeout_ms(600_000)
            .with_protocol_type(text(protocol_type))
            .with_protocols(vec![protocol]);
        let (coordinator, joined) = eventually("a join", || {
            let coordinator = cluster.coordinator_of(group)?;
            let joined = call(&coordinator, join_version(cluster), &join)?;
            check(joined.error_code).map(|()| (coordinator, joined))
        });
        let own = SyncGroupRequestAssignment::default().with_member_id(joined.member_id.clone());
        let sync = SyncGroupRequest::default()
            .with_group_id(text(group))
            .with_generation_id(joined.generation_id)
            .with_member_id(joined.member_id.clone())
            .with_assignments(vec![own.with_assignment(Bytes::copy_from_slice(assignment))]);
        check(call(&coordinator, 0, &sync).unwrap().error_code).unwrap();
        let heartbeat = HeartbeatRequest::default()
            .with_group_id(text(group))
            .with_generation_id(joined.generation_id)
            .with_member_id(joined.member_id.clone());
        let heartbeats =
            Background::every(Duration::from_secs(2), move || _ = call(&coordinator, 0, &heartbeat));
        Self { cluster, join, joined, _heartbeats: heartbeats }
    }

    /// Commits offset 1 of partition 0. A `retention_ms` of -1 leaves it to the broker.
    pub fn commit(&self, topic: &str, retention_ms: i64) {
        self.commit_offsets(topic, &[(0, 1)], retention_ms);
    }

    pub fn commit_offsets(&self, topic: &str, offsets: &[(i32, i64)], retention_ms: i64) {
        let request = commit_request(&self.join.group_id, topic, offsets)
            .with_generation_id_or_member_epoch(self.joined.generation_id)
            .with_member_id(self.joined.member_id.clone())
            .with_retention_time_ms(retention_ms);
        self.cluster.send_commit(2, &request);
    }

    /// Lets a second member ask to join, which leaves the group in PreparingRebalance.
    pub fn start_rebalance(&self) {
        let (coordinator, join) =
            (self.cluster.coordinator_of(&self.join.group_id).unwrap(), self.join.clone());
        let version = join_version(self.cluster);
        std::thread::spawn(move || call(&coordinator, version, &join));
    }

    pub fn leave(self) {
        let request = LeaveGroupRequest::default()
            .with_group_id(self.join.group_id.clone())
            .with_member_id(self.joined.member_id.clone());
        check(
            call(&self.cluster.coordinator_of(&self.join.group_id).unwrap(), 0, &request).unwrap().error_code,
        )
        .unwrap();
    }
}

fn join_version(cluster: &Cluster) -> i16 {
    if cluster.at_least([0, 11]) { 2 } else { 0 }
}
