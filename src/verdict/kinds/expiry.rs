//! The broker will soon delete a group's offsets.

use super::unsubscribed;
use crate::domain::expiry::Rule;
use crate::domain::snapshot::Generation;
use crate::domain::subject::Severity;
use crate::domain::units::Timestamp;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::verdict::phrases;
use crate::verdict::threshold::notice;
use crate::verdict::threshold::{Threshold, Unit};

pub const KIND: Kind = Kind {
    name: "expiry",
    title: "Offsets expire",
    when: "The deadline is near: a warning from the ticket threshold, critical from the page threshold",
    runbook: "docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent",
    thresholds: &[TICKET_RATIO, TICKET_TIME, PAGE_RATIO, PAGE_TIME],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

const TICKET_RATIO: Threshold = Threshold {
    key: "thresholds.expiry-ticket-ratio",
    unit: Unit::Ratio,
    default: 0.5,
    help: "Offsets that will expire are a ticket once this share of the offset retention is left",
};
const TICKET_TIME: Threshold = Threshold {
    key: "thresholds.expiry-ticket-seconds",
    unit: Unit::Seconds,
    default: 259_200.0,
    help: "But not sooner than this before they expire",
};
const PAGE_RATIO: Threshold = Threshold {
    key: "thresholds.expiry-page-ratio",
    unit: Unit::Ratio,
    default: 0.25,
    help: "They page once this share is left",
};
const PAGE_TIME: Threshold = Threshold {
    key: "thresholds.expiry-page-seconds",
    unit: Unit::Seconds,
    default: 86_400.0,
    help: "But not sooner than this before they expire",
};

fn judge(case: &Case<'_>) -> Option<Finding> {
    let expiry = case.position.expiry();
    if case.position.is_dropped && expiry.rule == Rule::Unsubscribed {
        return None;
    }
    let (severity, meaning) =
        (severity(case, expiry.at?)?, phrases::with_reset(phrases::deadline(expiry), case.position));
    // The broker refuses a commit from outside beside a member, and one beside `assign()` can undo progress.
    let must_stop = !case.group.is_at_rest && matches!(expiry.rule, Rule::Explicit | Rule::LastCommit);
    let first = if must_stop { "Stop the group's consumers, if they run. " } else { "" };
    let oldest = case.facts.cluster.as_ref().and_then(|cycle| cycle.oldest_generation());
    let (action, command) = match expiry.rule {
        Rule::Unsubscribed => (unsubscribed::action(case), case.offsets_command()),
        _ if oldest == Some(Generation::V0_8) => (
            "Commit the same offsets again, since this Kafka cannot hold them. Save them first:",
            case.offsets_command(),
        ),
        _ => ("Hold the group, which keeps its offsets where they are:", case.command("hold", " --execute")),
    };
    let finding = Finding::new(severity, meaning, [first, action].concat());
    Some(Finding { deadline: expiry.at, ..finding.with_command(command) })
}

fn severity(case: &Case<'_>, deadline: Timestamp) -> Option<Severity> {
    let is_within = |ratio, most| {
        deadline - case.now() < notice(ratio, most, case.group.offsets_retention, case.policy())
    };
    if is_within(&PAGE_RATIO, &PAGE_TIME) {
        Some(Severity::Critical)
    } else {
        is_within(&TICKET_RATIO, &TICKET_TIME).then_some(Severity::Warning)
    }
}

/// Whether only its members keep some of the group's offsets from expiring soon.
pub fn would_expire_if_stopped(case: &Case<'_>) -> bool {
    let mut deadlines = case.group.topics.iter().filter_map(|position| position.expiry_if_stopped);
    !case.group.is_at_rest && deadlines.any(|deadline| severity(case, deadline).is_some())
}
