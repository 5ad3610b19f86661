//! Settings that make a loss likely.

use crate::domain::names::TopicName;
use crate::domain::spelled::spelled;
use crate::domain::units::BrokerId;

spelled! {
    HazardCheck {
        OffsetsExpireBeforeRecords = "offsets_expire_before_records",
        OffsetsRetentionDiffers = "offsets_retention_differs",
        UncleanElectionEnabled = "unclean_election_enabled",
        MinIsrAllowsLoss = "min_isr_allows_loss",
        OffsetsTopicReplicationLow = "offsets_topic_replication_low",
        OffsetsTopicNotCompacted = "offsets_topic_not_compacted",
        LogCleanerDisabled = "log_cleaner_disabled",
        OffsetsTopicOversized = "offsets_topic_oversized",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    pub check: HazardCheck,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Topic(TopicName),
    Broker(BrokerId),
}

impl HazardCheck {
    /// What can happen, and what to do about it.
    pub fn reason_and_fix(self) -> (&'static str, &'static str) {
        match self {
            Self::OffsetsExpireBeforeRecords => (
                "The topic keeps records longer than its consumers' offsets are kept, so a consumer that pauses can lose its place while its records are still there.",
                "Raise offsets.retention.minutes on every broker to at least the topic's retention.",
            ),
            Self::OffsetsRetentionDiffers => (
                "The broker keeps offsets for a shorter time than another does, so a coordinator move can expire them at once.",
                "Set the same offsets.retention.minutes on every broker.",
            ),
            Self::UncleanElectionEnabled => (
                "A replica that is behind may become leader, which cuts acknowledged records from under consumers.",
                "Set unclean.leader.election.enable=false, and elect by hand when availability matters more.",
            ),
            Self::MinIsrAllowsLoss => (
                "A write with acks=all is acknowledged while only one replica has it.",
                "Set min.insync.replicas=2, with three replicas.",
            ),
            Self::OffsetsTopicReplicationLow => (
                "Committed offsets have fewer than three replicas, so one or two broker failures can lose them.",
                "Add replicas with kafka-reassign-partitions; offsets.topic.replication.factor counts only at creation.",
            ),
            Self::OffsetsTopicNotCompacted => (
                "With delete in its policy, old commits leave the log and are lost at the next coordinator move. Without compact, it grows without bound.",
                "Set cleanup.policy=compact on the topic.",
            ),
            Self::LogCleanerDisabled => (
                "The offsets topic is never compacted on this broker, so it grows and coordinator moves take ever longer.",
                "Set log.cleaner.enable=true and at least one of log.cleaner.threads, then restart the broker.",
            ),
            Self::OffsetsTopicOversized => (
                "A partition is larger than four segments plus 2 KiB per live commit, so compaction has stopped or cannot keep up.",
                "Look in log-cleaner.log for a dead cleaner, with kafka-transactions for a hung transaction, and in kafka_consumergroup_commits_total for a commit storm.",
            ),
        }
    }
}
