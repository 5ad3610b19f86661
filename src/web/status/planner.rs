//! `/plan`: who would lose what in a stop of some length, and the command that keeps their offsets.

use axum::http::StatusCode;
use maud::{Markup, html};
use regex::Regex;

use super::command;
use super::figures::Standing;
use super::layout::Sheet;
use super::parts::{badge, carried, clock, cluster_name, group_name, name, nothing, topic_name};
use super::table::{Column, Table};
use super::view::{Cluster, link};
use super::visit::Visit;
use crate::assess::facts::Cause;
use crate::config::parse;
use crate::domain::names::Storage;
use crate::domain::selection::Selection;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::verdict::pause::Pause;
use crate::verdict::phrases;
use crate::words::{self, count, number, quoted, some_of};

const DOWNTIME: &str = "1d";
/// With more groups, the command takes the pattern instead of their names.
const NAMES_IN_A_COMMAND: usize = 50;

struct Row<'a> {
    cluster: Cluster<'a>,
    pause: Pause<'a>,
    is_ticked: bool,
}

pub fn page(visit: &Visit) -> Sheet {
    let length = visit.get("downtime").unwrap_or(DOWNTIME).trim();
    let downtime = parse::duration(length).map(Span::from).map_err(|error| format!("The length: {error}"));
    let pattern =
        visit.get("match").map(Regex::new).transpose().map_err(|error| format!("The pattern: {error}"));
    let (status, answer) = match downtime.and_then(|downtime| Ok((downtime, pattern?))) {
        Ok((downtime, pattern)) => (StatusCode::OK, answer(visit, (length, downtime), pattern)),
        Err(problem) => (StatusCode::BAD_REQUEST, html! { p.problem.text role="alert" { (problem) } }),
    };
    let content = html! {
        div #headline.headline {
            h1 { "Plan a stop" }
            p.faint { "If these groups stopped now, who would lose what?" }
        }
        form #plan.controls {
            label { "For how long" input name="downtime" value=(length) list="lengths" size="8" required; }
            datalist #lengths { @for length in ["30m", "2h", "12h", "36h", "4d", "14d"] { option value=(length) {} } }
            label.wide { "Groups that match" input name="match" value=[visit.get("match")] placeholder="all, or a pattern such as ^billing"; }
            button.primary { "Check" }
            (carried(visit, &["downtime", "match", "page"]))
        }
        (answer)
    };
    let groups = visit.all("group").map(|group| ("group", Some(group)));
    let json = visit.link("api/v1/check", &groups.chain([("downtime", Some(length))]).collect::<Vec<_>>());
    // That route takes names, and no pattern.
    let json = Some(json).filter(|_| visit.get("match").is_none() || visit.get("group").is_some());
    Sheet { status, ..Sheet::new("plan", "Plan a stop", json, content) }
}

fn answer(visit: &Visit, (length, downtime): (&str, Span), pattern: Option<Regex>) -> Markup {
    let ticked: Vec<&str> = visit.all("group").collect();
    let (view, matching) = (visit.view(), Selection { pattern, ..Selection::default() });
    let mut rows = Vec::new();
    for (cluster, group) in view.groups() {
        let is_ticked = ticked.contains(&&*group.key.name);
        if is_ticked || (Pause::matters(group) && matching.has_group(&group.key.name)) {
            rows.push(Row { cluster, pause: Pause::of(group, downtime), is_ticked });
        }
    }
    rows.sort_by_cached_key(|row| (!row.is_ticked, row.pause.rank()));
    let chosen: Vec<&Row<'_>> = rows.iter().filter(|row| row.is_ticked || ticked.is_empty()).collect();
    let missing: Vec<_> =
        ticked.iter().filter(|name| chosen.iter().all(|row| *row.pause.group.key.name != ***name)).collect();
    let with = |severity| chosen.iter().filter(|row| row.pause.severity == severity).count() as i64;
    let (losing, unknown) = (with(Some(Severity::Critical)), with(Some(Severity::Unknown)));
    let is_blind = view.clusters.iter().any(|cluster| cluster.stale || cluster.facts.cluster.is_none());
    let (all, stop) = (count(chosen.len() as i64, "group"), words::span(downtime));
    let (tone, verdict) = match (losing, unknown) {
        (1.., _) => ("critical", format!("No: {} of {all} would lose something in {stop}.", number(losing))),
        (_, 1..) => ("unknown", format!("Unknown: it cannot be told for {} of {all}.", number(unknown))),
        _ if is_blind || !missing.is_empty() => ("unknown", "Unknown: not all of it can be seen now.".into()),
        _ => ("fine", format!("Yes: {all} may stop for {stop}.")),
    };
    let summary = html! {
        @if !missing.is_empty() { p.problem { "No such group is known: " (name(&some_of(missing.iter().map(|name| quoted(name))))) } }
        @if !chosen.is_empty() {
            section #answer.card.(tone) {
                h2 { span.badge.large.(tone) { (verdict) } }
                p {
                    "That is until " (clock(visit.now + downtime)) ". "
                    @if losing > 0 && unknown > 0 { "For " (number(unknown)) " more it cannot be told. " }
                    @if !ticked.is_empty() { a href=(visit.with(&[("group", None)])) { "Untick all" } }
                }
                @for cluster in &view.clusters { (hold(visit, *cluster, &chosen, length)) }
            }
        }
    };
    html! {
        (summary)
        section #groups {
            h2 { "Groups" }
            p.hint { "Tick groups to plan for those alone. Groups that never page are left out unless they are ticked." }
            (table(visit).draw(visit, rows))
        }
    }
}

