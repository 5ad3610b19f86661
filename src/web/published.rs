//! What the pollers hand to the routes.

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;
use bytes::Bytes;
use prometheus::Registry;
use tokio::sync::watch;

use super::refusal::Refusal;
use crate::metrics::{Rendered, scrape};
use crate::settings::cluster::ClusterSettings;
use crate::state::Inbox;
use crate::words::quoted;

/// One cluster's latest report.
#[derive(Clone)]
pub struct ClusterFeed {
    pub latest: watch::Receiver<Arc<Rendered>>,
    pub registry: Registry,
    pub settings: Arc<ClusterSettings>,
    pub inbox: Inbox,
}

#[derive(Clone)]
pub struct Published {
    /// A reload can change them.
    pub clusters: watch::Receiver<Vec<ClusterFeed>>,
    pub process: Registry,
}

impl Published {
    /// What `/metrics` would send now.
    pub fn gzipped_scrape(&self) -> Vec<Bytes> {
        scrape(&self.latest(), &self.registries(), Instant::now()).gzip()
    }

    pub(super) fn latest(&self) -> Vec<Arc<Rendered>> {
        self.clusters.borrow().iter().map(|cluster| Arc::clone(&cluster.latest.borrow())).collect()
    }

    /// The cluster of that name, or all of them.
    pub(super) fn feeds(&self, name: Option<&str>) -> Result<Vec<ClusterFeed>, Refusal> {
        let mut feeds = self.clusters.borrow().clone();
        feeds.retain(|feed| name.is_none() || feed.latest.borrow().cluster.as_deref() == name);
        let cause = match self.names() {
            _ if !feeds.is_empty() => return Ok(feeds),
            names if names.is_empty() => {
                "its cluster has no name; leave out --cluster and cluster.name".into()
            }
            names => format!("there is no such cluster; there are {names}"),
        };
        Err(Refusal::new(StatusCode::NOT_FOUND, cause))
    }

    pub(super) fn feed(&self, name: Option<&str>) -> Result<ClusterFeed, Refusal> {
        let [feed] = self.feeds(name)?.try_into().map_err(|_| {
            Refusal::new(
                StatusCode::BAD_REQUEST,
                format!("choose a cluster with --cluster; there are {}", self.names()),
            )
        })?;
        Ok(feed)
    }

    fn names(&self) -> String {
        let latest = self.latest();
        latest.iter().filter_map(|one| one.cluster.as_deref().map(quoted)).collect::<Vec<_>>().join(", ")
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
