//! Offsets can expire without a warning.

use crate::domain::expiry::Basis;
use crate::domain::subject::Severity;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Case, Exit, Judge, Kind};

pub const KIND: Kind = Kind {
    name: "deadline_uncertain",
    title: "Deadline uncertain",
    when: "The expiry deadline is unknown, or only an upper bound",
    runbook: "docs/runbooks/expiry.md#kafkaoffsetsdeadlineuncertain",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Position(judge),
};

fn judge(case: &Case<'_>) -> Option<Finding> {
    let is_read = case.facts.cluster.is_some()
        && case.position.partitions.iter().all(|partition| partition.commit.is_ok());
    let meaning = match case.position.expiry().basis {
        Basis::UpperBound if is_read => {
            "It was already idle when it was first seen, so its offsets may expire sooner than they seem to."
        }
        Basis::Unknown if is_read => "The time at which its offsets may expire is unknown.",
        _ => return None,
    };
    let action =
        "Let offsetwatch read __consumer_offsets and the brokers' settings. Meanwhile, save the offsets:";
    Some(Finding::new(Severity::Warning, meaning, action).with_command(case.offsets_command()))
}
