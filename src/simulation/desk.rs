//! The model as the real writing code sees it, with consumers that race it, lost answers and crashes.

use std::collections::BTreeMap;

use futures_util::FutureExt;

use super::coordinator::{GROUPS, GroupType, Place, TOPICS};
use super::rules::{Excuse, Ruling};
use super::truth::{Culprit, Harm, named};
use super::world::{World, one_in};
use crate::domain::filter::Filters;
use crate::domain::incident::IncidentKind;
use crate::domain::ledger::Ledger;
use crate::domain::moves::Horizon;
use crate::domain::names::{GroupKey, Storage, TopicPartition};
use crate::domain::recommit::{Lifetime, Recommit, Run, WriteError};
use crate::domain::snapshot::Protocol;
use crate::domain::standing::{CommitValue, HOLD, Standing, Standings, Stored};
use crate::domain::units::{Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::writes::{Action, OwnWrite};
use crate::kafka::offsets_log::apply::{Folder, Origin};
use crate::repair::apply::{Outcome, PUT_BACKS, apply};
use crate::repair::guard::Refusal;
use crate::repair::plan::{Step, Terms};
use crate::repair::site::{Site, Unsaved};

pub struct Desk<'a> {
    pub world: &'a mut World,
    is_eventful: bool,
    /// The writer dies at this call from now.
    calls_left: u32,
    pub journal: Vec<Recommit>,
    pub told: Vec<OwnWrite>,
    /// For each commit that we wrote: where the group itself had last put it, and what we wrote.
    written: BTreeMap<(usize, Place), (Option<i64>, i64)>,
}

pub fn key(group: usize) -> GroupKey {
    GroupKey { name: GROUPS[group].into(), storage: Storage::Kafka }
}

pub fn index(key: &GroupKey) -> usize {
    GROUPS.iter().position(|name| **name == *key.name).unwrap()
}

pub fn partition((topic, index): Place) -> TopicPartition {
    TopicPartition::new(&TOPICS[topic].into(), PartitionId::from_index(index))
}

pub fn place(at: &TopicPartition) -> Place {
    (TOPICS.iter().position(|name| **name == *at.topic).unwrap(), at.partition.index())
}

impl<'a> Desk<'a> {
    /// Nothing happens but our own requests and the sweep.
    pub fn quiet(world: &'a mut World) -> Self {
        let (journal, told, written) = Default::default();
        Self { world, is_eventful: false, calls_left: u32::MAX, journal, told, written }
    }

    pub fn eventful(world: &'a mut World) -> Self {
        let calls_left = if one_in(&mut world.rng, 4) { world.rng.u32(1..12) } else { u32::MAX };
        Self { is_eventful: true, calls_left, ..Self::quiet(world) }
    }

    pub fn has_crashed(&self) -> bool {
        self.calls_left == 0
    }

    /// Plans and applies, as a command does. There is no outcome after a crash.
    pub fn command(
        &mut self,
        (action, group): (Action, usize),
        plan: impl FnOnce(&Standing, Terms) -> Result<Option<Step>, Refusal>,
    ) -> Option<Outcome> {
        let terms = Terms { now: self.world.kafka.now, quiet_for: Span::ZERO };
        let step = match plan(&self.standing(group), terms) {
            Ok(Some(step)) => step,
            other => return Some(other.map(drop).map_err(Into::into)),
        };
        let (run, mut outcome) = (Run { id: "run".into(), action }, None);
        apply(self, &run, &[&step], |_, found| outcome = Some(found)).now_or_never();
        outcome
    }

    /// Whether each commit of the group that we wrote to is where its consumer last put it.
    pub fn moved_nothing(&self, group: usize) -> Option<Ruling> {
        let mut written = self.written.iter().filter(|((of, _), _)| *of == group).peekable();
        written.peek()?;
        let moved = written.find(|((_, place), (theirs, ours))| {
            theirs.is_some_and(|theirs| theirs != *ours)
                && self.world.kafka.coordinator.offset(group, *place) == Some(*ours)
        });
        Some(moved.map_or(Ruling::Right, |((_, place), (theirs, ours))| {
            Ruling::unless(&[(self.has_crashed() || self.told.len() > PUT_BACKS, Excuse::CutOff)], || {
                format!("{} went from {theirs:?} to {ours}", named(*place))
            })
        }))
    }

    async fn call(&mut self) {
        self.calls_left -= 1;
        if self.has_crashed() {
            return std::future::pending().await;
        }
        self.world.pass(Span(10));
        if self.is_eventful && one_in(&mut self.world.rng, 4) {
            let group = self.world.rng.usize(..GROUPS.len());
            if one_in(&mut self.world.rng, 4) && self.world.consumers[group].reads.is_none() {
                self.world.consumers[group].starts_at = Some(self.world.kafka.now);
            }
            self.world.tick();
            self.world.pass(Span(10));
        } else if !self.is_eventful {
            self.world.kafka.coordinator.sweep(self.world.kafka.now);
        }
    }