fn hold(visit: &Visit, cluster: Cluster<'_>, chosen: &[&Row<'_>], length: &str) -> Markup {
    // Offsets in ZooKeeper never expire.
    let keys = chosen.iter().filter(|row| row.cluster.name == cluster.name).map(|row| &row.pause.group.key);
    let names: Vec<&str> = keys.filter(|key| key.storage == Storage::Kafka).map(|key| &*key.name).collect();
    let is_by_name = names.len() <= NAMES_IN_A_COMMAND || visit.get("group").is_some();
    let groups = match visit.get("match") {
        _ if is_by_name => names.iter().map(|name| format!(" --group={}", quoted(name))).collect(),
        Some(pattern) => format!(" --group-match={}", quoted(pattern)),
        None => " --all-groups".to_owned(),
    };
    let command =
        command::bare(cluster, "hold", &format!("{groups} --downtime={} --execute", quoted(length)));
    html! {
        @if !names.is_empty() {
            div.next {
                p {
                    strong { "Next: " } "Stop the consumers" (cluster_name(visit, cluster)) ", then hold their offsets so that none can expire. "
                    "A hold keeps no records, so it also prints the retention that each topic needs."
                }
                (command::block(visit, cluster, None, &[&command]))
                @if !is_by_name { p.hint { "That also takes in the groups that this page leaves out." } }
            }
        }
    }
}

fn table<'a>(visit: &'a Visit) -> Table<'a, Row<'a>> {
    let choose = |Row { cluster, pause, is_ticked }: &Row<'a>| {
        let own = &*pause.group.key.name;
        let others = visit.others(&["page"]).filter(|pair| *pair != ("group", own));
        let query: Vec<_> = others
            .chain((!is_ticked).then_some(("group", own)))
            .map(|(key, value)| (key, Some(value)))
            .collect();
        html! {
            a.tick href=(link("plan", &query)) role="checkbox" aria-checked=(is_ticked) aria-label=(words::printable(own)) {}
            (group_name(visit, *cluster, &pause.group.key))
        }
    };
    let answer = |row: &Row<'a>| match row.pause.severity {
        None => badge("fine", "yes"),
        Some(Severity::Unknown) => badge("unknown", "unknown"),
        Some(_) => badge("critical", "no"),
    };
    let columns = vec![
        Column::new("Group", choose).by_text(|row| &row.pause.group.key.name),
        Column::new("May stop", answer)
            .most_first(|row| Some(row.pause.severity.map_or(0, |one| one as i64))),
        Column::new("Safe for", |row: &Row<'a>| {
            row.pause.first_loss.map_or_else(nothing, |(time, ..)| html! { (words::span(time)) })
        })
        .least_first(|row| Some(row.pause.first_loss?.0.0))
        .numeric(),
        Column::new("Topic", |row: &Row<'a>| {
            row.pause.topic().map_or_else(nothing, |topic| topic_name(row.cluster, topic))
        }),
        Column::new("After that", |row: &Row<'a>| html! { p.prose { (loss(&row.pause)) } }),
    ];
    let identity = |row: &Row<'_>| row.cluster.identity(&row.pause.group.key);
    Table {
        label: "Groups",
        prefix: "",
        size: 50,
        columns,
        identity,
        empty: "No group with offsets matches.",
    }
}

fn loss(pause: &Pause<'_>) -> Markup {
    let Some((_, cause, topic)) = pause.first_loss else { return html! { (pause.reason()) } };
    let position = pause.group.topics.iter().find(|position| position.topic == *topic);
    let stake = position.filter(|_| pause.severity.is_some()).and_then(|position| match cause {
        Cause::Expiry => Some(format!("{} A hold prevents that.", phrases::reset(position.reset?))),
        Cause::Uncommitted => Some(format!("They have {}.", count(position.awaited_offsets, "offset"))),
        _ => {
            let standing =
                Standing { group: pause.group, positions: std::slice::from_ref(position), verdict: None };
            Some(format!(
                "It has {} to read now. A hold does not prevent that.",
                count(standing.lag().value()?, "offset")
            ))
        }
    });
    html! { (phrases::cause(cause)) @if let Some(stake) = stake { " " span.aside { (stake) } } }
}
