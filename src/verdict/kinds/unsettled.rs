//! A group rebalances without end, and a group commits nothing while it does.

use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::domain::progress::Progress;
use crate::domain::subject::Severity;
use crate::store::Latch;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::words::span;

pub const KIND: Kind = Kind {
    name: "unsettled",
    title: "Never settles",
    when: "For its `stall_after`, it has been in one rebalance, or in one after another without a commit while records wait",
    runbook: "docs/runbooks/consumers.md#unsettled",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::Group(judge),
};

/// A restart of its only member takes two.
const MANY_REBALANCES: u64 = 3;
const ACTION: &str = "Read the members' logs: look for one that exceeds max.poll.interval.ms, restarts in a loop, or does not give up its partitions.";

fn judge(group: &GroupFacts, latch: Option<&Latch>) -> Option<Finding> {
    let (status, rebalances) = (group.status.as_ref()?, group.rebalances?);
    let (spell, window) = (rebalances.spell?, group.policy.stall_after);
    let has_work = |position: &PositionFacts| {
        let has_never_committed = position.partitions.is_empty() && position.uncommitted_offsets > 0;
        has_never_committed || position.progress.is_some_and(|progress| !IDLE.contains(&progress))
    };
    let is_repeating =
        spell.length() >= window && spell.count >= MANY_REBALANCES && group.topics.iter().any(has_work);
    let meaning = if rebalances.under_way_for().is_some_and(|lasted| lasted >= window) {
        format!("It has been rebalancing for {} or more, and is now {:?}.", span(window), status.state)
    } else if is_repeating {
        format!("It has rebalanced again and again for {} or more, and committed nothing.", span(window))
    } else {
        latch?;
        "It has not been seen to settle since it was last caught rebalancing.".into()
    };
    let severity = if group.policy.page { Severity::Warning } else { Severity::Notice };
    Some(Finding::new(severity, meaning, ACTION))
}

const IDLE: [Progress; 2] = [Progress::CaughtUp, Progress::Unsubscribed];
