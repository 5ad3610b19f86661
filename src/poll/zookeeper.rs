//! ZooKeeper's own ordered cycle. It runs beside Kafka's, which a slow ZooKeeper must not delay.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::IntCounter;
use tokio::task::JoinSet;

use super::clock::Clock;
use super::gaps::Gaps;
use super::logs;
use crate::domain::configs::TopicConfig;
use crate::domain::filter::Filters;
use crate::domain::names::GroupName;
use crate::domain::names::TopicName;
use crate::domain::observer::RequestObserver;
use crate::domain::shard::Shard;
use crate::domain::snapshot::{Cycle, Generation, StoredTopics, Topics};
use crate::kafka::wire::{Brokers, OffsetQuery};
use crate::settings::cluster::{ClusterSettings, ZookeeperSettings};
use crate::zookeeper::{read_groups, read_overrides, read_partitions, topic_names, with_session};

#[derive(Clone)]
pub struct Reading {
    pub cycle: Arc<Cycle>,
    pub stored: Arc<StoredTopics>,
    /// Read only where brokers have no DescribeConfigs.
    pub overrides: Arc<BTreeMap<TopicName, TopicConfig>>,
}

type Outcome = Result<Reading, String>;

pub struct ZookeeperPoller {
    /// Here between cycles, and in `running` during one.
    idle: Option<Reader>,
    running: JoinSet<(Reader, Outcome)>,
    latest: Option<(Instant, Outcome)>,
    max_age: Duration,
}

struct Reader {
    settings: ZookeeperSettings,
    filters: Filters,
    shard: Shard,
    struck: BTreeSet<GroupName>,
    clock: Clock,
    brokers: Brokers,
    bad_nodes: IntCounter,
    /// The topics that had offsets last time. Log starts are read before we learn of new ones.
    topics: Option<BTreeSet<TopicName>>,
    overrides: Arc<BTreeMap<TopicName, TopicConfig>>,
    overrides_read: Instant,
    config_interval: Duration,
}

impl ZookeeperPoller {
    pub fn new(
        cluster: &ClusterSettings,
        observer: &Arc<dyn RequestObserver>,
        bad_nodes: IntCounter,
        clock: &Clock,
    ) -> Option<Self> {
        let reader = Reader {
            settings: cluster.zookeeper.clone()?,
            filters: cluster.filters.clone(),
            shard: cluster.shard,
            struck: BTreeSet::new(),
            clock: clock.clone(),
            brokers: Brokers::new(cluster.kafka.clone(), Arc::clone(observer)),
            bad_nodes,
            topics: None,
            overrides: Arc::default(),
            overrides_read: Instant::now(),
            config_interval: cluster.poll.config_interval,
        };
        Some(Self { idle: Some(reader), running: JoinSet::new(), latest: None, max_age: cluster.max_age })
    }

    /// Starts a cycle unless one is under way. It reads the `struck` groups whatever their shard.
    pub async fn begin(&mut self, struck: &BTreeSet<GroupName>) {
        self.collect(Duration::ZERO).await;
        if let Some(mut reader) = self.idle.take() {
            reader.struck.clone_from(struck);
            self.running.spawn(async move {
                let outcome = reader.cycle().await;
                (reader, outcome)
            });
        }
    }

    /// The newest cycle, after waiting at most `patience` for the one under way.
    pub async fn latest(&mut self, patience: Duration) -> Outcome {
        self.collect(patience).await;
        match &self.latest {
            Some((at, outcome)) if at.elapsed() < self.max_age => outcome.clone(),
            _ => Err("the read is still under way".into()),
        }
    }

    async fn collect(&mut self, patience: Duration) {
        match tokio::time::timeout(patience, self.running.join_next()).await {
            Ok(Some(Ok((reader, outcome)))) => {
                self.idle = Some(reader);
                self.latest = Some((Instant::now(), outcome));
            }
            Ok(Some(Err(error))) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            _ => {}
        }
    }
}

impl Reader {
    async fn cycle(&mut self) -> Outcome {
        let known = self.topics.take();
        let reading = self.read(known.as_ref()).await?;
        let topics = reading.cycle.consumed_topics();
        let missed_a_start = known.is_some_and(|known| !topics.is_subset(&known));
        self.topics = Some(topics);
        if missed_a_start { self.read(None).await } else { Ok(reading) }
    }

    /// Reads the starts of `only`, or of all topics; then ZooKeeper; then the ends.
    async fn read(&mut self, only: Option<&BTreeSet<TopicName>>) -> Outcome {
        let (started, shard) = (self.clock.now(), self.shard);
        // Kafka's own cycle reports these gaps. Without brokers the offsets are still worth having.
        let gaps = &mut Gaps::default();
        let metadata = self.brokers.begin_poll(&self.filters.topics).await;
        let is_down = metadata.is_err();
        let mut topics = metadata.unwrap_or_default();
        let wanted = |topic: &TopicName, _, _: &_| only.is_none_or(|only| only.contains(topic));
        logs::read_offsets(&mut self.brokers, &mut topics, OffsetQuery::Start, wanted, gaps).await;

        let mut cycle = Cycle {
            started,
            shard,
            brokers: self.brokers.describe(),
            has_every_group: true,
            ..Cycle::default()
        };
        let is_at_most = |generation| cycle.oldest_generation().is_some_and(|oldest| oldest <= generation);
        let degraded = topics.iter().filter(|(_, topic)| topic.degraded && is_at_most(Generation::WhenEmpty));
        let degraded: Vec<TopicName> = degraded.map(|(name, _)| name.clone()).collect();
        let unconfigured =
            if is_at_most(Generation::V0_10_2) { self.overrides_due(&topics) } else { Vec::new() };
        let (filters, struck) = (self.filters.clone(), self.struck.clone());
        let ours = move |name: &GroupName| shard.has_group(name) || struck.contains(name);
        let (read, stored, overrides) = with_session(&self.settings, async move |session| {
            let groups = read_groups(session, &filters, ours).await?;
            let untold = if is_down { topic_names(session, &filters.topics).await? } else { degraded };
            Ok((
                groups,
                read_partitions(session, untold).await?,
                read_overrides(session, unconfigured).await?,
            ))
        })
        .await
        .map_err(|error| error.to_string())?;
        self.bad_nodes.inc_by(read.bad_nodes);
        if !overrides.is_empty() {
            let known = Arc::make_mut(&mut self.overrides);
            known.retain(|name, _| topics.contains_key(name));
            known.extend(overrides);
        }

        cycle.groups = read.groups;
        let consumed = cycle.consumed_topics();
        topics.retain(|name, _| consumed.contains(name));
        logs::read_offsets(&mut self.brokers, &mut topics, OffsetQuery::End, |_, _, _| true, gaps).await;
        if topics.values().flat_map(|topic| &topic.partitions).any(|partition| partition.end.is_err()) {
            self.brokers.change_informant();
        }
        (cycle.topics, cycle.finished) = (topics, self.clock.now());
        Ok(Reading {
            cycle: Arc::new(cycle),
            stored: Arc::new(stored),
            overrides: Arc::clone(&self.overrides),
        })
    }

    /// The new topics, and all of them once in a while.
    fn overrides_due(&mut self, topics: &Topics) -> Vec<TopicName> {
        let all = self.overrides_read.elapsed() >= self.config_interval;
        if all {
            self.overrides_read = Instant::now();
        }
        topics.keys().filter(|name| all || !self.overrides.contains_key(*name)).cloned().collect()
    }
}
