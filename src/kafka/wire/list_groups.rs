//! Which groups does this broker coordinate?

use kafka_protocol::messages::ListGroupsRequest;
use kafka_protocol::protocol::Request;

use super::connection::Connection;
use super::error::{WireError, check_response};
use super::question::Question;
use crate::domain::filter::NameFilter;
use crate::domain::names::GroupName;
use crate::domain::snapshot::Protocol;

pub struct ListGroups<'a> {
    pub filter: &'a NameFilter,
}

#[derive(Clone, Debug)]
pub struct ListedGroup {
    pub name: GroupName,
    pub protocol: Protocol,
    /// Brokers from 2.6 say so, which saves describing the group.
    pub known_empty: bool,
}

impl Question for ListGroups<'_> {
    type Answer = Vec<ListedGroup>;
    const API: &'static str = "ListGroups";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, ListGroupsRequest::KEY, 0..=5)?;
        let response = connection.send(api, ListGroupsRequest::default()).await?;
        check_response(response.error_code)?;
        let kept = response.groups.iter().filter(|group| self.filter.keeps(&group.group_id));
        Ok(kept
            .map(|group| ListedGroup {
                name: group.group_id.as_str().into(),
                protocol: match group.group_type.to_ascii_lowercase().as_str() {
                    "consumer" => Protocol::Consumer,
                    "streams" => Protocol::Streams,
                    "share" => Protocol::Share,
                    _ => Protocol::from_classic_type(&group.protocol_type),
                },
                known_empty: group.group_state.as_str() == "Empty",
            })
            .collect())
    }
}
