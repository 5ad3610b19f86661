//! The status pages, and the same facts as JSON. They show verdicts, and decide nothing.

mod api;
mod cards;
mod cluster;
mod command;
mod figures;
mod group;
mod groups;
mod incidents;
mod layout;
mod overview;
mod parts;
mod planner;
mod table;
#[cfg(test)]
mod tests;
mod topics;
mod view;
mod visit;

use std::sync::Arc;

use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Router};

use self::layout::Sheet;
use self::visit::Visit;
use super::history;
use super::notes::Gate;
use super::published::Published;

/// Nothing loads from elsewhere, and no name from a cluster could run even if it were not escaped.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
    img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'self'";

pub fn routes(gate: Gate) -> Router<Arc<Published>> {
    let page = |draw: fn(&Visit) -> Sheet| get(async move |visit: Visit| layout::serve(visit, draw).await);
    Router::new()
        .route("/", get(front))
        .route("/risks", page(overview::risks))
        .route("/groups", page(groups::page))
        .route("/group", get(group::serve))
        .route("/topics", page(topics::all))
        .route("/topic", page(topics::one))
        .route("/incidents", page(incidents::page))
        .route("/plan", page(planner::page))
        .route("/cluster", page(cluster::page))
        .route("/status.css", file("text/css; charset=utf-8", include_str!("status.css")))
        .route("/status.js", file("text/javascript; charset=utf-8", include_str!("status.js")))
        .nest("/api/v1", api::routes().merge(history::routes()))
        .layer(Extension(gate))
        .layer(map_response(async |response: Response| {
            let headers = [
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (CACHE_CONTROL, "no-cache"),
            ];
            (headers, response).into_response()
        }))
}

fn file(kind: &'static str, text: &'static str) -> MethodRouter<Arc<Published>> {
    get(([(CONTENT_TYPE, kind)], text))
}

/// `?list=` is a released address of lists that have pages of their own.
async fn front(visit: Visit) -> Response {
    let path = match visit.get("list") {
        Some(list @ ("risks" | "groups" | "incidents")) => list,
        Some("acks") => "risks",
        Some("logs") => "incidents",
        Some("hazards") => "cluster",
        _ => return layout::serve(visit, overview::page).await,
    };
    Redirect::to(&visit.link(path, &[("search", visit.get("search")), ("page", visit.get("page"))]))
        .into_response()
}
