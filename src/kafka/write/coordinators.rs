//! Takes each group's reads and writes to its coordinator.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kafka_protocol::messages::FindCoordinatorRequest;
use kafka_protocol::protocol::Request;

use super::commit::{Commit, failure};
use super::rejoin::Rejoin;
use super::stable_commits::StableCommits;
use crate::domain::filter::NameFilter;
use crate::domain::names::{GroupName, OFFSETS_TOPIC};
use crate::domain::recommit::{Lifetime, Recommit, WriteError};
use crate::domain::snapshot::{Protocol, Topics};
use crate::domain::standing::Standing;
use crate::domain::units::BrokerId;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::examine::rights::{Denied, Right};
use crate::kafka::wire::error::{NoBroker, check_response};
use crate::kafka::wire::question::text;
use crate::kafka::wire::{
    Brokers, Connection, DescribeClassicGroups, DescribeConsumerGroups, DescribeStreamsGroups, Described,
    ListGroups, Question, WireError,
};

pub struct Coordinators {
    pub brokers: Brokers,
    pub topics: Topics,
    /// Each group that a broker listed, with that broker.
    listed: BTreeMap<GroupName, (BrokerId, Protocol)>,
    /// The brokers that gave no list.
    silent: BTreeMap<BrokerId, Unknown>,
}

/// Groups as far as they have been read, each with its coordinator.
type Found = BTreeMap<GroupName, (BrokerId, Known<Standing>)>;

impl Coordinators {
    pub fn new(brokers: Brokers) -> Self {
        Self { brokers, topics: Topics::new(), listed: BTreeMap::new(), silent: BTreeMap::new() }
    }

    /// Reads the metadata, and gives each broker that has failed a new chance.
    pub async fn refresh(&mut self) -> Result<(), NoBroker> {
        self.topics = self.brokers.begin_poll(&NameFilter::default()).await?;
        Ok(())
    }

    /// The groups that can have commits, or why some may be missing. Brokers before 0.10.1 list only
    /// those with members.
    pub async fn list(&mut self) -> Known<Vec<GroupName>> {
        let filter = &NameFilter::default();
        let questions: Vec<_> = self.brokers.ids().map(|id| (id, ListGroups { filter })).collect();
        (self.listed, self.silent) = Default::default();
        for (id, _, answer) in self.brokers.ask_each(questions).await {
            match answer.map_err(|error| error.reason()) {
                Ok(groups) => {
                    // Two brokers can list a group while it moves.
                    for group in groups {
                        if !self.listed.contains_key(&group.name)
                            || self.leader(&group.name) == Some(Some(id))
                        {
                            self.listed.insert(group.name, (id, group.protocol));
                        }
                    }
                }
                Err(Unknown::Unsupported) => {}
                Err(reason) => _ = self.silent.insert(id, reason),
            }
        }
        let partitions = self.topics.get(OFFSETS_TOPIC).into_iter().flat_map(|topic| &topic.partitions);
        let leaderless =
            partitions.filter(|partition| partition.leader.is_none()).map(|_| Unknown::NoCoordinator);
        let committing = self.listed.iter().filter(|(_, (_, protocol))| *protocol != Protocol::Share);
        let gap = self.silent.values().copied().chain(leaderless).next();
        gap.map_or_else(|| Ok(committing.map(|(name, _)| name.clone()).collect()), Err)
    }

    /// The leader of the group's partition of the offsets topic, if we can see that topic.
    fn leader(&self, group: &GroupName) -> Option<Option<BrokerId>> {
        Some(self.topics.get(OFFSETS_TOPIC)?.home_of(group)?.1.leader)
    }

    /// `None` for a group that does not exist, on a cluster that shows no offsets topic.
    fn home(&self, group: &GroupName) -> Known<Option<(BrokerId, Protocol)>> {
        match (self.listed.get(group), self.leader(group)) {
            (Some(listed), _) => Ok(Some(listed.clone())),
            (None, Some(leader)) => {
                let id = leader.ok_or(Unknown::NoCoordinator)?;
                self.silent.get(&id).map_or(Ok(Some((id, Protocol::Assign))), |reason| Err(*reason))
            }
            (None, None) => self.silent.values().next().map_or(Ok(None), |reason| Err(*reason)),
        }
    }

    /// Members first and commits last, so that the commits are as fresh as they can be.
    pub async fn read(&mut self, groups: &[GroupName]) -> BTreeMap<GroupName, Known<Standing>> {
        // A gap in the lists shows below, in the groups that it concerns.
        let _ = self.list().await;
        let (mut found, mut read) = (Found::new(), BTreeMap::new());
        for name in groups {
            match self.home(name) {
                Ok(Some((id, protocol))) if protocol != Protocol::Share => {
                    found.insert(name.clone(), (id, Ok(Standing::vacant(protocol))));
                }
                other => {
                    let protocol = other.map(|home| home.map_or(Protocol::Assign, |(_, protocol)| protocol));
                    read.insert(name.clone(), protocol.map(Standing::vacant));
                }
            }
        }
        let is_classic = |protocol: &Protocol| !matches!(protocol, Protocol::Consumer | Protocol::Streams);
        self.count_members(&mut found, is_classic, DescribeClassicGroups).await;
        self.count_members(&mut found, |protocol| *protocol == Protocol::Consumer, DescribeConsumerGroups)
            .await;
        self.count_members(&mut found, |protocol| *protocol == Protocol::Streams, DescribeStreamsGroups)
            .await;
        self.read_commits(&mut found).await;
        read.extend(found.into_iter().map(|(name, (_, standing))| (name, standing)));
        read
    }

