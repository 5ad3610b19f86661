//! The frame of a page, and the pieces that both pages use. `html!` escapes all that it is given.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

use super::view::{Cluster, View, group_link};
use crate::domain::incident::Incident;
use crate::domain::names::{GroupKey, Storage, TopicName};
use crate::domain::spelled::Spelled;
use crate::domain::subject::Subject;
use crate::domain::units::Timestamp;
use crate::verdict::phrases;
use crate::verdict::report::Verdict;
use crate::words;

/// The pages' clock is the exporter's, so that a wrong one in the browser changes no countdown.
fn now() -> Timestamp {
    Timestamp::from(std::time::SystemTime::now())
}

pub fn frame(view: &View<'_>, title: &str, content: &Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" data-now=(now()) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · offsetwatch" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="status.css";
                script src="status.js" defer {}
            }
            body {
                header {
                    a.brand href="./" { "offsetwatch" }
                    form action="./" role="search" {
                        @if let Some(cluster) = &view.parameters.cluster { input type="hidden" name="cluster" value=(cluster); }
                        input type="search" name="search" value=(view.parameters.search) placeholder="Find a group or topic" aria-label="Find a group or topic";
                    }
                    nav { a href="metrics" { "Metrics" } a href="api/v1/risks" { "JSON" } }
                }
                main {
                    @for cluster in &view.clusters { (warning(*cluster)) }
                    (content)
                }
            }
        }
    };
    Html(page.into_string())
}

fn warning(cluster: Cluster<'_>) -> Markup {
    let Cluster { facts, stale, name, .. } = cluster;
    html! {
        @if stale || facts.cluster.is_none() {
            p.banner role="alert" {
                @if let Some(name) = name { bdi { (name) } ": " }
                @if facts.sources.is_empty() { "The first poll has not finished." }
                @else if stale { "The last poll was " (time(facts.at)) ". What follows is out of date." }
                @else { "No broker answers. What follows is the last that was known." }
            }
        }
    }
}

/// A time that counts down, or up, in the browser.
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(words::utc(at)) title=(words::utc(at)) data-at=(at) { (words::relative(at, now())) } }
}

pub fn badge(class: &str, text: &str) -> Markup {
    html! { span.badge.(class) { (text.replace('_', " ")) } }
}

pub fn group_name(cluster: Cluster<'_>, key: &GroupKey) -> Markup {
    html! {
        a.name href=(group_link(cluster, key)) { bdi { (&*key.name) } }
        @if key.storage == Storage::Zookeeper { " " (badge("plain", "ZooKeeper")) }
        (cluster_name(cluster))
    }
}

pub fn cluster_name(cluster: Cluster<'_>) -> Markup {
    html! { @if let Some(name) = cluster.name { " " span.badge.plain { bdi { (name) } } } }
}

pub fn verdict(cluster: Cluster<'_>, verdict: &Verdict) -> Markup {
    let (Verdict { kind, subject, finding, .. }, severity) = (verdict, verdict.severity().as_str());
    html! {
        article.concern.(severity) data-kind=(kind.name) {
            div.when {
                strong title=(kind.when) { (kind.title) }
                @if let Some(at) = verdict.at() { (time(at)) }
                (badge(severity, if verdict.acknowledged.is_some() { "acknowledged" } else { severity }))
            }
            div {
                @match subject {
                    Subject::Position(key, topic) => h3 { (group_name(cluster, key)) " on " bdi.name { (&**topic) } },
                    Subject::Group(key) => h3 { (group_name(cluster, key)) },
                    Subject::Topic(topic) => h3 { bdi.name { (&**topic) } (cluster_name(cluster)) },
                    Subject::Hazard(check) => h3 { (check.as_str()) (cluster_name(cluster)) },
                    Subject::Source(source) => h3 { (source.as_str()) (cluster_name(cluster)) },
                    Subject::Cluster => @if cluster.name.is_some() { h3 { (cluster_name(cluster)) } },
                }
                p { (finding.meaning) }
                @if let Some(known) = &verdict.acknowledged {
                    p.acknowledged { bdi { (phrases::acknowledged(&known.ack, known.severity)) } }
                }
                p.action { (finding.action) @if let Some(command) = &finding.command { " " code { (command) } } }
            }
        }
    }
}

/// The cells of an incident's row, after those that say whose it is.
pub fn incident_cells(
    cluster: Cluster<'_>,
    key: &GroupKey,
    topic: &TopicName,
    incident: &Incident,
) -> Markup {
    let colour = if incident.is_open() { cluster.colour(&["incident"], key, Some(topic)) } else { "plain" };
    html! {
        td { (badge(colour, incident.kind.as_str())) }
        td { (phrases::incident(incident)) }
        td { (time(incident.at)) }
        td { @if let Some(at) = incident.closed_at { "closed " (time(at)) } @else { "open" } }
    }
}
