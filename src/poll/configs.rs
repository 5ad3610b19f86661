//! Topic and broker settings. They change seldom, so they are read less often than the rest.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use uuid::Uuid;

use super::gaps::{Gaps, or_absent};
use crate::domain::absent::{Absent, Offering};
use crate::domain::configs::Configs;
use crate::domain::names::TopicName;
use crate::domain::snapshot::Topics;
use crate::domain::units::BrokerId;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::wire::{Brokers, DescribeBroker, DescribeTopics};

pub struct ConfigCache {
    configs: Arc<Configs>,
    interval: Duration,
    absent: Absent,
    /// A topic with another id is a new topic, with settings of its own.
    topics_read: BTreeMap<TopicName, (Instant, Option<Uuid>)>,
    brokers_read: BTreeMap<BrokerId, Instant>,
}

impl ConfigCache {
    pub fn new(interval: Duration, absent: Absent) -> Self {
        Self {
            configs: Arc::default(),
            interval,
            absent,
            topics_read: BTreeMap::new(),
            brokers_read: BTreeMap::new(),
        }
    }

    pub fn configs(&self) -> Arc<Configs> {
        Arc::clone(&self.configs)
    }

    /// Reads what is new or due. What fails is due again at the next poll.
    pub async fn refresh(&mut self, brokers: &mut Brokers, topics: &Topics, gaps: &mut Gaps) {
        self.refresh_brokers(brokers, gaps).await;
        self.refresh_topics(brokers, topics, gaps).await;
        let of_brokers = or_absent("DescribeConfigs on the cluster", Offering::BrokerConfigs);
        let of_topics = or_absent("DescribeConfigs on the topic", Offering::TopicConfigs);
        for (id, config) in &self.configs.brokers {
            if let Err(reason) = config {
                gaps.note(*reason, &of_brokers, || format!("the settings of broker {id}"));
            }
        }
        for (name, config) in &self.configs.topics {
            if let (Err(reason), Some(true)) = (config, topics.get(name).map(|topic| topic.selected)) {
                gaps.note(*reason, &of_topics, || format!("the settings of topic {name:?}"));
            }
        }
    }

    async fn refresh_brokers(&mut self, brokers: &mut Brokers, gaps: &mut Gaps) {
        if self.absent.contains(&Offering::BrokerConfigs) {
            if !self.configs.brokers.keys().copied().eq(brokers.ids()) {
                Arc::make_mut(&mut self.configs).brokers =
                    brokers.ids().map(|id| (id, Err(Unknown::Unsupported))).collect();
            }
            return;
        }
        // A broker that left or failed may come back with other static settings.
        let healthy: Vec<BrokerId> = brokers.healthy().collect();
        self.brokers_read.retain(|id, read| healthy.contains(id) && read.elapsed() < self.interval);
        let ids: Vec<BrokerId> = brokers.ids().collect();
        let due = ids.iter().filter(|id| !self.brokers_read.contains_key(id));
        let answers = brokers.ask_each(due.map(|id| (*id, DescribeBroker(*id))).collect::<Vec<_>>()).await;
        if answers.is_empty() && self.configs.brokers.len() == ids.len() {
            return;
        }
        let known = &mut Arc::make_mut(&mut self.configs).brokers;
        known.retain(|id, _| ids.contains(id));
        for (id, question, answer) in answers {
            if update(known, id, gaps.answer(id, &question, answer).and_then(|config| config)) {
                self.brokers_read.insert(id, Instant::now());
            }
        }
    }

    async fn refresh_topics(&mut self, brokers: &mut Brokers, topics: &Topics, gaps: &mut Gaps) {
        if self.absent.contains(&Offering::TopicConfigs) {
            if !self.configs.topics.keys().eq(topics.keys()) {
                let unknown = topics.keys().map(|name| (name.clone(), Err(Unknown::Unsupported)));
                Arc::make_mut(&mut self.configs).topics = unknown.collect();
            }
            return;
        }
        let replaced =
            |name: &TopicName, id: &Option<Uuid>| topics.get(name).is_none_or(|topic| topic.id != *id);
        if self.configs.topics.keys().any(|name| !topics.contains_key(name))
            || self.topics_read.iter().any(|(name, (_, id))| replaced(name, id))
        {
            self.topics_read.retain(|name, (_, id)| !replaced(name, id));
            Arc::make_mut(&mut self.configs).topics.retain(|name, _| self.topics_read.contains_key(name));
        }

        let is_due = |name: &&TopicName| {
            self.topics_read.get(*name).is_none_or(|(read, _)| read.elapsed() >= self.interval)
        };
        let due: Vec<TopicName> = topics.keys().filter(is_due).cloned().collect();
        // Any broker can answer, so they share the work.
        let healthy: Vec<BrokerId> = brokers.healthy().collect();
        let shares = due.chunks(due.len().div_ceil(healthy.len().max(1)).max(1));
        let questions: Vec<_> =
            healthy.into_iter().zip(shares.map(|share| DescribeTopics(share.to_vec()))).collect();
        for (broker, question, answer) in brokers.ask_each(questions).await {
            let answers = gaps.answer(broker, &question, answer);
            let known = &mut Arc::make_mut(&mut self.configs).topics;
            for name in question.0 {
                let config = answers
                    .as_ref()
                    .map_err(|reason| *reason)
                    .and_then(|all| *all.get(&name).ok_or(Unknown::BrokerError)?);
                if update(known, name.clone(), config) {
                    let id = topics.get(&name).and_then(|topic| topic.id);
                    self.topics_read.insert(name, (Instant::now(), id));
                }
            }
        }
    }
}

/// Stores an answer, and says whether it is final. A passing failure leaves the old value.
fn update<K: Ord, V>(known: &mut BTreeMap<K, Known<V>>, key: K, answer: Known<V>) -> bool {
    let is_final = matches!(answer, Ok(_) | Err(Unknown::Denied | Unknown::Unsupported));
    if is_final || !known.get(&key).is_some_and(Result::is_ok) {
        known.insert(key, answer);
    }
    is_final
}
