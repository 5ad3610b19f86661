//! A position's incidents, each with its offsets before and after, and as text for a review.

use std::collections::BTreeMap;
use std::fmt::Write;

use maud::{Markup, html};
use serde_json::Value;

use super::lookback::{Choice, Lookback};
use crate::assess::facts::PositionFacts;
use crate::domain::incident::{Incident, IncidentKind, Loss};
use crate::domain::spelled::Spelled;
use crate::domain::units::{Offset, PartitionId, Span};
use crate::history::timeline::Line;
use crate::verdict::phrases;
use crate::web::status::incidents::kind_badge;
use crate::web::status::parts::{absolute, copyable, time};
use crate::web::status::table::{Column, Table, paged};
use crate::web::status::visit::Visit;
use crate::words::{number, quoted};

/// The text has the timeline from so long before an incident.
const PRELUDE: Span = Span::minutes(30);
const LINES_IN_TEXT: usize = 50;

struct Row {
    partition: PartitionId,
    before: Offset,
    after: Option<Offset>,
    offsets: i64,
    resume_at: Offset,
    gone: i64,
}

pub fn all(visit: &Visit, choice: &Choice<'_>, lookback: &Lookback, position: &PositionFacts) -> Markup {
    let mut incidents: Vec<_> = position.incidents.iter().enumerate().rev().collect();
    incidents.sort_by_key(|(_, incident)| !incident.is_open());
    let topic = &*position.topic;
    let (shown, pager) =
        paged(visit, &format!("{topic}.incidents-page"), &format!("incidents on {topic}"), &incidents, 3);
    html! { @for (index, incident) in shown { (one(visit, choice, lookback, position, (*index, incident))) } (pager) }
}

fn one(
    visit: &Visit,
    choice: &Choice<'_>,
    lookback: &Lookback,
    position: &PositionFacts,
    (index, incident): (usize, &Incident),
) -> Markup {
    let lines: Vec<&Line> = lookback
        .lines
        .iter()
        .filter(|line| line.topic.as_ref().is_none_or(|topic| *topic == position.topic))
        .collect();
    let rows = rows(position, incident, &lines);
    let text = text(choice, position, incident, &rows, &lines);
    let topic = &*position.topic;
    let (prefix, label) = (format!("{topic}.{index}-"), format!("Incident {} on {topic}", index + 1));
    let columns = vec![
        Column::new("Partition", |row: &Row| html! { (row.partition) }),
        Column::new("Before", |row: &Row| html! { strong { (number(row.before.0)) } }).numeric(),
        Column::new("After", |row: &Row| html! { (row.after.map_or("no commit".into(), |after| number(after.0))) }).numeric(),
        Column::new("Size", |row: &Row| html! { (number(row.offsets)) }).most_first(|row| Some(row.offsets)).numeric(),
        Column::new("A restore goes to", |row: &Row| {
            html! { (number(row.resume_at.0)) @if row.gone > 0 { " " span.aside { (number(row.gone)) " are gone" } } }
        })
        .numeric(),
    ];
    let table = Table {
        label: &label,
        prefix: &prefix,
        size: 10,
        columns,
        identity: |row| row.partition.to_string(),
        empty: "",
    };
    html! {
        article.incident data-key={ "incident " (incident.kind.as_str()) " " (incident.at) } {
            h4 { (kind_badge(choice.cluster, &choice.key, &position.topic, incident)) " " (phrases::incident(incident)) }
            p.hint {
                "Noticed " (time(incident.at, visit.now)) ". "
                @if let Some(at) = incident.closed_at { "Closed " (time(at, visit.now)) "." } @else { "Still open." }
            }
            (table.draw(visit, rows))
            details { summary { "As text, for a review" } (copyable("the incident", html! { (text) })) }
        }
    }
}

fn rows(position: &PositionFacts, incident: &Incident, lines: &[&Line]) -> Vec<Row> {
    let is_opening = |line: &&&Line| {
        let has = |field: &str, value: &str| line.details.get(field).is_some_and(|found| found == value);
        line.at() == incident.at && has("event", "incident_opened") && has("kind", incident.kind.as_str())
    };
    let steps = lines.iter().find(is_opening).and_then(|line| line.details.get("partitions")?.as_array());
    let step = |step: &Value| Some((step["partition"].as_i64()?, Offset(step["after"].as_i64()?)));
    let seen: BTreeMap<i64, Offset> = steps.into_iter().flatten().filter_map(step).collect();
    let row = |loss: &Loss| {
        let seen = seen.get(&loss.partition.0.into()).copied();
        // A jump has its own ends. The consumer may have read on before a poll saw it.
        let after = match incident.kind {
            IncidentKind::Rewound => Some(Offset(loss.commit.0.saturating_sub(loss.offsets))),
            IncidentKind::Skipped => seen.or(Some(Offset(loss.before.0.saturating_add(loss.offsets)))),
            IncidentKind::Expired => None,
            _ => seen.or(Some(loss.commit)),
        };
        let (resume_at, gone) = position.resume(loss);
        Row { partition: loss.partition, before: loss.before, after, offsets: loss.offsets, resume_at, gone }
    };
    incident.losses.iter().map(row).collect()
}

fn text(
    choice: &Choice<'_>,
    position: &PositionFacts,
    incident: &Incident,
    rows: &[Row],
    lines: &[&Line],
) -> String {
    let cluster = choice.cluster.name.map(|name| format!(", cluster {}", quoted(name))).unwrap_or_default();
    let mut text = format!(
        "Incident: {}, group {}, topic {}{cluster}\n{}\nNoticed: {}\nClosed:  {}\n",
        incident.kind.as_str(),
        quoted(&choice.key.name),
        quoted(&position.topic),
        phrases::incident(incident),
        absolute(incident.at),
        incident.closed_at.map_or("still open".into(), absolute),
    );
    for Row { partition, before, after, resume_at, gone, .. } in rows {
        let after = after.map_or("no commit".into(), |after| after.to_string());
        let gone = if *gone > 0 { format!(", and {gone} are gone") } else { String::new() };
        let _ = write!(
            text,
            "\nPartition {partition}: before {before}, after {after}; a restore goes to {resume_at}{gone}"
        );
    }
    let is_around = |line: &&&Line| {
        line.at() >= incident.at - PRELUDE && incident.closed_at.is_none_or(|end| line.at() <= end)
    };
    let (before, after): (Vec<&Line>, Vec<_>) =
        lines.iter().filter(is_around).partition(|line| line.at() < incident.at);
    let around =
        before[before.len().saturating_sub(LINES_IN_TEXT / 5)..].iter().chain(&after).take(LINES_IN_TEXT);
    for (index, line) in around.enumerate() {
        let _ =
            write!(text, "{}\n{}  {}", if index == 0 { "\n" } else { "" }, absolute(line.at()), line.text);
    }
    text
}