    async fn count_members<Q: Question<Answer = Described>>(
        &mut self,
        found: &mut Found,
        wanted: fn(&Protocol) -> bool,
        question: fn(Vec<GroupName>) -> Q,
    ) {
        let mut asked = by_broker(found, wanted);
        let questions: Vec<_> = asked.iter().map(|(id, names)| (*id, question(names.clone()))).collect();
        for (id, _, answer) in self.brokers.ask_each(questions).await {
            let answer = answer.map(BTreeMap::from_iter).map_err(|error| error.reason());
            for name in asked.remove(&id).unwrap_or_default() {
                let members = match answer.as_ref().map(|described| described.get(&name)) {
                    Ok(Some(Ok(membership))) => Ok(membership.members),
                    Ok(Some(Err(reason))) | Err(reason) => Err(*reason),
                    Ok(None) => Err(Unknown::BrokerError),
                };
                update(found, &name, |standing| Ok(Standing { members: members?, ..standing }));
            }
        }
    }

    async fn read_commits(&mut self, found: &mut Found) {
        let (topics, described) = (&self.topics, self.brokers.describe());
        let asked = by_broker(found, |_| true).into_iter();
        let questions: Vec<_> = asked.map(|(id, groups)| (id, StableCommits { groups, topics })).collect();
        for (id, question, answer) in self.brokers.ask_each(questions).await {
            let generation = described.get(&id).and_then(|broker| broker.generation);
            let answers = answer.unwrap_or_else(|error| vec![Err(error.reason()); question.groups.len()]);
            for (name, answer) in question.groups.iter().zip(answers) {
                update(found, name, |Standing { protocol, members, .. }| {
                    Ok(Standing { protocol, members, generation, ..answer? })
                });
            }
        }
    }

    /// Those of `names` that we may not commit for. A broker that cannot tell says so when we do.
    pub async fn denied(&mut self, right: Right, names: &[String]) -> Vec<String> {
        self.brokers.ask_any(&Denied { right, names }).await.unwrap_or_default()
    }

    /// Sends each commit once. The answers are in the same order.
    pub async fn commit(&mut self, recommits: &[&Recommit]) -> Vec<Result<(), WriteError>> {
        let mut answers = vec![Err(WriteError::NoCoordinator); recommits.len()];
        for lifetime in [Lifetime::Held, Lifetime::Ordinary] {
            let mut places: BTreeMap<BrokerId, Vec<usize>> = BTreeMap::new();
            for (place, recommit) in recommits.iter().enumerate().filter(|(_, one)| one.lifetime == lifetime)
            {
                match self.locate(&recommit.group.name).await {
                    Ok(id) => places.entry(id).or_default().push(place),
                    Err(error) => answers[place] = Err(error),
                }
            }
            let commit = |(id, places): (&BrokerId, &Vec<usize>)| {
                (*id, Commit { lifetime, groups: places.iter().map(|place| recommits[*place]).collect() })
            };
            let questions: Vec<_> = places.iter().map(commit).collect();
            for (id, question, answer) in self.brokers.ask_each(questions).await {
                let outcomes =
                    answer.unwrap_or_else(|error| vec![Err(failure(error)); question.groups.len()]);
                for (place, outcome) in places.remove(&id).into_iter().flatten().zip(outcomes) {
                    answers[place] = outcome;
                }
            }
        }
        answers
    }

    /// All at once, since a broker makes each wait for further members.
    pub async fn rejoin(&self, groups: &[Rejoin<'_>]) -> Vec<Result<(), WriteError>> {
        let mut joining = Vec::new();
        for rejoin in groups {
            joining.push(async move {
                let (id, _) = self.home(rejoin.0).ok().flatten().ok_or(WriteError::NoCoordinator)?;
                self.brokers.ask_apart(id, rejoin).await.map_err(failure)
            });
        }
        join_all(joining).await
    }

    async fn locate(&mut self, group: &GroupName) -> Result<BrokerId, WriteError> {
        if let Some((id, _)) = self.home(group).map_err(|_| WriteError::NoCoordinator)? {
            return Ok(id);
        }
        let answer = self.brokers.ask_any(&FindCoordinator(group)).await;
        answer.map_err(|NoBroker(failures)| {
            failures.into_iter().next().map_or(WriteError::NoCoordinator, |(_, error)| failure(error))
        })
    }
}

fn by_broker(found: &Found, wanted: fn(&Protocol) -> bool) -> BTreeMap<BrokerId, Vec<GroupName>> {
    let mut groups: BTreeMap<BrokerId, Vec<GroupName>> = BTreeMap::new();
    for (name, (id, standing)) in found {
        if standing.as_ref().is_ok_and(|standing| wanted(&standing.protocol)) {
            groups.entry(*id).or_default().push(name.clone());
        }
    }
    groups
}

fn update(found: &mut Found, name: &GroupName, change: impl FnOnce(Standing) -> Known<Standing>) {
    if let Some((_, standing)) = found.get_mut(name) {
        *standing = std::mem::replace(standing, Err(Unknown::Pending)).and_then(change);
    }
}

/// It makes a new cluster create its offsets topic, so it is asked only on the way to a write.
struct FindCoordinator<'a>(&'a GroupName);

impl Question for FindCoordinator<'_> {
    type Answer = BrokerId;
    const API: &'static str = "FindCoordinator";

    async fn ask(&self, connection: &mut Connection) -> Result<BrokerId, WireError> {
        let api = connection.negotiate(Self::API, FindCoordinatorRequest::KEY, 0..=3)?;
        let found = connection.send(api, FindCoordinatorRequest::default().with_key(text(self.0))).await?;
        check_response(found.error_code).map(|()| BrokerId(found.node_id.0))
    }
}
