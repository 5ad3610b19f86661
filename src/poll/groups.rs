//! Groups: list them, describe them, then read their commits.

use std::collections::{BTreeMap, BTreeSet};

use super::gaps::Gaps;
use crate::domain::filter::Filters;
use crate::domain::names::{GroupName, OFFSETS_TOPIC};
use crate::domain::snapshot::{
    Broker, Commits, Generation, Group, Membership, Protocol, ShareOffset, Topic, Topics,
};
use crate::domain::units::BrokerId;
use crate::domain::unknown::{Known, Unknown};
use crate::domain::wanted::Expected;
use crate::kafka::wire::{
    Brokers, DescribeClassicGroups, DescribeConsumerGroups, DescribeStreamsGroups, Described, FetchCommits,
    ListGroups, Question, ShareOffsets,
};

const RIGHT: &str = "Describe on the group and its topics";

/// The groups that each broker is asked about. Two may claim one while it moves.
type Claims = BTreeMap<BrokerId, BTreeMap<GroupName, Group>>;

pub struct Groups {
    pub groups: BTreeMap<GroupName, Group>,
    pub share_groups: BTreeMap<GroupName, Vec<ShareOffset>>,
    pub has_every_group: bool,
}

/// Reads every group that is `ours`. One in `expected` counts as gone only on its coordinator's word.
pub async fn read(
    brokers: &mut Brokers,
    topics: &Topics,
    filters: &Filters,
    ours: &(dyn Fn(&GroupName) -> bool + Sync),
    expected: &Expected,
    gaps: &mut Gaps,
) -> Groups {
    let (mut claims, listings) = list(brokers, filters, gaps).await;
    claims.values_mut().for_each(|groups| groups.retain(|name, _| ours(name)));
    let has_room = keep_within(&mut claims, expected, filters.max_groups, gaps);
    let share_groups = read_share_groups(brokers, &mut claims, filters, gaps).await;
    let is_leaderless = |topic: &Topic| topic.partitions.iter().any(|partition| partition.leader.is_none());
    let lacks_coordinators = topics.get(OFFSETS_TOPIC).is_some_and(is_leaderless);
    if lacks_coordinators {
        gaps.note(Unknown::NoLeader, RIGHT, || format!("some groups' partition of {OFFSETS_TOPIC}"));
    }
    let all_listed = !lacks_coordinators && listings.values().all(Result::is_ok);
    let is_old =
        |broker: &Broker| broker.generation.is_some_and(|generation| generation <= Generation::V0_10);
    let has_old_brokers = brokers.describe().values().any(is_old);

    let mut groups = BTreeMap::new();
    let mut unlisted: BTreeSet<&GroupName> = expected.keys().collect();
    claims.values().flat_map(BTreeMap::keys).for_each(|name| _ = unlisted.remove(name));
    for &name in &unlisted {
        // Where the offsets topic is hidden, any broker may be the coordinator, and the others say so.
        let asked: Vec<BrokerId> = match topics.contains_key(OFFSETS_TOPIC) {
            true => coordinator(topics, name).into_iter().collect(),
            false => listings.keys().copied().collect(),
        };
        groups.extend(asked.is_empty().then(|| (name.clone(), unread(None, Protocol::Assign))));
        for id in asked {
            let mut group = unread(Some(id), Protocol::Assign);
            match listings.get(&id) {
                // Before 0.10.1 a broker lists only the groups that have members.
                Some(Ok(())) if has_old_brokers => group.membership = Ok(Membership::empty()),
                Some(Err(reason)) => group.membership = Err(*reason),
                _ => {}
            }
            claims.entry(id).or_default().insert(name.clone(), group);
        }
    }

    let classic = |name: &GroupName, protocol: &Protocol| {
        !unlisted.contains(name)
            && matches!(protocol, Protocol::Classic | Protocol::Assign | Protocol::Other(_))
    };
    describe(brokers, &mut claims, classic, DescribeClassicGroups, gaps).await;
    describe(
        brokers,
        &mut claims,
        |_, protocol| *protocol == Protocol::Consumer,
        DescribeConsumerGroups,
        gaps,
    )
    .await;
    describe(brokers, &mut claims, |_, protocol| *protocol == Protocol::Streams, DescribeStreamsGroups, gaps)
        .await;
    let likely_topics = if has_old_brokers { likely_topics(&claims, expected) } else { Expected::new() };
    let fetch =
        |groups| FetchCommits { groups, likely_topics: &likely_topics, topics, filter: &filters.topics };
    fetch_commits(brokers, &mut claims, fetch, gaps).await;

    for (name, group) in claims.into_values().flatten() {
        merge(&mut groups, topics, name, group);
    }
    // One that an ACL has come to hide is unknown, and not gone.
    groups.retain(|name, group| {
        !(group.commits.as_ref().is_ok_and(Commits::is_empty) && unlisted.contains(name))
    });
    for (name, group) in &groups {
        if let Err(reason) = group.commits.as_ref().and(group.membership.as_ref()) {
            gaps.note(*reason, RIGHT, || format!("group {name:?}"));
        }
    }
    Groups { groups, share_groups, has_every_group: has_room && all_listed && !has_old_brokers }
}

