//! `/api/v1`. Its field names are part of the contract; unknown values are null.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::view::{Cluster, IncidentRow, Parameters, View, page_of};
use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::assess::partition::PartitionFacts;
use crate::domain::expiry::Expiry;
use crate::domain::incident::Loss;
use crate::domain::spelled::Spelled;
use crate::domain::units::Span;
use crate::verdict::kinds::hazard;
use crate::web::published::Published;
use crate::words::seconds;

const PAGE_SIZE: usize = 500;

pub fn routes() -> Router<Arc<Published>> {
    Router::new()
        .route(
            "/clusters",
            answer(|view| Some(json!({ "items": view.clusters.iter().map(cluster).collect::<Value>() }))),
        )
        .route(
            "/risks",
            answer(|view| paged(view, &view.verdicts(), |cluster, verdict| verdict.to_json(cluster.name))),
        )
        .route(
            "/groups",
            answer(|view| paged(view, &view.groups(), |cluster, found| group(cluster, found, false))),
        )
        .route("/group", answer(|view| view.group().map(|(cluster, found)| group(cluster, found, true))))
        .route(
            "/incidents",
            answer(|view| paged(view, &view.incidents(), |cluster, row| incident(cluster, *row))),
        )
        .route(
            "/partition-incidents",
            answer(|view| {
                paged(view, &view.log_incidents(), |cluster, (at, incident)| {
                    json!({
                        "cluster": cluster.name,
                        "topic": at.topic,
                        "partition": at.partition,
                        "kind": incident.kind,
                        "timestamp_seconds": seconds(incident.at),
                        "offsets": incident.offsets,
                    })
                })
            }),
        )
        .route(
            "/hazards",
            answer(|view| {
                paged(view, &view.hazards(), |cluster, hazard| hazard::to_json(hazard, cluster.name))
            }),
        )
}

