//! ZooKeeper's own ordered cycle. It runs beside Kafka's, which a slow ZooKeeper must not delay.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::IntCounter;
use tokio::task::JoinSet;

use super::gaps::Gaps;
use super::{logs, now};
use crate::kafka::wire::{Brokers, OffsetQuery};
use crate::model::{ClusterSettings, Cycle, Filters, RequestObserver, TopicName, ZookeeperSettings};
use crate::zookeeper::{read_groups, with_session};

type Outcome = Result<Arc<Cycle>, String>;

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
    brokers: Brokers,
    bad_nodes: IntCounter,
    /// The topics that had offsets last time. Log starts are read before we learn of new ones.
    topics: Option<BTreeSet<TopicName>>,
}

impl ZookeeperPoller {
    pub fn new(
        cluster: &ClusterSettings,
        observer: &Arc<dyn RequestObserver>,
        bad_nodes: IntCounter,
    ) -> Option<Self> {
        let reader = Reader {
            settings: cluster.zookeeper.clone()?,
            filters: cluster.filters.clone(),
            brokers: Brokers::new(cluster.kafka.clone(), Arc::clone(observer)),
            bad_nodes,
            topics: None,
        };
        Some(Self { idle: Some(reader), running: JoinSet::new(), latest: None, max_age: cluster.max_age })
    }

    /// Starts a cycle unless one is under way.
    pub async fn begin(&mut self) {
        self.collect(Duration::ZERO).await;
        if let Some(mut reader) = self.idle.take() {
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
        let cycle = self.read(known.as_ref()).await?;
        let topics = consumed_topics(&cycle);
        let missed_a_start = known.is_some_and(|known| !topics.is_subset(&known));
        let cycle = if missed_a_start { self.read(None).await? } else { cycle };
        self.topics = Some(topics);
        Ok(Arc::new(cycle))
    }

    /// Reads the starts of `only`, or of all topics; then ZooKeeper; then the ends.
    async fn read(&mut self, only: Option<&BTreeSet<TopicName>>) -> Result<Cycle, String> {
        let started = now();
        // Kafka's own cycle reports these gaps. Without brokers the offsets are still worth having.
        let gaps = &mut Gaps::default();
        let mut topics = self.brokers.begin_poll(&self.filters.topics).await.unwrap_or_default();
        let wanted = |topic: &TopicName, _, _: &_| only.is_none_or(|only| only.contains(topic));
        logs::read_offsets(&mut self.brokers, &mut topics, OffsetQuery::Start, wanted, gaps).await;

        let filters = self.filters.clone();
        let read =
            with_session(&self.settings, async move |session| read_groups(session, &filters).await).await?;
        self.bad_nodes.inc_by(read.bad_nodes);

        let mut cycle = Cycle { started, groups: read.groups, has_every_group: true, ..Cycle::default() };
        let consumed = consumed_topics(&cycle);
        topics.retain(|name, _| consumed.contains(name));
        logs::read_offsets(&mut self.brokers, &mut topics, OffsetQuery::End, |_, _, _| true, gaps).await;
        if topics.values().flat_map(|topic| &topic.partitions).any(|partition| partition.end.is_err()) {
            self.brokers.change_informant();
        }
        cycle.topics = topics;
        cycle.brokers = self.brokers.describe();
        cycle.finished = now();
        Ok(cycle)
    }
}

pub(super) fn consumed_topics(cycle: &Cycle) -> BTreeSet<TopicName> {
    cycle
        .groups
        .values()
        .flat_map(|group| group.commits.iter().flat_map(|commits| commits.keys()))
        .cloned()
        .collect()
}
