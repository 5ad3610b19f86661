//! `/group`: what happened to one group, and where it stands.

mod chart;
mod incident;
mod lookback;
mod moment;
mod partitions;
mod timeline;

use std::slice;
use std::sync::Arc;

use axum::response::Response;
use maud::{Markup, html};

use self::chart::Chart;
use self::lookback::{Choice, Lookback, RANGES};
use super::figures::Standing;
use super::layout::{self, Sheet};
use super::parts::{absolute, carried, cluster_name, name, storage, time, topic_name};
use super::view::{Cluster, link};
use super::visit::{Visit, group_link};
use super::{cards, topics};
use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::domain::expiry::{Expiry, Rule};
use crate::domain::names::TopicName;
use crate::verdict::phrases;
use crate::verdict::report::Verdict;
use crate::web::history;
use crate::words;

pub async fn serve(visit: Visit) -> Response {
    let visit = Arc::new(visit);
    let reader = Arc::clone(&visit);
    let lookback = history::briefly(move || Lookback::read(&reader)).await;
    layout::serve(visit, |visit| page(visit, &lookback.unwrap_or_else(Lookback::too_slow))).await
}

fn page(visit: &Visit, lookback: &Lookback) -> Sheet {
    // A group that is gone still has its history, and can be restored from it.
    let Some(choice) =
        Choice::of(visit).filter(|choice| choice.group.is_some() || !lookback.lines.is_empty())
    else {
        return missing(visit);
    };
    let Choice { cluster, key, group, .. } = &choice;
    let verdicts: Vec<&Verdict> =
        cluster.verdicts.iter().filter(|one| one.subject.group() == Some(key)).collect();
    let standing =
        group.map(|group| Standing { group, positions: &group.topics, verdict: verdicts.first().copied() });
    let remembered = lookback.course.keys().filter(|_| group.is_none()).take(lookback::TOPICS_ON_A_PAGE);
    let content = html! {
        div #headline.headline {
            p.kicker { "Group" }
            h1 { (name(&key.name)) (storage(key)) (cluster_name(visit, *cluster)) @if let Some(standing) = standing { " " (standing.badge()) } }
        }
        @if let Some(standing) = standing { (summary(visit, *cluster, standing)) } @else {
            p.empty { "This group is gone: it was deleted, or its offsets expired. What follows is from the history." }
        }
        @if !verdicts.is_empty() {
            section #verdicts {
                h2.hidden { "Verdicts" }
                @for card in cards::deal(verdicts.iter().map(|verdict| (*cluster, *verdict))) { (card.draw(visit, true)) }
            }
        }
        section #history {
            h2 { "What happened" }
            @if lookback.times.is_some() { (controls(visit, &choice)) }
            @for problem in &lookback.problems { p.problem.text { (problem) } }
            @if let Some(absence) = lookback.absence { p.hint { (absence) } }
            (moment::of_group(visit, &choice, lookback))
            @for position in &choice.positions { (topic(visit, &choice, lookback, &position.topic, Some(position), &verdicts)) }
            @for name in remembered { (topic(visit, &choice, lookback, name, None, &[])) }
            (choice.pager)
        }
        @if lookback.times.is_some() { section #timeline { h2 { "Timeline" } (timeline::table(visit, &choice, lookback)) } }
    };
    let json = group.map(|_| group_link("api/v1/group", *cluster, key));
    Sheet::new("groups", &words::printable(&key.name), json, content)
}

fn missing(visit: &Visit) -> Sheet {
    let (view, wanted) = (visit.view(), visit.get("name").unwrap_or_default());
    let is_blind = view.clusters.iter().any(|cluster| cluster.facts.cluster.is_none());
    let content = html! {
        h1 { (name(wanted)) }
        p.empty {
            @if is_blind { "This group has not been seen, and no broker can be asked for it now. " }
            @else { "There is no such group. It may have been deleted, or be left out by a filter, an ACL or a shard. " }
            a href=(visit.link("groups", &[("search", Some(wanted))])) { "Look for names like it." }
        }
    };
    Sheet::missing("groups", if is_blind { "Unknown group" } else { "No such group" }, content)
}

