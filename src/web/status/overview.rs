//! `/`: what is at risk, then incidents, groups, hazards and sources.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Html;
use maud::{Markup, html};

use super::layout::{self, badge, cluster_name, group_name, time};
use super::view::{Cluster, Parameters, View, link, page_of};
use crate::assess::facts::GroupFacts;
use crate::assess::partition::PartitionFacts;
use crate::domain::ack::Ack;
use crate::domain::expiry::Basis;
use crate::domain::hazard::Hazard;
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::progress::Progress;
use crate::domain::spelled::Spelled;
use crate::domain::subject::Severity;
use crate::verdict::kinds::hazard::reason_and_fix;
use crate::verdict::phrases;
use crate::web::published::Published;
use crate::words;

/// The rows of each list on the overview, and on a page of that list alone.
const FEW: usize = 10;
const MANY: usize = 100;

pub async fn page(
    State(published): State<Arc<Published>>,
    Query(parameters): Query<Parameters>,
) -> Html<String> {
    render(&View::new(&published.latest(), &parameters))
}

pub fn render(view: &View<'_>) -> Html<String> {
    let (verdicts, incidents, groups) = (view.verdicts(), view.incidents(), view.groups());
    let count = |severity| verdicts.iter().filter(|(_, verdict)| verdict.severity() == severity).count();
    let is_seeing = !view.clusters.is_empty()
        && view.clusters.iter().all(|cluster| !cluster.stale && cluster.facts.cluster.is_some());
    let content = html! {
        h1.hidden { "Overview" }
        ul.tiles {
            @for (label, class, count) in [("critical", "critical", count(Severity::Critical)), ("warning", "warning", count(Severity::Warning)), ("unknown", "unknown", count(Severity::Unknown)), ("groups", "plain", groups.len())] {
                li.(if count > 0 { class } else { "plain" }) { strong { (words::number(count as i64)) } " " (label) }
            }
        }
        (list(view, "risks", "At risk", &verdicts, Some(if is_seeing { "Nothing is at risk." } else { "Nothing is known to be at risk." }), |rows| html! {
            @for (cluster, verdict) in rows { (layout::verdict(*cluster, verdict)) }
        }))
        (list(view, "acks", "Acknowledged", &view.acks(), None, |rows| table(&["Group", "Topic", "Covers", "Reason", "By", "Ends", "Id"], html! {
            @for (cluster, ack) in rows { (ack_row(*cluster, ack)) }
        })))
        (list(view, "incidents", "Incidents", &incidents, None, |rows| table(&["Group", "Topic", "Kind", "What happened", "When", "Status"], html! {
            @for (cluster, (group, position, incident)) in rows {
                tr { td { (group_name(*cluster, &group.key)) } td.name { bdi { (&*position.topic) } } (layout::incident_cells(*cluster, &group.key, &position.topic, incident)) }
            }
        })))
        (list(view, "logs", "Logs cut or recreated", &view.log_incidents(), None, |rows| table(&["Topic", "Partition", "Kind", "Offsets gone", "When"], html! {
            @for (cluster, (at, incident)) in rows {
                tr {
                    td.name { bdi { (&*at.topic) } (cluster_name(*cluster)) }
                    td { (at.partition) } td { (badge("warning", incident.kind.as_str())) } td { (words::number(incident.offsets)) } td { (time(incident.at)) }
                }
            }
        })))
        (list(view, "groups", "Groups", &groups, Some("No group is known by that name."), |rows| {
            table(&["Group", "State", "Progress", "Lag", "Time lag", "Offsets expire", "Safe downtime"], html! { @for (cluster, group) in rows { (group_row(*cluster, group)) } })
        }))
        (list(view, "hazards", "Hazards", &view.hazards(), None, |rows| table(&["Where", "Why it matters", "Fix"], html! {
            @for (cluster, hazard) in rows { (hazard_row(*cluster, hazard)) }
        })))
        @if view.parameters.list.is_none() {
            section #sources {
                h2 { "Sources" }
                (table(&["Source", "State", "Last complete", "Problem"], html! { @for cluster in &view.clusters { (source_rows(*cluster)) } }))
            }
        }
    };
    layout::frame(view, "Status", &content)
}

pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! { div.scroll { table { thead { tr { @for heading in headings { th scope="col" { (heading) } } } } tbody { (rows) } } } }
}

/// A section with its first few items, or one page of them if the request is for this list.
/// Without an `empty` text, an empty section is left out.
fn list<T>(
    view: &View<'_>,
    id: &str,
    title: &str,
    items: &[T],
    empty: Option<&str>,
    rows: impl Fn(&[T]) -> Markup,
) -> Markup {
    let Parameters { cluster, search, page, list, .. } = view.parameters;
    let (page, size) = if list.is_some() { ((*page).max(1), MANY) } else { (1, FEW) };
    let search = Some(search.as_str()).filter(|search| !search.is_empty());
    let to_page = |page: usize| {
        link(
            "./",
            &[
                ("list", Some(id)),
                ("cluster", cluster.as_deref()),
                ("search", search),
                ("page", Some(&page.to_string())),
            ],
        )
    };
    let pages = items.len().div_ceil(size);
    html! {
        @if list.as_ref().is_none_or(|list| list == id) && (!items.is_empty() || empty.is_some()) {
            section id=(id) {
                h2 { (title) }
                @if items.is_empty() { p.empty { (empty.unwrap_or_default()) } } @else { (rows(page_of(items, page, size))) }
                @if pages > 1 {
                    nav.pages {
                        @if list.is_none() { a href=(to_page(1)) { "All " (words::number(items.len() as i64)) } } @else {
                            @if page > 1 { a rel="prev" href=(to_page(pages.min(page - 1))) { "Previous" } }
                            span { "Page " (page) " of " (pages) }
                            @if page < pages { a rel="next" href=(to_page(page + 1)) { "Next" } }
                        }
                    }
                }
            }
        }
    }
}

