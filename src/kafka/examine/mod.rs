//! A connection made one stage at a time, so that a failure can be placed.

pub mod rights;

use std::collections::BTreeMap;
use std::future::Future;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::transport;
use super::wire::{Aside, Connection, Dialer, Metadata, Question, WireError};
use crate::domain::address::Address;
use crate::domain::filter::NameFilter;
use crate::domain::observer::{RequestObserver, Unobserved};
use crate::domain::snapshot::Topics;
use crate::domain::spelled::spelled;
use crate::domain::units::BrokerId;
use crate::settings::cluster::KafkaSettings;

spelled! {
    Stage {
        Dns = "DNS",
        Tcp = "TCP",
        Tls = "TLS",
        Kafka = "Kafka",
        Sasl = "SASL",
        Metadata = "Metadata",
    }
}

/// The stages that were passed, each with what it found, and how the next one ended.
pub struct Attempt {
    pub passed: Vec<(Stage, String)>,
    pub outcome: Result<Reached, (Stage, WireError)>,
}

pub struct Reached {
    connection: Connection,
    /// For further questions. It connects again when a session ends.
    link: Aside,
    pub brokers: BTreeMap<BrokerId, Address>,
    pub topics: Topics,
}

impl Reached {
    pub fn offers(&self, key: i16, since_version: i16) -> bool {
        self.connection.negotiate("", key, since_version..=i16::MAX).is_ok()
    }

    pub fn can_hold(&self) -> bool {
        self.connection.can_hold()
    }
}

pub async fn reach(address: &Address, settings: &KafkaSettings, topics: &NameFilter) -> Attempt {
    let mut stages = Stages { passed: Vec::new(), patience: settings.timeout };
    let outcome = stages.of_broker(address, settings, topics).await;
    Attempt { passed: stages.passed, outcome }
}

/// DNS and TCP alone, for a server that is not Kafka.
pub async fn knock(address: &Address, patience: Duration) -> Result<(), (Stage, WireError)> {
    Stages { passed: Vec::new(), patience }.open_tcp(address).await.map(drop)
}

struct Stages {
    passed: Vec<(Stage, String)>,
    patience: Duration,
}

impl Stages {
    async fn pass<T>(
        &mut self,
        stage: Stage,
        work: impl Future<Output = Result<T, WireError>>,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<T, (Stage, WireError)> {
        let value = within(self.patience, work).await.map_err(|error| (stage, error))?;
        self.passed.push((stage, describe(&value)));
        Ok(value)
    }

    async fn open_tcp(&mut self, address: &Address) -> Result<tokio::net::TcpStream, (Stage, WireError)> {
        let listed = |found: &Vec<SocketAddr>| {
            found.iter().map(|one| one.ip().to_string()).collect::<Vec<_>>().join(", ")
        };
        let found = self.pass(Stage::Dns, transport::resolve(address), listed).await?;
        self.pass(Stage::Tcp, transport::connect(&found), |_| "connected".into()).await
    }

    async fn of_broker(
        &mut self,
        address: &Address,
        settings: &KafkaSettings,
        filter: &NameFilter,
    ) -> Result<Reached, (Stage, WireError)> {
        let tcp = self.open_tcp(address).await?;
        if let Some(tls) = &settings.tls {
            let describe = |stream: &tokio_openssl::SslStream<_>| {
                let until = stream
                    .ssl()
                    .peer_certificate()
                    .map(|own| format!("; the certificate holds until {}", own.not_after()));
                format!("{}{}", stream.ssl().version_str(), until.unwrap_or_default())
            };
            self.pass(Stage::Tls, transport::secure(tcp, address, tls), describe).await?;
        }
        let observer: Arc<dyn RequestObserver> = Arc::new(Unobserved);
        let greet = || Connection::greet(address, settings, &observer);
        // Some of what TLS refuses shows only at the first request.
        let mut connection =
            self.pass(Stage::Kafka, greet(), |_| "it answers".into()).await.map_err(|(stage, error)| {
                let stage = if matches!(error, WireError::Tls(_)) { Stage::Tls } else { stage };
                self.passed.retain(|(passed, _)| *passed != stage);
                (stage, error)
            })?;
        if let Some(sasl) = &settings.sasl {
            let login = connection.authenticate(sasl, address, settings.timeout);
            self.pass(Stage::Sasl, login, |()| sasl.mechanism().into()).await?;
        }
        let count = |(brokers, topics, _): &(BTreeMap<_, _>, Topics, _)| {
            format!("brokers: {}, topics: {}", brokers.len(), topics.len())
        };
        match self.pass(Stage::Metadata, Metadata { filter }.ask(&mut connection), count).await {
            Ok((brokers, topics, _)) => {
                let link = Aside::new(Dialer { settings: settings.clone(), observer }, address.clone());
                Ok(Reached { connection, link, brokers, topics })
            }
            Err(failure @ (_, WireError::Broken(_))) if settings.sasl.is_none() => {
                match within(self.patience, async { greet().await?.check_open_to_all().await }).await {
                    Err(demand @ WireError::Sasl(_)) => Err((Stage::Sasl, demand)),
                    _ => Err(failure),
                }
            }
            Err(failure) => Err(failure),
        }
    }
}

async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, WireError>>,
) -> Result<T, WireError> {
    tokio::time::timeout(patience, work).await.unwrap_or(Err(WireError::Timeout(patience)))
}
