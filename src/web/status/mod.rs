//! The status page, and the same facts as JSON.

mod api;
mod group;
mod layout;
mod overview;
#[cfg(test)]
mod tests;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::history;
use super::published::Published;

/// Nothing loads from elsewhere, and no name from a cluster could run even if it were not escaped.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; form-action 'self'; base-uri 'none'";

pub fn routes() -> Router<Arc<Published>> {
    Router::new()
        .route("/", get(overview::page))
        .route("/group", get(group::page))
        .route("/status.css", get(([(CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("status.css"))))
        .route(
            "/status.js",
            get(([(CONTENT_TYPE, "text/javascript; charset=utf-8")], include_str!("status.js"))),
        )
        .nest("/api/v1", api::routes().merge(history::routes()))
        .layer(map_response(async |response: Response| {
            ([(CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
                .into_response()
        }))
}
