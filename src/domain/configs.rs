//! The topic and broker settings that matter here, and how Kafka spells them.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::domain::names::TopicName;
use crate::domain::units::{BrokerId, Span};
use crate::domain::unknown::{Known, Unknown};

#[derive(Clone, Debug, Default)]
pub struct Configs {
    pub topics: BTreeMap<TopicName, Known<TopicConfig>>,
    pub brokers: BTreeMap<BrokerId, Known<BrokerConfig>>,
}

impl Configs {
    pub fn topic(&self, topic: &str) -> Known<TopicConfig> {
        self.topics.get(topic).copied().unwrap_or(Err(Unknown::Pending))
    }

    pub fn broker(&self, id: BrokerId) -> Known<BrokerConfig> {
        self.brokers.get(&id).copied().unwrap_or(Err(Unknown::Pending))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TopicConfig {
    /// `None` where nothing is deleted by age: unlimited, or a policy without `delete`.
    pub retention_time: Known<Option<Span>>,
    /// Per partition; `None` likewise.
    pub retention_bytes: Known<Option<i64>>,
    pub compacted: bool,
    /// How long compaction spares a tombstone; `None` without compaction.
    pub tombstone_retention: Known<Option<Span>>,
    pub tiered: bool,
    pub min_isr: Option<usize>,
    pub deletes: bool,
    pub unclean_election: bool,
    pub segment_bytes: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BrokerConfig {
    /// `None` where offsets are kept for ever.
    pub offsets_retention: Known<Option<Span>>,
    /// The time between two sweeps for expired offsets.
    pub sweep_interval: Option<Span>,
    pub cleaner_off: bool,
}

/// Settings by Kafka's names. A value may be null.
pub type Properties<'a> = BTreeMap<&'a str, Option<&'a str>>;

fn parsed<T: FromStr>(properties: &Properties<'_>, key: &str) -> Known<T> {
    let value = properties.get(key).copied().flatten().ok_or(Unknown::Unsupported)?;
    value.trim().to_ascii_lowercase().parse().map_err(|_| Unknown::BrokerError)
}

impl TopicConfig {
    pub const KEYS: &[&str] = &[
        "cleanup.policy",
        "retention.ms",
        "retention.bytes",
        "remote.storage.enable",
        "redpanda.remote.write",
        "min.insync.replicas",
        "unclean.leader.election.enable",
        "segment.bytes",
        "delete.retention.ms",
    ];

    pub fn from_properties(properties: &Properties<'_>) -> Self {
        let policy: Known<String> = parsed(properties, "cleanup.policy");
        let has = |word| policy.clone().map(|list| list.split(',').any(|item| item.trim() == word));
        let tiered = ["remote.storage.enable", "redpanda.remote.write"]
            .iter()
            .any(|key| parsed(properties, key) == Ok(true));
        let limit = |key| match has("delete")? {
            true => parsed(properties, key).map(|limit: i64| (limit >= 0).then_some(limit)),
            false => Ok(None),
        };
        Self {
            retention_time: limit("retention.ms").map(|limit| limit.map(Span)),
            retention_bytes: limit("retention.bytes"),
            compacted: has("compact").unwrap_or(false),
            tombstone_retention: has("compact").and_then(|is_compacted| {
                is_compacted.then(|| parsed(properties, "delete.retention.ms").map(Span)).transpose()
            }),
            tiered,
            deletes: has("delete").unwrap_or(false),
            unclean_election: parsed(properties, "unclean.leader.election.enable").unwrap_or(false),
            segment_bytes: parsed(properties, "segment.bytes").ok(),
            min_isr: parsed(properties, "min.insync.replicas").ok(),
        }
    }
}

impl BrokerConfig {
    pub const KEYS: &[&str] = &[
        "offsets.retention.minutes",
        "log.cleaner.enable",
        "log.cleaner.threads",
        "offsets.retention.check.interval.ms",
    ];

    pub fn from_properties(properties: &Properties<'_>) -> Self {
        let offsets_retention = parsed(properties, "offsets.retention.minutes").map(Span::minutes).map(Some);
        let sweep = parsed(properties, "offsets.retention.check.interval.ms");
        let cleaner_off = parsed(properties, "log.cleaner.enable") == Ok(false)
            || parsed(properties, "log.cleaner.threads") == Ok(0);
        Self { offsets_retention, sweep_interval: sweep.ok().map(Span), cleaner_off }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(policy: &str, retention: &str) -> TopicConfig {
        let entries = [("cleanup.policy", policy), ("retention.ms", retention), ("retention.bytes", "100")];
        TopicConfig::from_properties(&entries.iter().map(|(key, value)| (*key, Some(*value))).collect())
    }

    #[test]
    fn limits_apply_only_where_the_policy_deletes() {
        assert_eq!(topic("delete", "5").retention_time, Ok(Some(Span(5))));
        assert_eq!(topic("compact, delete", "5").retention_bytes, Ok(Some(100)));
        assert_eq!(topic("delete", "-1").retention_time, Ok(None));
        for policy in ["compact", ""] {
            assert_eq!(topic(policy, "5").retention_time, Ok(None));
            assert_eq!(topic(policy, "5").retention_bytes, Ok(None));
        }
    }

    #[test]
    fn a_setting_that_is_not_told_is_not_assumed() {
        assert_eq!(
            TopicConfig::from_properties(&Properties::new()).retention_time,
            Err(Unknown::Unsupported)
        );
        assert_eq!(
            BrokerConfig::from_properties(&Properties::new()).offsets_retention,
            Err(Unknown::Unsupported)
        );
    }
}
