//! Chooses the timestamp look-ups of one poll. Each costs a broker a disk read, so they are capped.
//! Those that a verdict hangs on go first, and then those that make a value precise.

use std::collections::{BTreeMap, VecDeque};

use super::goal::{Aim, Goal};
use super::survey::{Terms, survey};
use crate::domain::ledger::FastMap;
use crate::domain::names::TopicPartition;
use crate::domain::snapshot::{Cycle, Partition};
use crate::domain::units::{Offset, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::{FoundRecord, TimeProbe};
use crate::store::Store;

/// Enough to halve any range down to the tolerance.
const MAX_ATTEMPTS: u32 = 24;
/// One request can name a partition once, so this bounds the requests of a round.
const PROBES_PER_PARTITION: usize = 4;
/// Goals join a round only as far as each can expect this many probes.
const EXPECTED_PROBES: usize = 2;
/// Bounds a round's memory, and how long the most urgent goals wait for their next probe.
const LARGEST_ROUND: usize = 4096;

pub struct TimeSearch<'a> {
    terms: Terms<'a>,
    /// Most urgent first.
    goals: VecDeque<Goal>,
    /// Whether a survey may find further ones.
    has_more: bool,
    /// The largest timestamp of each partition that needed it asked; see `learn`.
    newest: BTreeMap<TopicPartition, Newest>,
    budget: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Newest {
    Wanted,
    Is(Option<Timestamp>),
}

impl<'a> TimeSearch<'a> {
    pub fn new(terms: Terms<'a>) -> Self {
        let budget = terms.settings.max_lookups;
        Self { terms, goals: VecDeque::new(), has_more: true, newest: BTreeMap::new(), budget }
    }

    /// The next look-ups, most urgent first. Empty when the search is over.
    pub fn next_round(&mut self, store: &mut Store) -> Vec<TimeProbe> {
        let probes = self.pursue(store);
        if !probes.is_empty() || !self.has_more {
            return probes;
        }
        let (goals, has_more) = survey(self.terms, store);
        (self.goals, self.has_more) = (goals.into(), has_more && self.budget > 0);
        self.pursue(store)
    }

    fn pursue(&mut self, store: &mut Store) -> Vec<TimeProbe> {
        let (now, interval) = (self.terms.now, self.terms.settings.interval);
        let (mut probes, mut unsettled) = (Vec::new(), Vec::<Goal>::new());
        let mut times: FastMap<TopicPartition, Vec<Timestamp>> = FastMap::default();
        let room = self.budget.div_ceil(EXPECTED_PROBES).min(LARGEST_ROUND);
        // What the verdicts' look-ups find will spare many of the others.
        let is_of_this_round = |goal: &Goal, first: Option<&Goal>| {
            first.is_none_or(|first| (first.aim == Aim::Value) == (goal.aim == Aim::Value))
        };
        while probes.len() < room
            && self.goals.front().is_some_and(|goal| is_of_this_round(goal, unsettled.first()))
            && let Some(mut goal) = self.goals.pop_front()
        {
            let Some(log) = store.log_mut(&goal.at.topic, goal.at.partition) else { continue };
            let index = &mut log.index;
            index.compare_with_arrival(goal.offset, now, interval);
            if goal.is_reached(index, now, interval)
                || index.failure.is_some()
                || goal.attempts == MAX_ATTEMPTS
            {
                continue;
            }
            let time = match self.newest.get(&goal.at) {
                Some(Newest::Wanted) => TimeProbe::NEWEST,
                _ => goal.next_time(index, now, interval),
            };
            let of_partition = times.entry(goal.at.clone()).or_default();
            if !of_partition.contains(&time) && of_partition.len() < PROBES_PER_PARTITION {
                of_partition.push(time);
                probes.push(TimeProbe { at: goal.at.clone(), time });
            }
            goal.attempts += u32::from(of_partition.contains(&time));
            unsettled.push(goal);
        }
        unsettled.into_iter().rev().for_each(|goal| self.goals.push_front(goal));
        self.budget -= probes.len();
        if probes.is_empty() {
            // The last answers of a poll that has spent its cap are compared too.
            for goal in self.goals.drain(..).filter(|goal| goal.attempts > 0) {
                if let Some(log) = store.log_mut(&goal.at.topic, goal.at.partition) {
                    log.index.compare_with_arrival(goal.offset, now, interval);
                }
            }
        }
        probes
    }

    /// Once the log start has moved into a segment, the broker still picks that segment by its deleted
    /// records, finds none of the rest recent enough, and answers that the whole log has none. So
    /// that answer is checked against the log's largest timestamp.
    pub fn learn(
        &mut self,
        cycle: &Cycle,
        store: &mut Store,
        probe: &TimeProbe,
        answer: Known<Option<FoundRecord>>,
    ) {
        let TopicPartition { topic, partition } = &probe.at;
        let (Some(log), Some(range)) = (
            store.log_mut(topic, *partition),
            cycle.partition(topic, *partition).and_then(Partition::range).ok(),
        ) else {
            return;
        };
        let (start, _) = range;
        match answer {
            // A slow broker was spared it, and gets no more about this log until the next poll.
            Err(Unknown::Pending) => {
                log.index.failure = Some((Unknown::Pending, self.terms.now));
                self.budget += 1;
            }
            _ if probe.time == TimeProbe::NEWEST => {
                self.newest
                    .insert(probe.at.clone(), Newest::Is(answer.ok().flatten().map(|found| found.timestamp)));
            }
            Ok(None) if start > Offset(0) => {
                match *self.newest.entry(probe.at.clone()).or_insert(Newest::Wanted) {
                    Newest::Wanted => {}
                    Newest::Is(newest) if newest >= Some(probe.time) && probe.time > Timestamp(0) => {
                        log.index.learn_of_deleted(probe.time, start, self.terms.now);
                    }
                    Newest::Is(_) => log.index.learn(probe.time, None, range, self.terms.now),
                }
            }
            Ok(found) => log.index.learn(probe.time, found, range, self.terms.now),
            Err(reason) => log.index.failure = Some((reason, self.terms.now)),
        }
    }
}
