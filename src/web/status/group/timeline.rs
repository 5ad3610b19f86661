//! A group's timeline, and the entries of it that are marked on its charts.

use maud::{Markup, html};

use super::lookback::{Choice, Lookback};
use crate::domain::units::{Span, Timestamp};
use crate::history::timeline::Line;
use crate::web::status::command;
use crate::web::status::parts::{nothing, time, topic_name};
use crate::web::status::table::{Column, Table};
use crate::web::status::visit::Visit;
use crate::words::utc;

/// Later ones are drawn over earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Acknowledged,
    Joined,
    Left,
    Closed,
    Wrote,
    Incident,
}

impl Mark {
    pub fn of(line: &Line) -> Option<Self> {
        let number = |field: &str| line.details.get(field)?.as_u64();
        Some(match line.details.get("event")?.as_str()? {
            "incident_opened" | "incident_spread" => Self::Incident,
            "incident_closed" => Self::Closed,
            "members" if number("to") > number("from") => Self::Joined,
            "members" => Self::Left,
            "wrote" => Self::Wrote,
            "acknowledged" => Self::Acknowledged,
            _ => return None,
        })
    }

    /// Its title, its tone, and its outline around the origin.
    fn look(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Incident => ("incident", "critical", "M0-7 7 0 0 7-7 0z"),
            Self::Closed => ("incident closed", "fine hollow", "M0-6 6 0 0 6-6 0z"),
            Self::Joined => ("member came", "fine", "M0-5 5.5 5H-5.5z"),
            Self::Left => ("member went", "warning", "M0 5 5.5-5H-5.5z"),
            Self::Wrote => ("our write", "unknown", "M-4.5-4.5h9v9h-9z"),
            Self::Acknowledged => {
                ("acknowledged", "plain hollow", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0")
            }
        }
    }

    pub fn title(self) -> &'static str {
        self.look().0
    }

    pub fn shape(self) -> Markup {
        html! { path.mark.(self.look().1) d=(self.look().2) {} }
    }

    /// It may have moved the commit, so a line leads down to the curves.
    pub fn is_major(self) -> bool {
        self >= Self::Wrote
    }
}

/// The page with the offsets of the last whole second before `at`.
pub fn just_before(visit: &Visit, at: Timestamp) -> String {
    visit.with(&[("at", Some(&utc(at - Span(1))))]) + "#history"
}

pub fn table<'a>(visit: &'a Visit, choice: &'a Choice<'_>, lookback: &'a Lookback) -> Markup {
    let columns = vec![
        Column::new("Time", |line: &&Line| time(line.at(), visit.now)).least_first(|line| Some(line.at().0)),
        Column::new("What happened", |line: &&Line| {
            html! {
                p.prose {
                    @if let Some(mark) = Mark::of(line) { svg.sign width="14" height="14" viewBox="-7 -7 14 14" aria-hidden="true" { (mark.shape()) } }
                    span.text { (line.text) }
                }
            }
        }),
        Column::new("Topic", |line: &&Line| {
            line.topic.as_ref().map_or_else(nothing, |topic| topic_name(choice.cluster, topic))
        }),
        Column::new(
            "Offsets",
            |line: &&Line| html! { a.brief href=(just_before(visit, line.at())) { "Just before" } },
        ),
    ];
    let identity = |line: &&Line| format!("{} {:?} {}", line.timestamp_seconds, line.topic, line.text);
    let table = Table {
        label: "Timeline",
        prefix: "timeline-",
        size: 20,
        columns,
        identity,
        empty: "Nothing has happened yet.",
    };
    html! {
        (table.draw(visit, lookback.lines.iter().rev().collect()))
        details #timeline-command {
            summary { @if lookback.is_truncated { "Earlier entries, as text" } @else { "As text" } }
            (command::block(visit, choice.cluster, None, &[&command::for_group(choice.cluster, "timeline", &choice.key, "")]))
        }
    }
}
