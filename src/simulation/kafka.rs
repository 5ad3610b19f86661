//! A cluster, and its answers to the exporter's questions.

use std::sync::Arc;

use super::coordinator::{Coordinator, GROUPS, GroupType, Place, TOPICS};
use super::log::{Limits, Log};
use crate::domain::address::Address;
use crate::domain::configs::{BrokerConfig, Configs, TopicConfig};
use crate::domain::names::{OFFSETS_TOPIC, TopicPartition};
use crate::domain::snapshot::{
    Broker, Commit, Commits, Cycle, Generation, Group, Membership, Partition, Protocol, Topic,
};
use crate::domain::units::{BrokerId, ByteCount, Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::Followed;

pub const START: Timestamp = Timestamp(1_800_000_000_000);
const BROKER: BrokerId = BrokerId(0);

#[derive(Clone, Debug)]
pub struct TopicState {
    /// It counts the topic's recreations.
    pub incarnation: u128,
    pub limits: Limits,
    pub logs: Vec<Log>,
    /// An ACL hides it until then.
    pub hidden_until: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Kafka {
    pub now: Timestamp,
    pub topics: Vec<TopicState>,
    pub coordinator: Coordinator,
    pub sweep_interval: Span,
}

impl Kafka {
    pub fn new(coordinator: Coordinator, sweep_interval: Span) -> Self {
        Self { now: START, topics: Vec::new(), coordinator, sweep_interval }
    }

    pub fn create_topic(&mut self, partitions: usize, limits: Limits) {
        self.topics.push(TopicState {
            incarnation: 1,
            limits,
            logs: vec![Log::default(); partitions],
            hidden_until: START,
        });
    }

    pub fn recreate(&mut self, topic: usize) {
        self.topics[topic].incarnation += 1;
        self.topics[topic].logs.fill(Log::default());
        (0..GROUPS.len())
            .for_each(|group| _ = self.coordinator.delete(group, |place| place.0 == topic, self.now));
    }

    pub fn log(&self, (topic, partition): Place) -> &Log {
        &self.topics[topic].logs[partition]
    }

    pub fn log_mut(&mut self, (topic, partition): Place) -> &mut Log {
        &mut self.topics[topic].logs[partition]
    }

    pub fn places(&self, topics: &[usize]) -> Vec<Place> {
        topics
            .iter()
            .flat_map(|topic| (0..self.topics[*topic].logs.len()).map(|partition| (*topic, partition)))
            .collect()
    }

    pub fn is_online(&self, place: Place) -> bool {
        self.log(place).offline_until <= self.now
    }

    pub fn is_hidden(&self, topic: usize) -> bool {
        self.topics[topic].hidden_until > self.now
    }

    /// Metadata tells leader epochs from 2.4.
    pub fn has_epochs(&self) -> bool {
        self.coordinator.generation >= Generation::Unsubscribed
    }

    pub fn has_topic_ids(&self) -> bool {
        self.coordinator.generation == Generation::Current
    }

    /// Which topic, which leader and epoch.
    fn identity(&self, place: Place) -> (Option<uuid::Uuid>, Option<BrokerId>, Option<Epoch>) {
        let epoch = self.log(place).epoch();
        (
            self.has_topic_ids().then(|| uuid::Uuid::from_u128(self.topics[place.0].incarnation)),
            self.is_online(place).then_some(BrokerId(epoch % 3)),
            self.has_epochs().then_some(Epoch(epoch)),
        )
    }

    /// The log, unless the leader that the cycle knows has lost it since.
    pub fn ask(&self, cycle: &Cycle, at: &TopicPartition) -> Known<&Log> {
        let place = (
            TOPICS.iter().position(|name| **name == *at.topic).ok_or(Unknown::NoTopic)?,
            at.partition.index(),
        );
        let known = cycle.partition(&at.topic, at.partition)?;
        let (id, leader, epoch) = self.identity(place);
        match (cycle.topics[&at.topic].id, known.leader, known.epoch) == (id, leader, epoch)
            && leader.is_some()
        {
            _ if self.is_hidden(place.0) => Err(Unknown::Denied),
            true => Ok(self.log(place)),
            false => Err(Unknown::NoLeader),
        }
    }

    /// The first part of a poll: the metadata and the log starts.
    pub fn begin_cycle(&self, followed: &Followed) -> Cycle {
        let broker = Broker {
            address: Address { host: "kafka".into(), port: 9092 },
            generation: Some(self.coordinator.generation),
            caps_min_isr: false,
        };
        let mut cycle = Cycle {
            started: self.now,
            brokers: [(BROKER, broker)].into(),
            has_every_group: true,
            ..Cycle::default()
        };
        for (index, topic) in self.topics.iter().enumerate() {
            let partition = |place: Place| {
                let (_, leader, epoch) = self.identity(place);
                let start = leader.map(|_| Offset(self.log(place).start)).ok_or(Unknown::NoLeader);
                Partition {
                    replicas: (0..3).map(BrokerId).collect(),
                    isr: leader.into_iter().collect(),
                    start,
                    ..Partition::unread(leader, epoch)
                }
            };
            if self.is_hidden(index) {
                cycle
                    .hidden
                    .extend(followed.topics.get(TOPICS[index]).map(|name| (name.clone(), Unknown::Denied)));
            } else {
                let partitions = (0..topic.logs.len()).map(|id| partition((index, id))).collect();
                cycle.topics.insert(
                    TOPICS[index].into(),
                    Topic { id: self.identity((index, 0)).0, selected: true, partitions, ..Topic::default() },
                );
            }
        }
        cycle
    }

    pub fn read_groups(&self, cycle: &mut Cycle) {
        for (name, state) in GROUPS.iter().zip(&self.coordinator.groups) {
            let mut membership =
                if state.member.is_some() { Membership::new("Stable", 1) } else { Membership::empty() };
            membership.subscribe(state.member.iter().flatten().map(|topic| TOPICS[*topic]));
            let mut commits = Commits::new();
            for (&(topic, partition), stored) in
                state.commits.iter().filter(|(place, _)| !self.is_hidden(place.0))
            {
                let commit = Commit {
                    partition: PartitionId::from_index(partition),
                    offset: Offset(stored.offset),
                    epoch: stored.epoch.map(Epoch),
                };
                commits.entry(TOPICS[topic].into()).or_default().push(commit);
            }
            let protocol = match state.kind {
                GroupType::Typeless if state.commits.is_empty() => continue,
                GroupType::Typeless => Protocol::Assign,
                GroupType::Classic => Protocol::Classic,
                GroupType::Modern => Protocol::Consumer,
            };
            cycle.groups.insert(
                (*name).into(),
                Group {
                    coordinator: Some(BROKER),
                    protocol,
                    membership: Ok(membership),
                    commits: Ok(commits),
                },
            );
        }
    }

    /// The last part of a poll: the log ends.
    pub fn finish_cycle(&self, cycle: &mut Cycle) {
        let places: Vec<TopicPartition> = cycle
            .topics
            .iter()
            .flat_map(|(name, topic)| topic.numbered().map(|(id, _)| TopicPartition::new(name, id)))
            .collect();
        for at in places {
            let log = self.ask(cycle, &at);
            let partition = &mut cycle.topics.get_mut(&at.topic).unwrap().partitions[at.partition.index()];
            (partition.end, partition.size) =
                (log.map(|log| Offset(log.end)), log.map(Log::bytes).map(ByteCount));
            partition.stable = partition.end;
        }
        let (start, end) = (Ok(Offset(0)), Ok(Offset(self.coordinator.written.len() as i64)));
        let partition = Partition { start, end, stable: end, ..Partition::unread(Some(BROKER), None) };
        cycle.topics.insert(OFFSETS_TOPIC.into(), Topic { partitions: vec![partition], ..Topic::default() });
        cycle.finished = self.now;
    }

    pub fn configs(&self) -> Arc<Configs> {
        let config = |limits: Limits| TopicConfig {
            retention_time: Ok(limits.retention),
            retention_bytes: Ok(limits.bytes),
            compacted: limits.is_compacted,
            tombstone_retention: Ok(limits.is_compacted.then_some(Span::hours(24))),
            tiered: false,
            min_isr: None,
            deletes: !limits.is_compacted,
            unclean_election: false,
            segment_bytes: None,
        };
        let broker = BrokerConfig {
            offsets_retention: Ok(Some(self.coordinator.retention)),
            sweep_interval: Some(self.sweep_interval),
            cleaner_off: false,
        };
        Arc::new(Configs {
            topics: TOPICS
                .iter()
                .zip(&self.topics)
                .map(|(name, topic)| ((*name).into(), Ok(config(topic.limits))))
                .collect(),
            brokers: [(BROKER, Ok(broker))].into(),
        })
    }
}
