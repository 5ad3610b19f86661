//! Follow-up questions that the assessment would like answered, and their answers.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::moves::Horizon;
use crate::domain::names::{GroupName, TopicName, TopicPartition};
use crate::domain::units::{Epoch, Offset, PartitionId, Timestamp};
use crate::domain::unknown::Known;

/// Groups that are known from before, with their topics. Old brokers list neither in full.
pub type Expected = BTreeMap<GroupName, BTreeSet<TopicName>>;

/// What a poll must account for, whatever the brokers list.
#[derive(Debug, Default)]
pub struct Followed {
    pub groups: Expected,
    /// The topics that they have commits or incidents on.
    pub topics: BTreeSet<TopicName>,
    /// Groups with incidents. A shard follows them even once they are another's, which lacks the evidence.
    pub struck: BTreeSet<GroupName>,
    pub horizon: Horizon,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    /// Where did this leader epoch end?
    pub epoch_ends: BTreeSet<(TopicPartition, Epoch)>,
    /// Is this still the same log under the same leader, and where does it really end?
    pub confirmations: BTreeSet<TopicPartition>,
    pub records: BTreeSet<TimeProbe>,
    /// Is there anything but transaction markers and aborted records from this offset on?
    pub unread: BTreeSet<(TopicPartition, Offset)>,
}

/// The answers to what was wanted in this poll.
#[derive(Debug, Default)]
pub struct Findings {
    /// `None` where the leader does not know the epoch.
    pub epoch_ends: BTreeMap<(TopicPartition, Epoch), Known<Option<Offset>>>,
    /// The log end offset, which unlike the high watermark never falls in a clean election.
    pub confirmed_ends: BTreeMap<TopicPartition, Known<Offset>>,
    pub records: BTreeMap<TimeProbe, Known<Option<FoundRecord>>>,
    pub unread: BTreeMap<(TopicPartition, Offset), Known<Unread>>,
}

pub type UnreadInTopic = BTreeMap<(PartitionId, Offset), Known<Unread>>;

impl Findings {
    pub fn confirmed_end(&self, at: &TopicPartition) -> Option<Offset> {
        self.confirmed_ends.get(at)?.ok()
    }

    /// The part of `unread` that is about one topic, which is mostly empty.
    pub fn unread_in(&self, topic: &TopicName) -> UnreadInTopic {
        let from = (TopicPartition::new(topic, PartitionId(i32::MIN)), Offset(i64::MIN));
        let answers = self.unread.range(from..).take_while(|((at, _), _)| at.topic == *topic);
        answers.map(|((at, from), answer)| ((at.partition, *from), *answer)).collect()
    }
}

/// Asks for the first record whose timestamp is `time` or later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeProbe {
    pub at: TopicPartition,
    pub time: Timestamp,
}

impl TimeProbe {
    /// As a probe's time, it asks for the record with the largest timestamp. Brokers answer that from 3.0.
    pub const NEWEST: Timestamp = Timestamp(i64::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoundRecord {
    pub offset: Offset,
    pub timestamp: Timestamp,
}

/// What a `read_committed` consumer would get from a commit on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// No record before this offset. What follows has not been looked at.
    NothingBefore(Offset),
    RecordAt(Offset),
}
