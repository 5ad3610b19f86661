//! The broker will soon delete a group's offsets.

use crate::domain::expiry::Rule;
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
    let finding = Finding::new(severity, meaning, [first, renewal(expiry.rule)].concat());
    Some(Finding { deadline: expiry.at, ..finding.with_command(case.offsets_command("")) })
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

/// The obvious remedy, committing again, does not save an empty classic group. Over an explicit
/// deadline it brings back the group's own, which may have passed.
pub fn renewal(rule: Rule) -> &'static str {
    match rule {
        Rule::EmptySince => {
            "Start all of the group's consumers, if only for a moment. They must subscribe to every topic that it has offsets in: one that is left out can lose them at once. Committing again does not help. Save the offsets first:"
        }
        Rule::Unsubscribed => {
            "Subscribe to the topic again, or let the offsets go if that is intended. To save them:"
        }
        Rule::Explicit => {
            "Join the group for a moment, subscribed to every topic that it has offsets in, and only then commit the same offsets again. The commit alone can delete them at once. Save them first:"
        }
        Rule::None | Rule::LastCommit => {
            "Commit the same offsets again; joining without a commit may not help. Save them first:"
        }
    }
}
