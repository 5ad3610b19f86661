//! Follows each group from poll to poll: its commits, their deadlines, its progress and incidents.

use std::collections::{BTreeMap, BTreeSet};

use super::detect::Detector;
use super::divergence::{Evidence, Verdict};
use super::expiry::{Expirer, Tailed, unless_outlived};
use super::follow_up::unchecked_from;
use super::progress::Activity;
use super::{Inputs, incidents, range};
use crate::domain::expiry::{Expiry, Rule};
use crate::domain::incident::Event;
use crate::domain::names::{GroupKey, GroupName, OFFSETS_TOPIC, Storage, TopicName, TopicPartition};
use crate::domain::policy::Policy;
use crate::domain::snapshot::{Commit, Commits, Cycle, Group, Membership, Protocol};
use crate::domain::spelled::Spelled;
use crate::domain::units::{BrokerId, Epoch, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::store::memory::{
    CommitMemory, Divergence, GroupIncidents, GroupMemory, Memory, Observed, PositionMemory, TopicMemory,
};

/// Kafka's default, for brokers that do not tell theirs. It decides no deadline.
const DEFAULT_SWEEP_INTERVAL: Span = Span::minutes(10);

pub fn observe(inputs: Inputs<'_>, memory: &mut Memory, events: &mut Vec<Event>) {
    let gone = Group {
        coordinator: None,
        protocol: Protocol::Assign,
        membership: Ok(Membership::empty()),
        commits: Ok(Commits::new()),
    };
    for &storage in Storage::ALL {
        let Some(cycle) = inputs.snapshot.cycle(storage) else { continue };
        let listed_at = memory.listed_at.get(&storage).copied();
        let remembered =
            memory.groups.keys().chain(memory.incidents.keys()).filter(|key| key.storage == storage);
        let names: BTreeSet<GroupName> =
            cycle.groups.keys().chain(remembered.map(|key| &key.name)).cloned().collect();
        for name in names {
            let key = GroupKey { name, storage };
            let (found, known) = (cycle.groups.get(&key.name), memory.groups.remove(&key));
            let mut incidents = memory.incidents.remove(&key).unwrap_or_default();
            if !cycle.shard.has_group(&key.name) {
                continue;
            }
            let observer = Observer::new(
                inputs,
                cycle,
                &key,
                found.unwrap_or(&gone),
                known.as_ref(),
                listed_at,
                &memory.logs,
            );
            let after = observer.observe(&mut incidents, events);
            if found.is_some() || !after.topics.is_empty() {
                memory.groups.insert(key.clone(), after);
            }
            if !incidents.is_empty() {
                memory.incidents.insert(key, incidents);
            }
        }
        if cycle.has_every_group {
            memory.listed_at.insert(storage, cycle.started);
        }
    }
}

/// What still holds of `before` for `commit`. If it has moved, it did so after `unchanged_at`.
pub fn carry_over(
    before: Option<&CommitMemory>,
    commit: &Commit,
    unchanged_at: Option<Timestamp>,
    now: Timestamp,
) -> CommitMemory {
    let mut known = match before {
        Some(before) if before.commit.offset == commit.offset => CommitMemory { commit: *commit, ..*before },
        _ => CommitMemory::new(*commit, unchanged_at.map_or(Observed::Before(now), Observed::After), now),
    };
    if before.is_some_and(|before| {
        before.divergence == Divergence::StaleEpoch && before.commit.epoch == commit.epoch
    }) {
        known.divergence = Divergence::StaleEpoch;
    }
    known
}

impl TopicMemory {
    /// Whether the commit was made on an earlier topic of this name.
    pub(super) fn replaced(&self, known: &CommitMemory) -> bool {
        self.recreated_at.is_some_and(|at| known.first_seen <= at)
    }
}

struct Observer<'a> {
    inputs: Inputs<'a>,
    key: &'a GroupKey,
    logs: &'a BTreeMap<TopicName, TopicMemory>,
    known: Option<&'a GroupMemory>,
    /// A commit that we have not seen before was made after this time.
    unseen_until: Option<Timestamp>,
    sweep_interval: Span,
    stall_after: Span,
    expirer: Expirer<'a>,
}

