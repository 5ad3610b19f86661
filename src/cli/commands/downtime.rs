//! What `check --downtime` prints.

use serde_json::json;

use super::check::{Outcome, entry, status};
use crate::assess::facts::{Cause, Facts, GroupFacts};
use crate::domain::names::TopicName;
use crate::domain::progress::Progress;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::verdict::phrases;
use crate::words::{self, quoted};

/// Whether one group may stop.
struct Pause<'a> {
    group: &'a GroupFacts,
    /// The first loss among the topics where it is known.
    first_loss: Option<(Span, Cause, &'a TopicName)>,
    /// The first topic of which it cannot be told, and why.
    unknown_on: Option<(&'a TopicName, &'static str)>,
}

impl<'a> Pause<'a> {
    fn of(group: &'a GroupFacts) -> Self {
        let read = || {
            group.topics.iter().filter(|position| {
                position.progress != Some(Progress::Unsubscribed) && !position.is_evidence_only()
            })
        };
        Self {
            group,
            first_loss: read()
                .filter_map(|position| {
                    position.safe_downtime.ok()?.map(|(time, cause)| (time, cause, &position.topic))
                })
                .min(),
            unknown_on: read().find_map(|position| {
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
            }),
        }
    }

    fn has_no_commits(&self) -> bool {
        self.group.topics.iter().all(|position| position.partitions.is_empty())
    }

    fn severity(&self, downtime: Span) -> Option<Severity> {
        match self.first_loss {
            Some((time, ..)) if time <= downtime => Some(Severity::Critical),
            _ => (self.unknown_on.is_some() || self.has_no_commits()).then_some(Severity::Unknown),
        }
    }
}

/// Answers, group by group, whether it may stop for `downtime`. Unless `named`, groups that never
/// page are left out.
pub fn answer(
    facts: &Facts,
    cluster: Option<&str>,
    unknowns: &[String],
    downtime: Span,
    named: bool,
) -> Outcome {
    let mut pauses: Vec<Pause<'_>> = facts.groups.iter().map(Pause::of).collect();
    pauses.retain(|pause| named || (pause.group.policy.page && !pause.has_no_commits()));
    pauses.sort_by_key(|pause| {
        (std::cmp::Reverse(pause.severity(downtime)), pause.first_loss.is_none(), pause.first_loss)
    });
    let (mut text, mut groups) =
        (format!("May these groups stop for {}?\n", words::span(downtime)), Vec::new());
    for pause in &pauses {
        let answer = match pause.severity(downtime) {
            None => "yes",
            Some(Severity::Unknown) => "unknown",
            Some(_) => "no",
        };
        let first_loss = pause.first_loss.filter(|_| answer != "unknown");
        let reason = match (first_loss, pause.unknown_on) {
            (Some((time, cause, topic)), _) => {
                let loss = phrases::cause(cause);
                format!("after {}, {loss} on topic {}", words::span(time), quoted(topic))
            }
            (None, Some((topic, reason))) => format!("{reason} on topic {}", quoted(topic)),
            (None, None) if pause.has_no_commits() => "no commit of it could be read".into(),
            (None, None) => "nothing limits it".into(),
        };
        entry(&mut text, answer, &format!("group {}: {reason}", quoted(&pause.group.key.name)), []);
        groups.push(json!({
            "group": pause.group.key.name,
            "storage": pause.group.key.storage,
            "answer": answer,
            "safe_downtime_seconds": first_loss.map(|(time, ..)| time.as_seconds()),
            "cause": first_loss.map(|(_, cause, _)| cause),
            "topic": first_loss.map(|(.., topic)| topic).or(pause.unknown_on.map(|(topic, _)| topic)),
        }));
    }
    unknowns.iter().for_each(|unknown| entry(&mut text, "unknown", unknown, []));
    let worst = pauses
        .iter()
        .filter_map(|pause| pause.severity(downtime))
        .max()
        .max(unknowns.first().map(|_| Severity::Unknown));
    Outcome {
        worst,
        text,
        json: json!({ "cluster": cluster, "status": status(worst), "downtime": groups, "unknown": unknowns }),
    }
}
