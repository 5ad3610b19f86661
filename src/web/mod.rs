//! The HTTP routes. They serve what the pollers published and ask Kafka nothing.

mod metrics;
mod status;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use prometheus::Registry;
use tokio::sync::watch;

use crate::metrics::Rendered;

/// One cluster's latest report.
pub struct ClusterFeed {
    pub latest: watch::Receiver<Arc<Rendered>>,
    pub registry: Registry,
}

pub struct Published {
    pub clusters: Vec<ClusterFeed>,
    pub process: Registry,
}

impl Published {
    fn latest(&self) -> Vec<Arc<Rendered>> {
        self.clusters.iter().map(|cluster| Arc::clone(&cluster.latest.borrow())).collect()
    }
}

pub fn router(published: Published) -> Router {
    Router::new()
        .merge(status::routes())
        .route("/metrics", get(metrics::serve))
        .route("/healthz", get("ok"))
        .route("/-/healthy", get("ok"))
        .route("/-/ready", get(ready))
        .with_state(Arc::new(published))
}

/// Ready means that a poll was attempted, so that a Kafka outage never hides the exporter.
async fn ready(State(published): State<Arc<Published>>) -> (StatusCode, &'static str) {
    if published.latest().iter().any(|latest| !latest.report.sources.is_empty()) {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the first poll has not finished")
    }
}
