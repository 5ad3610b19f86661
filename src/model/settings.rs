//! Validated settings, in the pieces that each module is handed.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{Filters, PolicyRule, spelled};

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
    pub tail_offsets_log: bool,
    /// Stands in where a broker does not tell its offset retention.
    pub offsets_retention: Option<Duration>,
    pub granularity: Granularity,
    pub max_age: Duration,
    pub policies: Vec<PolicyRule>,
    /// Clusters may share it: each has files of its own, by its name.
    pub state_dir: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct KafkaSettings {
    pub servers: Vec<Address>,
    pub client_id: String,
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct ZookeeperSettings {
    pub servers: Vec<Address>,
    /// Empty, or a path with a leading and no trailing slash.
    pub chroot: String,
    pub digest: Option<Digest>,
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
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

spelled! {
    Granularity {
        Partition = "partition",
        Mixed = "mixed",
        Topic = "topic",
    }
}

/// A host, in lower case and without brackets, and a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// A credential. It has no `Display`, and `Debug` hides it.
#[derive(Clone)]
pub enum Secret {
    Value(String),
    /// Read at each use, so that it can be rotated.
    File(PathBuf),
}

impl Secret {
    pub fn reveal(&self) -> Result<String, String> {
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::File(path) => {
                let text = std::fs::read_to_string(path)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                // Editors add these; no password has them.
                Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
            }
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
