//! Whether a group may stop for a while.

use std::cmp::Reverse;

use super::phrases;
use crate::assess::facts::{Cause, GroupFacts};
use crate::domain::names::TopicName;
use crate::domain::progress::Progress;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::words::{self, quoted};

pub struct Pause<'a> {
    pub group: &'a GroupFacts,
    /// `None` if it may.
    pub severity: Option<Severity>,
    /// The first loss among the topics where it is known, unless the answer is unknown.
    pub first_loss: Option<(Span, Cause, &'a TopicName)>,
    /// The first topic of which it cannot be told, and why.
    pub unknown_on: Option<(&'a TopicName, &'static str)>,
}

impl<'a> Pause<'a> {
    pub fn of(group: &'a GroupFacts, downtime: Span) -> Self {
        let read = || {
            group.topics.iter().filter(|position| {
                position.progress != Some(Progress::Unsubscribed) && !position.is_evidence_only()
            })
        };
        let first_loss = read()
            .filter_map(|position| {
                position.safe_downtime.ok()?.map(|(time, cause)| (time, cause, &position.topic))
            })
            .min();
        let unknown_on = read().find_map(|position| {
            let is_read_whole = position.owned.is_some_and(|owned| owned > 0);
            let reason = match position.safe_downtime {
                _ if (is_read_whole && position.uncommitted > Some(0))
                    || position.uncommitted_offsets > 0 =>
                {
                    "partitions without a commit start where auto.offset.reset says,"
                }
                Err(_) => "its expiry or retention cannot be told",
                Ok(_) => return None,
            };
            Some((&position.topic, reason))
        });
        let severity = match first_loss {
            Some((time, ..)) if time <= downtime => Some(Severity::Critical),
            _ => (unknown_on.is_some() || has_no_commits(group)).then_some(Severity::Unknown),
        };
        let first_loss = first_loss.filter(|_| severity != Some(Severity::Unknown));
        Self { group, severity, first_loss, unknown_on }
    }

    /// Whether a question that names no group is about this one.
    pub fn matters(group: &GroupFacts) -> bool {
        group.policy.page && !has_no_commits(group)
    }

    /// Sorts those that may not stop first, and among them the soonest loss.
    pub fn rank(&self) -> impl Ord + use<'a> {
        (Reverse(self.severity), self.first_loss.is_none(), self.first_loss)
    }

    pub fn answer(&self) -> &'static str {
        match self.severity {
            None => "yes",
            Some(Severity::Unknown) => "unknown",
            Some(_) => "no",
        }
    }

    pub fn topic(&self) -> Option<&'a TopicName> {
        self.first_loss.map(|(.., topic)| topic).or(self.unknown_on.map(|(topic, _)| topic))
    }

    pub fn reason(&self) -> String {
        match (self.first_loss, self.unknown_on) {
            (Some((time, cause, topic)), _) => {
                format!("after {}, {} on topic {}", words::span(time), phrases::cause(cause), quoted(topic))
            }
            (None, Some((topic, reason))) => format!("{reason} on topic {}", quoted(topic)),
            (None, None) if has_no_commits(self.group) => "no commit of it could be read".into(),
            (None, None) => "nothing limits it".into(),
        }
    }
}

fn has_no_commits(group: &GroupFacts) -> bool {
    group.topics.iter().all(|position| position.partitions.is_empty())
}
