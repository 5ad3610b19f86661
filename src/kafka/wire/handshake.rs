//! Finds out which API versions a broker speaks, also where it cannot be asked.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use bytes::BufMut;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ListGroupsRequest};

use super::connection::{Api, Connection};
use super::error::{Breakage, WireError, check_response};
use super::versions::Versions;
use crate::domain::address::Address;
use crate::domain::observer::RequestObserver;
use crate::settings::cluster::KafkaSettings;

/// After this long without an answer to ApiVersions, the broker may be one that never gives any.
const SILENCE: Duration = Duration::from_millis(500);

impl Connection {
    pub(in crate::kafka) async fn open(
        address: &Address,
        settings: &KafkaSettings,
        observer: &Arc<dyn RequestObserver>,
    ) -> Result<Self, WireError> {
        let mut connection = Self::greet(address, settings, observer).await?;
        if let Some(sasl) = &settings.sasl {
            connection.authenticate(sasl, address, settings.timeout).await?;
        }
        Ok(connection)
    }

    /// Connects and learns the broker's versions, which it tells before authentication.
    pub(in crate::kafka) async fn greet(
        address: &Address,
        settings: &KafkaSettings,
        observer: &Arc<dyn RequestObserver>,
    ) -> Result<Self, WireError> {
        match negotiate(|| Self::dial(address, settings, observer)).await {
            Ok((connection, versions)) => Ok(connection.speaking(versions)),
            Err(WireError::Broken(cause)) if settings.tls.is_some() => {
                Err(Breakage::AtTlsGreeting(cause.into()).into())
            }
            Err(WireError::Broken(cause)) => Err(Breakage::AtGreeting(cause.into()).into()),
            Err(error) => Err(error),
        }
    }
}

/// A connection from `dial`, with its broker's versions.
async fn negotiate<F>(dial: impl Fn() -> F + Send) -> Result<(Connection, Versions), WireError>
where
    F: Future<Output = Result<Connection, WireError>> + Send,
{
    let mut connection = dial().await?;
    let outcome = tokio::select! {
        outcome = advertised(&mut connection) => outcome,
        Some(connection) = silent_0_9(dial()) => return Ok((connection, Versions::of_0_9())),
    };
    let hung_up = match outcome {
        Err(error @ WireError::Broken(_)) => error,
        outcome => return outcome.map(|versions| (connection, versions)),
    };

    // Other old brokers hang up on an API that they do not know. So does any broker that is
    // shutting down, so an old one must first answer something and then hang up again.
    let mut connection = dial().await?;
    let mut no_offsets = Vec::new();
    no_offsets.put_i32(-1);
    no_offsets.put_i32(0);
    let list_offsets = first_version("ListOffsets", ApiKey::ListOffsets);
    connection.exchange(list_offsets, false, vec![no_offsets], |_| Ok(())).await.map_err(|_| hung_up)?;
    match advertised(&mut connection).await {
        Err(WireError::Broken(_)) => {}
        outcome => return outcome.map(|versions| (connection, versions)),
    }

    let mut connection = dial().await?;
    match connection.send(first_version("ListGroups", ApiKey::ListGroups), ListGroupsRequest::default()).await
    {
        Ok(_) => Ok((connection, Versions::of_0_9())),
        Err(WireError::Broken(_)) => Ok((dial().await?, Versions::of_0_8())),
        Err(error) => Err(error),
    }
}

/// 0.9 drops an unknown request and keeps the connection. A broker that is merely slow answers in
/// order, so only 0.9 answers the request after it first.
async fn silent_0_9(dial: impl Future<Output = Result<Connection, WireError>>) -> Option<Connection> {
    tokio::time::sleep(SILENCE).await;
    let mut connection = dial.await.ok()?;
    let (unknown, known) =
        (first_version("ApiVersions", ApiKey::ApiVersions), first_version("ListGroups", ApiKey::ListGroups));
    connection.answers_second_first(unknown, known).await.ok()?.then_some(connection)
}

fn first_version(name: &'static str, key: ApiKey) -> Api {
    Api { name, key: key as i16, version: 0 }
}

async fn advertised(connection: &mut Connection) -> Result<Versions, WireError> {
    let api = first_version("ApiVersions", ApiKey::ApiVersions);
    let response = connection.send(api, ApiVersionsRequest::default()).await?;
    check_response(response.error_code)?;
    Ok(Versions::advertised(&response))
}
