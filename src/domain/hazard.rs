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
    pub site: Site,
    /// The topic deletes nothing by age, so no offset retention can match it.
    pub is_unbounded: bool,
}

/// Where the setting is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Topic(TopicName),
    Broker(BrokerId),
}
