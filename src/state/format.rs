//! Formats 1 to 4. Released files must keep opening, so these types share nothing with the live ones,
//! and change only in ways that old files satisfy. Later formats added the fields that are marked.
//!
//! Times are milliseconds since 1970.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::domain::{expiry, hazard, incident, names, snapshot, subject, writes};

type Time = i64;
type Offset = i64;

/// Declares an enum as the files spell it, with its conversions from and to the live one.
macro_rules! spelling {
    ($($name:ident = $live:ty { $($variant:ident $text:literal,)+ })+) => {$(
        #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant,)+
        }

        impl From<$live> for $name {
            fn from(live: $live) -> Self {
                match live {
                    $(<$live>::$variant => Self::$variant,)+
                }
            }
        }

        impl From<$name> for $live {
            fn from(saved: $name) -> Self {
                match saved {
                    $($name::$variant => Self::$variant,)+
                }
            }
        }
    )+};
}

spelling! {
    Storage = names::Storage { Kafka "kafka", Zookeeper "zookeeper", }
    Rule = expiry::Rule {
        None "none", EmptySince "empty_since", LastCommit "last_commit", Unsubscribed "unsubscribed", Explicit "explicit",
    }
    Basis = expiry::Basis { Exact "exact", LowerBound "lower_bound", UpperBound "upper_bound", Unknown "unknown", }
    IncidentKind = incident::IncidentKind {
        Expired "expired", Overtaken "overtaken", BeyondEnd "beyond_end", Diverged "diverged", Rewound "rewound",
        Skipped "skipped",
    }
    LogIncidentKind = incident::LogIncidentKind {
        Truncated "truncated", UncleanElection "unclean_election", Recreated "recreated",
    }
    Severity = subject::Severity { Notice "notice", Unknown "unknown", Warning "warning", Critical "critical", }
    Action = writes::Action { Hold "hold", Release "release", Restore "restore", Protect "protect", }
    HazardCheck = hazard::HazardCheck {
        OffsetsExpireBeforeRecords "offsets_expire_before_records",
        OffsetsRetentionDiffers "offsets_retention_differs",
        UncleanElectionEnabled "unclean_election_enabled",
        MinIsrAllowsLoss "min_isr_allows_loss",
        OffsetsTopicReplicationLow "offsets_topic_replication_low",
        OffsetsTopicNotCompacted "offsets_topic_not_compacted",
        LogCleanerDisabled "log_cleaner_disabled",
        OffsetsTopicOversized "offsets_topic_oversized",
    }
    Source = snapshot::Source {
        Metadata "metadata",
        LogOffsets "log_offsets",
        Groups "groups",
        Configs "configs",
        OffsetsLog "offsets_log",
        Zookeeper "zookeeper",
        State "state",
    }
}

/// The two large lists are written as they are made.
#[derive(Serialize, Deserialize)]
pub struct State<Topics = Vec<Topic>, Groups = Vec<Group>> {
    /// Format 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    pub topics: Topics,
    pub groups: Groups,
    /// From format 2, a position can have several of one kind. They are in the order that they struck.
    pub incidents: Vec<Incident>,
    /// Format 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vacancies: Vec<Vacancies>,
    /// Format 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<Verdict>,
    /// Format 3.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acks: Vec<Ack>,
    /// Format 3.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_writes: Vec<OwnChange>,
    /// Format 3: the group in Kafka, since when it could not be held, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unprotected: Vec<(String, Time, String)>,
    /// Format 4: a topic, a partition of it, and the brokers that the controller would let lead it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub safe_leaders: Vec<(String, i32, Vec<i32>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Topic {
    pub name: String,
    pub id: Option<Uuid>,
    pub missing_since: Option<Time>,
    pub recreated_at: Option<Time>,
    pub partitions: Vec<Log>,
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub last: Option<Sample>,
    pub replicas: Vec<i32>,
    pub isr: Vec<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<(Cut, Time)>,
    /// Kind, time, offsets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub incidents: Vec<(LogIncidentKind, Time, i64)>,
    /// Format 4.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<Times>,
}

/// What look-ups have shown of a log.
#[derive(Serialize, Deserialize)]
pub struct Times {
    /// When the oldest mark was learnt.
    pub since: Time,
    /// When its records were last seen to be stamped with their arrival time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_arrival: Option<Time>,
    /// An offset; a time that all records below it are older than; and its own timestamp.
    pub marks: Vec<(Offset, Time, Option<Time>)>,
}

/// Start, end, leader, epoch, time.
pub type Sample = (Offset, Offset, Option<i32>, Option<i32>, Time);
/// The offset, and whether it is exact.
pub type Cut = (Offset, bool);
/// The deadline, the rule and the basis.
pub type Expiry = (Option<Time>, Rule, Basis);
/// The time, and whether the change was seen to happen.
pub type Observed = (Time, bool);

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub storage: Storage,
    pub read_at: Option<Time>,
    pub assessed_at: Option<Time>,
    pub retention_ms: Option<i64>,
    pub active: Option<Observed>,
    pub running_since: Option<Time>,
    /// Format 2: the first and the last sign of life of its latest run, and its usual rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rhythm: Option<(Time, Time, Option<i64>)>,
    /// Format 3: where its partition of the offsets topic ended when it was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_through: Option<Offset>,
    /// Format 2: no consumer of it ran.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub at_rest: bool,
    pub topics: Vec<Position>,
}

