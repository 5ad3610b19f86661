//! A stopped group has no commit on partitions that hold records.

use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};
use crate::words::count;

pub const KIND: Kind = Kind {
    name: "uncommitted",
    title: "No commit",
    when: "A stopped group has no commit on a partition with records. A notice for an `assign()` client, unless the partition is new",
    runbook: "docs/runbooks/consumers.md#uncommitted",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

fn judge(case: &Case<'_>) -> Option<Finding> {
    let position = case.position;
    let (severity, offsets) = match (position.awaited_offsets, position.uncommitted_offsets) {
        (awaited @ 1.., _) => (Severity::Warning, awaited),
        // Such a client may read only some of the partitions.
        (_, others @ 1..) if case.group.is_at_rest && !position.partitions.is_empty() => {
            (Severity::Notice, others)
        }
        _ => return None,
    };
    let meaning = format!(
        "It has no commit on {}. If it starts with auto.offset.reset=latest, it skips {} there.",
        count(position.uncommitted? as i64, "partition"),
        count(offsets, "offset")
    );
    let action = "Before it starts, commit the log start on those partitions alone, as the runbook shows.";
    Some(Finding::new(severity, meaning, action))
}
