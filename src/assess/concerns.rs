//! Picks from a report what a person should look at. The thresholds are the shipped alerts' defaults.

use std::collections::BTreeSet;

use crate::assess::concern::{Concern, GroupRisk, Severity, Trouble};
use crate::assess::facts::{Cause, GroupReport, PositionReport, Report};
use crate::domain::expiry::{Basis, Rule};
use crate::domain::incident::{Incident, IncidentKind};
use crate::domain::progress::Progress;
use crate::domain::units::{BrokerId, Span, Timestamp};
use crate::domain::unknown::Unknown;

/// The share of the retention that is left, and at most so much time.
const LEVELS: [(Severity, f64, Span); 2] =
    [(Severity::Critical, 0.25, Span::hours(24)), (Severity::Warning, 0.5, Span::hours(72))];
const LARGE_REWIND: i64 = 1000;

/// The worst first, and among equals the soonest.
pub fn find(report: &Report) -> Vec<Concern> {
    let mut concerns = cluster(report);
    for group in &report.groups {
        for position in &group.topics {
            for (severity, at, risk) in risks(report, group, position) {
                let is_muted = !group.policy.page
                    || position.progress == Some(Progress::Unsubscribed)
                    || position.expiry().rule == Rule::Unsubscribed;
                let trouble = Trouble::Group {
                    key: group.key.clone(),
                    topic: position.topic.clone(),
                    reset: position.reset,
                    risk,
                };
                concerns.push(Concern {
                    severity: if is_muted { Severity::Notice } else { severity },
                    at,
                    trouble,
                });
            }
        }
    }
    concerns.sort_by_key(|concern| concern.rank(report.at));
    concerns
}

fn level(left: Span, retention: Option<Span>) -> Option<Severity> {
    let is_under =
        |share: f64, most: Span| left < retention.map_or(most, |retention| retention.scaled(share).min(most));
    LEVELS.iter().find(|(_, share, most)| is_under(*share, *most)).map(|(severity, ..)| *severity)
}

fn risks(
    report: &Report,
    group: &GroupReport,
    position: &PositionReport,
) -> impl Iterator<Item = (Severity, Option<Timestamp>, GroupRisk)> {
    let open: Vec<&Incident> = position.incidents.iter().filter(|incident| incident.is_open()).collect();
    let lost = open.iter().map(|incident| incident.at).min().map(|at| {
        let is_slight = open
            .iter()
            .all(|incident| incident.kind == IncidentKind::Rewound && incident.offsets() < LARGE_REWIND);
        let sizes = open.iter().map(|incident| (incident.kind, incident.offsets())).collect();
        (if is_slight { Severity::Notice } else { Severity::Critical }, Some(at), GroupRisk::Lost(sizes))
    });

    let expiry = position.expiry();
    let expiring = expiry.at.and_then(|at| level(at - report.at, group.offsets_retention));
    // "It may be sooner" is not "fine".
    let expiring = expiring.or((expiry.basis == Basis::UpperBound).then_some(Severity::Unknown));
    let expiring = expiring.map(|severity| (severity, expiry.at, GroupRisk::Expiring(expiry)));

    let is_overtaken = open.iter().any(|incident| incident.kind == IncidentKind::Overtaken);
    let overtaking = overtaking(report, position).filter(|_| !is_overtaken);
    let stalled = (position.progress == Some(Progress::Stalled) && lost.is_none()).then_some((
        Severity::Warning,
        None,
        GroupRisk::Stalled { window: group.policy.stall_after },
    ));
    // While no broker answers, that is the one thing to say.
    let unreadable =
        unreadable(position).filter(|_| report.cluster.is_some()).map(|risk| (Severity::Unknown, None, risk));
    [lost, expiring, overtaking, stalled, unreadable].into_iter().flatten()
}

