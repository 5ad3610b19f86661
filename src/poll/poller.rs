//! One poll of one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::IntCounter;

use super::clock::Clock;
use super::configs::ConfigCache;
use super::gaps::Gaps;
use super::replicas::{Moves, read_safe_leaders};
use super::settled::SettledEnds;
use super::sizes::Sizes;
use super::zookeeper::{Reading, ZookeeperPoller};
use super::{follow_up, groups, logs};
use crate::domain::absent::Offering;
use crate::domain::configs::Configs;
use crate::domain::filter::Filters;
use crate::domain::names::{GroupName, OFFSETS_TOPIC, TopicName};
use crate::domain::observer::RequestObserver;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{Cycle, Group, Partition, Snapshot, Source, Sources, StoredTopics, Topics};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::Followed;
use crate::domain::wanted::{Expected, Findings, FoundRecord, TimeProbe, Wanted};
use crate::kafka::wire::{Brokers, OffsetQuery};
use crate::settings::cluster::ClusterSettings;

pub struct Poller {
    brokers: Brokers,
    configs: ConfigCache,
    sizes: Sizes,
    moves: Moves,
    zookeeper: Option<ZookeeperPoller>,
    filters: Filters,
    shard: Shard,
    clock: Clock,
    /// Of the last poll, if it reached a broker.
    settled: Option<SettledEnds>,
    config_interval: Duration,
    /// The other shards' groups, and when they are due again.
    other_groups: (Arc<BTreeMap<GroupName, Group>>, Instant),
}

impl Poller {
    pub fn new(
        settings: &ClusterSettings,
        observer: &Arc<dyn RequestObserver>,
        bad_znodes: IntCounter,
        clock: &Clock,
    ) -> Self {
        let interval =
            |of: Offering| (!settings.absent.contains(&of)).then_some(settings.poll.config_interval);
        Self {
            brokers: Brokers::new(settings.kafka.clone(), Arc::clone(observer)),
            configs: ConfigCache::new(settings.poll.config_interval, settings.absent.clone()),
            sizes: Sizes::new(interval(Offering::LogDirs)),
            moves: Moves::new(interval(Offering::Reassignments)),
            zookeeper: ZookeeperPoller::new(settings, observer, bad_znodes, clock),
            shard: settings.shard,
            clock: clock.clone(),
            config_interval: settings.poll.config_interval,
            other_groups: (Arc::default(), Instant::now()),
            filters: settings.filters.clone(),
            settled: None,
        }
    }

