//! Turns a run in the journal into the plan that takes it back.

use std::collections::{BTreeMap, BTreeSet};

use super::cuts::epoch_ends;
use super::error::CommandError;
use super::restore::Wanted;
use super::site::LiveSite;
use super::{keep, restore};
use crate::cli::commands::plan::{Proposal, name};
use crate::cli::commands::writes::Request;
use crate::config::when;
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::GroupKey;
use crate::domain::past::LogFate;
use crate::domain::spelled::Spelled;
use crate::domain::writes::Action;
use crate::repair::guard::Refusal;
use crate::repair::restore::Wish;
use crate::state::journal::{Recorded, Replaced};
use crate::words::{count, some_of};

pub async fn propose(
    site: &mut LiveSite<'_>,
    request: &Request,
    run: Recorded,
) -> Result<Proposal, CommandError> {
    let (selection, mut commits) = (&request.selection, run.commits);
    commits.retain(|commit| selection.has_group(&commit.group.name) && selection.has_topic(&commit.at.topic));
    let mut proposal = match run.action {
        Action::Restore => move_back(site, request, &commits).await?,
        // Neither moved an offset, so neither is taken back by moving one.
        Action::Hold | Action::Protect | Action::Release => {
            let opposite = if run.action == Action::Release { Action::Hold } else { Action::Release };
            let touched: BTreeSet<_> = commits.iter().map(|commit| (&commit.group, &commit.at)).collect();
            let groups: BTreeSet<_> = commits.iter().map(|commit| commit.group.clone()).collect();
            let groups = Vec::from_iter(groups);
            keep::propose(site, request, opposite, &groups, |group, at| touched.contains(&(group, at))).await
        }
    };
    let known = commits.iter().map(|commit| (commit.group.clone(), Default::default())).collect();
    let missing = Wanted { groups: known, ..Wanted::default() }.missing(selection);
    proposal.plan.extend(missing.into_iter().map(|group| (group, Err(Refusal::NothingRecorded))));
    proposal.origin = format!(", to undo the {} of {}", run.action.as_str(), when::show(run.at));
    Ok(proposal)
}

async fn move_back(
    site: &mut LiveSite<'_>,
    request: &Request,
    commits: &[Replaced],
) -> Result<Proposal, CommandError> {
    let epochs = commits.iter().filter_map(|commit| Some((&commit.at, commit.log_epoch?))).collect();
    let ends = epoch_ends(&mut site.kafka, epochs).await;
    let (mut wanted, mut first_commits) = (Wanted::default(), BTreeMap::<&GroupKey, i64>::new());
    for commit in commits {
        let wishes = wanted.groups.entry(commit.group.clone()).or_default();
        let Some(before) = &commit.before else {
            *first_commits.entry(&commit.group).or_default() += 1;
            continue;
        };
        let topic_id = site.kafka.topics.get(&commit.at.topic).and_then(|topic| topic.id);
        let fate = match commit.log_epoch.and_then(|epoch| ends.get(&(commit.at.clone(), epoch))) {
            _ if commit.topic_id.zip(topic_id).is_some_and(|(then, now)| then != now) => LogFate::Recreated,
            Some(&offset) => LogFate::Cut(Cut { offset, proof: Proof::Epoch }),
            None => LogFate::Same,
        };
        wishes.insert(commit.at.clone(), Wish::value(before.clone(), fate));
    }
    wanted.warnings.extend(first_commits.into_iter().map(|(group, partitions)| {
        let partitions = count(partitions, "partition");
        format!("{} had no offset before in {partitions}. Those stay as they are, since no offset is ever deleted", name(group))
    }));
    let mut proposal = restore::propose(site, request, wanted).await?;
    let has_moved_on = |commit: &&Replaced| {
        let effects = proposal.effects.get(&commit.group).map_or(&[][..], Vec::as_slice);
        let effect =
            effects.binary_search_by_key(&&commit.at, |effect| &effect.at).map(|found| &effects[found]);
        effect.is_ok_and(|effect| effect.from.is_some_and(|from| from != commit.after && from != effect.to))
    };
    let moved_on: BTreeSet<_> =
        commits.iter().filter(has_moved_on).map(|commit| name(&commit.group)).collect();
    if !moved_on.is_empty() {
        proposal
            .warnings
            .push(format!("this also undoes what was committed since, for {}", some_of(moved_on)));
    }
    Ok(proposal)
}
