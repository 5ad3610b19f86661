//! Finds the offsets that a restore is to go back to, and has it planned.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use super::error::CommandError;
use super::site::LiveSite;
use crate::cli::commands::plan::{Proposal, name};
use crate::cli::commands::writes::{Request, Restore};
use crate::config::when;
use crate::domain::names::{GroupKey, GroupName, Storage};
use crate::domain::past::{LogFate, Moment, Past};
use crate::domain::selection::Selection;
use crate::domain::unknown::Unknown;
use crate::domain::writes::Action;
use crate::kafka::wire::OffsetQuery;
use crate::poll::read_bounds;
use crate::repair::file::{self, OffsetsFile};
use crate::repair::guard::Refusal;
use crate::repair::plan::Terms;
use crate::repair::restore::{Wish, Wishes, restore};
use crate::repair::site::Site;
use crate::words::{quoted, span};
use crate::zookeeper::with_session;

/// What a source of offsets holds for the groups that were chosen.
#[derive(Default)]
pub struct Wanted {
    /// As the end of the plan's first line.
    pub origin: String,
    pub groups: BTreeMap<GroupKey, Wishes>,
    pub warnings: Vec<String>,
    pub cluster_id: Option<String>,
}

pub fn read_file(path: &Path) -> Result<OffsetsFile, CommandError> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(file::MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| CommandError::Unreadable(path.into(), error))?;
    file::parse(&bytes).map_err(|error| CommandError::File(path.into(), error))
}

fn only_group(selection: &Selection) -> Option<GroupName> {
    match (&selection.groups[..], &selection.pattern) {
        ([name], None) => Some(name.as_str().into()),
        _ => None,
    }
}

pub async fn from_file(
    site: &mut LiveSite<'_>,
    selection: &Selection,
    restore: &Restore,
    path: &Path,
    file: OffsetsFile,
) -> Result<Wanted, CommandError> {
    let owner = only_group(selection).or(restore.to_group.clone().filter(|_| selection.is_of_all_groups()));
    let mut groups: BTreeMap<GroupName, Wishes> = BTreeMap::new();
    for ((group, at), offset) in
        file.offsets.into_iter().filter(|((_, at), _)| selection.has_topic(&at.topic))
    {
        let group = group.or(owner.clone()).ok_or(CommandError::WhoseFile)?;
        groups.entry(group).or_default().insert(at, Wish::offset(offset, LogFate::Same));
    }
    // Spaces around a name are a slip, unless a group has that very name.
    let padded: Vec<_> = groups.keys().filter(|name| name.trim() != &***name).cloned().collect();
    for (name, stores) in stores_of(site, padded).await? {
        if let Some(wishes) = stores.is_empty().then(|| groups.remove(&name)).flatten() {
            groups.entry(name.trim().into()).or_default().extend(wishes);
        }
    }
    let is_chosen = |name: &GroupName| selection.has_group(name) || Some(name) == owner.as_ref();
    groups.retain(|name, _| is_chosen(name));
    let keys = locate(site, groups.keys().cloned().collect(), restore.storage.or(file.storage)).await?;
    Ok(Wanted {
        origin: format!(" from {}", quoted(&path.to_string_lossy())),
        groups: keys.into_iter().zip(groups.into_values()).collect(),
        ..Wanted::default()
    })
}

pub fn from_past(past: Past, moment: Moment, storage: Option<Storage>) -> Result<Wanted, CommandError> {
    let Past { mut commits, warnings, gaps, cluster_id, .. } = past;
    if !gaps.is_empty() {
        return Err(CommandError::Gaps(gaps));
    }
    commits.retain(|commit| storage.is_none_or(|storage| commit.group.storage == storage));
    let times = commits.iter().map(|commit| commit.seen_at);
    let origin = match (moment, times.clone().min().zip(times.max())) {
        (Moment::BeforeIncident, None) => return Err(CommandError::NoIncident(warnings)),
        (Moment::At(_), None) => return Err(CommandError::NoSample(warnings)),
        (Moment::BeforeIncident, Some((first, last))) => {
            let incidents = if first == last { "incident of" } else { "incidents since" };
            format!(" from before the {incidents} {}", when::show(first))
        }
        (Moment::At(time), Some((oldest, _))) => {
            format!(" as of {}, from samples at most {} older", when::show(time), span(time - oldest))
        }
    };
    let mut groups: BTreeMap<GroupKey, Wishes> = BTreeMap::new();
    for commit in commits {
        groups
            .entry(commit.group)
            .or_default()
            .insert(commit.at, Wish::offset(commit.offset, commit.since_then));
    }
    Ok(Wanted { origin, groups, warnings, cluster_id })
}

/// One group's commits as they are now. It may be running.
pub async fn from_present(
    site: &mut LiveSite<'_>,
    selection: &Selection,
    restore: &Restore,
) -> Result<Wanted, CommandError> {
    let keys =
        locate(site, vec![only_group(selection).ok_or(CommandError::WhoseCopy)?], restore.storage).await?;
    let mut wanted = Wanted::default();
    for (group, standing) in site.read(&keys).await {
        let fail = |refusal| CommandError::NoCopy(name(&group), refusal);
        let standing = standing.map_err(|reason| fail(Refusal::Unreadable(reason)))?;
        let commits = standing.commits.into_iter().filter(|(at, _)| selection.has_topic(&at.topic));
        let wishes: Wishes =
            commits.map(|(at, stored)| (at, Wish::value(stored.value, LogFate::Same))).collect();
        if standing.in_transaction || wishes.is_empty() {
            return Err(fail(if standing.in_transaction {
                Refusal::InTransaction
            } else {
                Refusal::NoOffsets
            }));
        }
        wanted.groups.insert(group, wishes);
    }
    Ok(wanted)
}

