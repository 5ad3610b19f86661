//! The HTTP routes. They serve what the pollers published and ask Kafka nothing.

mod access;
mod check;
mod history;
mod metrics;
mod notes;
pub mod past;
mod published;
mod refusal;
mod server;
mod status;

use std::error::Error;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use tokio::sync::{mpsc, oneshot, watch};

use crate::settings::web::WebSettings;
pub use access::Access;
pub use published::{ClusterFeed, Published};
pub use server::serve;

/// Asks for a reload, and is told how it went.
pub type ReloadRequest = oneshot::Sender<Result<(), Box<dyn Error + Send + Sync>>>;

pub fn router(
    published: Published,
    settings: &WebSettings,
    access: &watch::Receiver<Arc<Access>>,
    reloads: mpsc::Sender<ReloadRequest>,
) -> Router {
    let published = Arc::new(published);
    let reloads = settings.reload_route.then_some(reloads);
    let gate = notes::Gate { access: access.clone(), admits_anybody: settings.anonymous_notes };
    let pages = Router::new()
        .merge(status::routes(gate.clone()))
        .merge(notes::routes(gate))
        .route("/api/v1/check", get(check::serve))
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
    let problem = match outcome.await {
        Ok(Ok(())) => return (StatusCode::OK, "reloaded\n".into()),
        Ok(Err(error)) => error.to_string(),
        Err(_dropped) => "shutting down".into(),
    };
    (StatusCode::INTERNAL_SERVER_ERROR, format!("the old settings stay: {problem}\n"))
}

/// Ready means that a poll was attempted, so that a Kafka outage never hides the exporter.
async fn ready(State(published): State<Arc<Published>>) -> (StatusCode, &'static str) {
    if published.latest().iter().any(|latest| !latest.report.facts.sources.is_empty()) {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the first poll has not finished")
    }
}
