//! The assessment: a snapshot and the memory in, a report out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::expiry::{Expirer, Tailed, unless_outlived};
use super::observe;
use super::retention::Position;
use crate::model::{
    Commit, CommitMemory, Commits, Cycle, Expiry, Group, GroupKey, GroupMemory, GroupName, GroupReport,
    GroupStatus, Known, Ledger, Memory, PartitionReport, PositionMemory, PositionReport, Report, Rule,
    Snapshot, Span, Spelled, Storage, Timestamp, TopicMemory, TopicName, Unknown,
};

/// Kafka's default, for brokers that do not tell theirs. It decides no deadline.
const DEFAULT_SWEEP_INTERVAL: Span = Span::minutes(10);

#[derive(Clone, Debug)]
pub struct Settings {
    pub interval: Span,
    pub max_lookups: usize,
    /// Stands in where a broker does not tell its offset retention.
    pub offsets_retention: Option<Span>,
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub snapshot: &'a Snapshot,
    pub ledger: Option<&'a Ledger>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

pub fn assess(inputs: Inputs<'_>, memory: &mut Memory) -> Report {
    let mut groups = Vec::new();
    let mut known = std::mem::take(&mut memory.groups);
    for &storage in Storage::ALL {
        let Some(cycle) = inputs.snapshot.cycle(storage) else { continue };
        let listed_at = memory.listed_at.get(&storage).copied();
        for (name, group) in &cycle.groups {
            let key = GroupKey { name: name.clone(), storage };
            let assessor =
                GroupAssessor::new(inputs, cycle, (name, group), &memory.logs, known.get(&key), listed_at);
            let (report, after) = assessor.assess(key.clone());
            known.remove(&key);
            memory.groups.insert(key, after);
            groups.push(report);
        }
        known.retain(|key, _| key.storage != storage);
        if cycle.has_every_group {
            memory.listed_at.insert(storage, cycle.started);
        }
    }
    // Their store could not be read, but their deadlines run on.
    for (key, group) in known {
        let topics = last_known(&group, Unknown::Unreachable);
        groups.push(GroupReport { key: key.clone(), status: None, offsets_retention: None, topics });
        memory.groups.insert(key, group);
    }
    groups.sort_by(|a, b| a.key.cmp(&b.key));
    Report {
        cluster: inputs.snapshot.kafka.clone(),
        configs: Arc::clone(&inputs.snapshot.configs),
        groups,
        ..Report::default()
    }
}

fn last_known(group: &GroupMemory, reason: Unknown) -> Vec<PositionReport> {
    let partition = |known: &CommitMemory| {
        PartitionReport::unreadable(known.commit.partition, reason, known.expiry.last_known())
    };
    let position = |(topic, known): (&TopicName, &PositionMemory)| PositionReport {
        topic: topic.clone(),
        partitions: known.commits.iter().map(partition).collect(),
        uncommitted: None,
        owned: None,
        last_commit: None,
    };
    group.topics.iter().filter(|(_, known)| !known.commits.is_empty()).map(position).collect()
}

struct GroupAssessor<'a> {
    inputs: Inputs<'a>,
    logs: &'a BTreeMap<TopicName, TopicMemory>,
    known: Option<&'a GroupMemory>,
    unseen_until: Option<Timestamp>,
    sweep_interval: Span,
    expirer: Expirer<'a>,
}

