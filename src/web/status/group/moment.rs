//! The offsets at a chosen time, and the command that goes back to them.

use maud::{Markup, html};

use super::lookback::{Choice, Lookback};
use crate::assess::facts::PositionFacts;
use crate::domain::names::TopicName;
use crate::domain::past::{LogFate, Past, PastCommit};
use crate::domain::units::{Offset, Timestamp};
use crate::web::status::command;
use crate::web::status::parts::{clock, nothing, time};
use crate::web::status::table::{Column, Table};
use crate::web::status::visit::Visit;
use crate::words::{count, number, quoted, utc};

/// What concerns all topics. With one topic, its own command does.
pub fn of_group(visit: &Visit, choice: &Choice<'_>, lookback: &Lookback) -> Markup {
    let Some((at, past)) = &lookback.moment else { return html! {} };
    html! {
        div #moment {
            @for warning in past.warnings.iter().chain(&past.gaps) { p.problem.text { "Offsets at: " (warning) } }
            @if let topics @ 2.. = past.positions().count() {
                div.chosen {
                    h3 { "All " (topics) " topics at " (clock(*at)) }
                    (restore(visit, choice, *at, ""))
                }
            }
        }
    }
}

pub fn of_topic(
    visit: &Visit,
    choice: &Choice<'_>,
    lookback: &Lookback,
    topic: &TopicName,
    position: Option<&PositionFacts>,
) -> Markup {
    let Some((at, past)) = &lookback.moment else { return html! {} };
    let Some(commits) = past.positions().find(|commits| commits[0].at.topic == *topic) else {
        return html! {};
    };
    let current: Vec<_> = position
        .iter()
        .flat_map(|position| position.partitions.iter())
        .map(|one| (one.partition, one.commit.ok()))
        .collect();
    let now =
        |then: &PastCommit| current[current.binary_search_by_key(&then.at.partition, |(id, _)| *id).ok()?].1;
    let (prefix, label) = (format!("{}.then-", &**topic), format!("Offsets of {} then", &**topic));
    let columns = vec![
        Column::new("Partition", |then: &&PastCommit| html! { (then.at.partition) }),
        Column::new("Commit then", |then: &&PastCommit| html! { strong { (number(then.offset.0)) } })
            .numeric(),
        Column::new("Commit now", |then: &&PastCommit| {
            now(then).map_or_else(nothing, |now| html! { (number(now.0)) })
        })
        .numeric(),
        Column::new("Since then", |then: &&PastCommit| html! { (since(past, then, now(then))) }),
    ];
    let identity = |then: &&PastCommit| then.at.partition.to_string();
    let table = Table { label: &label, prefix: &prefix, size: 10, columns, identity, empty: "" };
    html! {
        div.chosen data-key="chosen" {
            h4 { "Offsets at " (clock(*at)) }
            p.hint { "From the last sample before that, taken " (time(commits[0].seen_at, visit.now)) "." }
            (table.draw(visit, commits.iter().collect()))
            (restore(visit, choice, *at, &format!(" --topic={}", quoted(topic))))
        }
    }
}

fn since(past: &Past, then: &PastCommit, now: Option<Offset>) -> String {
    let gone = past.starts.get(&then.at).map_or(0, |start| start.past(then.offset));
    match (then.since_then, now) {
        (LogFate::Recreated, _) => "The topic was made again".into(),
        (LogFate::Cut(cut), _) => format!("The log was cut, at {} or below", number(cut.offset.0)),
        _ if gone > 0 => format!("Retention has deleted {} from there on", count(gone, "offset")),
        (_, Some(now)) if now > then.offset => format!("It went {} ahead", number(now.past(then.offset))),
        (_, Some(now)) if now < then.offset => format!("It went {} back", number(then.offset.past(now))),
        (_, Some(_)) => "It is where it was".into(),
        (_, None) => "No commit is known now".into(),
    }
}

fn restore(visit: &Visit, choice: &Choice<'_>, at: Timestamp, options: &str) -> Markup {
    let command =
        command::for_group(choice.cluster, "restore", &choice.key, &format!("{options} --at={}", utc(at)));
    html! {
        div.next {
            p { strong { "To go back there: " } "Stop the group's consumers. This shows a plan, and " code.brief { "--execute" } " carries it out:" }
            (command::block(visit, choice.cluster, Some(&choice.key), &[&command]))
        }
    }
}
