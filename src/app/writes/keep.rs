//! Reads the groups for a hold or a release, and has it planned.

use std::collections::BTreeSet;

use super::cuts::epoch_ends;
use super::error::CommandError;
use super::site::LiveSite;
use crate::cli::commands::plan::{Proposal, name};
use crate::cli::commands::writes::Request;
use crate::domain::names::{GroupKey, GroupName, OFFSETS_TOPIC, Storage, TopicPartition};
use crate::domain::snapshot::Generation;
use crate::domain::writes::Action;
use crate::repair::guard::Refusal;
use crate::repair::hold::{hold, release};
use crate::repair::plan::{Terms, steps};
use crate::repair::site::Site;
use crate::words::quoted;

/// The groups that the flags choose. As elsewhere, a name or a pattern replaces the filter.
pub async fn chosen_groups(
    site: &mut LiveSite<'_>,
    request: &Request,
) -> Result<Vec<GroupKey>, CommandError> {
    let selection = &request.selection;
    let mut names: BTreeSet<GroupName> = selection.groups.iter().map(|name| name.as_str().into()).collect();
    if selection.pattern.is_some() || selection.is_of_all_groups() {
        let mut known = site.kafka.list().await.map_err(CommandError::Unlisted)?;
        let oldest = site.kafka.brokers.describe().values().filter_map(|broker| broker.generation).min();
        if oldest.is_some_and(|oldest| oldest <= Generation::V0_10)
            && site.kafka.topics.contains_key(OFFSETS_TOPIC)
        {
            let tail = site.tail.ok_or(CommandError::UnlistedWithoutTail)?;
            tail.with_ledger(|ledger| {
                known.extend(ledger.iter().flat_map(|ledger| ledger.groups.keys().cloned()))
            });
        }
        let is_watched =
            |name: &GroupName| !selection.is_of_all_groups() || site.cluster.filters.groups.keeps(name);
        names.extend(known.into_iter().filter(|name| selection.has_group(name) && is_watched(name)));
    }
    Ok(names.into_iter().map(|name| GroupKey { name, storage: Storage::Kafka }).collect())
}

/// A hold or a release of the `wanted` commits.
pub async fn propose(
    site: &mut LiveSite<'_>,
    request: &Request,
    action: Action,
    groups: &[GroupKey],
    wanted: impl Fn(&GroupKey, &TopicPartition) -> bool,
) -> Proposal {
    let (standings, mut proposal) = (site.read(groups).await, Proposal::new(action));
    let terms = Terms { now: site.now(), quiet_for: request.quiet_for };
    let selection = &request.selection;
    for (group, standing) in standings {
        // Old brokers keep the commits on a deleted topic, and would refuse to take them again.
        let wanted = |at: &TopicPartition| {
            wanted(&group, at) && selection.has_topic(&at.topic) && site.kafka.topics.contains_key(&at.topic)
        };
        let is_named = selection.groups.iter().any(|name| **name == *group.name);
        let entry = standing.map_err(Refusal::Unreadable).and_then(|standing| {
            if !is_named && !standing.in_transaction && !standing.commits.keys().any(wanted) {
                return Err(Refusal::NoOffsets);
            }
            let plan = if action == Action::Release { release } else { hold };
            plan(&group, &standing, wanted, terms)
        });
        if is_named || entry != Err(Refusal::NoOffsets) {
            proposal.plan.insert(group, entry);
        }
    }
    if action == Action::Hold {
        proposal.warnings = hold_warnings(site, &proposal).await;
    }
    proposal
}

async fn hold_warnings(site: &mut LiveSite<'_>, proposal: &Proposal) -> Vec<String> {
    let rows = steps(&proposal.plan).flat_map(|step| step.recommit.rows.iter().map(move |row| (step, row)));
    let rows: Vec<_> = rows.filter_map(|(step, row)| Some((step, row, row.after.epoch?))).collect();
    let ends =
        epoch_ends(&mut site.kafka, rows.iter().map(|(_, row, epoch)| (&row.at, *epoch)).collect()).await;
    let mut warnings = Vec::new();
    for (step, row, epoch) in rows {
        if let Some(end) = ends.get(&(row.at.clone(), epoch)).filter(|end| **end < row.after.offset) {
            warnings.push(format!(
                "{}, topic {}, partition {}: the log may have been cut at {end}, below the offset. A hold drops the leader epoch by which a client would notice, so see `offsetwatch check` first",
                name(&step.recommit.group),
                quoted(&row.at.topic),
                row.at.partition,
            ));
        }
    }
    if site.tail.is_none() && steps(&proposal.plan).next().is_some() {
        warnings.push(format!(
            "{OFFSETS_TOPIC} is not being read, so the hold cannot be confirmed. That takes Read on it, and offsets-log.enabled"
        ));
    }
    warnings
}
