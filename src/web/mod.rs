//! The HTTP routes. They serve what the pollers published and ask Kafka nothing.

mod access;
mod metrics;
mod server;
mod status;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use prometheus::Registry;
use tokio::sync::{mpsc, oneshot, watch};

use crate::metrics::Rendered;
use crate::settings::web::WebSettings;
pub use access::Access;
pub use server::serve;

/// One cluster's latest report.
#[derive(Clone)]
pub struct ClusterFeed {
    pub latest: watch::Receiver<Arc<Rendered>>,
    pub registry: Registry,
}

pub struct Published {
    /// A reload can change them.
    pub clusters: watch::Receiver<Vec<ClusterFeed>>,
    pub process: Registry,
}

/// Asks for a reload, and is told how it went.
pub type ReloadRequest = oneshot::Sender<Result<(), String>>;

impl Published {
    fn latest(&self) -> Vec<Arc<Rendered>> {
        self.clusters.borrow().iter().map(|cluster| Arc::clone(&cluster.latest.borrow())).collect()
    }

    fn registries(&self) -> Vec<Registry> {
        self.clusters
            .borrow()
            .iter()
            .map(|cluster| cluster.registry.clone())
            .chain([self.process.clone()])
            .collect()
    }
}

pub fn router(
    published: Published,
    settings: &WebSettings,
    access: &watch::Receiver<Arc<Access>>,
    reloads: mpsc::Sender<ReloadRequest>,
) -> Router {
    let published = Arc::new(published);
    let reloads = settings.reload_route.then_some(reloads);
    let pages = Router::new()
        .merge(status::routes())
        .route("/metrics", get(metrics::serve))
        .route("/-/reload", post(reload).put(reload).with_state(reloads))
        .with_state(Arc::clone(&published));
    Router::new()
        // It may be any path, and wins over the page that is there.
        .route(&settings.metrics_path, get(metrics::serve))
        .fallback_service(pages)
        .layer(from_fn_with_state(access.clone(), access::require_password))
        // Probes have no password, and these show nothing of a cluster.
        .route("/healthz", get("ok"))
        .route("/-/healthy", get("ok"))
        .route("/-/ready", get(ready))
        .layer(from_fn_with_state(access.clone(), access::frame))
        .with_state(published)
}

async fn reload(State(reloads): State<Option<mpsc::Sender<ReloadRequest>>>) -> (StatusCode, String) {
    let Some(reloads) = reloads else {
        return (StatusCode::FORBIDDEN, "this route is off; set web.enable-lifecycle\n".into());
    };
    let (request, outcome) = oneshot::channel();
    let _ = reloads.send(request).await;
    match outcome.await.unwrap_or_else(|_| Err("shutting down".into())) {
        Ok(()) => (StatusCode::OK, "reloaded\n".into()),
        Err(problem) => (StatusCode::INTERNAL_SERVER_ERROR, format!("the old settings stay: {problem}\n")),
    }
}

/// Ready means that a poll was attempted, so that a Kafka outage never hides the exporter.
async fn ready(State(published): State<Arc<Published>>) -> (StatusCode, &'static str) {
    if published.latest().iter().any(|latest| !latest.report.sources.is_empty()) {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the first poll has not finished")
    }
}
