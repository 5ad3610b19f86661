//! `/group`: one group, with each partition's start, commit and end.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Html;
use maud::{Markup, html};

use super::layout::{self, cluster_name, time};
use super::overview::{progress_badge, table};
use super::view::{Cluster, Parameters, View, link};
use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::assess::partition::PartitionFacts;
use crate::domain::expiry::{Expiry, Rule};
use crate::domain::names::GroupKey;
use crate::domain::units::Offset;
use crate::domain::unknown::Known;
use crate::history::timeline::Timeline;
use crate::verdict::phrases;
use crate::web::history;
use crate::web::published::Published;
use crate::words;

pub async fn page(
    State(published): State<Arc<Published>>,
    Query(parameters): Query<Parameters>,
) -> (StatusCode, Html<String>) {
    let latest = published.latest();
    let view = View::new(&latest, &parameters);
    let timeline = match view.group() {
        Some((cluster, group)) => history::recent(&published, cluster.name, &group.key.name).await,
        None => None,
    };
    render(&view, timeline.as_ref())
}

pub fn render(view: &View<'_>, timeline: Option<&Timeline>) -> (StatusCode, Html<String>) {
    let name = view.parameters.name.as_deref().unwrap_or_default();
    let Some((cluster, group)) = view.group() else {
        let content = html! { h1.name { bdi { (name) } } p.empty { "There is no such group. It may have been deleted, or be left out by a filter." } };
        return (StatusCode::NOT_FOUND, layout::frame(view, "No such group", &content));
    };
    let verdicts = cluster.verdicts.iter().filter(|verdict| verdict.subject.group() == Some(&group.key));
    let content = html! {
        h1.name { bdi { (name) } (cluster_name(cluster)) }
        p.faint { (summary(group)) }
        @for verdict in verdicts { (layout::verdict(cluster, verdict)) }
        @for position in &group.topics { (topic(cluster, &group.key, position)) }
        @if let Some(timeline) = timeline { (lately(cluster, &group.key, timeline)) }
    };
    (StatusCode::OK, layout::frame(view, name, &content))
}

fn lately(cluster: Cluster<'_>, key: &GroupKey, timeline: &Timeline) -> Markup {
    let lines = timeline.items.iter().rev().filter(|line| line.storage == key.storage);
    let whole = link("api/v1/timeline", &[("group", Some(&key.name)), ("cluster", cluster.name)]);
    html! {
        section {
            h2 { "Timeline" }
            @for warning in &timeline.warnings { p.faint { (warning) } }
            (table(&["Time", "Topic", "What happened"], html! { @for line in lines {
                tr { td { (line.time) } td.name { bdi { (line.topic.as_deref().unwrap_or_default()) } } td { (line.text) } }
            } }))
            @if timeline.truncated { p { a href=(whole) { "Earlier entries, as JSON" } } }
        }
    }
}

fn summary(group: &GroupFacts) -> String {
    let mut facts = Vec::new();
    if let Some(status) = &group.status {
        facts.extend([
            status.state.to_string(),
            words::count(status.members as i64, "member"),
            format!("protocol {}", status.protocol.as_str()),
        ]);
        facts.extend(status.coordinator.map(|id| format!("coordinator {id}")));
    }
    facts.extend(group.offsets_retention.map(|retention| format!("offsets kept {}", words::span(retention))));
    facts.extend(group.policy.team.as_ref().map(|team| format!("team {team}")));
    facts.extend((!group.policy.page).then(|| "never pages".into()));
    facts.join(" · ")
}

