//! Carries a group's commits on one topic from poll to poll, with their deadlines and their pace.

use std::collections::BTreeSet;

use super::activity::Activity;
use super::expiry::deadline::{Expirer, unless_outlived};
use super::expiry::tailed::TailedTopic;
use super::loss::divergence::{EpochCheck, Ruling};
use super::range;
use crate::assess::inputs::Inputs;
use crate::domain::entries::CommitRecord;
use crate::domain::expiry::{Basis, Expiry, Rule};
use crate::domain::moves::step_size;
use crate::domain::names::TopicName;
use crate::domain::snapshot::{Commit, Membership, Partition, Topic};
use crate::domain::units::{Span, Timestamp};
use crate::domain::wanted::UnreadInTopic;
use crate::store::commit::{Ahead, CommitRow, Divergence, Observed};
use crate::store::commits::{GroupRow, Position};
use crate::store::partitions::TopicRow;
use crate::store::rows::CommitRows;

/// What still holds of `before` for `commit`. If it has moved, it did so after `unchanged_at`.
pub fn carry_over(
    before: Option<&CommitRow>,
    commit: &Commit,
    unchanged_at: Option<Timestamp>,
    now: Timestamp,
) -> CommitRow {
    let mut known = match before {
        Some(before) if before.commit.offset == commit.offset => CommitRow { commit: *commit, ..*before },
        _ => CommitRow::new(*commit, unchanged_at.map_or(Observed::Before(now), Observed::After), now),
    };
    if before.is_some_and(|before| {
        before.divergence == Divergence::StaleEpoch && before.commit.epoch == commit.epoch
    }) {
        known.divergence = Divergence::StaleEpoch;
    }
    known
}

pub struct Follower<'a> {
    pub inputs: Inputs<'a>,
    pub expirer: &'a Expirer<'a>,
    pub activity: &'a Activity,
    pub known: Option<&'a GroupRow>,
    /// A commit that we have not seen before was made after this time.
    pub unseen_until: Option<Timestamp>,
    pub sweep_interval: Span,
    /// What the coordinator itself recorded that the group subscribes to.
    pub recorded: Option<BTreeSet<&'a str>>,
}

/// What a position's commits are all held against.
struct Place<'a> {
    topic: &'a TopicName,
    logs: Option<&'a TopicRow>,
    tailed: Option<TailedTopic<'a>>,
    unread: UnreadInTopic,
}

