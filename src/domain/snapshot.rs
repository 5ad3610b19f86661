//! What one poll read.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use uuid::Uuid;

use crate::domain::address::Address;
use crate::domain::configs::Configs;
use crate::domain::disks::Disks;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::names::{GroupName, Storage, TopicName, TopicPartition};
use crate::domain::placement::Placement;
use crate::domain::replicas::Replicas;
use crate::domain::shard::Shard;
use crate::domain::spelled::spelled;
use crate::domain::units::{BrokerId, ByteCount, Epoch, Offset, PartitionId, Timestamp};
use crate::domain::unknown::{Known, Unknown};

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Absent when no broker answered.
    pub kafka: Option<Arc<Cycle>>,
    pub zookeeper: Option<Arc<Cycle>>,
    /// From ZooKeeper, for the topics of which brokers tell too little or nothing.
    pub stored: Arc<StoredTopics>,
    pub configs: Arc<Configs>,
    pub sources: Sources,
}

impl Snapshot {
    pub fn cycle(&self, storage: Storage) -> Option<&Cycle> {
        match storage {
            Storage::Kafka => self.kafka.as_deref(),
            Storage::Zookeeper => self.zookeeper.as_deref(),
        }
    }
}

/// Log starts, then commits, then log ends. Read in that order, a healthy consumer is in range.
#[derive(Clone, Debug, Default)]
pub struct Cycle {
    /// Everything in the cycle was read after this time.
    pub started: Timestamp,
    /// And before this one.
    pub finished: Timestamp,
    /// Brokers tell it from 0.10.1.
    pub cluster_id: Option<Arc<str>>,
    pub brokers: BTreeMap<BrokerId, Broker>,
    pub topics: Topics,
    /// Topics that we follow and the metadata lacks, though no broker says that they are gone.
    pub hidden: BTreeMap<TopicName, Unknown>,
    pub groups: BTreeMap<GroupName, Group>,
    pub share_groups: BTreeMap<GroupName, Vec<ShareOffset>>,
    /// Whether a group that is not in `groups` is sure not to exist.
    pub has_every_group: bool,
    /// The shard whose groups were read.
    pub shard: Shard,
    /// The other shards' groups, which the first shard reads now and then, for the hazards.
    pub other_groups: Arc<BTreeMap<GroupName, Group>>,
    /// These two are read less often, and may be from before `started`.
    pub disks: Arc<Disks>,
    pub reassigning: Option<Arc<[TopicPartition]>>,
    pub safe_leaders: SafeLeaders,
}

/// The replicas that can lead a partition without a loss, where those are not just its last ISR.
pub type SafeLeaders = BTreeMap<TopicPartition, Vec<BrokerId>>;

impl Cycle {
    /// The oldest generation among the brokers that have been reached.
    pub fn oldest_generation(&self) -> Option<Generation> {
        self.brokers.values().filter_map(|broker| broker.generation).min()
    }

    /// Once the store has taken them in, so that a report does not hold them twice.
    pub fn forget_commits(&mut self) {
        self.groups.values_mut().flat_map(|group| &mut group.commits).for_each(Commits::clear);
    }

    pub fn groups_of_all_shards(&self) -> impl Iterator<Item = (&GroupName, &Group)> {
        self.groups.iter().chain(&*self.other_groups)
    }

    pub fn consumed_topics(&self) -> BTreeSet<TopicName> {
        self.groups.values().flat_map(Group::committed_topics).cloned().collect()
    }

    /// Why a topic that may still exist cannot be seen. An ACL can also come in the middle of a cycle.
    pub fn why_hidden(&self, topic: &str) -> Option<Unknown> {
        self.topics.get(topic).map_or_else(
            || self.hidden.get(topic).copied(),
            |found| found.is_denied().then_some(Unknown::Denied),
        )
    }

    /// Where the group's partition of the offsets topic ended, after the group's commits were read.
    pub fn offsets_log_end(&self, group: &GroupName) -> Option<Offset> {
        self.topics.get(OFFSETS_TOPIC)?.home_of(group)?.1.end.ok()
    }

    /// How many replicas must be in sync for the partition to take a write with `acks=all`.
    pub fn required_isr(&self, partition: &Partition, min_isr: usize) -> usize {
        let leader = partition.leader.and_then(|id| self.brokers.get(&id));
        match leader.is_some_and(|broker| broker.caps_min_isr) {
            true => min_isr.min(partition.replicas.len()),
            false => min_isr,
        }
    }

    pub fn partition(&self, topic: &str, partition: PartitionId) -> Known<&Partition> {
        let topic = self.topics.get(topic).ok_or(Unknown::NoTopic)?;
        topic.partitions.get(partition.index()).ok_or(Unknown::NoTopic)
    }
}