/// Where each name has offsets, in the names' order.
async fn stores_of(
    site: &mut LiveSite<'_>,
    names: Vec<GroupName>,
) -> Result<BTreeMap<GroupName, Vec<Storage>>, CommandError> {
    let stores = [Some(Storage::Kafka), site.cluster.zookeeper.as_ref().map(|_| Storage::Zookeeper)];
    let keys = names
        .iter()
        .flat_map(|name| stores.iter().flatten().map(|&storage| GroupKey { name: name.clone(), storage }));
    let standings = site.read(&keys.collect::<Vec<_>>()).await;
    let mut found: BTreeMap<_, _> = names.into_iter().map(|name| (name, Vec::new())).collect();
    for (group, standing) in standings {
        // A store that cannot be read may have the group, unless it can have none of that name.
        if standing
            .map_or_else(|reason| reason != Unknown::Unsupported, |standing| !standing.commits.is_empty())
        {
            found.entry(group.name).or_default().push(group.storage);
        }
    }
    check_zookeeper(site, found.values().flatten().copied()).await?;
    Ok(found)
}

/// A group that has offsets nowhere gets them in Kafka. The names are in order, and so are the keys.
async fn locate(
    site: &mut LiveSite<'_>,
    names: Vec<GroupName>,
    chosen: Option<Storage>,
) -> Result<Vec<GroupKey>, CommandError> {
    if let Some(storage) = chosen.or(site.cluster.zookeeper.is_none().then_some(Storage::Kafka)) {
        return Ok(names.into_iter().map(|name| GroupKey { name, storage }).collect());
    }
    let key = |(name, stores): (GroupName, Vec<Storage>)| match stores[..] {
        [] => Ok(GroupKey { name, storage: Storage::Kafka }),
        [storage] => Ok(GroupKey { name, storage }),
        _ => Err(CommandError::WhichStorage(name.to_string())),
    };
    stores_of(site, names).await?.into_iter().map(key).collect()
}

/// Says what is wrong with ZooKeeper, if it is among `stores`. A group could only say that it is unreadable.
async fn check_zookeeper(
    site: &LiveSite<'_>,
    mut stores: impl Iterator<Item = Storage>,
) -> Result<(), CommandError> {
    if stores.any(|storage| storage == Storage::Zookeeper) {
        with_session(site.cluster.zookeeper.as_ref().ok_or(CommandError::NoZookeeper)?, async |_| Ok(()))
            .await?;
    }
    Ok(())
}

impl Wanted {
    /// Gives the offsets of its one group to another, in the same store.
    pub fn redirect(&mut self, to_group: &GroupName) -> Result<(), CommandError> {
        let only = self.groups.pop_first().filter(|_| self.groups.is_empty());
        let (group, wishes) = only.ok_or(CommandError::WhoseCopy)?;
        if group.name != *to_group {
            self.origin = format!(" to the offsets of {}{}", name(&group), self.origin);
        }
        self.groups.insert(GroupKey { name: to_group.clone(), ..group }, wishes);
        Ok(())
    }

    /// The groups that were asked for by name, and of which it has nothing.
    pub fn missing(&self, selection: &Selection) -> Vec<GroupKey> {
        let missing =
            selection.groups.iter().filter(|name| self.groups.keys().all(|key| *key.name != ***name));
        missing.map(|name| GroupKey { name: name.as_str().into(), storage: Storage::Kafka }).collect()
    }
}

pub async fn propose(
    site: &mut LiveSite<'_>,
    request: &Request,
    wanted: Wanted,
) -> Result<Proposal, CommandError> {
    let Wanted { origin, groups, warnings, .. } = wanted;
    check_zookeeper(site, groups.keys().map(|group| group.storage)).await?;
    let mut standings = site.read(&groups.keys().cloned().collect::<Vec<_>>()).await;
    let terms = Terms { now: site.now(), quiet_for: request.quiet_for };
    let topics: BTreeSet<&str> = groups.values().flat_map(Wishes::keys).map(|at| &*at.topic).collect();
    let (kafka, queries) = (&mut site.kafka, [OffsetQuery::Start, OffsetQuery::End]);
    read_bounds(&mut kafka.brokers, &mut kafka.topics, &queries, |topic| topics.contains(topic)).await;

    let mut proposal = Proposal { origin, warnings, ..Proposal::new(Action::Restore) };
    for (group, wishes) in &groups {
        let standing = standings.remove(group).unwrap_or(Err(Unknown::Pending)).map_err(Refusal::Unreadable);
        let planned = standing.and_then(|standing| restore(group, &standing, wishes, &kafka.topics, terms));
        let entry = planned.map(|(step, effects)| {
            proposal.effects.insert(group.clone(), effects);
            step
        });
        proposal.plan.insert(group.clone(), entry);
    }
    Ok(proposal)
}
