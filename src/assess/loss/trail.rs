//! Joins what the tail saw of a commit with what two polls did, so that each step is judged once.

use std::collections::BTreeMap;

use crate::domain::moves::{Author, Move, Step, Stride};
use crate::domain::names::TopicName;
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::store::commit::CommitRow;
use crate::store::commits::GroupRow;

pub type Trails = BTreeMap<PartitionId, Trail>;

/// The moves of one commit, oldest first.
#[derive(Default)]
pub struct Trail {
    /// From before our first poll.
    pub prehistory: Vec<Step>,
    /// The tail was behind, and an earlier poll has judged where they led.
    pub late: Vec<Step>,
    fresh: Vec<Move>,
    /// How many of `fresh` are sure to be older than this poll's commit.
    surely_older: usize,
}

pub fn sort(
    known: Option<&GroupRow>,
    moves: &[Move],
    history_from: Timestamp,
) -> BTreeMap<TopicName, Trails> {
    let mut topics: BTreeMap<TopicName, Trails> = BTreeMap::new();
    let kept = known.iter().flat_map(|known| &known.moves_ahead).map(|one| (one, true));
    let is_late = |one: &Move| match known {
        Some(GroupRow { read_through: Some(end), .. }) => one.place < *end,
        Some(known) => one.step.time.is_some() && one.step.time < known.read_at,
        None => false,
    };
    for (one, was_kept) in kept.chain(moves.iter().map(|one| (one, false))) {
        let trail = topics.entry(one.at.topic.clone()).or_default().entry(one.at.partition).or_default();
        if one.step.time.is_some_and(|time| time < history_from) {
            trail.prehistory.push(one.step);
        } else if !was_kept && is_late(one) && trail.fresh.is_empty() {
            trail.late.push(one.step);
        } else {
            trail.fresh.push(one.clone());
            trail.surely_older += usize::from(was_kept || is_late(one));
        }
    }
    topics
}

impl Trail {
    /// Puts off the moves, for a position that cannot be read now.
    pub fn defer(self, ahead: &mut Vec<Move>) {
        ahead.extend(self.fresh);
    }

    /// The steps from `before` to `fetched`. Moves that came after the fetch go to `ahead`. `newest` is
    /// the ledger's value. With `is_whole`, what the tail passed over were ordinary steps forward.
    pub fn steps(
        mut self,
        before: Option<&CommitRow>,
        fetched: Option<Offset>,
        (newest, is_whole): (Option<Offset>, bool),
        ahead: &mut Vec<Move>,
    ) -> Vec<Step> {
        let mut at = before.map(|before| before.commit.offset);
        // At a first look, the commit was there before its first move, at some offset.
        let lowest = at.or(self.fresh.first().and_then(|first| first.step.from).map(|_| Offset(0)));
        // Between two moves a commit only advances.
        let fits = |count: &usize| {
            let low = count.checked_sub(1).map_or(lowest, |last| self.fresh[last].step.to);
            let high = self.fresh.get(*count).map_or(newest, |next| next.step.from.or(low));
            low.is_some() == fetched.is_some() && (low..=high.max(low)).contains(&fetched)
        };
        let older = (self.surely_older..=self.fresh.len()).rev().find(fits).unwrap_or(self.fresh.len());
        ahead.extend(self.fresh.drain(older..));
        let mut steps = Vec::new();
        for Move { step, .. } in self.fresh {
            steps.push(match (step.from, at) {
                // Compaction has taken what lay between.
                (None, Some(_)) => Step { from: at, author: Author::Unseen, ..step },
                _ => step,
            });
            at = step.to;
        }
        if at != fetched && !(is_whole && at.is_some() && at < fetched) {
            let size = fetched.zip(at).map_or(0, |(to, from)| to.past(from));
            steps.push(Step::polled(at, fetched, Stride::of(size, before.map_or(0, |before| before.step))));
        }
        steps
    }
}
