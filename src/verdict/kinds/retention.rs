//! Retention is nearing records that a group has not read.

use std::cmp::Reverse;

use crate::assess::partition::{Pace, PartitionFacts, SizeHeadroom};
use crate::assess::retention::rescue::doubled;
use crate::domain::configs::TopicConfig;
use crate::domain::incident::IncidentKind;
use crate::domain::policy::Policy;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::domain::unknown::{Known, Unknown};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::verdict::raise;
use crate::verdict::threshold::notice;
use crate::verdict::threshold::{Threshold, Unit};
use crate::words::{count, utc};

pub const KIND: Kind = Kind {
    name: "retention",
    title: "Retention overtakes",
    when: "On the worst partition that is known, the headroom is under the threshold and the group will use it up at its pace. A notice if it will get away, or from twice the threshold",
    runbook: "docs/runbooks/consumers.md#kafkaretentionovertaking",
    thresholds: &[PAGE_RATIO, PAGE_TIME],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

const PAGE_RATIO: Threshold = Threshold {
    key: "thresholds.retention-page-ratio",
    unit: Unit::Ratio,
    default: 0.25,
    help: "Unread records page once this share of their topic's retention is left",
};
const PAGE_TIME: Threshold = Threshold {
    key: "thresholds.retention-page-seconds",
    unit: Unit::Seconds,
    default: 86_400.0,
    help: "But not sooner than this before they may be deleted",
};

const BY_TIME: &str = "Raise the topic's retention.ms now, then get the consumer going.";
const BY_SIZE: &str = "Raise the topic's retention.bytes now, then get the consumer going.";

/// Headroom under this many times the threshold is a notice.
const NOTICE_FROM: f64 = 2.0;
/// With less than this share of the notice left, a consumer must be twice as fast as retention.
const CLEAR: f64 = 0.25;

/// How one partition stands against one limit.
struct Outlook {
    severity: Severity,
    left: Option<Span>,
    /// Set for the size limit.
    bytes: Option<i64>,
}

/// From this headroom on there is no verdict, so a bound that shows as much needs no refining.
pub fn ample_headroom(policy: &Policy, retention: Span) -> Span {
    notice(&PAGE_RATIO, &PAGE_TIME, Some(retention), policy).scaled(NOTICE_FROM)
}

/// Whether the verdict waits for look-ups.
#[inline]
pub fn is_in_doubt(case: &Case<'_>, partition: &PartitionFacts) -> bool {
    let retention = || case.facts.configs.topic(&case.position.topic).ok()?.retention_time.ok()?;
    let is_ample = |left: Span| retention().is_some_and(|kept| left >= ample_headroom(case.policy(), kept));
    partition.time_lag == Err(Unknown::Pending)
        && !partition.time_headroom.is_ok_and(|left| left.is_none_or(is_ample))
}

fn judge(case: &Case<'_>) -> Option<Finding> {
    if case.position.open_incidents().any(|incident| incident.kind == IncidentKind::Overtaken) {
        return None;
    }
    let config = case.facts.configs.topic(&case.position.topic);
    let partitions = || case.position.partitions.iter().filter(|partition| !partition.is_one_short);
    let ample = config
        .ok()
        .and_then(|config| config.retention_time.ok()?)
        .map(|kept| ample_headroom(case.policy(), kept));
    let may_be_near = |partition: &PartitionFacts| {
        partition.time_headroom.is_ok_and(|left| left.is_some_and(|left| Some(left) <= ample))
            || partition.size_headroom.is_ok_and(|headroom| headroom.is_some())
    };
    let outlooks = partitions()
        .filter(may_be_near)
        .flat_map(|partition| [by_time(case, &partition, config), by_size(case, &partition, config)]);
    let worst = outlooks.flatten().max_by_key(|outlook| (outlook.severity, outlook.left.map(Reverse)));
    let severity = worst.as_ref().map(|worst| worst.severity);
    let is_unsure = |partition: PartitionFacts| {
        partition.time_headroom.is_err() || partition.size_headroom.is_err() || is_in_doubt(case, &partition)
    };
    if severity < Some(Severity::Critical)
        && case.latches.is_some()
        && (severity == Some(Severity::Unknown) || partitions().any(is_unsure))
        && let Some(held) = case.held(if config.is_ok_and(|config| config.retention_time == Ok(None)) {
            BY_SIZE
        } else {
            BY_TIME
        })
    {
        // It has no command, since the limits may have changed unseen and must never be lowered.
        return Some(held);
    }
    let Outlook { severity, left, bytes } = worst?;
    let deadline = left.map(|left| case.now() + left);
    let threat = match bytes {
        Some(bytes @ 1..) => format!(
            "About {} more, and size retention may delete records that it has not read.",
            count(bytes, "byte")
        ),
        Some(_) => "Size retention may delete records that it has not read, at any moment.".into(),
        None => format!(
            "Retention may delete its oldest unread record from {}.",
            deadline.map(utc).unwrap_or_default()
        ),
    };
    let doubt = if severity == Severity::Unknown {
        " Whether it will get away is not known until its pace has been watched."
    } else {
        ""
    };
    let action = if bytes.is_some() { BY_SIZE } else { BY_TIME };
    let finding = Finding { deadline, ..Finding::new(severity, threat + doubt, action) };
    Some(match left.filter(|_| bytes.is_none()) {
        Some(left) => with_raise(case, finding, left),
        None => finding,
    })
}

/// Adds the command for a longer `retention.ms`, if the topic's is known.
fn with_raise(case: &Case<'_>, finding: Finding, left: Span) -> Finding {
    let topic = &case.position.topic;
    let oldest = case.facts.cluster.as_ref().and_then(|cycle| cycle.oldest_generation());
    let retention = case.facts.configs.topic(topic).and_then(|config| config.retention_time).ok().flatten();
    match retention.and_then(|retention| raise::command(case.tools, oldest, topic, doubled(retention, left)))
    {
        Some(command) => {
            let action =
                format!("{} This at least doubles it, and in time the topic's disk:", finding.action);
            Finding { action: action.into(), ..finding.with_command(command) }
        }
        None => finding,
    }
}

fn by_time(case: &Case<'_>, partition: &PartitionFacts, config: Known<TopicConfig>) -> Option<Outlook> {
    // Until the time lag is known, headroom is a first, loose bound.
    let left = partition.time_headroom.ok()?.filter(|_| partition.time_lag != Err(Unknown::Pending))?;
    let retention = config.ok()?.retention_time.ok()??;
    let (notice, lag) = (
        notice(&PAGE_RATIO, &PAGE_TIME, Some(retention), case.policy()),
        partition.lag().ok()?.max(1) as f64,
    );
    // Offsets in a second of the log. Timestamps that are too old would make it seem thin.
    let written_over = (retention - left).as_seconds() - f64::from(partition.quiet_for);
    let density = (lag / written_over.max(1.0)).max(partition.write_rate.unwrap_or_default().into());
    let gets_away = |pace: f64| {
        // Seconds of the log that it reads in a second, while retention takes one.
        let gain = pace / density - 1.0;
        // One that retention pushes along seems just as fast as retention.
        let is_clear = left > notice.scaled(CLEAR) || gain > 1.0;
        (is_clear && left + notice.scaled(gain) > Span::ZERO) || pace * left.as_seconds() > 2.0 * lag
    };
    let severity = severity(left.as_seconds(), notice.as_seconds(), partition.pace, gets_away)?;
    Some(Outlook { severity, left: Some(left), bytes: None })
}

fn by_size(case: &Case<'_>, partition: &PartitionFacts, config: Known<TopicConfig>) -> Option<Outlook> {
    let (SizeHeadroom { bytes, time }, write_rate) = (partition.size_headroom.ok()??, partition.write_rate);
    let line = config.ok()?.retention_bytes.ok()?? as f64 * PAGE_RATIO.of(case.policy());
    let gets_away = |pace: f64| {
        let written = f64::from(write_rate.unwrap_or_default());
        let losing = if written > 0.0 { 1.0 - pace / written } else { 0.0 };
        pace > written
            || (bytes > 0 && time.is_none_or(|time| time >= PAGE_TIME.span_of(case.policy()).scaled(losing)))
    };
    let pace = if write_rate.is_some() { partition.pace } else { Pace::Unseen };
    Some(Outlook { severity: severity(bytes as f64, line, pace, gets_away)?, left: time, bytes: Some(bytes) })
}

fn severity(left: f64, line: f64, pace: Pace, gets_away: impl Fn(f64) -> bool) -> Option<Severity> {
    Some(match pace {
        _ if left >= NOTICE_FROM * line => return None,
        _ if left >= line => Severity::Notice,
        Pace::Is(pace) | Pace::AtMost(pace) if !gets_away(pace.into()) => Severity::Critical,
        Pace::Is(_) => Severity::Notice,
        Pace::AtMost(_) | Pace::Unseen => Severity::Unknown,
    })
}
