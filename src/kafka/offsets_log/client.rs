//! The tail's librdkafka consumer.

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{ClientConfig, ClientContext};

use crate::model::{Address, KafkaSettings};

pub type Client = BaseConsumer<Quiet>;

/// `legacy_release` names a release from before 0.10, which cannot be asked for its versions.
pub fn create(
    settings: &KafkaSettings,
    servers: &[Address],
    legacy_release: Option<&str>,
) -> KafkaResult<Client> {
    let mut config = client_config(settings, servers);
    if let Some(release) = legacy_release {
        config.set("api.version.request", "false").set("broker.version.fallback", release);
    }
    config.create_with_context(Quiet)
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
        .set("queued.min.messages", "10000")
        .set("fetch.max.bytes", "1048576")
        .set("fetch.queue.backoff.ms", "10")
        .set("reconnect.backoff.max.ms", "2000")
        .set("socket.keepalive.enable", "true");
    config
}

/// The pollers already report unreachable brokers, so librdkafka's log is for debugging.
pub struct Quiet;

impl ClientContext for Quiet {
    fn log(&self, _level: RDKafkaLogLevel, facility: &str, text: &str) {
        tracing::debug!(facility, text, "librdkafka");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, reason, "librdkafka");
    }
}

impl ConsumerContext for Quiet {}