fn answer(build: fn(&View<'_>) -> Option<Value>) -> MethodRouter<Arc<Published>> {
    get(async move |State(published): State<Arc<Published>>, Query(parameters): Query<Parameters>| {
        let latest = published.latest();
        let view = View::new(&latest, &parameters, Instant::now());
        let missing =
            if view.clusters.is_empty() { "there is no such cluster" } else { "there is no such group" };
        let found = build(&view).filter(|_| !view.clusters.is_empty());
        found.map(Json).ok_or_else(|| (StatusCode::NOT_FOUND, Json(json!({ "error": missing }))))
    })
}

fn paged<T>(
    view: &View<'_>,
    items: &[(Cluster<'_>, T)],
    item: impl Fn(Cluster<'_>, &T) -> Value,
) -> Option<Value> {
    let page = view.parameters.page.max(1);
    Some(json!({
        "total": items.len(),
        "page": page,
        "page_size": PAGE_SIZE,
        "stale": view.clusters.iter().any(|cluster| cluster.stale),
        "items": page_of(items, page, PAGE_SIZE).iter().map(|(cluster, one)| item(*cluster, one)).collect::<Value>(),
    }))
}

fn cluster(&Cluster { name, facts, stale, .. }: &Cluster<'_>) -> Value {
    let sources = facts.sources.iter().map(|(source, health)| {
        let last_success = health.last_success.map(seconds);
        (source.as_str(), json!({ "up": health.problem.is_none() && !stale, "problem": health.problem, "last_success_timestamp_seconds": last_success }))
    });
    json!({
        "cluster": name,
        "up": facts.cluster.is_some() && !stale,
        "stale": stale,
        "timestamp_seconds": seconds(facts.at),
        "groups": facts.groups.len(),
        "offsets_log_lag_offsets": facts.tail_lag,
        "sources": sources.collect::<Value>(),
    })
}

fn group(cluster: Cluster<'_>, group: &GroupFacts, with_partitions: bool) -> Value {
    let status = group.status.as_ref();
    let topic = |position: &PositionFacts| {
        let mut topic = topic(position);
        topic["incidents"] =
            position.incidents.iter().map(|one| incident(cluster, (group, position, one))).collect();
        if with_partitions {
            topic["partitions"] = position.partitions.iter().map(|one| partition(position, &one)).collect();
        }
        topic
    };
    json!({
        "cluster": cluster.name,
        "stale": cluster.stale,
        "group": group.key.name,
        "storage": group.key.storage,
        "state": status.map(|status| &status.state),
        "protocol": status.map(|status| status.protocol.as_str()),
        "members": status.map(|status| status.members),
        "coordinator": status.and_then(|status| status.coordinator),
        "offset_retention_seconds": group.offsets_retention.map(Span::as_seconds),
        "last_run_timestamp_seconds": group.rhythm.last_alive().map(seconds),
        "page": group.policy.page,
        "team": group.policy.team,
        "topics": group.topics.iter().map(topic).collect::<Value>(),
    })
}

fn topic(position: &PositionFacts) -> Value {
    let downtime = position.safe_downtime.ok().flatten();
    json!({
        "topic": position.topic,
        "lag": position.sum(PartitionFacts::lag),
        "uncommitted_partitions": position.uncommitted,
        "progress": position.progress,
        "waiting_since_timestamp_seconds": position.behind_since.map(seconds),
        "expiry": (!position.is_evidence_only()).then(|| expiry(position.expiry())),
        "last_commit_timestamp_seconds": position.last_commit.map(seconds),
        "safe_downtime_seconds": downtime.map(|(time, _)| time.as_seconds()),
        "safe_downtime_cause": downtime.map(|(_, cause)| cause),
        "reset_replay_offsets": position.reset.map(|cost| cost.replay),
        "reset_skip_offsets": position.reset.map(|cost| cost.skip),
    })
}

fn expiry(expiry: Expiry) -> Value {
    json!({ "timestamp_seconds": expiry.at.map(seconds), "rule": expiry.rule, "basis": expiry.basis })
}

fn partition(position: &PositionFacts, partition: &PartitionFacts) -> Value {
    let size = partition.size_headroom.ok().flatten();
    let mut fields = json!({
        "partition": partition.partition,
        "start": partition.start.ok(),
        "commit": partition.commit.ok(),
        "end": partition.end.ok(),
        "lag": partition.lag().ok(),
        "lag_seconds": partition.time_lag.ok().map(Span::as_seconds),
        "time_headroom_seconds": partition.time_headroom.ok().flatten().map(Span::as_seconds),
        "size_headroom_bytes": size.map(|size| size.bytes),
        "size_headroom_seconds": size.and_then(|size| size.time).map(Span::as_seconds),
        "diverged_at": partition.diverged_at,
        "expiry": expiry(partition.expiry),
        "owner": position.owner(partition.partition).map(|owner| json!({ "client_id": owner.client_id, "host": owner.host })),
        "unknown": {
            "lag": partition.lag().err(),
            "time_lag": partition.time_lag.err(),
            "headroom": partition.time_headroom.err().or(partition.size_headroom.err()),
        },
    });
    if let Some(bound) = partition.time_lag_at_most {
        fields["lag_seconds_at_most"] = bound.as_seconds().into();
    }
    fields
}

fn incident(cluster: Cluster<'_>, (group, position, incident): IncidentRow<'_>) -> Value {
    let loss = |loss: &Loss| {
        let (resume_at, gone) = position.resume(loss);
        json!({
            "partition": loss.partition,
            "offsets": loss.offsets,
            "before": loss.before,
            "resume_at": resume_at,
            "gone": gone,
            "cut": loss.cut.filter(|cut| cut.is_proven()).map(|cut| json!({ "offset": cut.offset, "exact": cut.is_exact() })),
        })
    };
    json!({
        "cluster": cluster.name,
        "group": group.key.name,
        "storage": group.key.storage,
        "topic": position.topic,
        "kind": incident.kind,
        "open": incident.is_open(),
        "certain": incident.is_certain,
        "timestamp_seconds": seconds(incident.at),
        "closed_timestamp_seconds": incident.closed_at.map(seconds),
        "offsets": incident.offsets(),
        "partitions": incident.losses.iter().map(loss).collect::<Value>(),
    })
}
