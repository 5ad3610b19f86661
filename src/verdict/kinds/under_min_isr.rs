//! Partitions have too few replicas in sync to take a safe write.

use crate::assess::facts::Facts;
use crate::domain::subject::{Severity, Subject};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::verdict::phrases;

pub const KIND: Kind = Kind {
    name: "under_min_isr",
    title: "Under min ISR",
    when: "A partition refuses writes with `acks=all`",
    runbook: "docs/runbooks/cluster.md#kafkapartitionsunderminisr",
    thresholds: &[],
    exit: Exit::BySeverity,
    judge: Judge::Cluster(judge),
};

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    if facts.under_min_isr.is_empty() {
        return Vec::new();
    }
    let meaning =
        format!("Writes with acks=all are refused on {}.", phrases::partitions(facts.under_min_isr.iter()));
    let action = "Bring the missing replicas back, and stop no other broker. If none is missing, lower min.insync.replicas to their number.";
    vec![(
        Subject::Cluster,
        Finding::new(Severity::Critical, meaning, action).with_extent(facts.under_min_isr.len()),
    )]
}
