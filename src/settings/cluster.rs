//! The settings of one watched cluster.

use std::path::PathBuf;
use std::time::Duration;

use crate::domain::absent::Absent;
use crate::domain::address::Address;
use crate::domain::filter::Filters;
use crate::domain::policy::PolicyRule;
use crate::domain::shard::Shard;
use crate::domain::spelled::spelled;
use crate::settings::secret::Secret;
use crate::settings::security::{KerberosIdentity, Sasl, TlsSettings};

/// Everything about one watched cluster.
#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub name: Option<String>,
    /// Added to every series of the cluster.
    pub labels: Vec<(String, String)>,
    pub kafka: KafkaSettings,
    pub zookeeper: Option<ZookeeperSettings>,
    pub poll: PollSettings,
    pub filters: Filters,
    pub shard: Shard,
    pub tail_offsets_log: bool,
    pub absent: Absent,
    /// Stands in where a broker does not tell its offset retention.
    pub offsets_retention: Option<Duration>,
    pub granularity: Granularity,
    pub max_age: Duration,
    /// The most groups that get series.
    pub max_groups: usize,
    pub policies: Vec<PolicyRule>,
    /// Clusters may share it: each has files of its own, by its name.
    pub state_dir: Option<PathBuf>,
    pub history: HistorySettings,
}

impl PartialEq for ClusterSettings {
    fn eq(&self, other: &Self) -> bool {
        // A pattern can be compared only by how it is shown, and a secret only by its value.
        (&self.kafka, &self.zookeeper) == (&other.kafka, &other.zookeeper)
            && format!("{self:?}") == format!("{other:?}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KafkaSettings {
    pub servers: Vec<Address>,
    pub client_id: String,
    pub timeout: Duration,
    pub tls: Option<TlsSettings>,
    pub sasl: Option<Sasl>,
}

impl KafkaSettings {
    pub fn kerberos(&self) -> Option<&KerberosIdentity> {
        match &self.sasl {
            Some(Sasl::Kerberos { identity, .. }) => Some(identity),
            _ => None,
        }
    }

    /// What Kafka calls this combination of TLS and SASL.
    pub fn protocol(&self) -> &'static str {
        match (&self.sasl, &self.tls) {
            (None, None) => "PLAINTEXT",
            (None, Some(_)) => "SSL",
            (Some(_), None) => "SASL_PLAINTEXT",
            (Some(_), Some(_)) => "SASL_SSL",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZookeeperSettings {
    pub servers: Vec<Address>,
    /// Empty, or a path with a leading and no trailing slash.
    pub chroot: String,
    pub digest: Option<Digest>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest {
    pub username: String,
    pub password: Secret,
}

#[derive(Clone, Copy, Debug)]
pub struct PollSettings {
    pub interval: Duration,
    pub config_interval: Duration,
    pub max_lookups: usize,
    pub check_markers: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct HistorySettings {
    pub interval: Duration,
    pub max_bytes: u64,
}

spelled! {
    Granularity {
        Partition = "partition",
        Mixed = "mixed",
        Topic = "topic",
        Alerts = "alerts",
    }
}
