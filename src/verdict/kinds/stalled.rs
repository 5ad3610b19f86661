//! A group has members, and gets nowhere.

use super::incident;
use crate::assess::partition::{Pace, PartitionFacts};
use crate::assess::times::Wait;
use crate::domain::progress::Progress;
use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::words::span;

pub const KIND: Kind = Kind {
    name: "stalled",
    title: "Stalled",
    when: "It has members, and records have waited at one commit for its `stall_after`. Unknown while the records are that old and the commit has not been watched that long",
    runbook: "docs/runbooks/consumers.md#kafkaconsumerstalled",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

const ACTION: &str = "Read the log of the member that owns the partition: look for a record that fails again and again, a blocked call or endless rebalances.";

fn judge(case: &Case<'_>) -> Option<Finding> {
    if incident::severity(case) == Some(Severity::Critical) && !case.is_acknowledged(&incident::KIND) {
        return None;
    }
    let (position, window) = (case.position, case.policy().stall_after);
    let is_unwatched = |partition: PartitionFacts| {
        partition.pace == Pace::Unseen && !partition.is_one_short && partition.wait == Wait::Long
    };
    match position.progress {
        Some(Progress::Stalled) => {
            let meaning = format!(
                "It has members and unread records, but a commit has not moved for {}.",
                span(window)
            );
            Some(Finding::new(Severity::Critical, meaning, ACTION))
        }
        None if !position.partitions.is_empty() => case.held(ACTION),
        Some(Progress::CaughtUp | Progress::Unsubscribed) | None => None,
        Some(_) => {
            let has_members = case.group.status.as_ref().is_some_and(|status| status.members > 0);
            let meaning =
                "It has members and old unread records, and nothing tells yet whether its commit moves.";
            let action = "Ask a daemon that has watched it, or let offsetwatch read __consumer_offsets.";
            (has_members && position.partitions.iter().any(is_unwatched))
                .then(|| Finding::new(Severity::Unknown, meaning, action))
        }
    }
}
