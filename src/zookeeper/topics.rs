//! What ZooKeeper-mode brokers store about topics. It can be read while every broker is down.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::session::{ReadError, Session};
use crate::domain::configs::{Properties, TopicConfig};
use crate::domain::filter::NameFilter;
use crate::domain::names::{OFFSETS_TOPIC, TopicName};
use crate::domain::snapshot::{StoredPartition, StoredTopics};
use crate::domain::units::{BrokerId, Epoch};

const TOPICS_AT_ONCE: usize = 8;
const NODES_AT_ONCE: usize = 32;

#[derive(Deserialize)]
struct Assignment {
    partitions: BTreeMap<usize, Vec<BrokerId>>,
}

#[derive(Default, Deserialize)]
struct State {
    leader_epoch: Option<Epoch>,
    isr: Vec<BrokerId>,
}

#[derive(Deserialize)]
struct Overrides {
    config: BTreeMap<String, String>,
}

/// A node that is missing, closed to us or not what Kafka writes tells nothing.
async fn json<T: DeserializeOwned>(session: &Session, path: String) -> Result<Option<T>, ReadError> {
    match session.data(&path).await {
        Ok(data) => Ok(data.and_then(|data| serde_json::from_slice(&data).ok())),
        Err(ReadError::Denied(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

pub async fn topic_names(session: &Session, filter: &NameFilter) -> Result<Vec<TopicName>, ReadError> {
    let names = match session.children("/brokers/topics").await {
        Err(ReadError::Denied(_)) => Vec::new(),
        names => names?,
    };
    Ok(names
        .iter()
        .filter(|name| filter.keeps(name) || *name == OFFSETS_TOPIC)
        .map(|name| name.as_str().into())
        .collect())
}

/// Reads each of the topics, and leaves out those of which nothing is stored.
async fn each_topic<T>(
    topics: Vec<TopicName>,
    read: impl AsyncFn(&str) -> Result<Option<T>, ReadError>,
) -> Result<BTreeMap<TopicName, T>, ReadError> {
    let read_one = async |name: TopicName| Ok(read(&name).await?.map(|value| (name, value)));
    let found: Vec<_> =
        stream::iter(topics).map(read_one).buffer_unordered(TOPICS_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

/// Each partition's replicas and last ISR.
pub async fn read_partitions(session: &Session, topics: Vec<TopicName>) -> Result<StoredTopics, ReadError> {
    each_topic(topics, async |topic| {
        let Some(Assignment { partitions }) = json(session, format!("/brokers/topics/{topic}")).await? else {
            return Ok(None);
        };
        if !partitions.keys().copied().eq(0..partitions.len()) {
            return Ok(None);
        }
        let read_state = async |(id, replicas)| {
            let state: State = json(session, format!("/brokers/topics/{topic}/partitions/{id}/state"))
                .await?
                .unwrap_or_default();
            Ok(StoredPartition {
                replicas: Vec::into(replicas),
                isr: state.isr.into(),
                epoch: state.leader_epoch,
            })
        };
        stream::iter(partitions).map(read_state).buffered(NODES_AT_ONCE).try_collect().await.map(Some)
    })
    .await
}

/// Each topic's own settings. The brokers' defaults are not stored.
pub async fn read_overrides(
    session: &Session,
    topics: Vec<TopicName>,
) -> Result<BTreeMap<TopicName, TopicConfig>, ReadError> {
    each_topic(topics, async |topic| {
        let Some(Overrides { config }) = json(session, format!("/config/topics/{topic}")).await? else {
            return Ok(None);
        };
        let mut properties: Properties<'_> =
            config.iter().map(|(key, value)| (key.as_str(), Some(value.as_str()))).collect();
        // If the brokers' default is to compact, this warns of a deletion that never comes.
        properties.entry("cleanup.policy").or_insert(Some("delete"));
        Ok(Some(TopicConfig::from_properties(&properties)))
    })
    .await
}
