//! What the pollers hand to the routes.

use std::sync::Arc;

use prometheus::Registry;
use tokio::sync::watch;

use crate::metrics::Rendered;
use crate::settings::cluster::ClusterSettings;

/// One cluster's latest report.
#[derive(Clone)]
pub struct ClusterFeed {
    pub latest: watch::Receiver<Arc<Rendered>>,
    pub registry: Registry,
    pub settings: Arc<ClusterSettings>,
}

pub struct Published {
    /// A reload can change them.
    pub clusters: watch::Receiver<Vec<ClusterFeed>>,
    pub process: Registry,
}

impl Published {
    pub(super) fn latest(&self) -> Vec<Arc<Rendered>> {
        self.clusters.borrow().iter().map(|cluster| Arc::clone(&cluster.latest.borrow())).collect()
    }

    pub(super) fn registries(&self) -> Vec<Registry> {
        self.clusters
            .borrow()
            .iter()
            .map(|cluster| cluster.registry.clone())
            .chain([self.process.clone()])
            .collect()
    }
}
