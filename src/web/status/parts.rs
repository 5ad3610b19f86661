//! The small pieces that all pages use.

use maud::{Markup, html};

use super::view::{Cluster, link};
use super::visit::{Visit, group_link};
use crate::domain::names::{GroupKey, Storage};
use crate::domain::spelled::Spelled;
use crate::domain::units::Timestamp;
use crate::domain::unknown::Known;
use crate::verdict::report::Verdict;
use crate::words;

/// Such as `2026-12-24 14:00:00 UTC`, which the commands read back.
pub fn absolute(at: Timestamp) -> String {
    words::utc(at).replace('T', " ").replace('Z', " UTC")
}

pub fn clock(at: Timestamp) -> Markup {
    html! { time.clock datetime=(words::utc(at)) { (absolute(at)) } }
}

/// It counts down, or up, in the browser.
pub fn relative(at: Timestamp, now: Timestamp) -> Markup {
    html! { time.relative datetime=(words::utc(at)) data-at=(at) { (words::relative(at, now)) } }
}

pub fn time(at: Timestamp, now: Timestamp) -> Markup {
    html! { span.moment { (relative(at, now)) " " (clock(at)) } }
}

/// Text from a cluster, with its spaces kept and whatever would hide or reorder it spelt out.
pub fn name(text: &str) -> Markup {
    html! { bdi.name { @if text.is_empty() { "''" } @else { (words::printable(text)) } } }
}

/// Each tone has a shape of its own beside its colour.
pub fn badge(tone: &str, text: &str) -> Markup {
    html! { span.badge.(tone) { (text.replace('_', " ")) } }
}

pub fn verdict_badge(verdict: &Verdict) -> Markup {
    let severity = verdict.severity().as_str();
    html! {
        span.badge.(severity) {
            span.hidden { (severity) ": " } (verdict.kind.title) @if verdict.acknowledged.is_some() { ", acknowledged" }
        }
    }
}

pub fn group_name(visit: &Visit, cluster: Cluster<'_>, key: &GroupKey) -> Markup {
    html! { a.subject href=(group_link("group", cluster, key)) { (name(&key.name)) } (storage(key)) (cluster_name(visit, cluster)) }
}

pub fn storage(key: &GroupKey) -> Markup {
    html! { @if key.storage == Storage::Zookeeper { " " span.tag { "ZooKeeper" } } }
}

pub fn topic_name(cluster: Cluster<'_>, topic: &str) -> Markup {
    html! { a href=(link("topic", &[("name", Some(topic)), ("cluster", cluster.name)])) { (name(topic)) } }
}

/// Nothing where there is only one.
pub fn cluster_name(visit: &Visit, cluster: Cluster<'_>) -> Markup {
    html! { @if let Some(text) = cluster.name.filter(|_| visit.cluster_names().len() > 1) { " " span.tag { (name(text)) } } }
}

pub fn known(value: Known<impl maud::Render>) -> Markup {
    html! { @match value { Ok(value) => (value), Err(reason) => span.faint title=(reason.explain()) { "unknown" } } }
}

pub fn nothing() -> Markup {
    html! { span.faint { "–" } }
}

/// Keeps the rest of the view when a form with these fields is sent.
pub fn carried(visit: &Visit, fields: &[&str]) -> Markup {
    html! { @for (key, value) in visit.others(fields) { input type="hidden" name=(key) value=(value) data-key={ (key) "=" (value) }; } }
}

/// Narrows a list by a part of a name.
pub fn filter(visit: &Visit, label: &str, more: Markup, fields: &[&str]) -> Markup {
    html! {
        form #filter.controls {
            label { (label) input type="search" name="search" value=[visit.get("search")]; }
            (more)
            button { "Filter" }
            (carried(visit, &[&["search", "page"], fields].concat()))
        }
    }
}

pub fn choice(visit: &Visit, label: &str, field: &str, options: &[(&str, &str)]) -> Markup {
    html! {
        label {
            (label)
            select name=(field) {
                @for (value, text) in options { option value=(value) selected[visit.get(field) == Some(value)] { (text) } }
            }
        }
    }
}

/// Text to paste elsewhere. The script shows the button.
pub fn copyable(what: &str, text: Markup) -> Markup {
    html! { div.copyable { pre tabindex="0" { code { (text) } } button.copy type="button" { span { "Copy" } span.hidden { " " (what) } } } }
}
