//! One poll of one cluster.

use std::sync::Arc;
use std::time::Duration;

use prometheus::IntCounter;

use super::configs::ConfigCache;
use super::gaps::Gaps;
use super::zookeeper::{Reading, ZookeeperPoller};
use super::{follow_up, groups, logs, now};
use crate::kafka::wire::{Brokers, OffsetQuery};
use crate::model::{
    ClusterSettings, Configs, Cycle, Expected, Filters, Findings, FoundRecord, Known, OFFSETS_TOPIC,
    Partition, RequestObserver, Snapshot, Source, Sources, StoredTopics, TimeProbe, TopicName, Topics,
    Unknown, Wanted,
};

pub struct Poller {
    brokers: Brokers,
    configs: ConfigCache,
    zookeeper: Option<ZookeeperPoller>,
    filters: Filters,
    previous: Option<Arc<Cycle>>,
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
            previous: None,
        }
    }

    /// Reads the cluster. `patience` is how long to wait for ZooKeeper afterwards.
    pub async fn poll(&mut self, expected: &Expected, patience: Duration) -> Snapshot {
        if let Some(zookeeper) = &mut self.zookeeper {
            zookeeper.begin().await;
        }
        let mut sources = Sources::new();
        let mut kafka = self.read_kafka(expected, &mut sources).await;
        let mut reading = None;
        if let Some(poller) = &mut self.zookeeper {
            let outcome = poller.latest(patience).await;
            sources.insert(
                Source::Zookeeper,
                outcome.as_ref().map_err(String::clone).and_then(zookeeper_health),
            );
            reading = outcome.ok();
        }
        let zookeeper = reading.as_ref().map(|reading| Arc::clone(&reading.cycle));
        let stored = reading.as_ref().map(|reading| Arc::clone(&reading.stored)).unwrap_or_default();
        if let Some(cycle) = &mut kafka {
            fill_in_replicas(&mut cycle.topics, &stored);
            sources.insert(Source::Configs, self.read_settings(cycle, zookeeper.as_deref()).await);
        }
        self.previous = kafka.map(Arc::new);
        let configs = with_overrides(self.configs.configs(), reading.as_ref());
        Snapshot { kafka: self.previous.clone(), zookeeper, stored, configs, sources }
    }

    async fn read_kafka(&mut self, expected: &Expected, sources: &mut Sources) -> Option<Cycle> {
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
        keep_stable_offsets(&mut topics, self.previous.as_deref());
        let may_differ =
            |_: &TopicName, _, partition: &Partition| partition.end.is_ok() && partition.stable.is_err();
        logs::read_offsets(brokers, &mut topics, OffsetQuery::Stable, may_differ, &mut log_gaps).await;
        logs::note_unread(&topics, &mut log_gaps);

        let log_health = log_gaps.into_health();
        if log_health.is_err() {
            brokers.change_informant();
        }
        sources.extend([(Source::LogOffsets, log_health), (Source::Groups, group_gaps.into_health())]);
        let groups::Groups { groups, share_groups, has_every_group } = groups;
        Some(Cycle {
            started,
            finished,
            brokers: brokers.describe(),
            topics,
            groups,
            share_groups,
            has_every_group,
        })
    }

    /// Reads the settings that are due, and the sizes of the logs where they matter.
    async fn read_settings(&mut self, cycle: &mut Cycle, zookeeper: Option<&Cycle>) -> Result<(), String> {
        let mut gaps = Gaps::default();
        self.configs.refresh(&mut self.brokers, &cycle.topics, &mut gaps).await;
        let configs = self.configs.configs();
        let mut sized = cycle.consumed_topics();
        sized.extend(zookeeper.into_iter().flat_map(Cycle::consumed_topics));
        sized.retain(|topic| {
            configs.topic(topic).is_ok_and(|config| matches!(config.retention_bytes, Ok(Some(_))))
        });
        sized.insert(OFFSETS_TOPIC.into());
        logs::read_sizes(&mut self.brokers, &mut cycle.topics, |topic| sized.contains(topic), &mut gaps)
            .await;
        gaps.into_health()
    }

    pub async fn follow_up(&mut self, cycle: &Cycle, wanted: Wanted, findings: &mut Findings) {
        follow_up::answer(&mut self.brokers, cycle, &self.filters, wanted, findings).await;
    }

    /// Looks up records by timestamp. The answers are in the probes' order.
    pub async fn look_up(&mut self, cycle: &Cycle, probes: &[TimeProbe]) -> Vec<Known<Option<FoundRecord>>> {
        follow_up::look_up(&mut self.brokers, cycle, probes).await
    }
}

/// A log that was stable to its end, and has not grown, still is. That saves asking.
fn keep_stable_offsets(topics: &mut Topics, previous: Option<&Cycle>) {
    for (name, topic) in topics {
        let before = previous.and_then(|cycle| cycle.topics.get(name)).filter(|before| before.id == topic.id);
        for (partition, before) in
            topic.partitions.iter_mut().zip(before.iter().flat_map(|topic| &topic.partitions))
        {
            if (before.end, before.stable, before.epoch) == (partition.end, partition.end, partition.epoch) {
                partition.stable = partition.end;
            }
        }
    }
}

/// Old brokers leave dead replicas, and an offline partition's ISR, out of their metadata.
fn fill_in_replicas(topics: &mut Topics, stored: &StoredTopics) {
    for (name, stored) in stored {
        let Some(topic) = topics.get_mut(name).filter(|topic| topic.degraded) else { continue };
        for (partition, stored) in topic.partitions.iter_mut().zip(stored) {
            partition.replicas.clone_from(&stored.replicas);
            if partition.leader.is_none() {
                partition.isr.clone_from(&stored.isr);
            }
        }
    }
}

fn with_overrides(mut configs: Arc<Configs>, reading: Option<&Reading>) -> Arc<Configs> {
    for (name, overrides) in reading.iter().flat_map(|reading| &*reading.overrides) {
        if configs.topic(name) == Err(Unknown::Unsupported) {
            Arc::make_mut(&mut configs).topics.insert(name.clone(), Ok(*overrides));
        }
    }
    configs
}

fn zookeeper_health(reading: &Reading) -> Result<(), String> {
    let mut gaps = Gaps::default();
    for (name, group) in &reading.cycle.groups {
        if let Err(reason) = group.commits.as_ref().and(group.membership.as_ref()) {
            gaps.note(*reason, "zookeeper.username and its password", || format!("group {name:?}"));
        }
    }
    gaps.into_health()
}