impl<'a> Observer<'a> {
    fn new(
        inputs: Inputs<'a>,
        cycle: &'a Cycle,
        key: &'a GroupKey,
        group: &'a Group,
        known: Option<&'a GroupMemory>,
        listed_at: Option<Timestamp>,
        logs: &'a BTreeMap<TopicName, TopicMemory>,
    ) -> Self {
        let config =
            group.coordinator.ok_or(Unknown::NoCoordinator).and_then(|id| inputs.snapshot.configs.broker(id));
        let by_hand = inputs.settings.offsets_retention.filter(|_| group.coordinator.is_some());
        let was_active = known.and_then(|known| known.active);
        let expirer = Expirer {
            group,
            cycle,
            generation: group.coordinator.and_then(|id| cycle.brokers.get(&id)?.generation),
            retention: config
                .and_then(|config| config.offsets_retention)
                .or_else(|reason| by_hand.map(Some).ok_or(reason)),
            tailed: group
                .coordinator
                .and(inputs.ledger)
                .and_then(|ledger| Tailed::find(ledger, cycle, &key.name)),
            active: match &group.membership {
                Ok(membership) if membership.members > 0 => Some(Observed::After(cycle.started)),
                Ok(_) if known.is_none() && listed_at.is_some() => listed_at.map(Observed::After),
                Ok(_) => was_active.or(Some(Observed::Before(cycle.finished))),
                Err(_) => was_active,
            },
        };
        Self {
            inputs,
            key,
            logs,
            known,
            // Without a full listing, an old commit may merely have come into view.
            unseen_until: known.map_or(listed_at, |group| listed_at.and(group.read_at)),
            sweep_interval: config
                .ok()
                .and_then(|config| config.sweep_interval)
                .unwrap_or(DEFAULT_SWEEP_INTERVAL),
            stall_after: Policy::of(&key.name, &inputs.settings.policies).stall_after,
            expirer,
        }
    }

    fn observe(&self, incidents: &mut GroupIncidents, events: &mut Vec<Event>) -> GroupMemory {
        let Expirer { group, cycle, active, retention, tailed, .. } = self.expirer;
        let coordinator = self.coordinator().or(self.known.and_then(|known| known.coordinator));
        let commits = match &group.commits {
            Ok(commits) if !self.is_unsettled(commits, coordinator) => commits,
            Ok(_) => return GroupMemory { coordinator, ..self.unread() },
            Err(_) => return self.unread(),
        };
        let mut activity = Activity::new(group, self.known, active, self.stall_after, self.inputs);
        if self.known.is_some_and(|known| known.coordinator != coordinator) {
            activity.disturbed_at = Some(self.inputs.now);
        }
        let mut topics = self.positions(commits, &activity);

        let remembered = self.known.iter().flat_map(|known| known.topics.keys());
        let names: BTreeSet<TopicName> =
            topics.keys().chain(remembered).chain(incidents.keys()).cloned().collect();
        for topic in names {
            let mut of_topic = incidents.remove(&topic).unwrap_or_default();
            let detector = Detector::new(
                self.inputs,
                cycle,
                (self.key, &topic),
                self.known,
                &activity,
                self.logs.get(&topic),
            );
            let found = detector.detect(topics.get_mut(&topic), &of_topic, events);
            incidents::update(&mut of_topic, found, &detector, topics.get(&topic), events);
            if !of_topic.is_empty() {
                incidents.insert(topic, of_topic);
            }
        }
        GroupMemory {
            read_at: Some(cycle.started),
            assessed_at: Some(self.inputs.now),
            coordinator,
            retention: retention.ok().flatten(),
            active,
            running_since: activity.running_since,
            members: group.membership.as_ref().ok().map(|found| found.members),
            disturbed_at: activity.disturbed_at,
            commits_seen: tailed.map(|tailed| tailed.group.commits_seen),
            topics,
        }
    }

    /// What is left of a group whose commits could not be had.
    fn unread(&self) -> GroupMemory {
        let known = self.known.cloned().unwrap_or_default();
        GroupMemory { active: self.expirer.active, disturbed_at: Some(self.inputs.now), ..known }
    }

    fn coordinator(&self) -> Option<(BrokerId, Option<Epoch>)> {
        let topic =
            self.expirer.cycle.topics.get(OFFSETS_TOPIC).filter(|_| self.key.storage == Storage::Kafka)?;
        let partition =
            topic.partitions.get(self.key.name.offsets_partition(topic.partitions.len())?.index())?;
        Some((partition.leader?, partition.epoch))
    }

    /// A coordinator that has just taken over may answer from an unfinished load. If its answer
    /// would be bad news, it has to give it twice.
    fn is_unsettled(&self, commits: &Commits, coordinator: Option<(BrokerId, Option<Epoch>)>) -> bool {
        let Some(known) = self.known.filter(|known| known.coordinator != coordinator) else {
            return false;
        };
        known.topics.iter().any(|(topic, position)| {
            let now = commits.get(topic).map_or(&[][..], Vec::as_slice);
            position.commits.iter().any(|before| {
                let found = now.binary_search_by_key(&before.commit.partition, |commit| commit.partition);
                found.map_or(true, |at| now[at].offset < before.commit.offset)
            })
        })
    }

