//! Finds out which API versions a broker speaks, also where it cannot be asked.

use std::future::Future;

use bytes::BufMut;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ListGroupsRequest};

use super::connection::Api;
use super::error::check_response;
use super::versions::Versions;
use super::{Connection, WireError};

/// A connection from `dial`, with its broker's versions.
pub async fn negotiate<F>(dial: impl Fn() -> F + Send) -> Result<(Connection, Versions), WireError>
where
    F: Future<Output = Result<Connection, WireError>> + Send,
{
    let mut connection = dial().await?;
    let hung_up = match advertised(&mut connection).await {
        Err(error @ WireError::Broken(_)) => error,
        outcome => return outcome.map(|versions| (connection, versions)),
    };

    // Before 0.10 a broker hangs up on an API that it does not know. So does any broker that is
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

fn first_version(name: &'static str, key: ApiKey) -> Api {
    Api { name, key: key as i16, version: 0 }
}

async fn advertised(connection: &mut Connection) -> Result<Versions, WireError> {
    let api = first_version("ApiVersions", ApiKey::ApiVersions);
    let response = connection.send(api, ApiVersionsRequest::default()).await?;
    check_response(response.error_code)?;
    Ok(Versions::advertised(&response))
}
