//! The steps to a byte stream: DNS, TCP and TLS.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_openssl::SslStream;

use super::security;
use super::wire::error::{ConnectError, WireError};
use crate::domain::address::Address;
use crate::settings::security::TlsSettings;
use crate::tls;

/// How long one of a host's addresses has before the next is tried as well.
const HEAD_START: Duration = Duration::from_millis(250);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Stream for T {}

pub async fn resolve(address: &Address) -> Result<Vec<SocketAddr>, WireError> {
    let found = lookup_host((address.host.as_str(), address.port)).await;
    Ok(found.map_err(|error| ConnectError::Io(error.into()))?.collect())
}

pub async fn connect(addresses: &[SocketAddr]) -> Result<TcpStream, WireError> {
    let (mut waiting, mut trying) = (addresses.iter(), FuturesUnordered::new());
    let mut failure = ConnectError::NoAddress;
    loop {
        trying.extend(waiting.next().map(TcpStream::connect));
        match timeout(HEAD_START, trying.next()).await {
            Ok(Some(Ok(stream))) => return Ok(stream.set_nodelay(true).map(|()| stream)?),
            Ok(Some(Err(error))) => failure = ConnectError::Io(error.into()),
            Ok(None) => return Err(failure.into()),
            Err(_still_waiting) => {}
        }
    }
}

pub async fn secure(
    tcp: TcpStream,
    address: &Address,
    settings: &TlsSettings,
) -> Result<SslStream<TcpStream>, WireError> {
    let owned = settings.clone();
    let loaded = security::blocking(move || security::tls_files(&owned)).await?;
    Ok(tls::client::connect(tcp, &address.host, settings, &loaded).await?)
}
