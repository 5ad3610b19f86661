//! One request for a page: what its address asks for, who asks, and the reports of that moment.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use axum::extract::{FromRequestParts, Query};
use axum::http::header::HOST;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, RequestPartsExt};

use super::view::{Cluster, Parameters, View, link};
use crate::config::parse;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::units::Timestamp;
use crate::metrics::Rendered;
use crate::settings::cluster::ClusterSettings;
use crate::web::notes::{Client, Gate};
use crate::web::published::Published;

pub struct Visit {
    query: Vec<(String, String)>,
    parameters: Parameters,
    latest: Vec<Arc<Rendered>>,
    /// Of each of those.
    settings: Vec<Arc<ClusterSettings>>,
    pub client: Client,
    /// Our address as far as the request tells it. The script corrects it behind a proxy.
    pub url: String,
    /// By the clock that the reports go by, so that a wrong one in the browser changes no countdown.
    pub now: Timestamp,
    /// So that a report does not go stale in the middle of a page.
    asked_at: Instant,
}

impl FromRequestParts<Arc<Published>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, published: &Arc<Published>) -> Result<Self, Response> {
        let Query(query): Query<Vec<(String, String)>> =
            parts.extract().await.map_err(IntoResponse::into_response)?;
        let Extension(gate): Extension<Gate> = parts.extract().await.map_err(IntoResponse::into_response)?;
        let (latest, settings): (Vec<Arc<Rendered>>, _) = (published.clusters.borrow().iter())
            .map(|feed| (Arc::clone(&feed.latest.borrow()), Arc::clone(&feed.settings)))
            .unzip();
        let client = gate.client(&parts.headers);
        let host = parts.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        let skew = latest.first().map(|first| first.report.facts.clock_skew).unwrap_or_default();
        let mut visit = Self {
            url: format!("{}://{host}", if client.has_tls { "https" } else { "http" }),
            now: Timestamp::from(SystemTime::now()) - skew,
            asked_at: Instant::now(),
            parameters: Parameters::default(),
            query,
            latest,
            settings,
            client,
        };
        // The empty name is a group too.
        let name = visit.all("name").next().map(Into::into);
        visit.parameters = Parameters {
            cluster: visit.get("cluster").map(Into::into),
            search: visit.get("search").unwrap_or_default().into(),
            name,
            storage: visit.get("storage").and_then(|text| parse::choice(text).ok()),
            ..Parameters::default()
        };
        Ok(visit)
    }
}

impl Visit {
    pub fn view(&self) -> View<'_> {
        View::new(&self.latest, &self.parameters, self.asked_at)
    }

    pub fn settings(&self, cluster: Cluster<'_>) -> Option<&ClusterSettings> {
        self.settings.iter().map(Arc::as_ref).find(|settings| settings.name.as_deref() == cluster.name)
    }

    pub fn cluster_names(&self) -> Vec<&str> {
        self.latest.iter().filter_map(|one| one.cluster.as_deref()).collect()
    }

    /// A field that is left empty counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next().filter(|value| !value.trim().is_empty())
    }

    pub fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.query.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The parameters but for these.
    pub fn others<'a>(&'a self, keys: &[&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
        let all = self.query.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        all.filter(move |(key, _)| !keys.contains(key))
    }

    /// This page, with some parameters set or taken out.
    pub fn with(&self, changes: &[(&str, Option<&str>)]) -> String {
        let keys: Vec<&str> = changes.iter().map(|(key, _)| *key).collect();
        let kept = self.others(&keys).map(|(key, value)| (key, Some(value)));
        let address = link("", &kept.chain(changes.iter().copied()).collect::<Vec<_>>());
        if address.is_empty() { "?".into() } else { address }
    }

    /// Another page, for the same choice of cluster.
    pub fn link(&self, path: &str, query: &[(&str, Option<&str>)]) -> String {
        link(path, &[query, &[("cluster", self.get("cluster"))]].concat())
    }
}

pub fn group_link(path: &str, cluster: Cluster<'_>, key: &GroupKey) -> String {
    let storage = (key.storage == Storage::Zookeeper).then_some("zookeeper");
    link(path, &[("name", Some(&key.name)), ("cluster", cluster.name), ("storage", storage)])
}
