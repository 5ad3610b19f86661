//! The tail's librdkafka consumer.

use std::error::Error;
use std::ops::{Deref, RangeInclusive};
use std::time::{Duration, SystemTime};

use openssl::error::ErrorStack;
use openssl::x509::X509;
use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientConfig, ClientContext};

use crate::domain::address::Address;
use crate::kafka::security::{self, token};
use crate::settings::cluster::KafkaSettings;
use crate::settings::secret::SecretError;
use crate::settings::security::{Sasl, TlsSettings, Verification};
use crate::tls::Fingerprint;
use crate::tls::error::TlsError;

/// librdkafka asks for a token only when its own runs out, so it is told of no longer life.
const LONGEST_TOKEN_LIFE: Duration = Duration::from_secs(60);

/// A record takes four times its size in librdkafka's queue. A larger batch still comes whole.
const FETCH_BYTES: &str = "262144";
/// How long a broker may hold a fetch that is not full. Each fetch costs, even an empty one.
const FETCH_WAIT: RangeInclusive<Duration> = Duration::from_millis(500)..=Duration::from_secs(1);

/// librdkafka takes these as text.
#[derive(Debug, thiserror::Error)]
enum CredentialsError {
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Pem(#[from] ErrorStack),
    #[error(transparent)]
    Password(#[from] SecretError),
    #[error("there is no token source")]
    NoTokenSource,
}

pub struct Client {
    consumer: BaseConsumer<Context>,
    /// Of the files as they were when librdkafka was given their contents.
    files: Fingerprint,
    #[cfg(feature = "kerberos")]
    renewed: std::cell::Cell<std::time::Instant>,
}

/// How much later records may come because brokers gather them: the fetch under way, and the next.
/// A fetch per commit costs both sides more than its records do, so they are gathered wherever the
/// delay is small beside the interval.
pub fn gathering_delay(poll_interval: Duration) -> Duration {
    if poll_interval >= *FETCH_WAIT.start() * 10 { fetch_wait(poll_interval) * 2 } else { Duration::ZERO }
}

fn fetch_wait(poll_interval: Duration) -> Duration {
    (poll_interval / 15).clamp(*FETCH_WAIT.start(), *FETCH_WAIT.end())
}

/// `legacy_release` names a release from before 0.10, which cannot be asked for its versions.
pub fn create(
    settings: &KafkaSettings,
    servers: &[Address],
    legacy_release: Option<&str>,
    poll_interval: Duration,
) -> KafkaResult<Client> {
    let files = fingerprint(settings);
    let mut config = client_config(settings, servers);
    config.set("fetch.wait.max.ms", fetch_wait(poll_interval).as_millis().to_string());
    if !gathering_delay(poll_interval).is_zero() {
        config.set("fetch.min.bytes", FETCH_BYTES);
    }
    if let Some(release) = legacy_release {
        config.set("api.version.request", "false").set("broker.version.fallback", release);
    }
    secure(&mut config, settings).map_err(|error| KafkaError::ClientCreation(error.to_string()))?;
    let consumer = config.create_with_context(Context(settings.clone())).map_err(|error| match error {
        // That error shows the value.
        KafkaError::ClientConfig(_, _, key, _) => {
            KafkaError::ClientCreation(format!("librdkafka refuses {key}"))
        }
        other => other,
    })?;
    Ok(Client {
        consumer,
        files,
        #[cfg(feature = "kerberos")]
        renewed: std::time::Instant::now().into(),
    })
}

impl Client {
    /// librdkafka cannot take up new files. So a failure to connect is fatal once they have changed.
    pub fn poll(&self, timeout: Duration) -> Option<KafkaResult<BorrowedMessage<'_>>> {
        use RDKafkaErrorCode::{AllBrokersDown, Authentication, BrokerTransportFailure, SSL};
        #[cfg(feature = "kerberos")]
        self.renew_ticket();
        Some(self.consumer.poll(timeout)?.map_err(|error| match error.rdkafka_error_code() {
            Some(AllBrokersDown | Authentication | BrokerTransportFailure | SSL)
                if fingerprint(self.settings()) != self.files =>
            {
                KafkaError::MessageConsumptionFatal(Authentication)
            }
            _ => error,
        }))
    }

    /// The pollers renew it only when they connect, and librdkafka may connect at any time.
    #[cfg(feature = "kerberos")]
    fn renew_ticket(&self) {
        if let Some(identity) = self.settings().kerberos()
            && self.renewed.get().elapsed() >= Duration::from_secs(10)
        {
            if let Err(problem) = security::kerberos::credentials(identity) {
                tracing::debug!(problem = problem.to_string(), "cannot renew the Kerberos ticket");
            }
            self.renewed.set(std::time::Instant::now());
        }
    }

    fn settings(&self) -> &KafkaSettings {
        &rdkafka::consumer::Consumer::context(&self.consumer).0
    }
}

impl Deref for Client {
    type Target = BaseConsumer<Context>;

