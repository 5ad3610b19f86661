//! The frame of every page. `html!` escapes all that it is given.

use std::borrow::Borrow;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use tokio::sync::Semaphore;

use super::parts::{clock, cluster_name, name, relative};
use super::view::{Cluster, link};
use super::visit::Visit;
use crate::domain::snapshot::Source;
use crate::domain::subject::Severity;
use crate::domain::units::{Span, Timestamp};
use crate::verdict::report::Verdict;

const SECTIONS: [(&str, &str); 6] = [
    ("./", "Now"),
    ("groups", "Groups"),
    ("topics", "Topics"),
    ("incidents", "Incidents"),
    ("plan", "Plan"),
    ("cluster", "Cluster"),
];
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Crect width='16' height='16' rx='4' fill='%232457d6'/%3E%3Cpath d='M3 8h6' stroke='white' \
    stroke-width='3'/%3E%3Cpath d='M9 8h4' stroke='white' stroke-opacity='.45' stroke-width='3'/%3E\
    %3Cpath d='M9 4v8' stroke='white' stroke-width='1.5' stroke-linecap='round'/%3E%3C/svg%3E";

/// Pages are drawn off the threads that answer scrapes, and take one core at most.
static DRAWING: Semaphore = Semaphore::const_new(1);

/// What a page puts into the frame.
pub struct Sheet {
    pub status: StatusCode,
    pub title: String,
    /// One of `SECTIONS`.
    pub section: &'static str,
    /// The address of the same facts as JSON.
    pub json: Option<String>,
    pub content: Markup,
}

impl Sheet {
    pub fn new(section: &'static str, title: &str, json: Option<String>, content: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), section, json, content }
    }

    pub fn missing(section: &'static str, title: &str, content: Markup) -> Self {
        Self { status: StatusCode::NOT_FOUND, ..Self::new(section, title, None, content) }
    }
}

pub async fn serve(
    visit: impl Borrow<Visit> + Send + 'static,
    draw: impl FnOnce(&Visit) -> Sheet + Send + 'static,
) -> Response {
    let turn = DRAWING.acquire().await;
    let drawing = tokio::task::spawn_blocking(move || {
        let (_turn, visit) = (turn, visit.borrow());
        let sheet = if visit.view().clusters.is_empty() { no_such_cluster() } else { draw(visit) };
        (sheet.status, Html(frame(visit, &sheet).into_string())).into_response()
    });
    drawing.await.unwrap_or_else(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the page failed\n").into_response())
}

fn no_such_cluster() -> Sheet {
    let content = html! {
        h1 { "No such cluster" }
        p.empty { "This daemon watches no cluster of that name. " a href="./" { "See those that it does." } }
    };
    Sheet::missing("./", "No such cluster", content)
}

fn frame(visit: &Visit, sheet: &Sheet) -> Markup {
    let (clusters, names) = (visit.view().clusters, visit.cluster_names());
    let is_critical = |verdict: &Verdict| verdict.severity() == Severity::Critical;
    let is_urgent = clusters.iter().any(|cluster| cluster.verdicts.first().is_some_and(is_critical));
    let read_at = clusters.iter().filter_map(|cluster| last_answer(*cluster)).min();
    let intervals =
        clusters.iter().filter_map(|cluster| Some(Span::from(visit.settings(*cluster)?.poll.interval)));
    let refresh = intervals.min().unwrap_or_default().clamp(Span::seconds(1), Span::seconds(5));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if is_urgent { "● " } (sheet.title) " · offsetwatch" }
                link rel="icon" href=(ICON);
                link rel="stylesheet" href="status.css";
                script src="status.js" defer {}
            }
            body data-now=(visit.now) data-refresh=(refresh) {
                a.skip href="#main" { "Skip to the content" }
                header #top {
                    a.brand href=(visit.link("./", &[])) { img src=(ICON) alt="" width="22" height="22"; "offsetwatch" }
                    nav.sections aria-label="Sections" {
                        @for (path, title) in SECTIONS {
                            a href=(visit.link(path, &[])) aria-current=[(path == sheet.section).then_some("true")] { (title) }
                        }
                    }
                    form action="./" role="search" aria-label="Everywhere" {
                        @if let Some(cluster) = visit.get("cluster") { input type="hidden" name="cluster" value=(cluster); }
                        input #search type="search" name="search" value=[visit.get("search").filter(|_| sheet.section == "./")]
                            placeholder="Find a group or topic" aria-label="Find a group or topic" aria-keyshortcuts="/";
                    }
                    p #age {
                        @if let Some(at) = read_at { span { "Kafka read " (relative(at, visit.now)) } " " (clock(at)) } @else { "Kafka not read yet" }
                    }
                }
                div #silence.banner role="alert" data-keep hidden {}
                main #main tabindex="-1" {
                    @if names.len() > 1 { (switcher(visit, sheet.section, &names)) }
                    @for cluster in &clusters { (warning(visit, *cluster)) }
                    (sheet.content)
                }
                footer {
                    span { "offsetwatch " (env!("CARGO_PKG_VERSION")) }
                    @if let Some(json) = &sheet.json { a href=(json) { "This page as JSON" } }
                    a href="metrics" { "Metrics" }
                    span #said.hidden role="status" data-keep {}
                }
            }
        }
    }
}

fn switcher(visit: &Visit, section: &str, names: &[&str]) -> Markup {
    html! {
        nav.tabs aria-label="Clusters" {
            @for cluster in [None].into_iter().chain(names.iter().copied().map(Some)) {
                a href=(link(section, &[("cluster", cluster)])) aria-current=[(cluster == visit.get("cluster")).then_some("true")] {
                    (name(cluster.unwrap_or("All clusters")))
                }
            }
        }
    }
}

/// A poll that reaches no broker makes nothing newer.
fn last_answer(cluster: Cluster<'_>) -> Option<Timestamp> {
    cluster.facts.sources.get(&Source::Metadata)?.last_success
}

fn warning(visit: &Visit, cluster: Cluster<'_>) -> Markup {
    let Cluster { facts, stale, .. } = cluster;
    html! {
        @if stale || facts.cluster.is_none() {
            p.banner data-key={ "banner " (cluster.name.unwrap_or_default()) } {

                @if facts.sources.is_empty() {
                    strong { "The first poll has not finished." } " What follows is from the saved state, if there is any."
                } @else if stale {
                    strong { "The polls have stopped." } " What follows is from " (clock(facts.at)) ", " (relative(facts.at, visit.now)) "."
                } @else {
                    strong { "No broker answers." } " What follows is the last that was known"
                    @if let Some(at) = last_answer(cluster) { ", from " (clock(at)) ", " (relative(at, visit.now)) }
                    ". Deadlines still count."
                }
                (cluster_name(visit, cluster))
            }
        }
    }
}
