//! The routes that take a note from a command. They change what the daemon says, and never Kafka.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::rejection::JsonRejection;
use axum::extract::{Query, Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::access::{self, Access};
use super::published::{ClusterFeed, Published};
use super::refusal::Refusal;
use crate::domain::ack::Ack;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::note::Note;
use crate::domain::units::Timestamp;
use crate::state::notes::{Taken, Writes};
use crate::state::spool;
use crate::verdict::ack::listing::{Listed, Receipt};
use crate::verdict::ack::request::{self, AckError, Choice};

/// How long an answer waits for the poll that takes its note up.
const POLL_PATIENCE: Duration = Duration::from_secs(10);

type Body<T> = Result<Json<T>, JsonRejection>;
type Feeds = State<Arc<Published>>;

/// Who may send notes.
#[derive(Clone)]
pub struct Gate {
    pub access: watch::Receiver<Arc<Access>>,
    pub admits_anybody: bool,
}

/// What a page has to know of its reader, to offer only what will work.
pub struct Client {
    pub notes: Notes,
    /// Who logged in, where a password is needed.
    pub user: Option<String>,
    pub needs_certificate: bool,
    pub has_tls: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notes {
    Refused,
    FromCommands,
    /// And from commands.
    FromPages,
}

impl Gate {
    pub fn client(&self, headers: &HeaderMap) -> Client {
        let access = self.access.borrow();
        Client {
            notes: match (access.knows_its_clients(), self.admits_anybody) {
                (true, _) => Notes::FromPages,
                (false, true) => Notes::FromCommands,
                (false, false) => Notes::Refused,
            },
            user: access::user(headers).filter(|_| access.has_users()),
            needs_certificate: access.verifies_certificates,
            has_tls: access.tls.is_some(),
        }
    }
}

pub fn routes(gate: Gate) -> Router<Arc<Published>> {
    Router::new()
        .route("/api/v1/acks", post(acknowledge))
        .route("/api/v1/acks/revoke", post(revoke))
        .route("/api/v1/own-writes", post(own_writes))
        .route_layer(from_fn_with_state(gate, guard))
        .route("/api/v1/acks", get(list))
}

/// Wrong passwords and certificates have been turned away before this.
async fn guard(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    let is_known = gate.access.borrow().knows_its_clients();
    let refusal = if !is_known && !gate.admits_anybody {
        "it takes no notes from unknown clients; give it basic_auth_users or verified client certificates, \
         or set web.enable-anonymous-notes"
    } else if !is_own_doing(request.headers(), is_known) {
        "a web page cannot send this; use offsetwatch ack"
    } else {
        return next.run(request).await;
    };
    Refusal::new(StatusCode::FORBIDDEN, refusal).into_response()
}

/// A browser sends its saved password along for any page, and says whose page it was. Without a password,
/// another site can point its own name at us and so pass for our origin; then no page is believed.
fn is_own_doing(headers: &HeaderMap, is_known: bool) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text(ORIGIN.as_str())) {
        (None, None) => true,
        _ if !is_known => false,
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(HOST.as_str()))
        }
    }
}

impl From<AckError> for Refusal {
    fn from(error: AckError) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, error)
    }
}

#[derive(Deserialize)]
struct Narrowing {
    cluster: Option<String>,
}

async fn list(State(published): Feeds, Query(only): Query<Narrowing>) -> Result<Json<Value>, Refusal> {
    let items = |feed: &ClusterFeed| {
        let latest = feed.latest.borrow();
        Listed::all(&latest.report.acks, latest.cluster.as_deref())
    };
    let items: Vec<Listed> = published.feeds(only.cluster.as_deref())?.iter().flat_map(items).collect();
    Ok(Json(json!({ "items": items })))
}

async fn acknowledge(
    State(published): Feeds,
    headers: HeaderMap,
    body: Body<request::Request>,
) -> Result<Json<Receipt>, Refusal> {
    let Json(mut request) = body?;
    request.by = access::user(&headers).or(request.by);
    let feed = published.feed(request.select.cluster.as_deref())?;
    let report = Arc::clone(&feed.latest.borrow().report);
    let now = Timestamp::from(SystemTime::now()) - report.facts.clock_skew;
    let acks = request.resolve(&report, &spool::new_id(), now)?;
    deliver(feed, acks, true).await
}

async fn revoke(State(published): Feeds, body: Body<Choice>) -> Result<Json<Receipt>, Refusal> {
    let Json(choice) = body?;
    let feed = published.feed(choice.cluster.as_deref())?;
    let report = Arc::clone(&feed.latest.borrow().report);
    deliver(feed, choice.to_revoke(&report.acks)?, false).await
}

async fn own_writes(State(published): Feeds, body: Body<Writes>) -> Result<Json<Taken>, Refusal> {
    let Json(writes) = body?;
    let feed = published.feed(writes.cluster.as_deref())?;
    let report = Arc::clone(&feed.latest.borrow().report);
    // Only a poll knows how many partitions the groups are spread over.
    let is_elsewhere = |key: &GroupKey| {
        let polled = report.facts.cluster.as_ref().filter(|_| key.storage == Storage::Kafka);
        !polled.map_or(report.facts.shard, |cycle| cycle.shard).has_group(&key.name)
    };
    let of_other_shards = writes.groups().filter(is_elsewhere).map(|key| key.name).collect();
    Ok(Json(Taken { saved: put(&feed, writes.into_note()).await?, of_other_shards }))
}

async fn put(feed: &ClusterFeed, note: Note) -> Result<bool, Refusal> {
    let inbox = feed.inbox.clone();
    let posted = tokio::task::spawn_blocking(move || inbox.post(note)).await;
    posted
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
        .map_err(|error| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error))
}

/// Answers once every surface shows it, so that a `check` right after agrees.
async fn deliver(mut feed: ClusterFeed, acks: Vec<Ack>, is_given: bool) -> Result<Json<Receipt>, Refusal> {
    let items = Listed::all(&acks, feed.latest.borrow().cluster.as_deref());
    let first = acks.first().cloned();
    let saved = put(&feed, if is_given { Note::Acks(acks) } else { Note::Revoked(acks) }).await?;
    feed.inbox.urge();
    let shown = feed.latest.wait_for(|latest| {
        let mut judged = latest.report.acks.iter().chain(latest.report.ended_acks.iter().map(|(ack, _)| ack));
        judged.any(|ack| Some(ack) == first.as_ref()) == is_given
    });
    let in_force = matches!(tokio::time::timeout(POLL_PATIENCE, shown).await, Ok(Ok(_)));
    Ok(Json(Receipt { items, saved, in_force }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_or_our_own_page_behind_a_password_is_believed() {
        let believed = |headers: &[(&'static str, &'static str)]| {
            let all = [&[("host", "watch:9308")], headers].concat();
            let all: HeaderMap = all
                .into_iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect();
            [true, false].map(|is_known| is_own_doing(&all, is_known))
        };
        assert_eq!(believed(&[]), [true, true]);
        assert_eq!(believed(&[("origin", "http://watch:9308")]), [true, false]);
        assert_eq!(
            believed(&[("sec-fetch-site", "same-origin"), ("origin", "https://proxy")]),
            [true, false]
        );
        for foreign in [
            ("origin", "http://other.example"),
            ("origin", "http://watch:9309"),
            ("origin", "null"),
            ("sec-fetch-site", "same-site"),
            ("sec-fetch-site", "cross-site"),
        ] {
            assert_eq!(believed(&[foreign]), [false, false], "{foreign:?}");
        }
    }
}
