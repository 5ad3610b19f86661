//! What the daemon writes for the groups that a `protect` policy takes in.

use std::collections::{BTreeMap, BTreeSet};

use super::apply::{Outcome, apply};
use super::guard::{self, Refusal};
use super::plan::{Step, Terms};
use super::site::Site;
use super::verify::Shortfall;
use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::assess::partition::PartitionFacts;
use crate::domain::expiry::Basis;
use crate::domain::incident::{Incident, IncidentKind};
use crate::domain::names::{GroupKey, Storage, TopicPartition};
use crate::domain::protection::{Failure, Failures};
use crate::domain::recommit::{Lifetime, Recommit, Row, Run, WriteError};
use crate::domain::standing::{CommitValue, Standing, Stored};
use crate::domain::units::{Offset, Span, Timestamp};
use crate::verdict::kinds::incident;
use crate::verdict::report::Report;

/// A commit is held once less than this share of its retention is left, which is before any ticket.
const HOLD_AT_SHARE: f64 = 0.75;
/// The next poll waits for the round.
const GROUPS_PER_ROUND: usize = 200;
const LONGEST_PAUSE: Span = Span::minutes(5);

/// What one group needs.
#[derive(Debug)]
pub struct Need {
    hold: BTreeSet<TopicPartition>,
    /// Commits that the sweep took before they could be held.
    put_back: BTreeMap<TopicPartition, Offset>,
    /// A commit from outside the group's members is left alone until it is this old.
    quiet_for: Span,
}

pub type Needs = BTreeMap<GroupKey, Need>;

/// The groups to write to now. It forgets the failures of those that need nothing any more.
pub fn needs(report: &Report, failures: &mut Failures) -> Needs {
    let facts = &report.facts;
    let protected = || {
        let is_ours = |group: &&GroupFacts| group.key.storage == Storage::Kafka && !group.is_guest;
        facts.groups.iter().filter(|group| group.policy.protect).filter(is_ours)
    };
    let is_read = |group: &GroupFacts| facts.cluster.is_some() && group.unreadable.is_none();
    let has_members = |group: &GroupFacts| group.status.as_ref().is_some_and(|status| status.members > 0);
    let mut needs: Needs = protected()
        .filter(|group| is_read(group) && !has_members(group))
        .map(|group| (group.key.clone(), need(report, group)))
        .filter(|(_, need)| !need.hold.is_empty() || !need.put_back.is_empty())
        .collect();
    failures.retain(|key, _| {
        needs.contains_key(key) || protected().any(|group| group.key == *key && !is_read(group))
    });
    needs.retain(|key, _| failures.get(key).is_none_or(|failure| failure.retry_at <= facts.at));
    needs.into_iter().take(GROUPS_PER_ROUND).collect()
}

fn need(report: &Report, group: &GroupFacts) -> Need {
    let now = report.facts.at;
    let commits = || {
        group.topics.iter().flat_map(|position| {
            let unheld =
                position.partitions.iter().filter(|one| one.commit.is_ok() && !one.expiry.is_hold(now));
            unheld.map(|one| (TopicPartition::new(&position.topic, one.partition), one))
        })
    };
    let is_due = |one: PartitionFacts| match (one.expiry.at, group.offsets_retention) {
        _ if one.expiry.basis > Basis::LowerBound => group.is_at_rest,
        (Some(at), Some(retention)) => at - now < retention.scaled(HOLD_AT_SHARE),
        (at, _) => at.is_some() && group.is_at_rest,
    };
    // Beside an `assign()` client that runs, only the commits that it has long left alone.
    let takes_all = group.is_at_rest && commits().any(|(_, one)| is_due(one));
    // Old brokers keep the commits on a deleted topic, and would refuse to take them again.
    let hold = commits().filter(|(at, one)| (takes_all || is_due(*one)) && end(&report.facts, at).is_some());
    let is_let_go = |position: &&PositionFacts| {
        report.verdicts.iter().any(|verdict| {
            verdict.acknowledged.is_some()
                && verdict.kind.name == incident::KIND.name
                && (verdict.subject.group(), verdict.subject.topic())
                    == (Some(&group.key), Some(&position.topic))
        })
    };
    let struck = group.topics.iter().filter(|position| position.open_incidents().next().is_some());
    let rest = group.offsets_retention.map(|retention| retention.scaled(1.0 - HOLD_AT_SHARE));
    Need {
        quiet_for: rest.map_or(group.policy.stall_after, |rest| rest.min(group.policy.stall_after)),
        hold: hold.map(|(at, _)| at).collect(),
        put_back: struck
            .filter(|position| !is_let_go(position))
            .flat_map(|position| expired(&report.facts, position))
            .collect(),
    }
}

