//! `/groups`: every group, and how it stands.

use std::cmp::Reverse;
use std::collections::HashMap;

use maud::html;

use super::figures::Standing;
use super::layout::Sheet;
use super::parts::{choice, filter, group_name};
use super::table::{Column, Table};
use super::view::{Cluster, View};
use super::visit::Visit;
use crate::domain::subject::Severity;
use crate::words;

pub type Row<'a> = (Cluster<'a>, Standing<'a>);

const SHOWN: [(&str, &str); 4] = [
    ("", "All"),
    ("at-risk", "Those at risk"),
    ("running", "Those that run"),
    ("stopped", "Those that do not run"),
];

pub fn page(visit: &Visit) -> Sheet {
    let mut rows = rows(&visit.view());
    rows.retain(|(_, Standing { group, verdict, .. })| match visit.get("show") {
        Some("at-risk") => verdict.is_some_and(|verdict| verdict.severity() > Severity::Notice),
        Some("running") => !group.is_at_rest && group.status.is_some(),
        Some("stopped") => group.is_at_rest,
        _ => true,
    });
    let content = html! {
        h1 { "Groups " span.count { (words::number(rows.len() as i64)) } }
        (filter(visit, "Group or topic", choice(visit, "Show", "show", &SHOWN), &["show"]))
        (table(visit, "Group", 50).draw(visit, rows))
    };
    Sheet::new(
        "groups",
        "Groups",
        Some(visit.link("api/v1/groups", &[("search", visit.get("search"))])),
        content,
    )
}

/// The worst first.
pub fn rows<'a>(view: &View<'a>) -> Vec<Row<'a>> {
    let mut worst = HashMap::new();
    for cluster in &view.clusters {
        let of_groups =
            cluster.verdicts.iter().rev().filter_map(|one| Some(((cluster.name, one.subject.group()?), one)));
        worst.extend(of_groups);
    }
    let mut rows: Vec<Row<'a>> = Vec::new();
    for (cluster, group) in view.groups() {
        let verdict = worst.get(&(cluster.name, &group.key)).copied();
        rows.push((cluster, Standing { group, positions: &group.topics, verdict }));
    }
    rows.sort_by_cached_key(|(_, standing)| Reverse(standing.gravity()));
    rows
}

pub fn table<'a>(visit: &'a Visit, noun: &'a str, size: usize) -> Table<'a, Row<'a>> {
    let columns = vec![
        Column::new(noun, |(cluster, one): &Row<'a>| group_name(visit, *cluster, &one.group.key))
            .by_text(|(_, one)| &one.group.key.name),
        Column::new("Status", |(_, one): &Row<'a>| one.badge()).most_first(|(_, one)| Some(one.gravity())),
        Column::new("State", |(_, one): &Row<'a>| one.state())
            .most_first(|(_, one)| Some(one.members()? as i64)),
        Column::new("Lag", |(_, one): &Row<'a>| one.lag().show(words::number))
            .most_first(|(_, one)| one.lag().value())
            .numeric(),
        Column::new("Time lag", |(_, one): &Row<'a>| one.time_lag().show(words::span))
            .most_first(|(_, one)| Some(one.time_lag().value()?.0))
            .numeric(),
        Column::new("Safe downtime", |(_, one): &Row<'a>| one.downtime().show(words::span))
            .least_first(|(_, one)| Some(one.downtime().value()?.0))
            .numeric(),
        Column::new("Offsets expire", |(_, one): &Row<'a>| one.show_expiry(visit.now))
            .least_first(|(_, one)| Some(one.expiry().value()?.0))
            .numeric(),
    ];
    let is_narrowed = visit.get("search").or(visit.get("show")).is_some();
    let empty = if is_narrowed { "No group matches." } else { "No group is known." };
    Table { label: "Groups", prefix: "", size, columns, identity, empty }
}

fn identity((cluster, standing): &Row<'_>) -> String {
    cluster.identity(&standing.group.key)
}
