//! There are more groups than get series.

use crate::assess::facts::Facts;
use crate::domain::subject::{Severity, Subject};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::words::count;

pub const KIND: Kind = Kind {
    name: "groups_dropped",
    title: "Groups left out",
    when: "There are more groups than `metrics.max-groups`",
    runbook: "docs/runbooks/exporter.md#offsetwatchgroupsdropped",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::Cluster(judge),
};

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    if facts.dropped_groups == 0 {
        return Vec::new();
    }
    let meaning = format!(
        "The metrics leave out the {} in the least danger.",
        count(facts.dropped_groups as i64, "group")
    );
    let action = "Find the flood on the status page, which has every group, and stop or exclude it.";
    vec![(Subject::Cluster, Finding::new(Severity::Warning, meaning, action))]
}