/// Leaves out the new groups that there is no room for. Returns whether there was room for all.
fn keep_within(claims: &mut Claims, expected: &Expected, most: Option<usize>, gaps: &mut Gaps) -> bool {
    let Some(most) = most else { return true };
    let (mut room, mut left_out) = (most.saturating_sub(expected.len()), 0);
    for groups in claims.values_mut() {
        groups.retain(|name, _| {
            let is_new = !expected.contains_key(name);
            let fits = !is_new || room > 0;
            room -= usize::from(is_new && fits);
            left_out += usize::from(!fits);
            fits
        });
    }
    if left_out > 0 {
        gaps.say(format!(
            "poll.max-groups is {most}, so {left_out} more are not read; raise it, or use group.exclude"
        ));
    }
    left_out == 0
}

fn likely_topics(claims: &Claims, expected: &Expected) -> Expected {
    let mut likely = expected.clone();
    for (name, group) in claims.values().flatten() {
        let subscribed =
            group.membership.iter().flat_map(|membership| membership.subscribed.iter().flatten());
        likely.entry(name.clone()).or_default().extend(subscribed.cloned());
    }
    likely
}

/// Takes the share groups, which hold no commits, out of `claims`.
async fn read_share_groups(
    brokers: &mut Brokers,
    claims: &mut Claims,
    filters: &Filters,
    gaps: &mut Gaps,
) -> BTreeMap<GroupName, Vec<ShareOffset>> {
    let selected = select(claims, |_, group| group.protocol == Protocol::Share);
    claims.values_mut().for_each(|groups| groups.retain(|_, group| group.protocol != Protocol::Share));
    let questions: Vec<_> = selected.into_iter().map(|(id, names)| (id, ShareOffsets(names))).collect();
    let mut groups = BTreeMap::new();
    for (broker, question, answer) in brokers.ask_each(questions).await {
        for (name, offsets) in gaps.answer(broker, &question, answer).into_iter().flatten() {
            match offsets {
                Ok(mut offsets) => {
                    offsets.retain(|offset| filters.topics.keeps(&offset.topic));
                    groups.insert(name, offsets);
                }
                Err(reason) => gaps.note(reason, RIGHT, || format!("share group {name:?}")),
            }
        }
    }
    groups
}

fn unread(coordinator: Option<BrokerId>, protocol: Protocol) -> Group {
    Group {
        coordinator,
        protocol,
        membership: Err(Unknown::NoCoordinator),
        commits: Err(Unknown::NoCoordinator),
    }
}

/// The leader of the group's partition of the offsets topic. FindCoordinator would create that topic.
fn coordinator(topics: &Topics, group: &GroupName) -> Option<BrokerId> {
    topics.get(OFFSETS_TOPIC)?.home_of(group)?.1.leader
}

/// Of two claims to a group, keeps the one that has commits, and then the coordinator's.
fn merge(groups: &mut BTreeMap<GroupName, Group>, topics: &Topics, name: GroupName, claim: Group) {
    let trust = |group: &Group| {
        let has_commits = group.commits.as_ref().is_ok_and(|commits| !commits.is_empty());
        (group.commits.is_ok(), group.coordinator == coordinator(topics, &name), has_commits)
    };
    if groups.get(&name).is_none_or(|rival| trust(&claim) > trust(rival)) {
        groups.insert(name, claim);
    }
}

