//! The frame of a page, and the pieces that both pages use. `html!` escapes all that it is given.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

use super::view::{Cluster, View, group_link};
use crate::assess::concern::Concern;
use crate::domain::incident::Incident;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::spelled::Spelled;
use crate::domain::units::Timestamp;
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
    let Cluster { report, stale, name } = cluster;
    html! {
        @if stale || report.cluster.is_none() {
            p.banner role="alert" {
                @if let Some(name) = name { bdi { (name) } ": " }
                @if report.sources.is_empty() { "The first poll has not finished." }
                @else if stale { "The last poll was " (time(report.at)) ". What follows is out of date." }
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

pub fn concern(cluster: Cluster<'_>, concern: &Concern) -> Markup {
    let (action, command) = concern.action(cluster.name);
    html! {
        article.concern.(concern.severity.as_str()) {
            div.when {
                strong { (concern.kind().1) }
                @if let Some(at) = concern.at { (time(at)) }
                (badge(concern.severity.as_str(), concern.severity.as_str()))
            }
            div {
                @if let Some((key, topic)) = concern.group() { h3 { (group_name(cluster, key)) " on " bdi.name { (topic) } } }
                @else if cluster.name.is_some() { h3 { (cluster_name(cluster)) } }
                p { (concern.meaning()) }
                p.action { (action) @if let Some(command) = command { " " code { (command) } } }
            }
        }
    }
}

/// The cells of an incident's row, after those that say whose it is.
pub fn incident_cells(incident: &Incident) -> Markup {
    html! {
        td { (badge(if incident.is_open() { "critical" } else { "plain" }, incident.kind.as_str())) }
        td { (crate::assess::advice::incident(incident.kind, incident.offsets())) }
        td { (time(incident.at)) }
        td { @if let Some(at) = incident.closed_at { "closed " (time(at)) } @else { "open" } }
    }
}