    pub fn standing(&self, group: usize) -> Standing {
        let coordinator = &self.world.kafka.coordinator;
        let state = &coordinator.groups[group];
        let protocol = match state.kind {
            GroupType::Typeless => Protocol::Assign,
            GroupType::Classic => Protocol::Classic,
            GroupType::Modern => Protocol::Consumer,
        };
        let commits = state.commits.iter().map(|(place, stored)| {
            let value = CommitValue {
                offset: Offset(stored.offset),
                epoch: stored.epoch.map(Epoch),
                metadata: String::new(),
            };
            (partition(*place), Stored { value, stamp: None })
        });
        let mut standing = Standing {
            generation: Some(coordinator.generation),
            members: usize::from(state.member.is_some()),
            commits: commits.collect(),
            ..Standing::vacant(protocol)
        };
        let never = Timestamp(i64::MAX);
        let horizon = Horizon { unassessed: never, rewinds: never };
        let (folder, mut ledger) =
            (Folder { filters: Filters::default(), horizon, poll_interval: Span::ZERO }, Ledger::default());
        for (place, one) in (0..).zip(&coordinator.written).filter(|(_, one)| one.key().0 == group) {
            let origin =
                Origin { place: Offset(place), written_at: Some(one.at), is_news: false, is_sound: true };
            folder.apply(&mut ledger, one.record(coordinator.generation), origin);
        }
        ledger.groups.values().for_each(|entries| standing.stamp(entries));
        standing
    }

    fn commit(&mut self, recommit: &Recommit) -> Result<(), WriteError> {
        let (group, kafka) = (index(&recommit.group), &mut self.world.kafka);
        if kafka.coordinator.groups[group].member.is_some() {
            return Err(WriteError::Fenced);
        }
        for row in &recommit.rows {
            let (place, offset, is_held) =
                (place(&row.at), row.after.offset.0, recommit.lifetime == Lifetime::Held);
            let found = kafka.coordinator.offset(group, place);
            let theirs = self
                .written
                .get(&(group, place))
                .filter(|(_, ours)| Some(*ours) == found)
                .map_or(found, |(theirs, _)| *theirs);
            self.written.insert((group, place), (theirs, offset));
            let epoch = row.after.epoch.filter(|_| !is_held).map(|epoch| epoch.0);
            kafka.coordinator.commit(group, place, (offset, epoch), is_held.then_some(HOLD), kafka.now);
            let line = format!("GETS {offset} over {found:?} on {}, {:?}", named(place), recommit.lifetime);
            self.world.truth.tell(kafka.now, Some(group), line);
            if let Some(before) = found.filter(|before| offset < *before) {
                let (kind, culprit, after) = (IncidentKind::Rewound, Culprit::Administrator, Some(offset));
                let size = before - offset;
                self.world.truth.harm(Harm {
                    kind,
                    culprit,
                    at: kafka.now,
                    group,
                    place,
                    before: found,
                    after,
                    size,
                });
            }
        }
        Ok(())
    }
}

impl Site for Desk<'_> {
    fn now(&self) -> Timestamp {
        self.world.kafka.now
    }

    async fn pause(&mut self, span: Span) {
        self.call().await;
        self.world.pass(span);
    }

    async fn read(&mut self, groups: &[GroupKey]) -> Standings {
        self.call().await;
        groups.iter().map(|key| (key.clone(), Ok(self.standing(index(key))))).collect()
    }

    async fn journal(&mut self, _: &Run, recommits: &[&Recommit]) -> Result<(), Unsaved> {
        self.call().await;
        self.journal.extend(recommits.iter().copied().cloned());
        Ok(())
    }

    async fn announce(&mut self, writes: Vec<OwnWrite>) {
        self.call().await;
        self.told.extend(writes);
    }

    async fn rejoin(&mut self, groups: &[(&GroupKey, &Standing)]) -> Vec<Result<(), WriteError>> {
        self.call().await;
        let kafka = &mut self.world.kafka;
        let visit = |(key, standing): &(&GroupKey, &Standing)| {
            let group = index(key);
            if kafka.coordinator.groups[group].member.is_some() {
                return Err(WriteError::Fenced);
            }
            let topics = standing.commits.keys().map(|at| place(at).0).collect();
            kafka.coordinator.join(group, GroupType::Classic, topics, kafka.now);
            kafka.coordinator.sweep(kafka.now);
            kafka.coordinator.leave(group, kafka.now);
            Ok(())
        };
        groups.iter().map(visit).collect()
    }

    async fn write(&mut self, recommits: &[&Recommit]) -> Vec<Result<(), WriteError>> {
        self.call().await;
        let send = |recommit: &&Recommit| match self.world.rng.u32(..if self.is_eventful { 16 } else { 1 }) {
            1 => Err(WriteError::NoCoordinator),
            2 => self.commit(recommit).and(Err(WriteError::Unanswered("the connection broke".into()))),
            _ => self.commit(recommit),
        };
        let outcomes = recommits.iter().map(send).collect();
        self.world.pass(Span(1));
        outcomes
    }
}
