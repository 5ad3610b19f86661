//! No broker answers.

use super::offline;
use crate::assess::facts::Facts;
use crate::domain::snapshot::Source;
use crate::domain::subject::{Severity, Subject};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};

pub const KIND: Kind = Kind {
    name: "blind",
    title: "No broker answers",
    when: "The last poll reached no broker",
    runbook: "docs/runbooks/exporter.md#offsetwatchblind",
    thresholds: &[],
    exit: Exit::AsUnknown,
    judge: Judge::Cluster(judge),
};

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    let Some(problem) = facts.sources.get(&Source::Metadata).and_then(|health| health.problem.as_ref())
    else {
        return Vec::new();
    };
    let meaning = format!(
        "Kafka is down, or the way to it is: {problem}. Known deadlines still count; nothing else is watched."
    );
    let action = format!("If the brokers are down: {}", offline::start_order(facts).1);
    vec![(Subject::Cluster, Finding::new(Severity::Critical, meaning, action))]
}
