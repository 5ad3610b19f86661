//! OffsetCommit with no member id and no generation, which a broker takes only for a group without members.

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};
use kafka_protocol::protocol::Request;

use crate::domain::recommit::{Lifetime, Recommit, Row, WriteError};
use crate::domain::standing::HOLD;
use crate::kafka::wire::question::text;
use crate::kafka::wire::versions::COMMITS_WITH_RETENTION;
use crate::kafka::wire::{Connection, Question, WireError};

pub struct Commit<'a> {
    pub lifetime: Lifetime,
    pub groups: Vec<&'a Recommit>,
}

impl Question for Commit<'_> {
    /// In the groups' order.
    type Answer = Vec<Result<(), WriteError>>;
    const API: &'static str = "OffsetCommit";
    const IS_REPEATABLE: bool = false;

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let (versions, retention) = match self.lifetime {
            Lifetime::Held => (COMMITS_WITH_RETENTION, HOLD.0),
            Lifetime::Ordinary => (2..=9, -1),
        };
        let api = connection.negotiate(Self::API, OffsetCommitRequest::KEY, versions)?;
        let requests: Vec<_> =
            self.groups.iter().map(|group| request(group).with_retention_time_ms(retention)).collect();
        let (mut answer, mut groups) = (Vec::new(), self.groups.iter());
        let read = |response| answer.extend(groups.next().map(|group| outcome(&response, group.rows.len())));
        connection.send_all(api, requests, read).await?;
        Ok(answer)
    }
}

fn request(recommit: &Recommit) -> OffsetCommitRequest {
    let partition = |row: &Row| {
        OffsetCommitRequestPartition::default()
            .with_partition_index(row.at.partition.0)
            .with_committed_offset(row.after.offset.0)
            .with_committed_leader_epoch(row.after.epoch.map_or(-1, |epoch| epoch.0))
            .with_committed_metadata(Some(text(&row.after.metadata)))
    };
    let topics = recommit.rows.chunk_by(|a, b| a.at.topic == b.at.topic).map(|rows| {
        OffsetCommitRequestTopic::default()
            .with_name(text(&rows[0].at.topic))
            .with_partitions(rows.iter().map(partition).collect())
    });
    OffsetCommitRequest::default().with_group_id(text(&recommit.group.name)).with_topics(topics.collect())
}

fn outcome(response: &OffsetCommitResponse, sent: usize) -> Result<(), WriteError> {
    let codes = response.topics.iter().flat_map(|topic| &topic.partitions).map(|row| row.error_code);
    let accepted = codes.clone().filter(|code| *code == 0).count();
    match codes.filter_map(ResponseError::try_from_code).next() {
        Some(error) => Err(failure(WireError::Refused(error)).after(accepted)),
        None if accepted < sent => Err(WriteError::Unanswered("the reply leaves partitions out".into())),
        None => Ok(()),
    }
}

pub(super) fn failure(error: WireError) -> WriteError {
    use ResponseError as E;
    match error {
        WireError::Refused(refusal) => match refusal {
            E::UnknownMemberId
            | E::IllegalGeneration
            | E::RebalanceInProgress
            | E::StaleMemberEpoch
            | E::InconsistentGroupProtocol => WriteError::Fenced,
            E::GroupAuthorizationFailed => WriteError::Denied("Read on the group".into()),
            E::TopicAuthorizationFailed => WriteError::Denied("Read on its topics".into()),
            E::UnsupportedVersion => WriteError::Unsupported,
            E::CoordinatorLoadInProgress | E::CoordinatorNotAvailable | E::NotCoordinator => {
                WriteError::NoCoordinator
            }
            E::RequestTimedOut => WriteError::Unanswered("the broker timed out".into()),
            other => WriteError::Rejected(other.to_string()),
        },
        WireError::Unsupported(_) => WriteError::Unsupported,
        other => WriteError::Unanswered(other.to_string()),
    }
}
