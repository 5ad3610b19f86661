//! Carries steps out: journal, announce, read again, write, read back.
//!
//! It may be dropped at any point. What it wrote by then is in the journal, and the same plan made
//! again finds only the rest to do.

use super::guard::Refusal;
use super::plan::Step;
use super::site::Site;
use super::verify::{self, Need, Shortfall};
use crate::domain::recommit::{Lifetime, Recommit, Row, Run, WriteError};
use crate::domain::standing::Standing;
use crate::domain::units::Span;
use crate::domain::unknown::{Known, Unknown};
use crate::domain::writes::Action;

/// A batch is read and then written, so this bounds how stale the reading can be by then.
const GROUPS_AT_ONCE: usize = 50;
/// The pauses before further attempts, which together outlast a coordinator's move.
const RETRIES: [Span; 4] = [Span(250), Span(1000), Span(2000), Span(4000)];
/// Putting a client's commit back can meet its next one.
pub const PUT_BACKS: usize = 4;

pub type Outcome = Result<(), Shortfall>;

/// Calls `report` once for each step, as soon as its outcome is known.
pub async fn apply(site: &mut impl Site, run: &Run, steps: &[&Step], mut report: impl FnMut(&Step, Outcome)) {
    let mut steps = steps.to_vec();
    steps.sort_by_key(|step| step.watch);
    // A group that is about to expire must not wait while another is watched.
    let (ready, watched) = steps.split_at(steps.partition_point(|step| step.watch <= Span::ZERO));
    for batch in ready.chunks(GROUPS_AT_ONCE).chain(watched.chunks(GROUPS_AT_ONCE)) {
        let mut unwritten = Vec::new();
        let report = |step: &Step, outcome: Outcome| {
            let Recommit { group, lifetime, .. } = &step.recommit;
            if outcome.as_ref().is_err_and(Shortfall::is_unwritten) {
                unwritten.push(Recommit { group: group.clone(), lifetime: *lifetime, rows: Vec::new() });
            }
            report(step, outcome);
        };
        let is_journaled = Applier { site, run, report }.batch(batch.to_vec()).await;
        // A line without rows withdraws the group's, so that an undo leaves it alone. Without one, the undo warns.
        if is_journaled && run.action == Action::Restore && !unwritten.is_empty() {
            _ = site.journal(run, &Vec::from_iter(&unwritten)).await;
        }
    }
}

struct Applier<'a, S, R> {
    site: &'a mut S,
    run: &'a Run,
    report: R,
}

