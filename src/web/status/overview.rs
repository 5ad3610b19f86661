//! `/`: what needs a person now. `/risks` has the cards that do not fit there.

use maud::{Markup, html};

use super::cards::{self, Card, Shelf};
use super::layout::Sheet;
use super::parts::{cluster_name, group_name, name, nothing, time, topic_name};
use super::table::{Column, Table, paged};
use super::view::{Cluster, View};
use super::visit::Visit;
use super::{groups, topics};
use crate::config::parse;
use crate::domain::ack::Ack;
use crate::domain::spelled::Spelled;
use crate::domain::subject::Severity;
use crate::words::{count, number};

/// Each shelf has room of its own, so that no flood on one pushes another off the page.
const CARDS_ON_A_SHELF: usize = 6;
const CARDS_ON_A_PAGE: usize = 50;
const ROWS: usize = 10;

pub fn page(visit: &Visit) -> Sheet {
    let (view, search) = (visit.view(), visit.get("search"));
    let (cards, groups) = (cards::deal(view.verdicts()), groups::rows(&view));
    let topics = if search.is_some() { topics::rows(&view) } else { Vec::new() };
    let shelf = |cards: &[Card<'_>]| {
        let shelf = cards[0].shelf;
        html! {
            section id=(shelf.as_str()) {
                h2 { (shelf.title()) " " span.count { (number(cards.len() as i64)) } }
                @for card in cards.iter().take(CARDS_ON_A_SHELF) { (card.draw(visit, false)) }
                @if cards.len() > CARDS_ON_A_SHELF {
                    p #{ "all-" (shelf.as_str()) } { a.button href=(visit.link("risks", &[("shelf", Some(shelf.as_str())), ("search", search)])) { "All " (number(cards.len() as i64)) } }
                }
            }
        }
    };
    let content = html! {
        div #headline.headline {
            @if let Some(search) = search {
                h1 { "Results for “" (name(search.trim())) "”" }
                p {
                    @if groups.is_empty() && topics.is_empty() && cards.is_empty() { "No group or topic has that in its name. " }
                    @else { (count(groups.len() as i64, "group")) " and " (count(topics.len() as i64, "topic")) ". " }
                    a href=(visit.link("./", &[])) { "Show everything" }
                }
            } @else { (headline(&view, &cards, groups.len())) }
        }
        @for cards in cards.chunk_by(|one, other| one.shelf == other.shelf) { (shelf(cards)) }
        (acks(visit, &view))
        @if !groups.is_empty() || search.is_none() {
            section #groups { h2 { "Groups " span.count { (number(groups.len() as i64)) } } (groups::table(visit, "Group", ROWS).draw(visit, groups)) }
        }
        @if !topics.is_empty() { section #topics { h2 { "Topics" } (topics::table(visit, "topics-", ROWS).draw(visit, topics)) } }
    };
    Sheet::new("./", "Now", Some(visit.link("api/v1/risks", &[("search", search)])), content)
}

fn headline(view: &View<'_>, cards: &[Card<'_>], groups: usize) -> Markup {
    let pressing = || cards.iter().filter(|card| card.is_pressing());
    let is_seeing = view.clusters.iter().all(|cluster| !cluster.stale && cluster.facts.cluster.is_some());
    html! {
        h1 {
            @match pressing().count() {
                0 if is_seeing => { span.badge.fine.large { "Nothing needs you now" } }
                0 => { "Nothing is known to need you" }
                1 => { "1 thing needs you" }
                many => { (number(many as i64)) " things need you" }
            }
        }
        p {
            @for severity in [Severity::Critical, Severity::Warning, Severity::Unknown] {
                @if let cards @ 1.. = pressing().filter(|card| card.severity() == severity).count() {
                    span.badge.(severity.as_str()) { (number(cards as i64)) " " (severity.as_str()) } " "
                }
            }
            span.faint { "Watching " (count(groups as i64, "group")) }
            @for (index, shards) in view.clusters.iter().filter_map(|cluster| cluster.facts.shard.place()).take(1) {
                span.faint { ", as shard " (index) " of " (shards) ". The other shards have the rest." }
            }
        }
    }
}

pub fn risks(visit: &Visit) -> Sheet {
    let view = visit.view();
    let only: Option<Shelf> = visit.get("shelf").and_then(|name| parse::choice(name).ok());
    let mut cards = cards::deal(view.verdicts());
    cards.retain(|card| only.is_none_or(|only| card.shelf == only));
    let (shown, pager) = paged(visit, "page", "verdicts", &cards, CARDS_ON_A_PAGE);
    let content = html! {
        h1 { "Verdicts" }
        @if cards.is_empty() { p.empty { "There is none here. " a href=(visit.link("./", &[])) { "See the overview." } } }
        @for cards in shown.chunk_by(|one, other| one.shelf == other.shelf) {
            section id=(cards[0].shelf.as_str()) { h2 { (cards[0].shelf.title()) } @for card in cards { (card.draw(visit, false)) } }
        }
        (pager)
        @if only.is_none_or(|only| only == Shelf::Known) { (acks(visit, &view)) }
    };
    Sheet::new(
        "./",
        "Verdicts",
        Some(visit.link("api/v1/risks", &[("search", visit.get("search"))])),
        content,
    )
}

/// Plans and retirements are in force without a verdict, and so without a card.
fn acks<'a>(visit: &'a Visit, view: &View<'a>) -> Markup {
    type Row<'a> = (Cluster<'a>, &'a Ack);
    let covers = |(_, Ack { cover, subject, .. }): &Row<'_>| {
        let detail = subject.check().map(Spelled::as_str).or(subject.source().map(Spelled::as_str));
        html! { (cover.as_str()) @for word in cover.kind().map(|kind| &**kind).into_iter().chain(detail) { " " (word) } }
    };
    let columns = vec![
        Column::new("Group", |(cluster, ack): &Row<'a>| match ack.subject.group() {
            Some(key) => group_name(visit, *cluster, key),
            None => html! { (nothing()) (cluster_name(visit, *cluster)) },
        })
        .by_text(|(_, ack)| ack.subject.group().map_or("", |key| &key.name)),
        Column::new("Topic", |(cluster, ack): &Row<'a>| {
            ack.subject.topic().map_or_else(nothing, |topic| topic_name(*cluster, topic))
        }),
        Column::new("Covers", covers),
        Column::new("Reason", |(_, ack): &Row<'a>| {
            html! { (name(&ack.reason)) @if let Some(by) = &ack.by { " " span.aside { "by " (name(by)) } } }
        }),
        Column::new("Ends", |(_, ack): &Row<'a>| {
            ack.until.map_or(html! { "when it runs again" }, |at| time(at, visit.now))
        })
        .least_first(|(_, ack)| ack.until.map(|at| at.0)),
        Column::new(
            "Id",
            |(cluster, ack): &Row<'a>| html! { code { (&*ack.id) } (cards::take_back(visit, *cluster, ack)) },
        ),
    ];
    let identity = |(_, ack): &Row<'_>| format!("{} {:?}", ack.id, ack.slot());
    let table =
        Table { label: "Acknowledgements", prefix: "acks-", size: ROWS, columns, identity, empty: "" };
    let rows = view.acks();
    html! { @if !rows.is_empty() { section #acks { h2 { "Acknowledgements in force" } (table.draw(visit, rows)) } } }
}