fn topic(cluster: Cluster<'_>, key: &GroupKey, position: &PositionFacts) -> Markup {
    let expiry = position.expiry();
    let retention =
        cluster.facts.configs.topic(&position.topic).and_then(|config| config.retention_time).ok().flatten();
    html! {
        section {
            h2 { bdi.name { (&*position.topic) } " " @if let Some(progress) = position.progress { (progress_badge(cluster, key, Some(&position.topic), progress)) } }
            dl {
                @if !position.partitions.is_empty() {
                    dt { "Expiry" }
                    dd {
                        @if let Some(at) = expiry.at { strong { (time(at)) ". " } }
                        @if expiry == Expiry::NEVER { (phrases::rule(Rule::None)) }
                        @else { (phrases::basis(expiry.basis)) @if expiry.rule != Rule::None { " " (phrases::rule(expiry.rule)) } }
                    }
                }
                @if let Ok(Some((downtime, cause))) = position.safe_downtime {
                    dt { "Safe downtime" }
                    dd { strong { (words::span(downtime)) } ": then " (phrases::cause(cause)) "." }
                }
                @if let Some(retention) = retention { dt { "Records kept" } dd { (words::span(retention)) } }
                @if let Some(at) = position.last_commit { dt { "Last commit" } dd { (time(at)) } }
                @if let Some(cost) = position.reset { dt { "Without offsets" } dd { (phrases::reset(cost)) } }
                @if let Some(count @ 1..) = position.uncommitted { dt { "Uncommitted" } dd { (words::count(count as i64, "partition")) ", where the reset policy applies." } }
            }
            @if !position.incidents.is_empty() {
                (table(&["Incident", "What happened", "When", "Status"], html! { @for incident in &position.incidents { tr { (layout::incident_cells(cluster, key, &position.topic, incident)) } } }))
            }
            @if !position.partitions.is_empty() {
                (table(&["Partition", "Start", "Log", "Commit", "End", "Lag", "Time lag", "Headroom", "Owner"], html! { @for one in position.partitions.iter() { (partition(position, &one)) } }))
                p.legend { span.read { "read" } span.unread { "unread" } span.lost { "deleted unread, or cut" } }
            }
        }
    }
}

fn partition(position: &PositionFacts, partition: &PartitionFacts) -> Markup {
    let cell = |value: Known<String>| html! { td.number { @match value { Ok(text) => (text), Err(reason) => span.faint title=(reason.explain()) { "unknown" } } } };
    let offset = |offset: Known<Offset>| cell(offset.map(|offset| words::number(offset.0)));
    let by_size = partition.size_headroom.ok().flatten().and_then(|headroom| headroom.time);
    let headroom = partition
        .time_headroom
        .map(|by_time| by_time.into_iter().chain(by_size).min().map_or("–".into(), words::span));
    html! {
        tr {
            td { (partition.partition) }
            (offset(partition.start))
            td.log { @if let (Ok(start), Ok(commit), Ok(end)) = (partition.start, partition.commit, partition.end) { (drawing(start, commit, end, partition.diverged_at)) } }
            (offset(partition.commit))
            (offset(partition.end))
            (cell(partition.lag().map(words::number)))
            (cell(partition.time_lag.map(words::span)))
            (cell(headroom))
            td.name { @if let Some(owner) = position.owner(partition.partition) { bdi { (owner.client_id) } " " span.faint { (owner.host) } } @else { span.faint { "–" } } }
        }
    }
}

/// The log as a bar, stretched to take in a commit that lies outside it.
fn drawing(start: Offset, commit: Offset, end: Offset, cut: Option<Offset>) -> Markup {
    let (left, right) = (start.min(commit), end.max(commit));
    let place = |offset: Offset| 100.0 * offset.past(left) as f64 / right.past(left).max(1) as f64;
    let percent = |share: f64| format!("{share:.2}%");
    let parts = [
        ("read", start, commit.min(end)),
        ("unread", commit.max(start), end),
        ("lost", commit, start),
        ("lost", cut.unwrap_or(end), commit),
    ];
    html! {
        svg role="img" aria-label=(format!("start {start}, commit {commit}, end {end}")) {
            @for (class, from, to) in parts.into_iter().filter(|(_, from, to)| from < to) {
                rect.(class) x=(percent(place(from))) width=(percent(place(to) - place(from))) y="3" height="12" {}
            }
            line x1=(percent(place(commit))) x2=(percent(place(commit))) y1="0" y2="18" {}
        }
    }
}