impl<'a> GroupAssessor<'a> {
    fn new(
        inputs: Inputs<'a>,
        cycle: &'a Cycle,
        (name, group): (&GroupName, &'a Group),
        logs: &'a BTreeMap<TopicName, TopicMemory>,
        known: Option<&'a GroupMemory>,
        listed_at: Option<Timestamp>,
    ) -> Self {
        let config =
            group.coordinator.ok_or(Unknown::NoCoordinator).and_then(|id| inputs.snapshot.configs.broker(id));
        let by_hand = inputs.settings.offsets_retention.filter(|_| group.coordinator.is_some());
        let expirer = Expirer {
            group,
            cycle,
            generation: group.coordinator.and_then(|id| cycle.brokers.get(&id)?.generation),
            retention: config
                .and_then(|config| config.offsets_retention)
                .or_else(|reason| by_hand.map(Some).ok_or(reason)),
            tailed: group.coordinator.and(inputs.ledger).and_then(|ledger| Tailed::find(ledger, cycle, name)),
            active: observe::activity(known, group, cycle, listed_at),
        };
        let sweep_interval =
            config.ok().and_then(|config| config.sweep_interval).unwrap_or(DEFAULT_SWEEP_INTERVAL);
        Self {
            inputs,
            logs,
            known,
            unseen_until: observe::unseen_until(known, listed_at),
            sweep_interval,
            expirer,
        }
    }

    fn assess(&self, key: GroupKey) -> (GroupReport, GroupMemory) {
        let Expirer { group, cycle, active, retention, .. } = self.expirer;
        let (topics, memory) = match &group.commits {
            Ok(commits) => {
                let (topics, known) = self.positions(commits);
                (topics, GroupMemory { read_at: Some(cycle.started), active, topics: known })
            }
            Err(reason) => {
                let memory = GroupMemory { active, ..self.known.cloned().unwrap_or_default() };
                (last_known(&memory, *reason), memory)
            }
        };
        let status = group.membership.as_ref().ok().map(|membership| GroupStatus {
            state: Arc::clone(&membership.state),
            protocol: group.protocol.clone(),
            coordinator: group.coordinator,
            members: membership.members,
        });
        (GroupReport { key, status, offsets_retention: retention.ok().flatten(), topics }, memory)
    }

    /// Every topic that has a commit, and every one that members read without having one yet.
    fn positions(&self, commits: &Commits) -> (Vec<PositionReport>, BTreeMap<TopicName, PositionMemory>) {
        let membership = self.expirer.group.membership.iter();
        let read = membership.flat_map(|found| found.subscribed.iter().flatten().chain(found.owners.keys()));
        let watched =
            |topic: &&TopicName| self.expirer.cycle.topics.get(*topic).is_some_and(|topic| topic.selected);
        let topics: BTreeSet<&TopicName> = commits.keys().chain(read.filter(watched)).collect();
        let recorded = self.expirer.recorded_subscription();
        let position = |topic: &TopicName| {
            let commits = commits.get(topic).map_or(&[][..], Vec::as_slice);
            let memory = self.remember(topic, commits, self.expirer.rule(topic, recorded.as_ref()));
            (self.report(topic, &memory), (topic.clone(), memory))
        };
        topics.into_iter().map(position).unzip()
    }

    fn remember(&self, topic: &str, commits: &[Commit], rule: Option<Rule>) -> PositionMemory {
        let Expirer { cycle, tailed, .. } = self.expirer;
        let before = self.known.and_then(|group| group.topics.get(topic));
        let read_at = self.known.and_then(|group| group.read_at);
        let running_since = before.and_then(|before| before.expiring_since).unwrap_or(cycle.finished);
        let remember = |commit: &Commit| {
            let before = before.and_then(|before| before.commit(commit.partition));
            let moved = observe::movement(before, commit, read_at, self.unseen_until, cycle);
            let mut expiry = match (rule, before) {
                (Some(rule), _) => self.expirer.deadline(rule, topic, commit, moved),
                (None, Some(before)) if before.moved == moved => before.expiry.last_known(),
                (None, _) => Expiry::unknown(Rule::None),
            };
            if !tailed.is_some_and(|tailed| tailed.is_current) {
                expiry = unless_outlived(expiry, running_since, self.sweep_interval, self.inputs.now);
            }
            CommitMemory { commit: *commit, moved, expiry }
        };
        PositionMemory {
            commits: commits.iter().map(remember).collect(),
            expiring_since: (rule != Some(Rule::None)).then_some(running_since),
        }
    }

    fn report(&self, topic: &TopicName, memory: &PositionMemory) -> PositionReport {
        let Inputs { snapshot, settings, now, .. } = self.inputs;
        let Expirer { group, cycle, tailed, .. } = self.expirer;
        // ZooKeeper's cycle has no topics while Kafka is unreachable.
        let missing = if snapshot.kafka.is_some() { Unknown::NoTopic } else { Unknown::Unreachable };
        let partitions = cycle.topics.get(topic).map(|topic| &topic.partitions);
        let logs = self.logs.get(topic);
        let config = snapshot.configs.topic(topic);
        let owners = group.membership.as_ref().ok().map(|found| found.owners.get(topic));
        let report = |known: &CommitMemory| {
            let id = known.commit.partition;
            let partition: Known<_> = partitions.and_then(|all| all.get(id.index())).ok_or(missing);
            let position = Position {
                commit: known.commit.offset,
                start: partition.and_then(|partition| partition.start),
                end: partition.and_then(|partition| partition.end),
                log: logs.and_then(|logs| logs.partitions.get(id.index())),
                config,
            };
            let sized = snapshot.kafka.as_deref().ok_or(missing).and_then(|kafka| kafka.partition(topic, id));
            PartitionReport {
                partition: id,
                commit: Ok(position.commit),
                start: position.start,
                end: position.end,
                time_lag: position.time_lag(now, settings.interval),
                time_headroom: position.time_headroom(now),
                size_headroom: position.size_headroom(sized),
                expiry: known.expiry,
            }
        };
        let committed = |count: usize| {
            memory.commits.iter().filter(|known| known.commit.partition.index() < count).count()
        };
        let commit_time = |known: &CommitMemory| {
            tailed
                .filter(|tailed| tailed.is_current)?
                .record(topic, &known.commit, cycle)
                .map(|record| record.committed_at)
        };
        PositionReport {
            topic: topic.clone(),
            partitions: memory.commits.iter().map(report).collect(),
            uncommitted: partitions.map(|all| all.len() - committed(all.len())),
            owned: owners.map(|owners| owners.map_or(0, BTreeMap::len)),
            last_commit: memory
                .commits
                .iter()
                .map(commit_time)
                .try_fold(None, |newest, at| Some(newest.max(Some(at?))))
                .flatten(),
        }
    }
}
