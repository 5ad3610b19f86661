//! A position's partitions, each with its start, commit and end.

use maud::{Markup, html};

use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::domain::snapshot::Owner;
use crate::domain::units::{Offset, PartitionId, Span};
use crate::domain::unknown::Known;
use crate::web::status::parts::{known, name, nothing};
use crate::web::status::table::{Column, Table};
use crate::web::status::visit::Visit;
use crate::words::{number, span};

struct Row<'a> {
    partition: PartitionId,
    start: Known<Offset>,
    commit: Known<Offset>,
    end: Known<Offset>,
    cut: Option<Offset>,
    time_lag: Known<Span>,
    time_lag_at_most: Option<Span>,
    headroom: Known<Option<Span>>,
    owner: Option<&'a Owner>,
}

impl Row<'_> {
    fn lag(&self) -> Known<i64> {
        Ok(self.end?.past(self.commit?))
    }
}

fn rows<'a>(group: &GroupFacts, position: &'a PositionFacts) -> Vec<Row<'a>> {
    let mut places =
        group.last_known.iter().flat_map(|last| last.places(&position.topic, &position.partitions));
    let rows = position.partitions.iter().map(|one| {
        let by_size = one.size_headroom.ok().flatten().and_then(|headroom| headroom.time);
        let (commit, log) = places.next().map_or((None, None), |place| (Some(place.commit), place.log));
        Row {
            partition: one.partition,
            start: log.map_or(one.start, |(start, _)| Ok(start)),
            commit: commit.map_or(one.commit, Ok),
            end: log.map_or(one.end, |(_, end)| Ok(end)),
            cut: one.diverged_at,
            time_lag: one.time_lag,
            time_lag_at_most: one.time_lag_at_most,
            headroom: one.time_headroom.map(|by_time| by_time.into_iter().chain(by_size).min()),
            owner: position.owner(one.partition),
        }
    });
    rows.collect()
}

pub fn table(visit: &Visit, group: &GroupFacts, position: &PositionFacts, has_chart: bool) -> Markup {
    let offset = |offset: Known<Offset>| known(offset.map(|offset| number(offset.0)));
    let partition = |row: &Row<'_>| {
        let alone = visit.with(&[("partition", Some(&row.partition.to_string()))]);
        html! { @if has_chart { a.brief href=(alone) title="Chart this partition alone" { (row.partition) } } @else { (row.partition) } }
    };
    let (prefix, label) = (format!("{}.", &*position.topic), format!("Partitions of {}", &*position.topic));
    let columns = vec![
        Column::new("Partition", partition).least_first(|row| Some(row.partition.0.into())),
        Column::new("Log", |row: &Row<'_>| bar(row).unwrap_or_else(|_| nothing())),
        Column::new("Start", |row: &Row<'_>| offset(row.start)).numeric(),
        Column::new("Commit", |row: &Row<'_>| offset(row.commit)).numeric(),
        Column::new("End", |row: &Row<'_>| offset(row.end)).numeric(),
        Column::new("Lag", |row: &Row<'_>| known(row.lag().map(number)))
            .most_first(|row| row.lag().ok())
            .numeric(),
        Column::new("Time lag", |row: &Row<'_>| {
            known(
                row.time_lag_at_most
                    .map_or(row.time_lag.map(span), |bound| Ok(format!("at most {}", span(bound)))),
            )
        })
        .most_first(|row| Some(row.time_lag.ok()?.0))
        .numeric(),
        Column::new("Headroom", |row: &Row<'_>| {
            known(row.headroom.map(|left| left.map_or("–".into(), span)))
        })
        .least_first(|row| Some(row.headroom.ok()??.0))
        .numeric(),
        Column::new("Owner", |row: &Row<'_>| {
            row.owner.map_or_else(
                nothing,
                |owner| html! { (name(&owner.client_id)) " " span.aside { (name(&owner.host)) } },
            )
        }),
    ];
    let empty = "It has no commit in this topic now.";
    let table = Table {
        label: &label,
        prefix: &prefix,
        size: 12,
        columns,
        identity: |row| row.partition.to_string(),
        empty,
    };
    html! {
        @if group.last_known.is_some() { p.hint data-key="last" { "These are the last known offsets." } }
        (table.draw(visit, rows(group, position)))
    }
}

/// The log as a bar, stretched to take in a commit that lies outside it.
fn bar(row: &Row<'_>) -> Known<Markup> {
    let (start, commit, end) = (row.start?, row.commit?, row.end?);
    let (left, right) = (start.min(commit), end.max(commit));
    let place = |offset: Offset| 100.0 * offset.past(left) as f64 / right.past(left).max(1) as f64;
    let percent = |share: f64| format!("{share:.2}%");
    let parts = [
        ("read", start, commit.min(end)),
        ("unread", commit.max(start), end),
        ("lost", commit, start),
        ("lost", row.cut.unwrap_or(end), commit),
    ];
    let trouble = match row.cut.unwrap_or(end) {
        _ if commit < start => Some("below the start"),
        cut => (commit > cut).then_some("past the end or a cut"),
    };
    Ok(html! {
        svg.bar height="16" aria-hidden="true" {
            @for (class, from, to) in parts.into_iter().filter(|(_, from, to)| from < to) {
                rect.(class) x=(percent(place(from))) width=(percent(place(to) - place(from))) y="3" height="10" {}
            }
            line.commit x1=(percent(place(commit))) x2=(percent(place(commit))) y1="1" y2="15" {}
        }
        @if let Some(trouble) = trouble { span.aside { (trouble) } }
    })
}
