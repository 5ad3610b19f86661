//! A ZooKeeper session that lasts for one read.
//!
//! zookeeper-async loses digest auth when it reconnects, and its tasks retry for ever once the
//! server is gone. So each session is new, and runs on a runtime that is dropped with it.

use std::future::Future;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use zookeeper_async::{WatchedEvent, ZkError, ZooKeeper};

use crate::domain::address::Address;
use crate::domain::unknown::Unknown;
use crate::settings::cluster::ZookeeperSettings;
use crate::settings::secret::SecretError;

const RETRY_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, thiserror::Error)]
pub enum ReadError {
    /// One node is closed to us; the others may be fine.
    #[error("reading {0:?} is denied; check zookeeper.username and the password")]
    Denied(String),
    #[error("the session failed: {0}")]
    Failed(#[source] ZkError),
    #[error("no answer within {}", humantime::format_duration(*.0))]
    Timeout(Duration),
}

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("{}", listed(.0))]
    NoServer(Vec<(Address, Self)>),
    #[error("cannot connect: {0}")]
    Connect(#[source] io::Error),
    #[error("cannot connect in time")]
    Slow(#[from] tokio::time::error::Elapsed),
    #[error("the chroot {0:?} does not exist")]
    NoChroot(String),
    #[error(transparent)]
    Client(#[from] ZkError),
    #[error(transparent)]
    Password(#[from] SecretError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Runtime(io::Error),
}

fn listed(failures: &[(Address, SessionError)]) -> String {
    let mut lines: Vec<_> = failures.iter().map(|(server, error)| format!("{server}: {error}")).collect();
    lines.sort();
    lines.join("; ")
}

impl ReadError {
    pub fn reason(&self) -> Unknown {
        match self {
            Self::Denied(_) => Unknown::Denied,
            Self::Failed(_) | Self::Timeout(_) => Unknown::Unreachable,
        }
    }
}

pub struct Session {
    pub(super) client: ZooKeeper,
    pub(super) chroot: String,
    pub(super) timeout: Duration,
}

/// Opens a session, runs `read` on it and closes it.
pub async fn with_session<T: Send + 'static>(
    settings: &ZookeeperSettings,
    read: impl AsyncFnOnce(&Session) -> Result<T, ReadError> + Send + 'static,
) -> Result<T, SessionError> {
    let settings = settings.clone();
    let work = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(SessionError::Runtime)?;
        let outcome = runtime.block_on(async {
            let session = Session::open(&settings).await?;
            let outcome = read(&session).await.map_err(SessionError::Read);
            // If this fails, the server ends the session by itself.
            let _ = timeout(RETRY_DELAY, session.client.close()).await;
            outcome
        });
        runtime.shutdown_background();
        outcome
    };
    tokio::task::spawn_blocking(work).await.map_err(|error| SessionError::Runtime(error.into()))?
}

impl Session {
    /// Uses the first server that gives a working session.
    async fn open(settings: &ZookeeperSettings) -> Result<Self, SessionError> {
        let reach = async |server| (server, timeout(settings.timeout, resolve(server)).await);
        let mut servers: FuturesUnordered<_> = settings.servers.iter().map(reach).collect();
        let mut failures = Vec::new();
        while let Some((server, reached)) = servers.next().await {
            let opened = match reached {
                Ok(Ok(address)) => Self::open_at(address, settings).await,
                Ok(Err(error)) => Err(SessionError::Connect(error)),
                Err(elapsed) => Err(elapsed.into()),
            };
            match opened {
                Ok(session) => return Ok(session),
                Err(error) => failures.push((server.clone(), error)),
            }
        }
        Err(SessionError::NoServer(failures))
    }

    async fn open_at(address: SocketAddr, settings: &ZookeeperSettings) -> Result<Self, SessionError> {
        let address = address.to_string();
        // The client counts its read timeout in whole seconds of two thirds of this.
        let session_timeout = settings.timeout.max(Duration::from_secs(6));
        let connect =
            ZooKeeper::connect_with_retry_time(&address, session_timeout, |_: WatchedEvent| {}, RETRY_DELAY);
        let client = timeout(settings.timeout, connect).await??;
        let session = Self { client, chroot: settings.chroot.clone(), timeout: settings.timeout };
        if let Some(digest) = &settings.digest {
            let credentials = format!("{}:{}", digest.username, digest.password.reveal()?);
            session.call("/", session.client.add_auth("digest", credentials.into_bytes())).await?;
        }
        // A mistyped chroot would otherwise look like a cluster without groups.
        let root = if session.chroot.is_empty() { "/" } else { &session.chroot };
        match session.call(root, session.client.exists(root, false)).await {
            Ok(Some(Some(_))) | Err(ReadError::Denied(_)) => Ok(session),
            Ok(_) => Err(SessionError::NoChroot(root.into())),
            Err(error) => Err(error.into()),
        }
    }

    /// A node's children; none if the node is missing.
    pub async fn children(&self, path: &str) -> Result<Vec<String>, ReadError> {
        let path = format!("{}{path}", self.chroot);
        Ok(self.call(&path, self.client.get_children(&path, false)).await?.unwrap_or_default())
    }

    pub async fn data(&self, path: &str) -> Result<Option<Vec<u8>>, ReadError> {
        let path = format!("{}{path}", self.chroot);
        Ok(self.call(&path, self.client.get_data(&path, false)).await?.map(|(data, _stat)| data))
    }

    pub(super) async fn call<T>(
        &self,
        path: &str,
        call: impl Future<Output = Result<T, ZkError>>,
    ) -> Result<Option<T>, ReadError> {
        match timeout(self.timeout, call).await {
            Ok(Ok(value)) => Ok(Some(value)),
            Ok(Err(ZkError::NoNode)) => Ok(None),
            Ok(Err(ZkError::NoAuth)) => Err(ReadError::Denied(path.into())),
            Ok(Err(error)) => Err(ReadError::Failed(error)),
            Err(_) => Err(ReadError::Timeout(self.timeout)),
        }
    }
}

/// An address of the server that accepts connections. The client would try only the first.
async fn resolve(server: &Address) -> io::Result<SocketAddr> {
    let addresses: Vec<SocketAddr> = lookup_host((server.host.as_str(), server.port)).await?.collect();
    TcpStream::connect(addresses.as_slice()).await?.peer_addr()
}
