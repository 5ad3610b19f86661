//! When the broker may delete a commit, by the rule of its generation.

use std::collections::BTreeSet;

use crate::assess::expiry::tailed::Tailed;
use crate::domain::entries::CommitRecord;
use crate::domain::expiry::{Basis, Expiry, Rule};
use crate::domain::ledger::ClassicRecord;
use crate::domain::snapshot::{Cycle, Generation, Group, Membership, Protocol};
use crate::domain::units::{Span, Timestamp};
use crate::domain::unknown::Known;
use crate::store::commit::{CommitRow, Observed};

/// The brokers' clocks may differ from ours by this much.
const CLOCK_SKEW: Span = Span::minutes(1);

/// The facts that decide one group's deadlines.
pub struct Expirer<'a> {
    pub group: &'a Group,
    pub cycle: &'a Cycle,
    pub generation: Option<Generation>,
    /// `None` inside: offsets are kept for ever.
    pub retention: Known<Option<Span>>,
    pub tailed: Option<Tailed<'a>>,
    pub active: Option<Observed>,
}

impl Expirer<'_> {
    /// What the coordinator itself recorded that a KIP-848 or streams group subscribes to.
    pub fn recorded_subscription(&self) -> Option<BTreeSet<&str>> {
        let tailed = self.tailed.filter(|tailed| tailed.is_current && tailed.group.modern)?;
        Some(tailed.group.modern_subscription())
    }

    /// The rule that the topic's commits are under, if it can be told.
    pub fn rule(&self, topic: &str, recorded: Option<&BTreeSet<&str>>) -> Option<Rule> {
        if self.group.protocol == Protocol::Zookeeper || self.retention == Ok(None) {
            return Some(Rule::None);
        }
        let generation = self.generation?;
        match generation {
            Generation::V0_8 => return Some(Rule::LastCommit),
            _ if generation <= Generation::PerCommit => return Some(Rule::Explicit),
            _ => {}
        }
        let membership = self.group.membership.as_ref().ok();
        let described =
            membership.and_then(|found| found.subscribed.as_ref()).map(|topics| topics.contains(topic));
        if matches!(self.group.protocol, Protocol::Consumer | Protocol::Streams) {
            let recorded_members = recorded.and(self.tailed).map(|tailed| tailed.group.members.len());
            if membership.map(|found| found.members).or(recorded_members)? == 0 {
                return Some(Rule::LastCommit);
            }
            // 4.1 counts nothing as subscribed until the topology is ready. Later ones tell the topology.
            if described.is_none() && membership.is_some_and(Membership::is_not_ready) {
                return Some(Rule::Unsubscribed);
            }
            let subscribed = described.max(recorded.map(|topics| topics.contains(topic)))?;
            return Some(if subscribed { Rule::None } else { Rule::Unsubscribed });
        }
        let membership = membership?;
        Some(match self.group.protocol {
            Protocol::Assign => Rule::LastCommit,
            // A group whose members have all left is still rebalancing until it says Empty.
            _ if &*membership.state == "Empty" => Rule::EmptySince,
            Protocol::Classic
                if generation >= Generation::Unsubscribed
                    && membership.is_stable()
                    && described == Some(false) =>
            {
                Rule::Unsubscribed
            }
            _ => Rule::None,
        })
    }

    /// One commit's deadline under `rule`. `record` is what the tail saw of it.
    pub fn deadline(&self, rule: Rule, known: &CommitRow, record: Option<CommitRecord>) -> Expiry {
        if rule == Rule::None {
            return Expiry::NEVER;
        }
        let is_current = self.tailed.is_some_and(|tailed| tailed.is_current);
        let explicit = record.and_then(|record| record.expires_at);
        if is_current && explicit.is_some() {
            return Expiry { at: explicit, rule: Rule::Explicit, basis: Basis::Exact };
        }
        let Ok(Some(retention)) = self.retention else { return Expiry::unknown(rule) };

        let committed = match record {
            Some(record) if is_current => Since { at: record.committed_at, basis: Basis::Exact },
            // A transaction's commit is stamped before polls can see it move.
            Some(record) if record.offset == known.commit.offset => {
                Since { at: record.committed_at, basis: Basis::LowerBound }
            }
            _ => Since::observed(known.moved, record.map(|record| record.committed_at)),
        };
        let (rule, since) = match rule {
            Rule::EmptySince => self.empty_since(committed, record.is_some() && is_current),
            // Such a broker stores no expiry time with a commit made by 0.8.
            Rule::Explicit if committed.basis == Basis::Exact => (Rule::LastCommit, committed),
            _ => (rule, committed),
        };
        match explicit.filter(|explicit| *explicit < since.at + retention) {
            // A commit that the tail has yet to read may have replaced it.
            Some(at) => Expiry { at: Some(at), rule: Rule::Explicit, basis: Basis::LowerBound },
            None => Expiry { at: Some(since.at + retention), rule, basis: since.basis },
        }
    }

    /// The deadline that a commit would have if all members left now.
    pub fn if_stopped(&self, known: &CommitRow, record: Option<CommitRecord>) -> Expiry {
        let running = known.expiry;
        let is_stopped = self.group.membership.as_ref().is_ok_and(|found| found.members == 0);
        let Ok(Some(retention)) = self.retention else {
            let is_kept = self.retention == Ok(None) || self.group.protocol == Protocol::Zookeeper;
            return if is_kept || running.at.is_some() { running } else { Expiry::unknown(running.rule) };
        };
        if is_stopped || running.rule != Rule::None || running.basis == Basis::Unknown {
            return running;
        }
        let by_commit = self.deadline(Rule::LastCommit, known, record);
        if matches!(self.group.protocol, Protocol::Consumer | Protocol::Streams)
            || by_commit.rule == Rule::Explicit
        {
            return by_commit;
        }
        match self.may_forget_empty_since() {
            true => Expiry { rule: Rule::EmptySince, ..by_commit.last_known() },
            false => Expiry {
                at: Some(self.cycle.finished + retention),
                rule: Rule::EmptySince,
                basis: Basis::Exact,
            },
        }
    }

    /// These brokers go by the commit time once they reload the group: an old inter-broker
    /// protocol does not store the state's time, and 2.3 to 2.6.0 do not load it (KAFKA-10401).
    fn may_forget_empty_since(&self) -> bool {
        match self.tailed.and_then(|tailed| tailed.group.classic) {
            Some(ClassicRecord { version: ..2, .. }) => true,
            Some(ClassicRecord { version: 2, .. }) => false,
            _ => self.generation < Some(Generation::Current),
        }
    }

    /// When the clock of an Empty classic group started.
    fn empty_since(&self, committed: Since, is_current: bool) -> (Rule, Since) {
        let record = self.tailed.and_then(|tailed| tailed.group.classic);
        let since = match record {
            Some(ClassicRecord { members: 0, state_since: Some(at), .. }) if is_current => {
                Since { at, basis: Basis::Exact }
            }
            Some(ClassicRecord { members: 0, state_since: None, version: 2.., .. }) if is_current => {
                return (Rule::LastCommit, committed);
            }
            _ => {
                let recorded = record.and_then(|record| record.state_since.or(record.written_at));
                let active = self.active.unwrap_or(Observed::Before(self.cycle.finished));
                match Since::observed(active, recorded) {
                    // Whoever moved the commit may have been a member, between two polls.
                    since @ Since { basis: Basis::UpperBound, .. } => {
                        Since { at: since.at.max(committed.at), ..since }
                    }
                    since => since,
                }
            }
        };
        if !self.may_forget_empty_since() {
            return (Rule::EmptySince, since);
        }
        let basis = since.basis.max(committed.basis).max(Basis::LowerBound);
        (Rule::EmptySince, Since { at: since.at.min(committed.at), basis })
    }
}

/// When an expiry clock started, and how sure that is.
#[derive(Clone, Copy)]
struct Since {
    at: Timestamp,
    basis: Basis,
}

impl Since {
    /// From what polls saw, and a time from the offsets topic that may be outdated.
    fn observed(observed: Observed, recorded: Option<Timestamp>) -> Self {
        match (observed, recorded) {
            (Observed::After(at), _) => {
                Self { at: recorded.map_or(at, |recorded| recorded.max(at)), basis: Basis::LowerBound }
            }
            (Observed::Before(_), Some(at)) => Self { at, basis: Basis::LowerBound },
            (Observed::Before(at), None) => Self { at, basis: Basis::UpperBound },
        }
    }
}

/// Drops an observed deadline that the commit has outlived: it is being renewed unseen.
pub fn unless_outlived(expiry: Expiry, running_since: Timestamp, sweep: Span, now: Timestamp) -> Expiry {
    let is_outlived = expiry.at.is_some_and(|at| now > at.max(running_since) + sweep + sweep + CLOCK_SKEW);
    if is_outlived { Expiry::unknown(expiry.rule) } else { expiry }
}
