//! Follows each group from poll to poll: its positions, its progress and its incidents.

use std::collections::{BTreeMap, BTreeSet};

use litemap::LiteMap;

use super::activity::Activity;
use super::expiry::deadline::Expirer;
use super::expiry::tailed::Tailed;
use super::loss::{self, scene::Scene};
use super::positions::Follower;
use crate::assess::inputs::Inputs;
use crate::domain::incident::Event;
use crate::domain::ledger::FastMap;
use crate::domain::moves::{Author, Move};
use crate::domain::names::{GroupKey, GroupName, OFFSETS_TOPIC, Storage, TopicName};
use crate::domain::policy::Policy;
use crate::domain::rebalances::{Rebalances, Sighting};
use crate::domain::snapshot::{Commits, Cycle, Group, Membership, Protocol, Topic};
use crate::domain::spelled::Spelled;
use crate::domain::units::{BrokerId, Epoch, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::store::Store;
use crate::store::commit::Observed;
use crate::store::commits::{GroupRow, Position};
use crate::store::evidence::GroupEvidence;
use crate::store::evidence::KEPT_AT_MOST;
use crate::store::own_writes::OwnWrites;
use crate::store::partitions::TopicRow;

/// Kafka's default, for brokers that do not tell theirs. It decides no deadline.
const DEFAULT_SWEEP_INTERVAL: Span = Span::minutes(10);
/// The moves that are kept for a group while it cannot be read.
const MAX_MOVES_AHEAD: usize = 10_000;

pub fn observe(
    inputs: Inputs<'_>,
    mut moves: FastMap<GroupName, Vec<Move>>,
    store: &mut Store,
    events: &mut Vec<Event>,
) {
    let gone = Group {
        coordinator: None,
        protocol: Protocol::Assign,
        membership: Ok(Membership::empty()),
        commits: Ok(Commits::new()),
    };
    let unlisted = Group {
        membership: Err(Unknown::NoCoordinator),
        commits: Err(Unknown::NoCoordinator),
        ..gone.clone()
    };
    for &storage in Storage::ALL {
        let Some(cycle) = inputs.snapshot.cycle(storage) else { continue };
        let listed_at = store.listed_at.get(&storage).copied();
        let returning = store.evidence.keys().filter(|key| moves.contains_key(&key.name));
        let remembered = store.groups.keys().chain(store.struck_groups()).chain(returning);
        let remembered = remembered.filter(|key| key.storage == storage);
        let names: BTreeSet<GroupName> =
            remembered.map(|key| &key.name).chain(cycle.groups.keys()).cloned().collect();
        for name in names {
            let key = GroupKey { name, storage };
            let (found, known) = (cycle.groups.get(&key.name), store.groups.remove(&key));
            let mut evidence = store.evidence.remove(&key).unwrap_or_default();
            if !cycle.shard.has_group(&key.name) && evidence.values().all(|one| one.incidents.is_empty()) {
                continue;
            }
            let moves = if storage == Storage::Kafka { moves.remove(&key.name) } else { None };
            // Without a full listing, a group that was gone may be back.
            let absent = if known.is_none() && !cycle.has_every_group { &unlisted } else { &gone };
            let observer =
                Observer::new(inputs, cycle, &key, found.unwrap_or(absent), known.as_ref(), listed_at, store);
            let after = observer.observe(moves.unwrap_or_default(), &mut evidence, events);
            // What stays unreadable is forgotten when its incidents would be.
            let is_recent = after.assessed_at.is_none_or(|at| inputs.now - at < KEPT_AT_MOST);
            if (found.is_some() || !after.positions.is_empty() || !after.moves_ahead.is_empty()) && is_recent
            {
                store.groups.insert(key.clone(), after);
            }
            if !evidence.is_empty() {
                store.evidence.insert(key, evidence);
            }
        }
        if cycle.has_every_group {
            store.listed_at.insert(storage, cycle.started);
        }
    }
}

struct Observer<'a> {
    inputs: Inputs<'a>,
    key: &'a GroupKey,
    logs: &'a BTreeMap<TopicName, TopicRow>,
    own_writes: &'a OwnWrites,
    known: Option<&'a GroupRow>,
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
        known: Option<&'a GroupRow>,
        listed_at: Option<Timestamp>,
        Store { topics: logs, own_writes, .. }: &'a Store,
    ) -> Self {
        let config =
            group.coordinator.ok_or(Unknown::NoCoordinator).and_then(|id| inputs.snapshot.configs.broker(id));
        let by_hand = inputs.settings.offsets_retention.filter(|_| group.coordinator.is_some());
        let was_active = known.and_then(|known| known.active);
        // Only the offsets topic shows that every coordinator was there to list its groups.
        let can_be_missed = key.storage == Storage::Kafka && !cycle.topics.contains_key(OFFSETS_TOPIC);
        let listed_at = listed_at.filter(|_| known.is_some() || !can_be_missed);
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
            own_writes,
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

    fn observe(&self, moves: Vec<Move>, evidence: &mut GroupEvidence, events: &mut Vec<Event>) -> GroupRow {
        let Expirer { group, cycle, active, retention, tailed, .. } = self.expirer;
        let coordinator = self.coordinator().or(self.known.and_then(|known| known.coordinator));
        let commits = match &group.commits {
            Ok(commits) if !self.is_unsettled(commits, coordinator) => commits,
            Ok(_) => return GroupRow { coordinator, ..self.unread(moves) },
            Err(_) => return self.unread(moves),
        };
        let has_advanced =
            self.has_advanced(commits) && moves.iter().all(|one| one.step.author != Author::Outsider);
        let mut activity =
            Activity::new(&self.expirer, self.known, has_advanced, self.stall_after, self.inputs);
        if self.known.is_some_and(|known| known.coordinator != coordinator) {
            activity.disturbed_at = Some(self.inputs.now);
        }
        let (positions, moves_ahead) = self.positions(commits, &activity, &moves, evidence, events);
        let commits_seen = tailed.map(|tailed| tailed.group.commits_seen);
        GroupRow {
            read_at: Some(cycle.started),
            assessed_at: Some(self.inputs.now),
            read_through: cycle.offsets_log_end(&self.key.name),
            coordinator,
            retention: retention.ok().flatten(),
            active,
            running_since: activity.running_since,
            rhythm: activity.rhythm,
            is_at_rest: activity.is_at_rest(),
            members: group.membership.as_ref().ok().map(|found| found.members),
            disturbed_at: activity.disturbed_at,
            rebalances: self.rebalances(has_advanced),
            commits_seen,
            commit_rate: commits_seen.and_then(|seen| self.commit_rate(seen)),
            moves_ahead,
            positions,
        }
    }

    fn rebalances(&self, has_advanced: bool) -> Option<Rebalances> {
        let (Expirer { group, tailed, .. }, before) =
            (&self.expirer, self.known.and_then(|known| known.rebalances));
        // A group without a protocol type has never had a member.
        let (Ok(membership), false) = (&group.membership, group.protocol == Protocol::Assign) else {
            return before;
        };
        let generation = membership.epoch.or_else(|| Some(tailed.as_ref()?.group.classic?.generation));
        let seen = Sighting { membership, generation, has_advanced, at: self.inputs.now };
        Some(Rebalances::after(before, &seen, self.stall_after))
    }

    /// What is left of a group whose commits could not be had.
    fn unread(&self, moves: Vec<Move>) -> GroupRow {
        let mut known = self.known.cloned().unwrap_or_default();
        let is_new = |one: &Move| Some(one.place) >= known.read_through;
        let moves: Vec<Move> = moves.into_iter().filter(is_new).collect();
        known.moves_ahead.extend(moves);
        known.moves_ahead.truncate(MAX_MOVES_AHEAD);
        GroupRow { active: self.expirer.active, disturbed_at: Some(self.inputs.now), ..known }
    }

    fn has_advanced(&self, commits: &Commits) -> bool {
        commits.iter().any(|(topic, commits)| {
            let Some(position) = self.known.and_then(|known| known.positions.get(topic)) else {
                return false;
            };
            commits.iter().any(|commit| {
                position.commit(commit.partition).is_some_and(|before| before.commit.offset < commit.offset)
                    && !self.own_writes.awaits(self.key, topic, commit)
            })
        })
    }

    fn commit_rate(&self, seen: u64) -> Option<f64> {
        let known = self.known?;
        let took = Some(self.inputs.now - known.assessed_at?).filter(|took| *took > Span::ZERO)?;
        Some(
            took.smooth(known.commit_rate, seen.checked_sub(known.commits_seen?)? as f64 / took.as_seconds()),
        )
    }

    /// Whether the broker would leave the topic's commits out of its answer.
    fn is_hidden(&self, topic: &str) -> bool {
        self.key.storage == Storage::Kafka && self.expirer.cycle.why_hidden(topic).is_some()
    }

    fn coordinator(&self) -> Option<(BrokerId, Option<Epoch>)> {
        let topic =
            self.expirer.cycle.topics.get(OFFSETS_TOPIC).filter(|_| self.key.storage == Storage::Kafka)?;
        let (_, partition) = topic.home_of(&self.key.name)?;
        Some((partition.leader?, partition.epoch))
    }

    /// A coordinator that has just taken over may answer from an unfinished load. If its answer
    /// would be bad news, it has to give it twice.
    fn is_unsettled(&self, commits: &Commits, coordinator: Option<(BrokerId, Option<Epoch>)>) -> bool {
        let Some(known) = self.known.filter(|known| known.coordinator != coordinator) else {
            return false;
        };
        known.positions.iter().filter(|(topic, _)| !self.is_hidden(topic)).any(|(topic, position)| {
            let now = commits.get(topic).map_or(&[][..], Vec::as_slice);
            position.commits.iter().any(|before| {
                let found = now.binary_search_by_key(&before.commit.partition, |commit| commit.partition);
                found.map_or(true, |at| now[at].offset < before.commit.offset)
            })
        })
    }

    /// Every topic that has a commit, and every one that members read without having one yet. Also
    /// gives the moves that were made after the commits were read.
    fn positions(
        &self,
        commits: &Commits,
        activity: &Activity,
        moves: &[Move],
        evidence: &mut GroupEvidence,
        events: &mut Vec<Event>,
    ) -> (LiteMap<TopicName, Position>, Vec<Move>) {
        let Self { inputs, key, known, unseen_until, sweep_interval, ref expirer, .. } = *self;
        let Expirer { group, cycle, .. } = *expirer;
        let recorded = expirer.recorded_subscription();
        let follower = Follower { inputs, expirer, activity, known, unseen_until, sweep_interval, recorded };
        let read = group
            .membership
            .iter()
            .flat_map(|found| found.subscribed.iter().flatten().chain(found.owners.keys()));
        let watched = |topic: &&TopicName| cycle.topics.get(*topic).is_some_and(|topic| topic.selected);
        let present: BTreeSet<&TopicName> = commits.keys().chain(read.filter(watched)).collect();
        let remembered = known.iter().flat_map(|known| known.positions.keys()).chain(evidence.keys());
        let topics: BTreeSet<TopicName> = present.iter().copied().chain(remembered).cloned().collect();
        let read_to = inputs
            .ledger
            .and_then(|ledger| ledger.cursor(&key.name))
            .filter(|_| key.storage == Storage::Kafka);
        let is_tailed =
            read_to.zip(cycle.offsets_log_end(&key.name)).is_some_and(|(cursor, end)| cursor.next >= end);
        let mut trails = loss::trail::sort(known, moves, inputs.history_from);
        let (mut positions, mut ahead) = (LiteMap::with_capacity(topics.len()), Vec::new());
        for topic in topics {
            // The table's own copy of the name, so that those of each poll can be freed.
            let (name, logs) = self.logs.get_key_value(&topic).unzip();
            let topic = name.map_or(topic, Clone::clone);
            let (found, before) =
                (cycle.topics.get(&topic), known.and_then(|known| known.positions.get(&topic)));
            if found.is_none_or(Topic::is_denied) && self.is_hidden(&topic) {
                trails.remove(&topic).into_iter().flatten().for_each(|(_, trail)| trail.defer(&mut ahead));
                let last_read = logs.and_then(|logs| logs.partitions.first()?.last);
                let is_recent = last_read.is_some_and(|last| inputs.now - last.at < KEPT_AT_MOST);
                if let Some(before) = before.filter(|_| is_recent) {
                    positions.insert(topic, before.clone());
                }
                continue;
            }
            let commits = commits.get(&topic).map_or(&[][..], Vec::as_slice);
            let mut position =
                present.contains(&topic).then(|| follower.position(&topic, commits, found, logs));
            let mut of_topic = evidence.remove(&topic).unwrap_or_default();
            let partitions = found.map_or(&[][..], |topic| &topic.partitions);
            let scene = Scene {
                inputs,
                key,
                topic: &topic,
                activity,
                expirer,
                group: known,
                before,
                logs,
                partitions,
                own_writes: self.own_writes,
                is_tailed,
            };
            let trails = trails.remove(&topic).unwrap_or_default();
            loss::follow(&scene, position.as_mut(), trails, &mut of_topic, &mut ahead, events);
            if let Some((position, found)) = position.as_mut().zip(found) {
                let waiting = of_topic.uncommitted().filter(|_| activity.is_at_rest());
                position.progress =
                    activity.progress(position, found, waiting.map(|(_, vacancy)| vacancy.since).min());
            }
            evidence.extend((!of_topic.is_empty()).then(|| (topic.clone(), of_topic)));
            if let Some(position) = position {
                positions.insert(topic, position);
            }
        }
        ahead.truncate(MAX_MOVES_AHEAD);
        (positions, ahead)
    }
}
