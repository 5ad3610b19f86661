//! What `hold`, `release` and `restore` print: the plan, and then how each group fared.

use std::collections::BTreeMap;

use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{GroupKey, Storage};
use crate::domain::past::LogFate;
use crate::domain::recommit::{Lifetime, Run};
use crate::domain::units::{Offset, Span};
use crate::domain::writes::Action;
use crate::repair::apply::Outcome;
use crate::repair::plan::{Plan, Step, steps};
use crate::repair::restore::Effect;
use crate::words::{count, number, quoted, some_of, span};

/// A plan, with what a person needs to judge it.
pub struct Proposal {
    pub action: Action,
    /// Where a restore's offsets come from, as the end of a sentence.
    pub origin: String,
    pub plan: Plan,
    pub effects: BTreeMap<GroupKey, Vec<Effect>>,
    pub warnings: Vec<String>,
}

impl Proposal {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            origin: String::new(),
            plan: Plan::new(),
            effects: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    pub fn refusals(&self) -> impl Iterator<Item = &GroupKey> {
        self.plan.iter().filter(|(_, entry)| entry.is_err()).map(|(group, _)| group)
    }
}

pub fn name(group: &GroupKey) -> String {
    let place = if group.storage == Storage::Zookeeper { " (in ZooKeeper)" } else { "" };
    format!("group {}{place}", quoted(&group.name))
}

/// The verb, the word for a group that it was done to, and that for one which needs nothing.
fn words(action: Action) -> (&'static str, &'static str, &'static str) {
    match action {
        Action::Hold | Action::Protect => ("hold", "held", "is held already"),
        Action::Release => ("release", "released", "is not held"),
        Action::Restore => ("restore", "restored", "is there already"),
    }
}

pub fn text(proposal: &Proposal) -> String {
    let (verb, _, needless) = words(proposal.action);
    let groups = count(steps(&proposal.plan).count() as i64, "group");
    let mut lines = vec![format!("Plan: {verb} {groups}{}", proposal.origin)];
    for (group, entry) in &proposal.plan {
        match entry {
            Err(refusal) => lines.push(format!("  REFUSED   {}: {refusal}", name(group))),
            Ok(None) => lines.push(format!("  leave     {}: it {needless}", name(group))),
            Ok(Some(step)) => {
                let topics = some_of(step.topics().into_iter().map(|topic| quoted(topic)));
                let partitions = count(step.recommit.rows.len() as i64, "partition");
                lines.push(format!("  {verb:9} {}: {partitions} of {topics}", name(group)));
                let effects = proposal.effects.get(group).into_iter();
                let moves = effects
                    .flat_map(|all| all.chunk_by(|a, b| a.at.topic == b.at.topic))
                    .flat_map(topic_lines);
                lines.extend(
                    moves.chain(remarks(proposal.action, step)).map(|line| format!("            {line}")),
                );
            }
        }
    }
    lines.extend(proposal.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.join("\n")
}

fn topic_lines(effects: &[Effect]) -> Vec<String> {
    let moving = effects.iter().filter(|effect| effect.from != Some(effect.to));
    let Some(first) = moving.clone().next() else { return Vec::new() };
    let sum = |part: fn(&Effect) -> i64| effects.iter().map(part).fold(0, i64::saturating_add);
    let parts = [("replays", sum(|one| one.replayed)), ("skips", sum(|one| one.skipped))];
    let parts = parts.into_iter().filter(|(_, records)| *records > 0);
    let mut phrases: Vec<_> =
        parts.map(|(verb, records)| format!("{verb} {}", count(records, "record"))).collect();
    phrases.push(format!("leaves {} to read", count(sum(|one| one.lag), "record")));
    phrases.extend(
        Some(sum(|one| one.gone))
            .filter(|gone| *gone > 0)
            .map(|gone| format!("retention has taken {}", number(gone))),
    );
    let heading = format!("topic {}: {}", quoted(&first.at.topic), phrases.join("; "));
    [heading].into_iter().chain(moving.map(partition_line)).collect()
}

fn partition_line(effect: &Effect) -> String {
    let Effect { at, from, to, wished, .. } = effect;
    let from = from.as_ref().map_or("no offset".into(), Offset::to_string);
    let translation = match effect.translation {
        LogFate::Same => None,
        LogFate::Recreated => {
            Some("the topic has been created again since, and all its records are new".into())
        }
        LogFate::Cut(Cut { offset, proof: Proof::Epoch }) => {
            Some(format!("the log has been cut at {offset} since, and the records from there on are new"))
        }
        LogFate::Cut(Cut { offset, .. }) => {
            Some(format!("the log has been cut at {offset} or lower since, so even this may skip records"))
        }
    };
    let gone = (effect.gone > 0).then(|| format!("the log now starts at {to}"));
    let causes: Vec<String> = translation.into_iter().chain(gone).collect();
    let why = if causes.is_empty() {
        String::new()
    } else {
        format!(", in place of {wished}: {}", causes.join("; "))
    };
    format!("  partition {}: {from} -> {to}{why}", at.partition)
}

fn remarks(action: Action, step: &Step) -> impl Iterator<Item = String> {
    let is_restore = action == Action::Restore;
    let keeps_metadata = step.recommit.rows.iter().any(|row| {
        !row.after.metadata.is_empty()
            && row.before.as_ref().is_some_and(|old| old.value.metadata == row.after.metadata)
    });
    let remarks = [
        (is_restore && step.seen.commits.is_empty(), "It has no offsets now.".into()),
        (is_restore && keeps_metadata, "The metadata of its commits stays as it is now.".into()),
        (
            is_restore && step.recommit.lifetime == Lifetime::Held,
            "The new offsets are written as held, so that they last until its consumers commit again.".into(),
        ),
        (step.rejoins, "It is joined for a moment, which starts a new retention period.".into()),
        (
            step.watch > Span::ZERO,
            format!(
                "A client may still be committing, so it is watched for {} first.",
                span(step.watch + Span(999))
            ),
        ),
    ];
    remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark)
}

