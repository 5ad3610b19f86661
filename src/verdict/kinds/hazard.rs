//! A setting invites a loss.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::assess::facts::Facts;
use crate::domain::hazard::{Hazard, HazardCheck, Site};
use crate::domain::subject::{Severity, Subject};
use crate::verdict::finding::Finding;
use crate::verdict::kind::{Exit, Judge, Kind};
use crate::verdict::phrases;
use crate::words::some_of;

pub const KIND: Kind = Kind {
    name: "hazard",
    title: "Hazard",
    when: "A setting invites a loss, once for each `check`",
    runbook: "docs/runbooks/cluster.md#kafkaconfighazard",
    thresholds: &[],
    exit: Exit::Nothing,
    judge: Judge::Cluster(judge),
};

fn judge(facts: &Facts) -> Vec<(Subject, Finding)> {
    let verdict = |hazards: &[Hazard]| {
        let check = hazards.first()?.check;
        let words: BTreeSet<_> =
            hazards.iter().map(|hazard| reason_and_fix(check, hazard.is_unbounded)).collect();
        let (reasons, fixes): (Vec<_>, Vec<_>) = words.into_iter().unzip();
        let meaning = format!("On {}. {}", some_of(hazards.iter().map(phrases::site)), reasons.first()?);
        Some((
            Subject::Hazard(check),
            Finding::new(Severity::Warning, meaning, fixes.join(" ")).with_extent(hazards.len()),
        ))
    };
    facts.hazards.chunk_by(|one, other| one.check == other.check).filter_map(verdict).collect()
}

pub fn to_json(hazard: &Hazard, cluster: Option<&str>) -> Value {
    let (reason, fix) = reason_and_fix(hazard.check, hazard.is_unbounded);
    let (topic, broker) = match &hazard.site {
        Site::Topic(topic) => (Some(topic), None),
        Site::Broker(id) => (None, Some(id)),
    };
    json!({ "cluster": cluster, "check": hazard.check, "topic": topic, "broker": broker, "reason": reason, "fix": fix })
}

/// What can happen, and what to do about it.
pub fn reason_and_fix(check: HazardCheck, is_unbounded: bool) -> (&'static str, &'static str) {
    match check {
        HazardCheck::OffsetsExpireBeforeRecords if is_unbounded => (
            "The topic never deletes records by age, so a consumer that pauses can lose its place while its records are still there.",
            "For a topic that keeps its records, set offsets.retention.minutes above the longest pause of its consumers, and save their offsets with offsetwatch offsets --all-groups.",
        ),
        HazardCheck::OffsetsExpireBeforeRecords => (
            "The topic keeps records longer than its consumers' offsets are kept, so a consumer that pauses can lose its place while its records are still there.",
            "Raise offsets.retention.minutes on every broker to at least the topic's retention.",
        ),
        HazardCheck::OffsetsRetentionDiffers => (
            "The broker keeps offsets for a shorter time than another does, so a coordinator move can expire them at once.",
            "Set the same offsets.retention.minutes on every broker.",
        ),
        HazardCheck::UncleanElectionEnabled => (
            "A replica that is behind may become leader, which cuts acknowledged records from under consumers.",
            "Set unclean.leader.election.enable=false, and elect by hand when availability matters more.",
        ),
        HazardCheck::MinIsrAllowsLoss => (
            "A write with acks=all is acknowledged while only one replica has it.",
            "Set min.insync.replicas=2, with three replicas.",
        ),
        HazardCheck::OffsetsTopicReplicationLow => (
            "Committed offsets have fewer than three replicas, so one or two broker failures can lose them.",
            "Add replicas with kafka-reassign-partitions; offsets.topic.replication.factor counts only at creation.",
        ),
        HazardCheck::OffsetsTopicNotCompacted => (
            "With delete in its policy, old commits leave the log and are lost at the next coordinator move. Without compact, it grows without bound.",
            "Set cleanup.policy=compact on the topic.",
        ),
        HazardCheck::LogCleanerDisabled => (
            "The offsets topic is never compacted on this broker, so it grows and coordinator moves take ever longer.",
            "Set log.cleaner.enable=true and at least one of log.cleaner.threads, then restart the broker.",
        ),
        HazardCheck::OffsetsTopicOversized => (
            "A partition is larger than four segments plus 2 KiB per live commit, so compaction has stopped or cannot keep up.",
            "Look in log-cleaner.log for a dead cleaner, with kafka-transactions for a hung transaction, and in kafka_consumergroup_commits_total for a commit storm.",
        ),
    }
}