impl Follower<'_> {
    pub fn position(
        &self,
        topic: &TopicName,
        commits: &[Commit],
        found: Option<&Topic>,
        logs: Option<&TopicRow>,
    ) -> Position {
        let Expirer { cycle, tailed, retention, .. } = *self.expirer;
        let before = self.known.and_then(|group| group.positions.get(topic));
        let partitions = found.map(|topic| &topic.partitions);
        let rule = self.expirer.rule(topic, self.recorded.as_ref());
        let expiring_since = before.and_then(|before| before.expiring_since).unwrap_or(cycle.finished);
        let tailed = tailed.and_then(|tailed| tailed.topic(topic));
        let place = Place { topic, logs, tailed, unread: self.inputs.findings.unread_in(topic) };
        let (mut last_commit, mut has_every_time) = (None, tailed.is_some_and(|tailed| tailed.is_current));
        let follow = |commit: &Commit| {
            let before = before.and_then(|position| position.commit(commit.partition));
            let mut known = self.carry(tailed, commit, before.as_ref());
            if let Some(partition) = partitions.and_then(|all| all.get(commit.partition.index())) {
                self.place(&mut known, before.as_ref(), &place, partition);
            }
            let record = tailed.and_then(|tailed| tailed.record(commit, cycle));
            self.set_deadlines(&mut known, record, rule, expiring_since);
            last_commit = last_commit.max(record.map(|record| record.committed_at));
            has_every_time &= record.is_some();
            known
        };
        let rows: CommitRows = commits.iter().map(follow).collect();
        let unsubscribed_since = self.unsubscribed_since(topic, before);
        // A member that joins for a moment with too few topics has dropped none on purpose.
        let meant_after = retention
            .ok()
            .flatten()
            .into_iter()
            .map(|kept| kept.scaled(0.5))
            .fold(self.activity.window, Ord::min);
        Position {
            commits: match before {
                Some(before) => rows.sharing(&before.commits),
                None => rows,
            },
            first_width: before.and_then(|before| before.first_width).or(partitions.map(Vec::len)),
            expiring_since: (rule != Some(Rule::None)).then_some(expiring_since),
            unsubscribed_since,
            is_dropped: unsubscribed_since.is_some_and(|since| self.inputs.now - since >= meant_after),
            last_commit: last_commit.filter(|_| has_every_time),
            doubtful_rewinds: before.map(|before| before.doubtful_rewinds.clone()).unwrap_or_default(),
            trend: before.map(|before| before.trend.clone()).unwrap_or_default(),
            progress: None,
        }
    }

    fn unsubscribed_since(&self, topic: &str, before: Option<&Position>) -> Option<Timestamp> {
        let so_far = before.and_then(|before| before.unsubscribed_since);
        match &self.expirer.group.membership {
            Ok(Membership { members: 0, .. }) => None,
            Ok(Membership { subscribed: Some(topics), .. }) if topics.contains(topic) => None,
            Ok(Membership { subscribed: Some(_), .. }) => {
                // A classic group's subscription changes only with its record.
                let recorded = self
                    .expirer
                    .tailed
                    .filter(|tailed| tailed.is_current)
                    .and_then(|tailed| tailed.group.classic);
                let rebalanced_at =
                    recorded.filter(|record| record.members > 0).and_then(|record| record.written_at);
                so_far.into_iter().chain(rebalanced_at).chain([self.inputs.now]).min()
            }
            // A rebalancing group shows no subscriptions.
            _ => so_far,
        }
    }

    /// The commit's row, with when and how fast it has moved.
    fn carry(
        &self,
        tailed: Option<TailedTopic<'_>>,
        commit: &Commit,
        before: Option<&CommitRow>,
    ) -> CommitRow {
        let unchanged_at =
            if before.is_some() { self.known.and_then(|group| group.read_at) } else { self.unseen_until };
        let mut known = carry_over(before, commit, unchanged_at, self.inputs.now);
        if let Some(before) = before.filter(|before| before.commit.offset < commit.offset) {
            known.step = step_size(before.commit.offset, commit.offset);
            let took = (known.resting_since() - before.resting_since()).max(self.activity.interval);
            if before.step > 0 && took < self.activity.window {
                let so_far = (before.pace > 0.0).then_some(before.pace.into());
                known.pace = took.smooth(so_far, f64::from(known.step) / took.as_seconds()) as f32;
            }
        }
        if let Observed::Before(_) = known.moved
            && let Some(entry) = tailed.and_then(|tailed| tailed.entry(commit))
        {
            (known.moved, known.step) = (Observed::After(entry.since), entry.step);
        }
        known
    }

    /// Adds this poll's findings about the commit's place in the log.
    fn place(
        &self,
        known: &mut CommitRow,
        before: Option<&CommitRow>,
        &Place { topic, logs, tailed, ref unread }: &Place<'_>,
        partition: &Partition,
    ) {
        let (Inputs { findings, now, .. }, commit) = (self.inputs, known.commit);
        let assessed_at = self.known.and_then(|group| group.assessed_at);
        let log = logs.and_then(|logs| logs.partitions.get(commit.partition.index()));
        if logs
            .and_then(|logs| logs.recreated_at)
            .is_some_and(|at| at == now || assessed_at.is_some_and(|assessed| at > assessed))
        {
            let is_stale = known.first_seen < now || partition.end.is_ok_and(|end| end < commit.offset);
            *known = CommitRow { is_stale, ..CommitRow::new(commit, known.moved, known.first_seen) };
        }
        let committed_at = || tailed?.commit_time(&commit);
        if !known.is_stale
            && let Ruling::Is(divergence) =
                (EpochCheck { topic, partition, log, findings }).judge(known, before, committed_at)
        {
            known.divergence = divergence;
        }
        if log.is_some_and(|log| log.cut_since(assessed_at).is_some()) {
            known.ahead = Ahead::Unchecked;
        }
        range::look_ahead(known, partition, unread);
        if let Some(is_behind) = range::is_behind(known, partition) {
            known.behind_since = is_behind.then(|| known.behind_since.unwrap_or(now));
        }
        // Records that waited at our first look have waited since both they and the commit were there.
        if let Some(since) = known.behind_since.filter(|since| {
            *since <= known.first_seen
                && known.first_seen - known.resting_since() > self.activity.interval.scaled(2.0)
        }) && let Some(entry) = tailed.and_then(|tailed| tailed.entry(&commit))
            && entry.since < since
            && let Some(written) =
                log.and_then(|log| log.index.bracket(range::next_unread(known, partition)).latest)
        {
            known.behind_since = Some(since.min(entry.since.max(written)));
        }
    }

    fn set_deadlines(
        &self,
        known: &mut CommitRow,
        record: Option<CommitRecord>,
        rule: Option<Rule>,
        expiring_since: Timestamp,
    ) {
        // Only the offsets topic shows a hold, or a client's own retention, so they stand while it is replayed.
        let is_replaying = self.inputs.ledger.is_some() && self.expirer.tailed.is_none();
        let was_its_own = known.expiry.rule == Rule::Explicit
            && known.expiry.at.is_some()
            && (rule != Some(Rule::Explicit) || known.expiry.is_hold(self.inputs.now));
        known.expiry = match rule {
            Some(rule) if rule != Rule::None && is_replaying && was_its_own => {
                Expiry { basis: Basis::UpperBound, ..known.expiry }
            }
            Some(rule) => self.expirer.deadline(rule, known, record),
            None => known.expiry.last_known(),
        };
        if !self.expirer.tailed.is_some_and(|tailed| tailed.is_current) {
            known.expiry =
                unless_outlived(known.expiry, expiring_since, self.sweep_interval, self.inputs.now);
        }
        known.if_stopped = match rule {
            Some(_) => self.expirer.if_stopped(known, record),
            None => Expiry::unknown(Rule::None),
        };
    }
}