pub fn outcome_line(action: Action, step: &Step, outcome: &Outcome) -> String {
    let group = name(&step.recommit.group);
    match outcome {
        Ok(()) => format!("  {:9} {group}", words(action).1),
        Err(doubt) if doubt.is_doubt() => format!("  UNKNOWN   {group}: {doubt}"),
        Err(failure) => format!("  FAILED    {group}: {failure}"),
    }
}

/// How the groups of a run fared.
#[derive(Default)]
pub struct Tally {
    pub done: usize,
    pub refused: usize,
    pub failed: usize,
    pub in_doubt: usize,
    /// The run was cut off before these were read back, or before they were written.
    pub unfinished: usize,
}

impl Tally {
    pub fn add(&mut self, outcome: &Outcome) {
        self.unfinished = self.unfinished.saturating_sub(1);
        *match outcome {
            Ok(()) => &mut self.done,
            Err(doubt) if doubt.is_doubt() => &mut self.in_doubt,
            Err(_) => &mut self.failed,
        } += 1;
    }

    pub fn exit_code(&self) -> u8 {
        match (self.refused + self.failed + self.unfinished, self.in_doubt) {
            (0, 0) => 0,
            (0, _) => 3,
            _ => 1,
        }
    }

    /// `is_journaled` tells whether there is anything to undo.
    pub fn text(&self, run: &Run, is_journaled: bool) -> String {
        let mut text = format!("{} {}", count(self.done as i64, "group"), words(run.action).1);
        let rest = [
            (self.refused, "refused"),
            (self.failed, "failed"),
            (self.in_doubt, "not confirmed"),
            (self.unfinished, "not finished, since the run was cut off"),
        ];
        for (groups, fate) in rest.into_iter().filter(|(groups, _)| *groups > 0) {
            text += &format!(", {} {fate}", number(groups as i64));
        }
        text +=
            if self.failed + self.unfinished > 0 { ". It is safe to run the command again." } else { "." };
        if is_journaled {
            text +=
                &format!("\nTo take it back, with the same settings: offsetwatch restore --undo {}", run.id);
        }
        text
    }
}
