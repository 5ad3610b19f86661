//! Groups: list them, describe them, then read their commits.

use std::collections::{BTreeMap, BTreeSet};

use super::gaps::Gaps;
use crate::kafka::wire::{
    Brokers, DescribeClassicGroups, DescribeConsumerGroups, DescribeStreamsGroups, Described, FetchCommits,
    ListGroups, Question,
};
use crate::model::{
    BrokerId, Commits, Filters, Group, GroupName, Membership, OFFSETS_TOPIC, Protocol, Topics, Unknown,
};

const RIGHT: &str = "Describe on the group and its topics";

/// The groups that each broker is asked about. Two may claim one while it moves.
type Claims = BTreeMap<BrokerId, BTreeMap<GroupName, Group>>;

pub struct Groups {
    pub groups: BTreeMap<GroupName, Group>,
    pub has_every_group: bool,
}

/// Reads every group. One in `expected` counts as gone only on its coordinator's word.
pub async fn read(
    brokers: &mut Brokers,
    topics: &Topics,
    filters: &Filters,
    expected: &BTreeSet<GroupName>,
    gaps: &mut Gaps,
) -> Groups {
    let (mut claims, every_broker_listed) = list(brokers, filters, gaps).await;
    let offsets_topic = topics.get(OFFSETS_TOPIC);
    let has_every_group = every_broker_listed
        && offsets_topic
            .is_none_or(|topic| topic.partitions.iter().all(|partition| partition.leader.is_some()));
    if every_broker_listed && !has_every_group {
        gaps.note(Unknown::NoLeader, RIGHT, || format!("some groups' partition of {OFFSETS_TOPIC}"));
    }

    let mut groups = BTreeMap::new();
    let mut unlisted = expected.clone();
    claims.values().flat_map(BTreeMap::keys).for_each(|name| _ = unlisted.remove(name));
    for name in &unlisted {
        match coordinator(topics, name) {
            Some(id) => {
                _ = claims.entry(id).or_default().insert(name.clone(), unread(Some(id), Protocol::Assign))
            }
            None if has_every_group => {}
            None => _ = groups.insert(name.clone(), unread(None, Protocol::Assign)),
        }
    }

    let listed = |name: &GroupName| !unlisted.contains(name);
    let classic = |name: &GroupName, protocol: &Protocol| {
        listed(name) && matches!(protocol, Protocol::Classic | Protocol::Assign | Protocol::Other(_))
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
    fetch_commits(brokers, &mut claims, topics, filters, gaps).await;

    for (name, group) in claims.into_values().flatten() {
        // A group that we may not see is as good as gone.
        let gone = !listed(&name)
            && group.commits.as_ref().map_or_else(|why| *why == Unknown::Denied, Commits::is_empty);
        if !gone {
            merge(&mut groups, topics, name, group);
        }
    }
    for (name, group) in &groups {
        if let Err(reason) = group.commits.as_ref().and(group.membership.as_ref()) {
            gaps.note(*reason, RIGHT, || format!("group {name:?}"));
        }
    }
    Groups { groups, has_every_group }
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
    let partitions = &topics.get(OFFSETS_TOPIC)?.partitions;
    partitions.get(group.offsets_partition(partitions.len())?.index())?.leader
}

/// Of two claims to a group, keeps the one that has commits, and then the coordinator's.
fn merge(groups: &mut BTreeMap<GroupName, Group>, topics: &Topics, name: GroupName, claim: Group) {
    let trust = |group: &Group| (group.commits.is_ok(), group.coordinator == coordinator(topics, &name));
    if groups.get(&name).is_none_or(|rival| trust(&claim) > trust(rival)) {
        groups.insert(name, claim);
    }
}

async fn list(brokers: &mut Brokers, filters: &Filters, gaps: &mut Gaps) -> (Claims, bool) {
    let questions: Vec<_> = brokers.ids().map(|id| (id, ListGroups { filter: &filters.groups })).collect();
    let mut claims = Claims::new();
    let mut complete = true;
    for (broker, question, answer) in brokers.ask_each(questions).await {
        let listed = gaps.answer(broker, &question, answer);
        complete &= listed.is_ok();
        // Share groups hold no commits.
        for listed in listed.into_iter().flatten().filter(|group| group.protocol != Protocol::Share) {
            let mut group = unread(Some(broker), listed.protocol);
            if listed.known_empty {
                group.membership = Ok(Membership::empty());
            }
            claims.entry(broker).or_default().insert(listed.name, group);
        }
    }
    (claims, complete)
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

async fn fetch_commits(
    brokers: &mut Brokers,
    claims: &mut Claims,
    topics: &Topics,
    filters: &Filters,
    gaps: &mut Gaps,
) {
    let selected = select(claims, |_, _| true).into_iter();
    let questions: Vec<_> =
        selected.map(|(id, groups)| (id, FetchCommits { groups, topics, filter: &filters.topics })).collect();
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
    use crate::model::{Partition, Topic};

    #[test]
    fn a_group_that_two_brokers_list_is_the_coordinators() {
        let partitions = vec![Partition::unread(Some(BrokerId(2)), None)];
        let topics = Topics::from([(OFFSETS_TOPIC.into(), Topic { id: None, selected: true, partitions })]);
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