/// The groups that brokers list, and whether each broker did.
async fn list(
    brokers: &mut Brokers,
    filters: &Filters,
    gaps: &mut Gaps,
) -> (Claims, BTreeMap<BrokerId, Known<()>>) {
    let questions: Vec<_> = brokers.ids().map(|id| (id, ListGroups { filter: &filters.groups })).collect();
    let mut claims = Claims::new();
    let mut listings = BTreeMap::new();
    for (broker, question, answer) in brokers.ask_each(questions).await {
        let listed = gaps.answer(broker, &question, answer);
        listings.insert(broker, listed.as_ref().map(drop).map_err(|reason| *reason));
        for listed in listed.into_iter().flatten() {
            let mut group = unread(Some(broker), listed.protocol);
            if listed.known_empty {
                group.membership = Ok(Membership::empty());
            }
            claims.entry(broker).or_default().insert(listed.name, group);
        }
    }
    (claims, listings)
}

/// Each broker's groups that `wanted` picks, leaving out brokers that have none.
fn select(claims: &Claims, wanted: impl Fn(&GroupName, &Group) -> bool) -> Vec<(BrokerId, Vec<GroupName>)> {
    let names = |groups: &BTreeMap<GroupName, Group>| -> Vec<GroupName> {
        groups.iter().filter(|(name, group)| wanted(name, group)).map(|(name, _)| name.clone()).collect()
    };
    claims.iter().map(|(id, groups)| (*id, names(groups))).filter(|(_, names)| !names.is_empty()).collect()
}

async fn describe<Q: Question<Answer = Described>>(
    brokers: &mut Brokers,
    claims: &mut Claims,
    wanted: impl Fn(&GroupName, &Protocol) -> bool + Send,
    question: fn(Vec<GroupName>) -> Q,
    gaps: &mut Gaps,
) {
    let selected = select(claims, |name, group| group.membership.is_err() && wanted(name, &group.protocol));
    let questions: Vec<_> = selected.into_iter().map(|(id, names)| (id, question(names))).collect();
    for (broker, question, answer) in brokers.ask_each(questions).await {
        for (name, membership) in gaps.answer(broker, &question, answer).into_iter().flatten() {
            if let Some(group) = claims.get_mut(&broker).and_then(|groups| groups.get_mut(&name)) {
                // Dead means deleted, or converted to another protocol, since it was listed.
                group.membership = membership.and_then(|found| match &*found.state {
                    "Dead" => Err(Unknown::NoCoordinator),
                    _ => Ok(found),
                });
            }
        }
    }
}

async fn fetch_commits<'a>(
    brokers: &mut Brokers,
    claims: &mut Claims,
    question: impl Fn(Vec<GroupName>) -> FetchCommits<'a> + Send,
    gaps: &mut Gaps,
) {
    let questions: Vec<_> =
        select(claims, |_, _| true).into_iter().map(|(id, names)| (id, question(names))).collect();
    for (broker, question, answer) in brokers.ask_each(questions).await {
        let Some(groups) = claims.get_mut(&broker) else { continue };
        match gaps.answer(broker, &question, answer) {
            Ok(answers) => {
                for (name, commits) in answers {
                    groups.entry(name).and_modify(|group| group.commits = commits);
                }
            }
            Err(reason) => groups.values_mut().for_each(|group| group.commits = Err(reason)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::snapshot::Partition;

    #[test]
    fn a_group_that_two_brokers_list_is_the_coordinators() {
        let partitions = vec![Partition::unread(Some(BrokerId(2)), None)];
        let topics = Topics::from([(OFFSETS_TOPIC.into(), Topic { partitions, ..Topic::default() })]);
        for order in [[1, 2], [2, 1]] {
            let mut groups = BTreeMap::new();
            for id in order {
                let claim =
                    Group { commits: Ok(Commits::new()), ..unread(Some(BrokerId(id)), Protocol::Classic) };
                merge(&mut groups, &topics, "g".into(), claim);
            }
            assert_eq!(
                groups.values().map(|group| group.coordinator).collect::<Vec<_>>(),
                [Some(BrokerId(2))]
            );
        }
    }
}
