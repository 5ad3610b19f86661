//! What `check` prints.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use crate::assess::concern::Severity;
use crate::assess::facts::{Cause, GroupReport, Report};
use crate::domain::names::TopicName;
use crate::domain::progress::Progress;
use crate::domain::spelled::Spelled;
use crate::domain::units::Span;
use crate::words::{self, count, quoted};

/// The subjects named for each hazard.
const SHOWN: usize = 3;

/// One cluster's result.
pub struct Outcome {
    /// `None` if all is fine.
    pub worst: Option<Severity>,
    pub text: String,
    pub json: Value,
}

pub fn exit_code(worst: Option<Severity>) -> u8 {
    match worst {
        None | Some(Severity::Notice) => 0,
        Some(Severity::Warning) => 1,
        Some(Severity::Critical) => 2,
        Some(Severity::Unknown) => 3,
    }
}

pub fn status(worst: Option<Severity>) -> &'static str {
    worst.filter(|worst| *worst > Severity::Notice).map_or("fine", Spelled::as_str)
}

/// `unknowns` say what could not be seen at all.
pub fn risks(report: &Report, cluster: Option<&str>, unknowns: &[String]) -> Outcome {
    let mut text = String::new();
    for concern in &report.concerns {
        let subject = concern
            .group()
            .map(|(key, topic)| format!(": group {}, topic {}", quoted(&key.name), quoted(topic)));
        let time = concern.at.map(|at| format!(" ({})", words::relative(at, report.at)));
        let (action, command) = concern.action(cluster);
        let headline = [concern.kind().1, &time.unwrap_or_default(), &subject.unwrap_or_default()].concat();
        let details = [
            Some(concern.meaning()),
            Some(format!("Next: {action}")),
            command.map(|command| format!("  {command}")),
        ];
        entry(&mut text, concern.severity.as_str(), &headline, details.into_iter().flatten());
    }
    unknowns.iter().for_each(|unknown| entry(&mut text, "unknown", unknown, []));
    let mut hazards: BTreeMap<_, Vec<String>> = BTreeMap::new();
    report.hazards.iter().for_each(|hazard| hazards.entry(hazard.check).or_default().push(hazard.subject()));
    for (check, subjects) in hazards {
        let more = subjects
            .len()
            .checked_sub(SHOWN)
            .filter(|more| *more > 0)
            .map(|more| format!(" and {more} more"));
        let headline = format!(
            "{}: {}{}",
            check.as_str(),
            subjects[..subjects.len().min(SHOWN)].join(", "),
            more.unwrap_or_default()
        );
        entry(&mut text, "hazard", &headline, [format!("Next: {}", check.reason_and_fix().1)]);
    }
    let worst = report
        .concerns
        .iter()
        .map(|concern| concern.severity)
        .max()
        .max(unknowns.first().map(|_| Severity::Unknown));
    let _ = writeln!(text, "{} checked: {}.", count(report.groups.len() as i64, "group"), status(worst));
    let json = json!({
        "cluster": cluster,
        "status": status(worst),
        "risks": report.concerns.iter().map(|concern| concern.to_json(cluster)).collect::<Value>(),
        "hazards": report.hazards.iter().map(|hazard| hazard.to_json(cluster)).collect::<Value>(),
        "unknown": unknowns,
    });
    Outcome { worst, text, json }
}

fn entry(text: &mut String, label: &str, headline: &str, details: impl IntoIterator<Item = String>) {
    let _ = writeln!(text, "{:<9} {headline}", label.to_uppercase());
    details.into_iter().for_each(|detail| _ = writeln!(text, "{:<9} {detail}", ""));
}

/// Whether one group may stop.
struct Verdict<'a> {
    group: &'a GroupReport,
    /// The first loss among the topics where it is known.
    first_loss: Option<(Span, Cause, &'a TopicName)>,
    /// The first topic of which it cannot be told, and why.
    unknown_on: Option<(&'a TopicName, &'static str)>,
}

impl<'a> Verdict<'a> {
    fn of(group: &'a GroupReport) -> Self {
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
                    _ if is_read_whole && position.uncommitted > Some(0) => {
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
pub fn downtime(
    report: &Report,
    cluster: Option<&str>,
    unknowns: &[String],
    downtime: Span,
    named: bool,
) -> Outcome {
    let mut verdicts: Vec<Verdict<'_>> = report.groups.iter().map(Verdict::of).collect();
    verdicts.retain(|verdict| named || (verdict.group.policy.page && !verdict.has_no_commits()));
    verdicts.sort_by_key(|verdict| {
        (std::cmp::Reverse(verdict.severity(downtime)), verdict.first_loss.is_none(), verdict.first_loss)
    });
    let (mut text, mut groups) =
        (format!("May these groups stop for {}?\n", words::span(downtime)), Vec::new());
    for verdict in &verdicts {
        let answer = match verdict.severity(downtime) {
            None => "yes",
            Some(Severity::Unknown) => "unknown",
            Some(_) => "no",
        };
        let first_loss = verdict.first_loss.filter(|_| answer != "unknown");
        let reason = match (first_loss, verdict.unknown_on) {
            (Some((time, cause, topic)), _) => {
                let loss = match cause {
                    Cause::Expiry => "its offsets may expire",
                    Cause::Time => "retention.ms may delete unread records",
                    Cause::Size => "retention.bytes may, at the present write rate, delete unread records",
                };
                format!("after {}, {loss} on topic {}", words::span(time), quoted(topic))
            }
            (None, Some((topic, reason))) => format!("{reason} on topic {}", quoted(topic)),
            (None, None) if verdict.has_no_commits() => "no commit of it could be read".into(),
            (None, None) => "nothing limits it".into(),
        };
        entry(&mut text, answer, &format!("group {}: {reason}", quoted(&verdict.group.key.name)), []);
        groups.push(json!({
            "group": verdict.group.key.name,
            "storage": verdict.group.key.storage,
            "answer": answer,
            "safe_downtime_seconds": first_loss.map(|(time, ..)| time.as_seconds()),
            "cause": first_loss.map(|(_, cause, _)| cause),
            "topic": first_loss.map(|(.., topic)| topic).or(verdict.unknown_on.map(|(topic, _)| topic)),
        }));
    }
    unknowns.iter().for_each(|unknown| entry(&mut text, "unknown", unknown, []));
    let worst = verdicts
        .iter()
        .filter_map(|verdict| verdict.severity(downtime))
        .max()
        .max(unknowns.first().map(|_| Severity::Unknown));
    Outcome {
        worst,
        text,
        json: json!({ "cluster": cluster, "status": status(worst), "downtime": groups, "unknown": unknowns }),
    }
}
