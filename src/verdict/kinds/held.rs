//! A hold keeps a group's offsets from expiring.

use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};

pub const KIND: Kind = Kind {
    name: "held",
    title: "Held",
    when: "Every commit of the group in the topic is under a hold. Always a notice",
    runbook: "docs/runbooks/expiry.md#held",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::Position(judge),
};

fn judge(case: &Case<'_>) -> Option<Finding> {
    let partitions = &case.position.partitions;
    let is_held = !partitions.is_empty() && partitions.iter().all(|one| one.expiry.is_hold(case.now()));
    let meaning = "Its offsets will not expire. Retention can still delete the records that it has not read.";
    let action = "Nothing: a consumer's next commit ends the hold. If the group is retired, release it:";
    is_held.then(|| Finding::new(Severity::Notice, meaning, action).with_command(case.command("release", "")))
}