/// Unlike the metrics, this takes the worst of the partitions that are known.
fn overtaking(
    report: &Report,
    position: &PositionReport,
) -> Option<(Severity, Option<Timestamp>, GroupRisk)> {
    let config = report.configs.topic(&position.topic).ok()?;
    // Until the time lag is known, headroom is a first, loose bound.
    let settled = position.partitions.iter().filter(|partition| partition.time_lag != Err(Unknown::Pending));
    let by_time = settled.filter_map(|partition| partition.time_headroom.ok()?).min().and_then(|left| {
        let severity = level(left, config.retention_time.ok()?)?;
        Some((severity, Some(report.at + left), GroupRisk::Overtaking { cause: Cause::Time, bytes: None }))
    });
    let by_size = position
        .partitions
        .iter()
        .filter_map(|partition| partition.size_headroom.ok()?)
        .min_by_key(|left| left.bytes)
        .and_then(|left| {
            let limit = config.retention_bytes.ok()?? as f64;
            let (severity, ..) = LEVELS.iter().find(|(_, share, _)| (left.bytes as f64) < limit * share)?;
            Some((
                *severity,
                left.time.map(|time| report.at + time),
                GroupRisk::Overtaking { cause: Cause::Size, bytes: Some(left.bytes) },
            ))
        });
    let (severity, at, risk) = by_size.into_iter().chain(by_time).max_by_key(|(severity, ..)| *severity)?;
    Some((
        if position.progress == Some(Progress::CatchingUp) {
            severity.min(Severity::Warning)
        } else {
            severity
        },
        at,
        risk,
    ))
}

fn unreadable(position: &PositionReport) -> Option<GroupRisk> {
    // An old broker's limits are nobody's to fix, and a stray commit has an incident of its own.
    let is_gap = |reason: &Unknown| {
        !matches!(
            reason,
            Unknown::Unsupported | Unknown::NoTimestamps | Unknown::OutOfRange | Unknown::NoTopic
        )
    };
    let partitions = || position.partitions.iter();
    let lag = partitions()
        .filter_map(|partition| partition.lag().err())
        .find(is_gap)
        .map(|reason| ("lag", Some(reason)));
    let headroom = partitions().flat_map(|partition| {
        [partition.time_headroom.err(), partition.size_headroom.err(), partition.time_lag.err()]
    });
    let headroom = headroom.flatten().find(is_gap).map(|reason| ("retention headroom", Some(reason)));
    let expiry = (position.expiry().basis == Basis::Unknown).then_some(("expiry deadline", None));
    lag.or(expiry).or(headroom).map(|(what, reason)| GroupRisk::Unreadable { what, reason })
}

fn cluster(report: &Report) -> Vec<Concern> {
    let mut concerns = Vec::new();
    if !report.offline.is_empty() {
        let isrs: BTreeSet<BTreeSet<BrokerId>> =
            report.offline.iter().map(|(_, isr)| isr.iter().copied().collect()).collect();
        let in_all = |id: &&BrokerId| isrs.iter().all(|isr| isr.contains(id));
        let start_first = isrs.first().into_iter().flatten().filter(in_all).copied().collect();
        let wait_for =
            isrs.iter().filter(|isr| !isr.is_empty()).map(|isr| isr.iter().copied().collect()).collect();
        let every_broker = report.cluster.is_none();
        concerns.push(Concern {
            // From here, a dead cluster and a broken network look alike.
            severity: if every_broker { Severity::Unknown } else { Severity::Critical },
            at: None,
            trouble: Trouble::Offline {
                partitions: report.offline.len(),
                every_broker,
                start_first,
                wait_for,
            },
        });
    }
    let under_min_isr = report.topics().map(|(name, topic)| {
        let min_isr = report.configs.topic(name).ok().and_then(|config| config.min_isr).unwrap_or(0);
        topic
            .partitions
            .iter()
            .filter(|partition| partition.leader.is_some() && partition.isr.len() < min_isr)
            .count()
    });
    if let partitions @ 1.. = under_min_isr.sum() {
        concerns.push(Concern {
            severity: Severity::Critical,
            at: None,
            trouble: Trouble::UnderMinIsr { partitions },
        });
    }
    concerns
}
