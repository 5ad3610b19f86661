//! How Kafka's own tools reach a cluster, for the commands that we suggest.

use super::cluster::ClusterSettings;
use crate::domain::address::Address;

#[derive(Clone, Debug, Default)]
pub struct ToolAccess {
    pub bootstrap: String,
    /// With its chroot.
    pub zookeeper: Option<String>,
    /// The brokers want TLS or SASL.
    pub is_secured: bool,
}

impl From<&ClusterSettings> for ToolAccess {
    fn from(cluster: &ClusterSettings) -> Self {
        let list = |servers: &[Address]| servers.iter().map(Address::to_string).collect::<Vec<_>>().join(",");
        Self {
            bootstrap: list(&cluster.kafka.servers),
            zookeeper: cluster.zookeeper.as_ref().map(|found| list(&found.servers) + &found.chroot),
            is_secured: cluster.kafka.tls.is_some() || cluster.kafka.sasl.is_some(),
        }
    }
}