#[derive(Clone, Debug)]
pub struct Broker {
    pub address: Address,
    /// Known once the broker has been reached.
    pub generation: Option<Generation>,
    /// Whether it asks for no more replicas in sync than a partition has.
    pub caps_min_isr: bool,
}

/// Broker releases that offer the same and expire offsets alike, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    /// 0.8.2: no groups to list or describe.
    V0_8,
    V0_9,
    /// 0.10.0 and 0.10.1: the last that cannot be asked for all of a group's commits.
    V0_10,
    /// The last without DescribeConfigs.
    V0_10_2,
    /// Up to 2.0, as in all before: each commit expires on its own, whatever the group does.
    PerCommit,
    /// 2.1 to 2.3: nothing expires while the group has members.
    WhenEmpty,
    /// 2.4 to 2.6: topics that no member subscribes to expire as well.
    Unsubscribed,
    /// From 2.7: the same rules, and sure to keep the empty-since time across a reload.
    Current,
}

impl Generation {
    /// The release, for the two that have no ApiVersions.
    pub fn legacy_release(self) -> Option<&'static str> {
        match self {
            Self::V0_8 => Some("0.8.2.2"),
            Self::V0_9 => Some("0.9.0.1"),
            _ => None,
        }
    }
}

pub type Topics = BTreeMap<TopicName, Topic>;

#[derive(Clone, Debug, Default)]
pub struct Topic {
    pub id: Option<Uuid>,
    /// False for the offsets topic when it is filtered out: it is read, but not reported.
    pub selected: bool,
    /// A replica or a leader is offline. Old brokers then leave it out of their lists.
    pub degraded: bool,
    /// Indexed by partition id.
    pub partitions: Vec<Partition>,
    /// Of the offsets topic.
    pub placement: Placement,
}

impl Topic {
    /// The partition of the offsets topic that holds the group.
    pub fn home_of(&self, group: &str) -> Option<(PartitionId, &Partition)> {
        let id = self.placement.partition(group, self.partitions.len())?;
        Some((id, self.partitions.get(id.index())?))
    }

    pub fn is_denied(&self) -> bool {
        self.partitions.iter().all(|partition| partition.end == Err(Unknown::Denied))
    }

    pub fn numbered(&self) -> impl Iterator<Item = (PartitionId, &Partition)> {
        self.partitions.iter().enumerate().map(|(at, item)| (PartitionId::from_index(at), item))
    }
}

#[derive(Clone, Debug)]
pub struct Partition {
    pub leader: Option<BrokerId>,
    pub epoch: Option<Epoch>,
    pub replicas: Replicas,
    pub isr: Replicas,
    pub start: Known<Offset>,
    /// The high watermark.
    pub end: Known<Offset>,
    /// The last stable offset, read after `end`.
    pub stable: Known<Offset>,
    /// Bytes on the leader's disk. Read only where something depends on it.
    pub size: Known<ByteCount>,
    /// The bytes that each offset has lately added to that size.
    pub new_offset_bytes: Option<NonZeroU32>,
}

impl Partition {
    /// The start and the end.
    pub fn range(&self) -> Known<(Offset, Offset)> {
        Ok((self.start?, self.end?))
    }

    /// How far a `read_committed` consumer can get.
    pub fn readable_end(&self) -> Known<Offset> {
        let end = self.end?;
        Ok(self.stable.map_or(end, |stable| stable.min(end)))
    }

    /// A partition as Metadata gives it, with its log still unread.
    pub fn on(replicas: Replicas, isr: Replicas, leader: Option<BrokerId>, epoch: Option<Epoch>) -> Self {
        let reason = if leader.is_some() { Unknown::Pending } else { Unknown::NoLeader };
        Self {
            leader,
            epoch,
            replicas,
            isr,
            start: Err(reason),
            end: Err(reason),
            stable: Err(reason),
            size: Err(reason),
            new_offset_bytes: None,
        }
    }

    /// The same, with its replicas unknown.
    pub fn unread(leader: Option<BrokerId>, epoch: Option<Epoch>) -> Self {
        Self::on(Replicas::default(), Replicas::default(), leader, epoch)
    }
}

pub type StoredTopics = BTreeMap<TopicName, Vec<StoredPartition>>;

#[derive(Clone, Debug)]
pub struct StoredPartition {
    pub replicas: Replicas,
    pub isr: Replicas,
    pub epoch: Option<Epoch>,
}

#[derive(Clone, Debug)]
pub struct ShareOffset {
    pub topic: TopicName,
    pub partition: PartitionId,
    pub start: Offset,
    /// Brokers tell it from 4.2.
    pub lag: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub coordinator: Option<BrokerId>,
    pub protocol: Protocol,
    pub membership: Known<Membership>,
    pub commits: Known<Commits>,
}

