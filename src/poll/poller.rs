//! One poll of one cluster.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use prometheus::IntCounter;

use super::configs::ConfigCache;
use super::follow_up::ask_leaders;
use super::gaps::Gaps;
use super::zookeeper::{ZookeeperPoller, consumed_topics};
use super::{groups, logs, now};
use crate::kafka::wire::{Brokers, ListOffsets, OffsetQuery};
use crate::model::{
    ClusterSettings, Cycle, Filters, FoundRecord, GroupName, Known, OFFSETS_TOPIC, RequestObserver, Snapshot,
    Source, Sources, TimeProbe, TopicName,
};

pub struct Poller {
    brokers: Brokers,
    configs: ConfigCache,
    zookeeper: Option<ZookeeperPoller>,
    filters: Filters,
}

impl Poller {
    pub fn new(
        settings: &ClusterSettings,
        observer: &Arc<dyn RequestObserver>,
        bad_znodes: IntCounter,
    ) -> Self {
        Self {
            brokers: Brokers::new(settings.kafka.clone(), Arc::clone(observer)),
            configs: ConfigCache::new(settings.poll.config_interval),
            zookeeper: ZookeeperPoller::new(settings, observer, bad_znodes),
            filters: settings.filters.clone(),
        }
    }

    /// Reads the cluster. `expected` are groups known from before; `patience` is for ZooKeeper.
    pub async fn poll(&mut self, expected: &BTreeSet<GroupName>, patience: Duration) -> Snapshot {
        if let Some(zookeeper) = &mut self.zookeeper {
            zookeeper.begin().await;
        }
        let mut sources = Sources::new();
        let mut kafka = self.read_kafka(expected, &mut sources).await;
        let mut zookeeper = None;
        if let Some(poller) = &mut self.zookeeper {
            let outcome = poller.latest(patience).await;
            sources.insert(
                Source::Zookeeper,
                outcome.as_deref().map_err(String::clone).and_then(zookeeper_health),
            );
            zookeeper = outcome.ok();
        }
        if let Some(cycle) = &mut kafka {
            sources.insert(Source::Configs, self.read_settings(cycle, zookeeper.as_deref()).await);
        }
        Snapshot { kafka: kafka.map(Arc::new), zookeeper, configs: self.configs.configs(), sources }
    }

    async fn read_kafka(&mut self, expected: &BTreeSet<GroupName>, sources: &mut Sources) -> Option<Cycle> {
        let started = now();
        let brokers = &mut self.brokers;
        let metadata = brokers.begin_poll(&self.filters.topics).await;
        sources.insert(Source::Metadata, metadata.as_ref().map(drop).map_err(String::clone));
        let Ok(mut topics) = metadata else {
            let unread = [Source::LogOffsets, Source::Groups, Source::Configs];
            sources.extend(unread.map(|source| (source, Err("there is no metadata".into()))));
            return None;
        };

        // In this order a consumer that is in range can never look out of it.
        let (mut log_gaps, mut group_gaps) = (Gaps::default(), Gaps::default());
        logs::read_offsets(brokers, &mut topics, OffsetQuery::Start, |_, _, _| true, &mut log_gaps).await;
        let groups = groups::read(brokers, &topics, &self.filters, expected, &mut group_gaps).await;
        logs::read_offsets(brokers, &mut topics, OffsetQuery::End, |_, _, _| true, &mut log_gaps).await;
        let finished = now();
        // Brokers without transactions have no stable offset, which is no gap.
        let tailed = |topic: &TopicName, _, _: &_| &**topic == OFFSETS_TOPIC;
        logs::read_offsets(brokers, &mut topics, OffsetQuery::Stable, tailed, &mut Gaps::default()).await;
        logs::note_unread(&topics, &mut log_gaps);

        let log_health = log_gaps.into_health();
        if log_health.is_err() {
            brokers.change_informant();
        }
        sources.extend([(Source::LogOffsets, log_health), (Source::Groups, group_gaps.into_health())]);
        Some(Cycle {
            started,
            finished,
            brokers: brokers.describe(),
            topics,
            groups: groups.groups,
            has_every_group: groups.has_every_group,
        })
    }

    /// Reads the settings that are due, and the sizes of the consumed logs that have a size limit.
    async fn read_settings(&mut self, cycle: &mut Cycle, zookeeper: Option<&Cycle>) -> Result<(), String> {
        let mut gaps = Gaps::default();
        self.configs.refresh(&mut self.brokers, &cycle.topics, &mut gaps).await;
        let configs = self.configs.configs();
        let mut limited = consumed_topics(cycle);
        limited.extend(zookeeper.into_iter().flat_map(consumed_topics));
        limited.retain(|topic| {
            configs.topic(topic).is_ok_and(|config| matches!(config.retention_bytes, Ok(Some(_))))
        });
        logs::read_sizes(&mut self.brokers, &mut cycle.topics, |topic| limited.contains(topic), &mut gaps)
            .await;
        gaps.into_health()
    }

    /// Looks up records by timestamp. The answers are in the probes' order.
    pub async fn look_up(&mut self, cycle: &Cycle, probes: &[TimeProbe]) -> Vec<Known<Option<FoundRecord>>> {
        let items = probes.iter().map(|probe| (&probe.at, OffsetQuery::From(probe.time))).collect();
        ask_leaders(&mut self.brokers, cycle, items, ListOffsets).await
    }
}

fn zookeeper_health(cycle: &Cycle) -> Result<(), String> {
    let mut gaps = Gaps::default();
    for (name, group) in &cycle.groups {
        if let Err(reason) = group.commits.as_ref().and(group.membership.as_ref()) {
            gaps.note(*reason, "zookeeper.username and its password", || format!("group {name:?}"));
        }
    }
    gaps.into_health()
}