    /// Every topic that has a commit, and every one that members read without having one yet.
    fn positions(&self, commits: &Commits, activity: &Activity) -> BTreeMap<TopicName, PositionMemory> {
        let Expirer { group, cycle, tailed, .. } = self.expirer;
        let read = group
            .membership
            .iter()
            .flat_map(|found| found.subscribed.iter().flatten().chain(found.owners.keys()));
        let watched = |topic: &&TopicName| cycle.topics.get(*topic).is_some_and(|topic| topic.selected);
        let topics: BTreeSet<&TopicName> = commits.keys().chain(read.filter(watched)).collect();
        let recorded = self.expirer.recorded_subscription();
        let position = |topic: &TopicName| {
            let before = self.known.and_then(|group| group.topics.get(topic));
            let commits = commits.get(topic).map_or(&[][..], Vec::as_slice);
            let rule = self.expirer.rule(topic, recorded.as_ref());
            let expiring_since = before.and_then(|before| before.expiring_since).unwrap_or(cycle.finished);
            let commit_time = |commit| {
                tailed
                    .filter(|tailed| tailed.is_current)?
                    .record(topic, commit, cycle)
                    .map(|record| record.committed_at)
            };
            let mut position = PositionMemory {
                commits: self.follow(topic, commits, before),
                expiring_since: (rule != Some(Rule::None)).then_some(expiring_since),
                unsubscribed: match &group.membership {
                    Ok(Membership { members: 0, .. }) => false,
                    Ok(Membership { subscribed: Some(topics), .. }) => !topics.contains(topic),
                    // A rebalancing group shows no subscriptions.
                    _ => before.is_some_and(|before| before.unsubscribed),
                },
                last_commit: commits
                    .iter()
                    .map(commit_time)
                    .try_fold(None, |newest, at| Some(newest.max(Some(at?))))
                    .flatten(),
                doubtful_rewinds: Vec::new(),
                trend: before.map(|before| before.trend.clone()).unwrap_or_default(),
                progress: None,
            };
            position
                .commits
                .iter_mut()
                .for_each(|known| self.set_deadlines(known, topic, rule, expiring_since));
            position.progress =
                cycle.topics.get(topic).and_then(|topic| activity.progress(&mut position, topic));
            (topic.clone(), position)
        };
        topics.into_iter().map(position).collect()
    }

    /// Carries each commit's memory over, and adds this poll's findings about its place in the log.
    fn follow(
        &self,
        topic: &TopicName,
        commits: &[Commit],
        position: Option<&PositionMemory>,
    ) -> Vec<CommitMemory> {
        let Inputs { findings, now, .. } = self.inputs;
        let (partitions, logs) =
            (self.expirer.cycle.topics.get(topic).map(|topic| &topic.partitions), self.logs.get(topic));
        let follow = |commit: &Commit| {
            let before = position.and_then(|position| position.commit(commit.partition));
            let unchanged_at =
                if before.is_some() { self.known.and_then(|group| group.read_at) } else { self.unseen_until };
            let mut known = carry_over(before, commit, unchanged_at, now);
            let Some(partition) = partitions.and_then(|all| all.get(commit.partition.index())) else {
                return known;
            };
            let log = logs.and_then(|logs| logs.partitions.get(commit.partition.index()));
            if logs.is_some_and(|logs| logs.replaced(&known)) {
                (known.unread, known.divergence) = (None, Divergence::None);
            } else if let Verdict::Is(divergence) =
                (Evidence { topic, partition, log, findings })
                    .judge(&known, before, || self.expirer.tailed?.commit_time(topic, commit))
            {
                known.divergence = divergence;
            }
            if log.is_some_and(|log| log.cut_since(self.known.and_then(|group| group.assessed_at)).is_some())
            {
                known.unread = None;
            }
            if let Some(from) = unchecked_from(&known).filter(|_| !findings.unread.is_empty())
                && let Some(Ok(unread)) =
                    findings.unread.get(&(TopicPartition::new(topic, commit.partition), from))
            {
                known.unread = Some(*unread);
            }
            if let Some(is_behind) = range::is_behind(&known, partition) {
                known.behind_since = is_behind.then(|| known.behind_since.unwrap_or(now));
            }
            known
        };
        commits.iter().map(follow).collect()
    }

    fn set_deadlines(
        &self,
        known: &mut CommitMemory,
        topic: &str,
        rule: Option<Rule>,
        expiring_since: Timestamp,
    ) {
        known.expiry = match rule {
            Some(rule) => self.expirer.deadline(rule, topic, &known.commit, known.moved),
            None => known.expiry.last_known(),
        };
        if !self.expirer.tailed.is_some_and(|tailed| tailed.is_current) {
            known.expiry =
                unless_outlived(known.expiry, expiring_since, self.sweep_interval, self.inputs.now);
        }
        known.if_stopped = match rule {
            Some(_) => self.expirer.if_stopped(known.expiry, topic, &known.commit, known.moved),
            None => Expiry::unknown(Rule::None),
        };
    }
}