impl Group {
    pub fn committed_topics(&self) -> impl Iterator<Item = &TopicName> {
        self.commits.iter().flat_map(Commits::keys)
    }
}

/// Each topic's commits, in partition order.
pub type Commits = BTreeMap<TopicName, Vec<Commit>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commit {
    pub partition: PartitionId,
    pub offset: Offset,
    pub epoch: Option<Epoch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Consumers on the classic rebalance protocol.
    Classic,
    /// KIP-848.
    Consumer,
    Streams,
    Share,
    /// No protocol type: `assign()` clients, or offsets set by an administrator.
    Assign,
    /// A classic group of another protocol type, such as `connect`.
    Other(Arc<str>),
    Zookeeper,
}

impl Protocol {
    pub fn from_classic_type(protocol_type: &str) -> Self {
        match protocol_type {
            "" => Self::Assign,
            "consumer" => Self::Classic,
            other => Self::Other(other.into()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Streams => "streams",
            Self::Share => "share",
            Self::Assign => "assign",
            Self::Other(name) => name,
            Self::Zookeeper => "zookeeper",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Membership {
    /// In the broker's words: `Stable`, `Empty`, `PreparingRebalance` and so on.
    pub state: Arc<str>,
    pub members: usize,
    /// A hash of the members' ids.
    pub roster: u32,
    /// Of a KIP-848 or streams group. It rises by one with each rebalance.
    pub epoch: Option<i32>,
    /// The union of the members' subscriptions, where all of them could be read.
    pub subscribed: Option<BTreeSet<TopicName>>,
    pub owners: BTreeMap<TopicName, BTreeMap<PartitionId, Arc<Owner>>>,
}

impl Membership {
    pub fn new(state: &str, members: usize) -> Self {
        Self {
            state: state.into(),
            members,
            roster: 0,
            epoch: None,
            subscribed: Some(BTreeSet::new()),
            owners: BTreeMap::new(),
        }
    }

    pub fn of<'a>(state: &str, member_ids: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let unnamed = Self::new(state, member_ids.len());
        Self {
            roster: member_ids.map(|id| crc32fast::hash(id.as_bytes())).fold(0, u32::wrapping_add),
            ..unnamed
        }
    }

    pub fn empty() -> Self {
        Self::new("Empty", 0)
    }

    pub fn is_stable(&self) -> bool {
        &*self.state == "Stable"
    }

    pub fn is_rebalancing(&self) -> bool {
        self.members > 0 && !self.is_stable()
    }

    /// A streams group whose topics are missing, or do not fit its topology.
    pub fn is_not_ready(&self) -> bool {
        &*self.state == "NotReady"
    }

    /// The partitions of the topic that have an owner.
    pub fn assigned(&self, topic: &str) -> usize {
        self.owners.get(topic).map_or(0, BTreeMap::len)
    }

    /// The members that own a partition of the topic.
    pub fn members_on(&self, topic: &str) -> usize {
        count_members(self.owners.get(topic).into_iter().flat_map(BTreeMap::values))
    }

    pub fn idle_members(&self) -> usize {
        self.members.saturating_sub(count_members(self.owners.values().flat_map(BTreeMap::values)))
    }

    pub fn subscribe<'a>(&mut self, topics: impl IntoIterator<Item = &'a str>) {
        if let Some(subscribed) = &mut self.subscribed {
            subscribed.extend(topics.into_iter().map(TopicName::from));
        }
    }

    pub fn assign(&mut self, topic: &str, partitions: &[i32], owner: &Arc<Owner>) {
        let owned = partitions.iter().map(|&id| (PartitionId(id), Arc::clone(owner)));
        self.owners.entry(topic.into()).or_default().extend(owned);
    }
}

/// Two members can have the same client id and host, but each has an `Owner` of its own.
fn count_members<'a>(owners: impl Iterator<Item = &'a Arc<Owner>>) -> usize {
    let mut members: Vec<*const Owner> = owners.map(Arc::as_ptr).collect();
    members.sort_unstable();
    members.dedup();
    members.len()
}

/// The member that a partition is assigned to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub client_id: String,
    pub host: String,
}

impl Owner {
    pub fn new(client_id: &str, host: &str) -> Arc<Self> {
        // Brokers print the address as Java does, with a leading slash.
        Arc::new(Self { client_id: client_id.into(), host: host.trim_start_matches('/').into() })
    }
}

spelled! {
    Source {
        Metadata = "metadata",
        LogOffsets = "log_offsets",
        Groups = "groups",
        Configs = "configs",
        OffsetsLog = "offsets_log",
        Zookeeper = "zookeeper",
        State = "state",
    }
}

/// Each source that is switched on: complete, or the first thing that was missing, in words.
pub type Sources = BTreeMap<Source, Result<(), String>>;