pub fn progress_badge(
    cluster: Cluster<'_>,
    key: &GroupKey,
    topic: Option<&TopicName>,
    progress: Progress,
) -> Markup {
    let class = match progress {
        Progress::Stalled => cluster.colour(&["stalled", "incident"], key, topic),
        Progress::FallingBehind => cluster.colour(&["retention"], key, topic),
        Progress::Stopped => cluster.colour(&["stopped"], key, topic),
        Progress::Unsubscribed => cluster.colour(&["unsubscribed"], key, topic),
        Progress::CaughtUp | Progress::CatchingUp | Progress::KeepingUp => "fine",
    };
    badge(class, progress.as_str())
}

fn group_row(cluster: Cluster<'_>, group: &GroupFacts) -> Markup {
    use Progress::*;
    let read = || group.topics.iter().filter(|position| !position.partitions.is_empty());
    let worst_first = [Stalled, FallingBehind, Stopped, CatchingUp, KeepingUp, CaughtUp, Unsubscribed];
    let progress =
        worst_first.into_iter().find(|status| read().any(|position| position.progress == Some(*status)));
    // Each of these is unknown if any part of it is.
    let lag =
        read().map(|position| position.sum(PartitionFacts::lag)).reduce(|a, b| Some(a?.saturating_add(b?)));
    let time_lag = read()
        .map(|position| position.combine(|partition| partition.time_lag.map(Some), Ord::max))
        .reduce(|a, b| Some(a?.max(b?)));
    let downtime: Result<Vec<_>, _> = read().map(|position| position.safe_downtime).collect();
    let downtime =
        downtime.map_or(Some(None), |all| all.into_iter().flatten().min().map(|(time, _)| Some(time)));
    let cell = |value: Option<Option<String>>| html! { td.number { @match value { Some(Some(text)) => (text), Some(None) => span.faint { "unknown" }, None => span.faint { "–" } } } };
    html! {
        tr {
            td { (group_name(cluster, &group.key)) }
            td { @if let Some(status) = &group.status { (&*status.state) span.faint { ", " (words::count(status.members as i64, "member")) } } }
            td { @if let Some(progress) = progress { (progress_badge(cluster, &group.key, None, progress)) } }
            (cell(lag.map(|lag| lag.map(words::number))))
            (cell(time_lag.map(|lag| lag.map(words::span))))
            td.number { @if let Some(at) = read().filter_map(|position| position.expiry().at).min() { (time(at)) } @else if read().any(|position| position.expiry().basis == Basis::Unknown) { span.faint { "unknown" } } @else { span.faint { "–" } } }
            (cell(downtime.map(|time| time.map(words::span))))
        }
    }
}

fn ack_row(cluster: Cluster<'_>, Ack { id, reason, by, until, subject, cover, .. }: &Ack) -> Markup {
    let detail = subject.check().map(Spelled::as_str).or(subject.source().map(Spelled::as_str));
    html! {
        tr {
            td { @if let Some(key) = subject.group() { (group_name(cluster, key)) } @else { (cluster_name(cluster)) } }
            td.name { @if let Some(topic) = subject.topic() { bdi { (&**topic) } } }
            td { (badge("plain", cover.as_str())) @for word in cover.kind().map(|kind| &**kind).into_iter().chain(detail) { " " (word) } }
            td { bdi { (&**reason) } }
            td { bdi { (by.as_deref().unwrap_or_default()) } }
            td { @if let Some(at) = until { (time(*at)) } @else { "when it runs again" } }
            td { code { (&**id) } }
        }
    }
}

fn hazard_row(cluster: Cluster<'_>, hazard: &Hazard) -> Markup {
    let (reason, fix) = reason_and_fix(hazard.check, hazard.is_unbounded);
    html! { tr { td.subject { bdi { (phrases::site(hazard)) } (cluster_name(cluster)) br; span.faint { (hazard.check.as_str()) } } td { (reason) } td { (fix) } } }
}

fn source_rows(cluster: Cluster<'_>) -> Markup {
    html! {
        @for (source, health) in &cluster.facts.sources {
            tr {
                td { (source.as_str()) (cluster_name(cluster)) }
                td { @if cluster.stale { (badge("unknown", "stale")) } @else if health.problem.is_some() { (badge("warning", "incomplete")) } @else { (badge("fine", "complete")) } }
                td { @if let Some(at) = health.last_success { (time(at)) } @else { "never" } }
                td { (health.problem.as_deref().unwrap_or_default()) }
            }
        }
    }
}
