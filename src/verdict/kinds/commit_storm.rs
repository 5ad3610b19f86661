//! One group loads its coordinator with commits. The harm is to the cluster, so no policy mutes it.

use crate::assess::facts::GroupFacts;
use crate::domain::subject::Severity;
use crate::store::Latch;
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::verdict::threshold::{Threshold, Unit};
use crate::words::count;

pub const KIND: Kind = Kind {
    name: "commit_storm",
    title: "Commit storm",
    when: "One group writes more commit records a second than the threshold",
    runbook: "docs/runbooks/consumers.md#kafkacommitstorm",
    thresholds: &[RATE],
    exit: Exit::Nothing,
    judge: Judge::Group(judge),
};

const RATE: Threshold = Threshold {
    key: "thresholds.commit-storm-rate",
    unit: Unit::Count,
    default: 1000.0,
    help: "Commit records a second from one group that are a ticket",
};

fn judge(group: &GroupFacts, _: Option<&Latch>) -> Option<Finding> {
    let rate = group.commit_rate.filter(|rate| *rate > RATE.of(&group.policy))?;
    let meaning = format!(
        "It writes {} a second, all to one partition of __consumer_offsets.",
        count(rate as i64, "commit")
    );
    Some(Finding::new(
        Severity::Warning,
        meaning,
        "Have the application commit per batch or per interval, not per record.",
    ))
}
