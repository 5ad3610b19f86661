//! The pages for people.

use std::sync::Arc;

use axum::Router;
use axum::response::Html;
use axum::routing::get;

use super::Published;

const LANDING_PAGE: &str = "<!doctype html><html lang=en><title>offsetwatch</title><h1>offsetwatch</h1><p><a href=metrics>Metrics</a></html>";

pub fn routes() -> Router<Arc<Published>> {
    Router::new().route("/", get(Html(LANDING_PAGE)))
}
