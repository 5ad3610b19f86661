//! A log has lost records that it had acknowledged.

use std::collections::BTreeMap;

use crate::assess::facts::Facts;
use crate::domain::incident::LogIncidentKind;
use crate::domain::names::TopicName;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::{Span, Timestamp};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::words::count;

pub const KIND: Kind = Kind {
    name: "log_truncated",
    title: "Log truncated",
    when: "A log was cut in the last six hours",
    runbook: "docs/runbooks/cluster.md#kafkalogtruncated",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::Cluster(judge),
};

const TOLD_FOR: Span = Span::hours(6);

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    let mut cuts: BTreeMap<&TopicName, (Timestamp, i64)> = BTreeMap::new();
    for (at, incident) in &facts.log_incidents {
        if incident.kind == LogIncidentKind::Truncated && facts.at - incident.at < TOLD_FOR {
            let (newest, offsets) = cuts.entry(&at.topic).or_default();
            (*newest, *offsets) = (incident.at.max(*newest), offsets.saturating_add(incident.offsets));
        }
    }
    let action = "Tell the topic's producers which time to send again, and turn unclean leader election off.";
    let verdict = |(topic, (at, offsets)): (&TopicName, _)| {
        let meaning = format!("Its log lost {} that it had acknowledged.", count(offsets, "offset"));
        (
            Subject::Topic(topic.clone()),
            Finding { struck_at: Some(at), ..Finding::new(Severity::Warning, meaning, action) },
        )
    };
    cuts.into_iter().map(verdict).collect()
}
