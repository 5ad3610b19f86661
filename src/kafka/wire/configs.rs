//! What are the effective settings of these topics, and of this broker?

use std::collections::BTreeMap;

use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::protocol::Request;

use super::connection::{Connection, encoded};
use super::error::{WireError, check_item};
use super::question::{Question, text};
use crate::domain::configs::{BrokerConfig, Properties, TopicConfig};
use crate::domain::names::TopicName;
use crate::domain::units::BrokerId;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::reader::{Read, Reader};

const API: &str = "DescribeConfigs";
const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const MAX_RESOURCES_PER_REQUEST: usize = 1000;

pub struct DescribeTopics(pub Vec<TopicName>);

impl Question for DescribeTopics {
    type Answer = BTreeMap<TopicName, Known<TopicConfig>>;
    const API: &'static str = API;

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let names: Vec<&str> = self.0.iter().map(|name| &**name).collect();
        let described =
            describe(connection, TOPIC, &names, TopicConfig::KEYS, TopicConfig::from_properties).await?;
        Ok(described.into_iter().map(|(name, config)| (name.as_str().into(), config)).collect())
    }
}

/// Only the broker itself reports its static settings and its defaults.
pub struct DescribeBroker(pub BrokerId);

impl Question for DescribeBroker {
    type Answer = Known<BrokerConfig>;
    const API: &'static str = API;

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let id = self.0.to_string();
        let mut described =
            describe(connection, BROKER, &[&id], BrokerConfig::KEYS, BrokerConfig::from_properties).await?;
        Ok(described.pop().map_or(Err(Unknown::BrokerError), |(_, config)| config))
    }
}

async fn describe<T: Send>(
    connection: &mut Connection,
    resource_type: i8,
    names: &[&str],
    keys: &[&str],
    parse: fn(&Properties<'_>) -> T,
) -> Result<Vec<(String, Known<T>)>, WireError> {
    let api = connection.negotiate(API, DescribeConfigsRequest::KEY, 0..=4)?;
    let template = DescribeConfigsResource::default()
        .with_resource_type(resource_type)
        .with_configuration_keys(Some(keys.iter().map(|key| text(key)).collect()));
    let request = |batch: &[&str]| {
        let resources = batch.iter().map(|name| template.clone().with_resource_name(text(name)));
        DescribeConfigsRequest::default().with_resources(resources.collect())
    };
    let requests: Vec<_> = names.chunks(MAX_RESOURCES_PER_REQUEST).map(request).collect();
    let mut described = Vec::new();
    if api.version == 0 {
        // `kafka-protocol` lacks this version. Its request is version 1 without the last flag.
        let mut bodies = encoded(requests, 1)?;
        bodies.iter_mut().for_each(|body| _ = body.pop());
        let read = |reply: bytes::Bytes| {
            let mut reader = Reader::new(&reply);
            let _throttle_time = reader.i32()?;
            described.extend(reader.array(|resource| read_version_0(resource, parse))?);
            Ok(())
        };
        connection.exchange(api, false, bodies, read).await?;
        return Ok(described);
    }
    connection
        .send_all(api, requests, |response| {
            for result in &response.results {
                let entries =
                    result.configs.iter().map(|entry| (entry.name.as_str(), entry.value.as_deref()));
                let config = check_item(result.error_code).map(|()| parse(&entries.collect()));
                described.push((result.resource_name.to_string(), config));
            }
        })
        .await?;
    Ok(described)
}

fn read_version_0<T>(reader: &mut Reader<'_>, parse: fn(&Properties<'_>) -> T) -> Read<(String, Known<T>)> {
    let (error_code, _message, _type, name) =
        (reader.i16()?, reader.opaque_string()?, reader.i8()?, reader.string()?);
    let entries = reader.array(|entry| {
        let (key, value, _flags) = (entry.string()?, entry.nullable_string()?, entry.take(3)?);
        Ok((key, value))
    })?;
    Ok((name.into(), check_item(error_code).map(|()| parse(&entries.into_iter().collect()))))
}