/// `Some(None)` for a partition whose end is unknown.
fn end(facts: &Facts, at: &TopicPartition) -> Option<Option<Offset>> {
    Some(facts.cluster.as_ref()?.partition(&at.topic, at.partition).ok()?.end.ok())
}

/// Where the log was cut as well, a person has to choose the place.
fn expired(facts: &Facts, position: &PositionFacts) -> Vec<(TopicPartition, Offset)> {
    let expiries = position.open_incidents().filter(|incident| incident.kind == IncidentKind::Expired);
    let latest: BTreeMap<_, _> =
        expiries.flat_map(Incident::open_losses).map(|loss| (loss.partition, loss)).collect();
    latest
        .into_iter()
        .filter(|(id, loss)| loss.cut.is_none() && position.partitions.iter().all(|one| one.partition != *id))
        .map(|(id, loss)| (TopicPartition::new(&position.topic, id), loss.commit))
        .filter(|(at, offset)| end(facts, at).flatten() >= Some(*offset))
        .collect()
}

fn plan(group: &GroupKey, standing: &Standing, need: &Need, now: Timestamp) -> Result<Option<Step>, Refusal> {
    let is_due = |(at, one): &(&TopicPartition, &Stored)| {
        let rests =
            one.stamp.is_none() || guard::time_to_rest(one, standing, need.quiet_for, now) <= Span::ZERO;
        need.hold.contains(at) && one.is_held() != Some(true) && rests
    };
    let unheld = standing.commits.iter().filter(is_due);
    let held =
        unheld.map(|(at, one)| Row { at: at.clone(), before: Some(one.clone()), after: one.value.clone() });
    let put_back =
        need.put_back.iter().filter(|(at, _)| !standing.commits.contains_key(at)).map(|(at, offset)| {
            let after = CommitValue { offset: *offset, epoch: None, metadata: String::new() };
            Row { at: at.clone(), before: None, after }
        });
    let mut rows: Vec<Row> = held.chain(put_back).collect();
    rows.sort_by(|one, other| one.at.cmp(&other.at));
    let is_untailed = rows.iter().flat_map(|row| &row.before).any(|stored| stored.stamp.is_none());
    let recommit = Recommit { group: group.clone(), lifetime: Lifetime::Held, rows };
    // An `assign()` client may go on with its other partitions.
    match Step::guarded(recommit, standing, Terms { now, quiet_for: Span::ZERO })? {
        Some(_) if !standing.can_hold => Err(Refusal::CannotHold),
        Some(_) if is_untailed => Err(Refusal::Untailed),
        step => Ok(step.map(|step| Step { minds_only_its_rows: true, ..step })),
    }
}

/// How a round went for one group.
#[derive(Debug, PartialEq, Eq)]
pub enum Attempt {
    Done {
        held: usize,
        put_back: usize,
    },
    /// A consumer has come back, or another replica was first.
    Yielded(Shortfall),
    Failed(Shortfall),
}

impl Attempt {
    fn of(rows: &[Row], outcome: Outcome) -> Self {
        use Refusal::{Changed, InTransaction, Members};
        match outcome {
            Ok(()) => {
                let put_back = rows.iter().filter(|row| row.moves()).count();
                Self::Done { held: rows.len() - put_back, put_back }
            }
            Err(
                cause @ (Shortfall::Refused(Members(_) | InTransaction | Changed)
                | Shortfall::Failed(WriteError::Fenced)
                | Shortfall::Superseded),
            ) => Self::Yielded(cause),
            Err(cause) => Self::Failed(cause),
        }
    }
}

/// Meets the needs, and keeps `failures` up to date. `now` is the report's time.
pub async fn protect(
    site: &mut impl Site,
    run: &Run,
    (needs, now): (&Needs, Timestamp),
    failures: &mut Failures,
    mut tell: impl FnMut(&GroupKey, &Attempt),
) {
    let mut note = |group: &GroupKey, attempt: Attempt| {
        let since = failures.remove(group).map_or(now, |failure| failure.since);
        if let Attempt::Failed(cause) = &attempt {
            let retry_at = now + (now - since).min(LONGEST_PAUSE);
            failures.insert(group.clone(), Failure { since, retry_at, cause: cause.to_string() });
        }
        tell(group, &attempt);
    };
    let (standings, mut steps) = (site.read(&Vec::from_iter(needs.keys().cloned())).await, Vec::new());
    for (group, standing) in standings {
        let Some(need) = needs.get(&group) else { continue };
        match standing.map_err(Refusal::Unreadable).and_then(|found| plan(&group, &found, need, site.now())) {
            Ok(step) => steps.extend(step),
            Err(refusal) => note(&group, Attempt::of(&[], Err(refusal.into()))),
        }
    }
    apply(site, run, &Vec::from_iter(&steps), |Step { recommit, .. }, outcome| {
        note(&recommit.group, Attempt::of(&recommit.rows, outcome));
    })
    .await;
}