fn summary(visit: &Visit, cluster: Cluster<'_>, standing: Standing<'_>) -> Markup {
    let GroupFacts { key, status, policy, last_known, offsets_retention, unreadable, .. } = standing.group;
    let mut notes: Vec<String> = Vec::new();
    if let Some(status) = status {
        notes.push(format!("Protocol {}", words::printable(status.protocol.as_str())));
        notes.extend(status.coordinator.map(|id| format!("coordinator {id}")));
    }
    notes.extend(offsets_retention.map(|retention| format!("offsets kept {}", words::span(retention))));
    notes.extend(policy.team.as_ref().map(|team| format!("team {team}")));
    notes.extend(policy.protect.then(|| "protected".into()));
    notes.extend((!policy.page).then(|| "never pages".into()));
    html! {
        dl #facts.facts.sheet {
            div { dt { "State" } dd { (standing.state()) } }
            div { dt { "Lag" } dd { (standing.lag().show(words::number)) } }
            div { dt { "Time lag" } dd { (standing.time_lag().show(words::span)) } }
            div { dt { "Safe downtime" } dd { (standing.downtime().show(words::span)) } }
            div { dt { "Offsets expire" } dd { (standing.show_expiry(visit.now)) } }
        }
        p #notes.hint {
            @for note in notes { (note) " · " }
            a href=(link("plan", &[("group", Some(&key.name)), ("cluster", cluster.name)])) { "Plan a stop" }
        }
        @if let Some(reason) = unreadable {
            p #unread.hint {
                "It cannot be read: " (reason.explain()) "."
                @if let Some(last) = last_known { " It was last read " (time(last.read_at, visit.now)) "." }
            }
        }
    }
}

fn controls(visit: &Visit, choice: &Choice<'_>) -> Markup {
    html! {
        div #controls.controls {
            nav.tabs aria-label="Length of the charts" {
                @for (key, title, length) in RANGES {
                    a href=(visit.with(&[("range", Some(key))])) aria-current=[(length == choice.range).then_some("true")] { (title) }
                }
            }
            form.inline {
                label { "Offsets at" input name="at" value=[visit.get("at").map(|text| lookback::moment(visit).and_then(Result::ok).map_or(text.into(), absolute))] placeholder="14:00 UTC, or 2h ago" size="22"; }
                button { "Show" }
                @if visit.get("at").is_some() { a href=(visit.with(&[("at", None)])) { "Clear" } }
                (carried(visit, &["at"]))
            }
            @if let Some(partition) = choice.partition {
                p { "Only partition " (partition) ". " a href=(visit.with(&[("partition", None)])) { "Chart them all" } }
            } @else if let Some(asked) = visit.get("partition") {
                p.problem { "The group has no commit on a partition “" (asked) "”, so all are charted." }
            }
        }
    }
}

fn topic(
    visit: &Visit,
    choice: &Choice<'_>,
    lookback: &Lookback,
    topic: &TopicName,
    position: Option<&PositionFacts>,
    verdicts: &[&Verdict],
) -> Markup {
    let verdict = verdicts.iter().copied().find(|verdict| verdict.subject.topic() == Some(topic));
    let known = choice.group.zip(position);
    html! {
        section.topic.sheet data-key={ "topic " (&**topic) } {
            h3 {
                (topic_name(choice.cluster, topic))
                @if let Some((group, position)) = known { " " (Standing { group, positions: slice::from_ref(position), verdict }.badge()) }
            }
            @if let Some(chart) = Chart::new(choice, lookback, topic, position) { (chart.draw(visit)) }
            (moment::of_topic(visit, choice, lookback, topic, position))
            @if let Some((group, position)) = known {
                (incident::all(visit, choice, lookback, position))
                (limits(visit, choice.cluster, position))
                (partitions::table(visit, group, position, lookback.times.is_some()))
            }
        }
    }
}

fn limits(visit: &Visit, cluster: Cluster<'_>, position: &PositionFacts) -> Markup {
    let expiry = position.expiry();
    html! {
        dl.limits data-key="limits" {
            @if !position.partitions.is_empty() {
                dt { "Offsets expire" }
                dd {
                    @if let Some(at) = expiry.at { (time(at, visit.now)) ". " }
                    @if expiry == Expiry::NEVER { (phrases::rule(Rule::None)) }
                    @else { (phrases::basis(expiry.basis)) @if expiry.rule != Rule::None { " " (phrases::rule(expiry.rule)) } }
                }
            }
            dt { "Retention" } dd { (topics::retention(cluster.facts.configs.topic(&position.topic))) }
            @if let Ok(Some((downtime, cause))) = position.safe_downtime {
                dt { "Safe downtime" } dd { (words::span(downtime)) ": then " (phrases::cause(cause)) "." }
            }
            @if let Some(at) = position.last_commit { dt { "Last commit" } dd { (time(at, visit.now)) } }
            @if let Some(cost) = position.reset { dt { "Without offsets" } dd { (phrases::reset(cost)) } }
            @if let Some(count @ 1..) = position.uncommitted {
                dt { "No commit" } dd { "On " (words::count(count as i64, "partition")) ", where the reset policy applies." }
            }
        }
    }
}
