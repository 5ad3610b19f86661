//! The two readings of a commit between which something happened.

use super::coordinator::Place;
use super::run::{Poll, Run};
use super::truth::Mark;
use crate::domain::units::{Span, Timestamp};

pub struct Reading<'a> {
    pub poll: &'a Poll,
    pub commit: Option<i64>,
    pub start: i64,
    pub end: i64,
}

pub struct Gap<'a> {
    run: &'a Run,
    group: usize,
    place: Place,
    pub before: Reading<'a>,
    pub after: Reading<'a>,
}

impl<'a> Gap<'a> {
    /// A restart from a save that is some polls old widens the gap by those.
    pub fn around(run: &'a Run, group: usize, place: Place, at: Timestamp) -> Option<Self> {
        let truth = &run.world.truth;
        let reading = |(poll, (start, end)): (&'a Poll, _)| Reading {
            poll,
            commit: truth.commit_at(group, place, poll.finished),
            start,
            end,
        };
        let after = run.readings(group, place).find(|(poll, _)| poll.started > at).map(reading)?;
        let mut earlier = run.readings(group, place).rev().filter(|(poll, _)| poll.finished < at).peekable();
        let is_forgotten = truth.has_mark(Mark::Restart, (earlier.peek()?.0.started, after.poll.started));
        let before = earlier.nth(if is_forgotten { 3 } else { 0 }).map(reading)?;
        Some(Self { run, group, place, before, after })
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.has_within(mark, Span::ZERO, Span::ZERO)
    }

    pub fn has_within(&self, mark: Mark, earlier: Span, later: Span) -> bool {
        self.run
            .world
            .truth
            .has_mark(mark, (self.before.poll.started - earlier, self.after.poll.finished + later))
    }

    pub fn length(&self) -> Span {
        self.after.poll.started - self.before.poll.started
    }

    /// Whether the tail showed every commit in it, in time for the poll that ends it.
    pub fn is_tailed(&self) -> bool {
        let polls = self
            .run
            .polls
            .iter()
            .filter(|poll| (self.before.poll.started..=self.after.poll.started).contains(&poll.started));
        polls.filter(|poll| poll.logs.contains_key(&(self.group, self.place))).all(|poll| poll.is_tailed)
    }

    /// The values that the commit had in it.
    pub fn commits(&self) -> Vec<i64> {
        self.commits_until(self.after.poll.finished)
    }

    pub fn commits_until(&self, end: Timestamp) -> Vec<i64> {
        let truth = &self.run.world.truth;
        let span = self.before.poll.started..=end.max(self.after.poll.finished);
        let later = truth.commits[&(self.group, self.place)]
            .iter()
            .filter(|(at, _)| span.contains(at))
            .filter_map(|(_, offset)| *offset);
        truth.commit_at(self.group, self.place, *span.start()).into_iter().chain(later).collect()
    }
}
