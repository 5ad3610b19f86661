//! Facts in words, the same in `check`, on the status page and in the JSON.

use std::collections::BTreeSet;

use crate::assess::facts::{Cause, PositionFacts, ResetCost};
use crate::domain::ack::{Ack, Cover};
use crate::domain::expiry::{Basis, Expiry, Rule};
use crate::domain::hazard::{Hazard, Site};
use crate::domain::incident::{Incident, IncidentKind};
use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::spelled::Spelled;
use crate::domain::subject::Severity;
use crate::words::{count, number, printable, quoted, some_of, utc};

/// Who said that a verdict is known, until when, and why.
pub fn acknowledged(ack: &Ack, severity: Severity) -> String {
    let by = ack.by.as_deref().map(|by| format!(" by {}", printable(by))).unwrap_or_default();
    let until = ack_end(ack.cover == Cover::Retired, ack.until.map(utc));
    format!("Acknowledged as {}{by} {until} (id {}): {}", severity.as_str(), ack.id, printable(&ack.reason))
}

pub fn ack_end(is_retirement: bool, until: Option<String>) -> String {
    match until {
        Some(time) if is_retirement => format!("until it runs again, or {time}"),
        Some(time) => format!("until {time}"),
        None => "until it runs again".into(),
    }
}

pub fn rule(rule: Rule) -> &'static str {
    match rule {
        Rule::None => "No expiry clock runs for these offsets.",
        Rule::EmptySince => "The group has no members, and the clock runs from when the last one left.",
        Rule::LastCommit => "The clock runs from each partition's last commit.",
        Rule::Unsubscribed => {
            "No member subscribes to this topic, so the clock runs from each partition's last commit."
        }
        Rule::Explicit => {
            "Each commit carries its own expiry time, which raising the retention does not move."
        }
    }
}

pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Exact => "That time is exact.",
        Basis::LowerBound => "It may be later, but not sooner.",
        Basis::UpperBound => "It may be sooner.",
        Basis::Unknown => "The deadline is unknown.",
    }
}

/// What ends a group's safe downtime.
pub fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Expiry => "its offsets may expire",
        Cause::Time => "retention.ms may delete unread records",
        Cause::Size => "retention.bytes may, at the present write rate, delete unread records",
        Cause::Compaction => "compaction may remove unread tombstones (delete.retention.ms)",
        Cause::Uncommitted => "auto.offset.reset=latest would skip partitions that have no commit",
    }
}

pub fn deadline(expiry: Expiry) -> String {
    let from = expiry.at.map(|at| format!(" from {}", utc(at))).unwrap_or_default();
    format!("The broker may delete its offsets{from}. {}", basis(expiry.basis))
}

pub fn incident(incident: &Incident) -> String {
    let offsets = count(incident.offsets(), "offset");
    match (incident.kind, incident.is_certain) {
        (IncidentKind::Expired, _) => format!("Its offsets expired, {offsets} into the log."),
        (IncidentKind::Overtaken, true) => format!("The log deleted {offsets} that it had not read."),
        (IncidentKind::Overtaken, false) => {
            format!("The log deleted {offsets}, perhaps just after it had read them.")
        }
        (IncidentKind::BeyondEnd, _) if !incident.has_proven_cut() => {
            format!(
                "Its commit lies {offsets} beyond the end of the log. Nothing shows that the log was ever longer."
            )
        }
        (IncidentKind::BeyondEnd | IncidentKind::Diverged, _) => {
            format!("The log was cut {offsets} below its commit.")
        }
        (IncidentKind::Rewound, _) => format!("It jumped back by {offsets}."),
        (IncidentKind::Skipped, true) => format!("It jumped ahead by {offsets}."),
        (IncidentKind::Skipped, false) => format!("It jumped ahead by {offsets}, which it may have read."),
    }
}

pub fn reset(cost: ResetCost) -> String {
    format!(
        "A reset to earliest replays {}; one to latest skips {}.",
        count(cost.replay, "offset"),
        number(cost.skip)
    )
}

/// `text`, and what a reset would cost the position.
pub fn with_reset(text: String, position: &PositionFacts) -> String {
    position.reset.map_or(text.clone(), |cost| format!("{text} {}", reset(cost)))
}

pub fn site(hazard: &Hazard) -> String {
    match &hazard.site {
        Site::Topic(topic) => format!("topic {}", quoted(topic)),
        Site::Broker(id) => format!("broker {id}"),
    }
}

/// How many they are, and of which topics.
pub fn partitions<'a>(all: impl ExactSizeIterator<Item = &'a TopicPartition>) -> String {
    let total = count(all.len() as i64, "partition");
    let topics: BTreeSet<&TopicName> = all.map(|at| &at.topic).collect();
    format!("{total} of {}", some_of(topics.into_iter().map(|topic| quoted(topic))))
}