    /// Reads the cluster. Beside its own topics, a shard reads the logs of those that its groups have
    /// `followed`. `patience` is how long to wait for ZooKeeper afterwards, and for the sizes.
    pub async fn poll(&mut self, followed: Followed, patience: Duration) -> Snapshot {
        if let Some(zookeeper) = &mut self.zookeeper {
            zookeeper.begin(&followed.struck).await;
        }
        let mut sources = Sources::new();
        let mut kafka = self.read_kafka(followed, &mut sources).await;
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
            sources.insert(Source::Configs, self.read_settings(cycle, zookeeper.as_deref(), patience).await);
        }
        self.settled = kafka.as_ref().map(|cycle| SettledEnds::of(&cycle.topics));
        let configs = with_overrides(self.configs.configs(), reading.as_ref());
        Snapshot { kafka: kafka.map(Arc::new), zookeeper, stored, configs, sources }
    }

    async fn read_kafka(&mut self, followed: Followed, sources: &mut Sources) -> Option<Cycle> {
        let Followed { groups: mut expected, topics: mut followed, struck, .. } = followed;
        let started = self.clock.now();
        let brokers = &mut self.brokers;
        let metadata = brokers.begin_poll(&self.filters.topics).await;
        sources.insert(Source::Metadata, metadata.as_ref().map(drop).map_err(ToString::to_string));
        let Ok(mut topics) = metadata else {
            let unread = [Source::LogOffsets, Source::Groups, Source::Configs];
            sources.extend(unread.map(|source| (source, Err("there is no metadata".into()))));
            return None;
        };

        if let Some(topic) = topics.get(OFFSETS_TOPIC) {
            self.shard = self.shard.with_offsets_partitions(topic.partitions.len(), topic.placement);
        }
        let (shard, is_first_poll) = (self.shard, self.settled.is_none());
        let ours = |name: &GroupName| shard.has_group(name) || struck.contains(name);
        expected.retain(|name, _| ours(name));
        followed.insert(OFFSETS_TOPIC.into());

        // In this order a consumer that is in range can never look out of it.
        let (mut log_gaps, mut group_gaps) = (Gaps::default(), Gaps::default());
        let wanted =
            |name: &TopicName, _, _: &_| is_first_poll || shard.has_topic(name) || followed.contains(name);
        logs::read_offsets(brokers, &mut topics, OffsetQuery::Start, wanted, &mut log_gaps).await;
        let groups = groups::read(brokers, &topics, &self.filters, &ours, &expected, &mut group_gaps).await;
        if !shard.is_whole() {
            followed.extend(groups.groups.values().flat_map(Group::committed_topics).cloned());
        }
        let wanted = |name: &TopicName, _, _: &_| shard.has_topic(name) || followed.contains(name);
        logs::read_offsets(brokers, &mut topics, OffsetQuery::End, wanted, &mut log_gaps).await;
        let finished = self.clock.now();
        self.settled.iter().for_each(|settled| settled.fill_in(&mut topics));
        let may_differ =
            |_: &TopicName, _, partition: &Partition| partition.end.is_ok() && partition.stable.is_err();
        logs::read_offsets(brokers, &mut topics, OffsetQuery::Stable, may_differ, &mut log_gaps).await;
        logs::note_unread(&topics, &mut log_gaps);
        let missing = followed.iter().filter(|name| !topics.contains_key(*name) && &***name != OFFSETS_TOPIC);
        let hidden = logs::find_hidden(brokers, missing.cloned().collect()).await;
        for (name, reason) in &hidden {
            log_gaps.note(*reason, "Describe on the topic", || format!("topic {name:?}"));
        }

        if shard.is_first() && !shard.is_whole() && Instant::now() >= self.other_groups.1 {
            let (theirs, mut gaps) = (|name: &GroupName| !shard.has_group(name), Gaps::default());
            let others =
                groups::read(brokers, &topics, &self.filters, &theirs, &Expected::new(), &mut gaps).await;
            self.other_groups = (Arc::new(others.groups), Instant::now() + self.config_interval);
        }

        let log_health = log_gaps.into_health();
        if log_health.is_err() {
            brokers.change_informant();
        }
        sources.extend([(Source::LogOffsets, log_health), (Source::Groups, group_gaps.into_health())]);
        let groups::Groups { groups, share_groups, has_every_group } = groups;
        Some(Cycle {
            started,
            finished,
            cluster_id: brokers.cluster_id.clone(),
            brokers: brokers.describe(),
            topics,
            hidden,
            groups,
            share_groups,
            has_every_group,
            shard,
            other_groups: Arc::clone(&self.other_groups.0),
            ..Cycle::default()
        })
    }

    /// Reads the settings that are due, the sizes, and what Metadata does not tell of replicas.
    async fn read_settings(
        &mut self,
        cycle: &mut Cycle,
        zookeeper: Option<&Cycle>,
        patience: Duration,
    ) -> Result<(), String> {
        let mut gaps = Gaps::default();
        self.configs.refresh(&mut self.brokers, &cycle.topics, &mut gaps).await;
        let configs = self.configs.configs();
        let mut sized = cycle.consumed_topics();
        sized.extend(zookeeper.into_iter().flat_map(Cycle::consumed_topics));
        sized.retain(|topic| {
            configs.topic(topic).is_ok_and(|config| matches!(config.retention_bytes, Ok(Some(_))))
        });
        sized.insert(OFFSETS_TOPIC.into());
        self.sizes.ask(&self.brokers, cycle, &sized);
        self.moves.ask(&mut self.brokers, cycle).await;
        cycle.safe_leaders = read_safe_leaders(&mut self.brokers, cycle, &configs).await;
        let deadline = tokio::time::Instant::now() + patience;
        self.sizes.fill_in(cycle, deadline, &mut gaps).await;
        self.moves.fill_in(cycle, deadline, &mut gaps).await;
        gaps.into_health()
    }

    pub async fn follow_up(&mut self, cycle: &Cycle, wanted: Wanted, findings: &mut Findings) {
        follow_up::answer(
            &mut self.brokers,
            (cycle, &self.configs.configs()),
            &self.filters,
            wanted,
            findings,
        )
        .await;
    }

    /// Looks up records by timestamp. The answers are in the probes' order.
    pub async fn look_up(&mut self, cycle: &Cycle, probes: &[TimeProbe]) -> Vec<Known<Option<FoundRecord>>> {
        follow_up::look_up(&mut self.brokers, (cycle, &self.configs.configs()), probes).await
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