impl<S: Site, R: FnMut(&Step, Outcome)> Applier<'_, S, R> {
    /// Says whether it has written to the journal.
    async fn batch(&mut self, mut steps: Vec<&Step>) -> bool {
        let now = self.site.now();
        let left = |step: &&Step| (step.watch - (now - step.seen_at)).min(step.watch);
        if let Some(wait) = steps.iter().map(left).max().filter(|wait| *wait > Span::ZERO) {
            self.site.pause(wait).await;
        }
        // So that the daemon is not told of writes that never come, and no running group is joined.
        if steps.iter().any(|step| step.watch > Span::ZERO || step.rejoins) {
            steps = self.still_needed(steps, &[]).await;
        }
        if steps.is_empty() {
            return false;
        }
        if let Err(unsaved) = self.site.journal(self.run, &recommits(&steps)).await {
            steps.into_iter().for_each(|step| (self.report)(step, Err(unsaved.clone().into())));
            return false;
        }
        let now = self.site.now();
        self.site
            .announce(steps.iter().map(|step| step.recommit.as_own_write(self.run, now)).collect())
            .await;
        steps = self.rejoin(steps).await;

        // The daemon's next poll waits for this, and it tries again by itself.
        let retries = if self.run.action == Action::Protect { 1 } else { RETRIES.len() };
        let (mut failures, mut pauses) = (Vec::new(), RETRIES.into_iter().take(retries));
        while !steps.is_empty() {
            steps = self.still_needed(steps, &failures).await;
            failures = self.write(steps).await;
            let pause = pauses.next();
            for (step, error) in failures.extract_if(.., |(_, error)| !error.may_pass()) {
                (self.report)(step, Err(error.into()));
            }
            steps = failures.iter().map(|(step, _)| *step).collect();
            match pause {
                Some(pause) if !steps.is_empty() => self.site.pause(pause).await,
                // The last attempt may have arrived as well.
                _ => {
                    let missing = self.still_needed(std::mem::take(&mut steps), &failures).await;
                    for (step, error) in &failures {
                        if missing.iter().any(|one| one.recommit.group == step.recommit.group) {
                            (self.report)(step, Err(error.clone().into()));
                        }
                    }
                }
            }
        }
        true
    }

    async fn read<'s>(&mut self, steps: Vec<&'s Step>) -> Vec<(&'s Step, Known<Standing>)> {
        if steps.is_empty() {
            return Vec::new();
        }
        let groups: Vec<_> = steps.iter().map(|step| step.recommit.group.clone()).collect();
        let mut standings = self.site.read(&groups).await;
        let found = groups.iter().map(|group| standings.remove(group).unwrap_or(Err(Unknown::Pending)));
        steps.into_iter().zip(found).collect()
    }

    /// Reads the groups again, and reports those that are not to be written.
    async fn still_needed<'s>(
        &mut self,
        steps: Vec<&'s Step>,
        failures: &[(&Step, WriteError)],
    ) -> Vec<&'s Step> {
        let mut needed = Vec::new();
        for (step, standing) in self.read(steps).await {
            let earlier = failures.iter().find(|(failed, _)| failed.recommit.group == step.recommit.group);
            // A write that got no answer may have arrived, and replaced a commit.
            if let (Some(_), Ok(now)) = (earlier, &standing)
                && !verify::overwritten(&step.recommit, now).is_empty()
            {
                let outcome = self.check(&step.recommit, now.clone()).await;
                (self.report)(step, outcome);
                continue;
            }
            match standing.map_err(Refusal::Unreadable).and_then(|now| verify::before_writing(step, &now)) {
                Ok(Need::Write) => needed.push(step),
                Ok(Need::Nothing) => (self.report)(step, Ok(())),
                Err(refusal) => {
                    // A refusal would say that nothing was written, which an earlier attempt leaves open.
                    (self.report)(
                        step,
                        Err(earlier.map_or(refusal.into(), |(_, error)| error.clone().into())),
                    );
                }
            }
        }
        needed
    }

    /// The offsets are still held meanwhile, so a failure here loses nothing.
    async fn rejoin<'s>(&mut self, steps: Vec<&'s Step>) -> Vec<&'s Step> {
        let (joining, mut ready): (Vec<&Step>, Vec<_>) = steps.into_iter().partition(|step| step.rejoins);
        if !joining.is_empty() {
            let groups: Vec<_> = joining.iter().map(|step| (&step.recommit.group, &step.seen)).collect();
            for (step, outcome) in joining.iter().zip(self.site.rejoin(&groups).await) {
                match outcome {
                    Ok(()) => ready.push(step),
                    Err(error) => (self.report)(step, Err(error.into())),
                }
            }
        }
        ready
    }

    /// Reports the writes that were accepted, as they read back, and returns the others.
    async fn write<'s>(&mut self, steps: Vec<&'s Step>) -> Vec<(&'s Step, WriteError)> {
        let (mut accepted, mut failures) = (Vec::new(), Vec::new());
        if steps.is_empty() {
            return failures;
        }
        for (step, outcome) in steps.iter().zip(self.site.write(&recommits(&steps)).await) {
            match outcome {
                Ok(()) => accepted.push(*step),
                Err(error) => failures.push((*step, error)),
            }
        }
        for (step, standing) in self.read(accepted).await {
            let outcome = match standing {
                Ok(now) => self.check(&step.recommit, now).await,
                Err(reason) => Err(Shortfall::NotReadBack(reason)),
            };
            (self.report)(step, outcome);
        }
        failures
    }

    /// The broker does not fence a client that uses `assign()`, so this puts back what it committed at the
    /// same moment. A restore is meant to replace that.
    async fn check(&mut self, written: &Recommit, mut now: Standing) -> Outcome {
        let mut rows = verify::overwritten(written, &now);
        if rows.is_empty() || self.run.action == Action::Restore {
            return verify::after_writing(written, &now);
        }
        for _ in 0..PUT_BACKS {
            let recommit = Recommit { group: written.group.clone(), lifetime: Lifetime::Ordinary, rows };
            let told = recommit.as_own_write(self.run, self.site.now());
            self.site.announce(vec![told]).await;
            let sent = self.site.write(&[&recommit]).await;
            let read = self.site.read(std::slice::from_ref(&recommit.group)).await.into_values().next();
            now = read.and_then(Result::ok).ok_or(Shortfall::Overwrote)?;
            let stands = |row: &&Row| {
                now.commits.contains_key(&row.at) && now.commits.get(&row.at) == row.before.as_ref()
            };
            rows = verify::overwritten(&recommit, &now);
            if sent.iter().any(Result::is_err) {
                rows.extend(recommit.rows.iter().filter(stands).cloned());
            }
            if rows.is_empty() {
                return Err(Shortfall::Superseded);
            }
        }
        Err(Shortfall::Overwrote)
    }
}

fn recommits<'s>(steps: &[&'s Step]) -> Vec<&'s Recommit> {
    steps.iter().map(|step| &step.recommit).collect()
}
