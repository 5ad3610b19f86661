//! `/incidents`: the losses of groups, and the logs that were cut.

use maud::{Markup, html};

use super::layout::Sheet;
use super::parts::{badge, choice, cluster_name, filter, group_name, time, topic_name};
use super::table::{Column, Table};
use super::view::{Cluster, IncidentRow};
use super::visit::Visit;
use crate::domain::incident::{Incident, LogIncident};
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::spelled::Spelled;
use crate::verdict::kinds::incident::KIND;
use crate::verdict::phrases;
use crate::words::number;

type Row<'a> = (Cluster<'a>, IncidentRow<'a>);
type LogRow<'a> = (Cluster<'a>, &'a (TopicPartition, LogIncident));

pub fn page(visit: &Visit) -> Sheet {
    let view = visit.view();
    let (mut rows, logs) = (view.incidents(), view.log_incidents());
    rows.retain(|(_, (.., incident))| {
        visit.get("show").is_none_or(|show| incident.is_open() == (show != "closed"))
    });
    let shown = [("", "All"), ("open", "Open"), ("closed", "Closed")];
    let content = html! {
        h1 { "Incidents " span.count { (number(rows.len() as i64)) } }
        (filter(visit, "Group or topic", choice(visit, "Show", "show", &shown), &["show"]))
        (of_groups(visit).draw(visit, rows))
        @if !logs.is_empty() { section #logs { h2 { "Logs that were cut or recreated" } (of_logs(visit).draw(visit, logs)) } }
    };
    let json = visit.link("api/v1/incidents", &[("search", visit.get("search"))]);
    Sheet::new("incidents", "Incidents", Some(json), content)
}

/// An open one has the tone of its verdict.
pub fn kind_badge(cluster: Cluster<'_>, key: &GroupKey, topic: &TopicName, incident: &Incident) -> Markup {
    let mut verdicts =
        cluster.verdicts.iter().filter(|verdict| incident.is_open() && verdict.kind.name == KIND.name);
    let own = verdicts.find(|one| one.subject.group() == Some(key) && one.subject.topic() == Some(topic));
    badge(own.map_or("plain", |verdict| verdict.severity().as_str()), incident.kind.as_str())
}

fn of_groups<'a>(visit: &'a Visit) -> Table<'a, Row<'a>> {
    let columns = vec![
        Column::new("Group", |(cluster, (group, ..)): &Row<'a>| group_name(visit, *cluster, &group.key))
            .by_text(|(_, (group, ..))| &group.key.name),
        Column::new("Topic", |(cluster, (_, position, _)): &Row<'a>| topic_name(*cluster, &position.topic))
            .by_text(|(_, (_, position, _))| &position.topic),
        Column::new("Kind", |(cluster, (group, position, one)): &Row<'a>| {
            kind_badge(*cluster, &group.key, &position.topic, one)
        })
        .by_text(|(_, (.., one))| one.kind.as_str()),
        Column::new("What happened", |(_, (.., one)): &Row<'a>| html! { (phrases::incident(one)) })
            .most_first(|(_, (.., one))| Some(one.offsets())),
        Column::new("Noticed", |(_, (.., one)): &Row<'a>| time(one.at, visit.now))
            .most_first(|(_, (.., one))| Some(one.at.0)),
        Column::new("Closed", |(_, (.., one)): &Row<'a>| {
            one.closed_at.map_or(html! { strong { "still open" } }, |at| time(at, visit.now))
        })
        .most_first(|(_, (.., one))| Some(one.closed_at?.0)),
    ];
    let identity = |(cluster, (group, position, one)): &Row<'_>| {
        format!("{} {} {}", cluster.identity(&group.key), &*position.topic, one.at)
    };
    let is_narrowed = visit.get("search").or(visit.get("show")).is_some();
    let empty =
        if is_narrowed { "No incident matches." } else { "No group is known to have lost its place." };
    Table { label: "Incidents", prefix: "", size: 50, columns, identity, empty }
}

fn of_logs<'a>(visit: &'a Visit) -> Table<'a, LogRow<'a>> {
    let columns = vec![
        Column::new("Topic", |(cluster, (at, _)): &LogRow<'a>| {
            html! { (topic_name(*cluster, &at.topic)) (cluster_name(visit, *cluster)) }
        })
        .by_text(|(_, (at, _))| &at.topic),
        Column::new("Partition", |(_, (at, _)): &LogRow<'a>| html! { (at.partition) }),
        Column::new("Kind", |(_, (_, one)): &LogRow<'a>| badge("plain", one.kind.as_str())),
        Column::new("Offsets gone", |(_, (_, one)): &LogRow<'a>| html! { (number(one.offsets)) })
            .most_first(|(_, (_, one))| Some(one.offsets))
            .numeric(),
        Column::new("Noticed", |(_, (_, one)): &LogRow<'a>| time(one.at, visit.now))
            .most_first(|(_, (_, one))| Some(one.at.0)),
    ];
    let identity = |(_, (at, one)): &LogRow<'_>| format!("{} {} {}", &*at.topic, at.partition, one.at);
    Table { label: "Logs", prefix: "logs-", size: 25, columns, identity, empty: "" }
}