    fn deref(&self) -> &Self::Target {
        &self.consumer
    }
}

fn fingerprint(settings: &KafkaSettings) -> Fingerprint {
    let password = match &settings.sasl {
        Some(Sasl::Password { password, .. }) => Some(password),
        _ => None,
    };
    let tls = settings.tls.as_ref();
    Fingerprint::of(tls.map_or(&[], |tls| &tls.roots), tls.and_then(|tls| tls.identity.as_ref()), password)
}

fn client_config(settings: &KafkaSettings, servers: &[Address]) -> ClientConfig {
    let servers: Vec<String> = servers.iter().map(Address::to_string).collect();
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", servers.join(","))
        .set("client.id", &settings.client_id)
        // `assign()` needs a group id. The group is never joined, so it never comes to exist.
        .set("group.id", "offsetwatch-never-joined")
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("allow.auto.create.topics", "false")
        .set("enable.metrics.push", "false")
        .set("enable.partition.eof", "true")
        .set("isolation.level", "read_committed")
        // A log that was cut under us must be replayed, not skipped over.
        .set("auto.offset.reset", "error")
        .set("queued.max.messages.kbytes", "4096")
        .set("queued.min.messages", "4000")
        .set("fetch.max.bytes", FETCH_BYTES)
        // librdkafka refuses a fetch size below this.
        .set("message.max.bytes", FETCH_BYTES)
        .set("fetch.queue.backoff.ms", "5")
        .set("reconnect.backoff.max.ms", "2000")
        .set("socket.keepalive.enable", "true");
    config
}

fn secure(config: &mut ClientConfig, settings: &KafkaSettings) -> Result<(), CredentialsError> {
    config.set("security.protocol", settings.protocol());
    if let Some(tls) = &settings.tls {
        set_tls(config, tls)?;
    }
    let Some(sasl) = &settings.sasl else { return Ok(()) };
    config.set("sasl.mechanism", sasl.mechanism());
    match sasl {
        Sasl::Password { username, password, .. } => {
            config.set("sasl.username", username).set("sasl.password", password.reveal()?);
        }
        Sasl::Bearer { .. } => {}
        Sasl::Kerberos { service, identity } => {
            // Zero keeps it from running kinit in a shell.
            config
                .set("sasl.kerberos.service.name", service)
                .set("sasl.kerberos.min.time.before.relogin", "0");
            config.extend(identity.principal.clone().map(|name| ("sasl.kerberos.principal".into(), name)));
        }
    }
    Ok(())
}

/// Hands over what the pollers use, as PEM, so that librdkafka need not know the files' formats.
fn set_tls(config: &mut ClientConfig, tls: &TlsSettings) -> Result<(), CredentialsError> {
    let loaded = security::tls_files(tls)?;
    let pem = |certificates: Vec<&X509>| -> Result<String, ErrorStack> {
        let blocks: Result<Vec<_>, _> =
            certificates.into_iter().map(|certificate| certificate.to_pem()).collect();
        Ok(String::from_utf8_lossy(&blocks?.concat()).into())
    };
    if !loaded.roots.is_empty() {
        config.set("ssl.ca.pem", pem(loaded.roots.iter().collect())?);
    }
    if let Some(pair) = &loaded.pair {
        config.set("ssl.certificate.pem", pem([&pair.certificate].into_iter().chain(&pair.chain).collect())?);
        config.set("ssl.key.pem", String::from_utf8_lossy(&pair.key.private_key_to_pem_pkcs8()?));
    }
    let by_name = if tls.verification == Verification::ChainAndName { "https" } else { "none" };
    config.set("ssl.endpoint.identification.algorithm", by_name);
    config
        .set("enable.ssl.certificate.verification", (tls.verification != Verification::Nothing).to_string());
    Ok(())
}

/// The pollers already report unreachable brokers, so librdkafka's log is for debugging.
pub struct Context(KafkaSettings);

impl ClientContext for Context {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn log(&self, _level: RDKafkaLogLevel, facility: &str, text: &str) {
        tracing::debug!(facility, text, "librdkafka");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, reason, "librdkafka");
    }

    fn generate_oauth_token(&self, _config: Option<&str>) -> Result<OAuthToken, Box<dyn Error>> {
        let Some(Sasl::Bearer { source, .. }) = &self.0.sasl else {
            return Err(CredentialsError::NoTokenSource.into());
        };
        let token = token::current(source, self.0.timeout)?;
        let end = SystemTime::now() + token.left().unwrap_or(LONGEST_TOKEN_LIFE).min(LONGEST_TOKEN_LIFE);
        Ok(OAuthToken {
            token: token.value,
            // The broker takes the principal from the token.
            principal_name: "offsetwatch".into(),
            lifetime_ms: end.duration_since(SystemTime::UNIX_EPOCH)?.as_millis().try_into()?,
        })
    }
}

impl ConsumerContext for Context {}