#[derive(Serialize, Deserialize)]
pub struct Position {
    pub topic: String,
    pub expiring_since: Option<Time>,
    /// The group has dropped the topic.
    pub unsubscribed: bool,
    /// Format 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsubscribed_since: Option<Time>,
    /// Format 2: the topic's partitions when the position was first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub width: Option<usize>,
    /// Format 2: rewinds that may be retries, and when each was seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<(Loss, Time)>,
    pub commits: Vec<Commit>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    /// Partition, offset, epoch.
    pub at: (i32, Offset, Option<i32>),
    pub moved: Observed,
    pub seen: Time,
    pub behind: Option<Time>,
    pub expiry: Expiry,
    pub if_stopped: Expiry,
    /// An offset, and whether a record is there; before it there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unread: Option<(Offset, bool)>,
    /// Format 2: the record at the commit is the only one before this offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub one_before: Option<Offset>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diverged_at: Option<Offset>,
    /// Whether it has been reported as overtaken, and as cut.
    pub reported: (bool, bool),
    /// Format 2: the size of its last step forward, and whole offsets per minute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace: Option<(u32, u64)>,
    /// Format 2: it was first seen with a recreated topic, and is about the new one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub of_new_topic: bool,
    /// Format 4: the commits after it that differ from it only in a sibling's fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Sibling>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sibling {
    pub at: (i32, Offset, Option<i32>),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unread: Option<(Offset, bool)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub one_before: Option<Offset>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace: Option<(u32, u64)>,
}

impl Commit {
    /// Takes `next` as a sibling, or gives it back.
    pub fn take_in(&mut self, next: Self) -> Option<Self> {
        let common = |one: &Self| {
            (
                one.moved,
                one.seen,
                one.behind,
                one.expiry,
                one.if_stopped,
                one.diverged_at,
                one.reported,
                one.of_new_topic,
            )
        };
        if common(self) != common(&next) {
            return Some(next);
        }
        self.also.push(Sibling {
            at: next.at,
            unread: next.unread,
            one_before: next.one_before,
            pace: next.pace,
        });
        None
    }

    /// Itself and its siblings, each whole.
    pub fn unfold(mut self) -> impl Iterator<Item = Self> {
        let (also, first) = (std::mem::take(&mut self.also), self.clone());
        let whole = move |Sibling { at, unread, one_before, pace }| Self {
            at,
            unread,
            one_before,
            pace,
            ..self.clone()
        };
        std::iter::once(first).chain(also.into_iter().map(whole))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Incident {
    pub group: String,
    pub storage: Storage,
    pub topic: String,
    pub kind: IncidentKind,
    pub at: Time,
    pub closed_at: Option<Time>,
    /// Format 2.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub doubtful: bool,
    pub losses: Vec<Loss>,
}

#[derive(Serialize, Deserialize)]
pub struct Loss {
    pub partition: i32,
    pub commit: Offset,
    pub before: Offset,
    pub offsets: i64,
    pub cut: Option<Cut>,
    /// Format 2: `cut` is only the end that the commit lay beyond.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub unproven: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub over: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Vacancies {
    pub group: String,
    pub storage: Storage,
    pub topic: String,
    /// Partition, since when, its last commit, and the end when the group last did not run.
    pub partitions: Vec<(i32, Time, Option<Offset>, Option<Offset>)>,
}

/// Of one position, or with an empty topic of a whole group.
#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub kind: String,
    pub group: String,
    pub storage: Storage,
    pub topic: String,
    pub severity: Severity,
    pub since: Time,
    pub deadline: Option<Time>,
}

#[derive(Serialize, Deserialize)]
pub struct Ack {
    pub id: String,
    pub reason: String,
    pub by: Option<String>,
    pub given_at: Time,
    pub until: Option<Time>,
    pub subject: Subject,
    pub cover: Cover,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Cluster,
    Topic(String),
    Group(String, Storage),
    Position(String, Storage, String),
    Hazard(HazardCheck),
    Source(Source),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cover {
    Known { kind: String, severity: Severity, deadline: Option<Time>, struck_at: Option<Time>, extent: i64 },
    Planned { kind: String },
    Retired,
}

#[derive(Serialize, Deserialize)]
pub struct OwnChange {
    pub group: String,
    pub storage: Storage,
    pub topic: String,
    /// Partition, from, to.
    pub change: (i32, Option<Offset>, Offset),
    pub told_at: Time,
    pub awaited: bool,
}

/// A file of the spool. A new sort of note gets a new name, which older releases set aside.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Acks(Vec<Ack>),
    Revoked(Vec<Ack>),
    Writes(Vec<OwnWrite>),
}

/// In a note, and in the body of a POST.
#[derive(Clone, Serialize, Deserialize)]
pub struct OwnWrite {
    pub id: String,
    pub action: Action,
    pub at: Time,
    pub group: String,
    pub storage: Storage,
    /// Topic, partition, from, to.
    pub changes: Vec<(String, i32, Option<Offset>, Offset)>,
}
