//! A person's word that a verdict is known and meant.

use std::sync::Arc;

use crate::domain::names::{GroupKey, TopicName};
use crate::domain::spelled::spelled;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::Timestamp;

/// One command makes one for each verdict or group, all with the same `id`. Each ends by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ack {
    pub id: Arc<str>,
    pub reason: Arc<str>,
    pub by: Option<Arc<str>>,
    pub given_at: Timestamp,
    /// A retirement needs none.
    pub until: Option<Timestamp>,
    pub subject: Subject,
    pub cover: Cover,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cover {
    /// The subject's verdict of one kind, while it is no worse than this.
    Known { kind: Arc<str>, level: Level },
    /// Verdicts of one kind that are yet to come.
    Planned { kind: Arc<str> },
    /// Every verdict, until the group runs again.
    Retired,
}

/// How bad a verdict is, in all the ways that it can get worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub severity: Severity,
    pub deadline: Option<Timestamp>,
    pub last_struck_at: Option<Timestamp>,
    pub extent: i64,
}

spelled! {
    /// Why an acknowledgement ended by itself.
    Ending {
        Over = "its time is up",
        Worse = "things got worse",
        Resolved = "its verdict has ended",
        RanAgain = "the group ran again",
        Gone = "the group is gone",
    }
}

impl Cover {
    pub fn kind(&self) -> Option<&Arc<str>> {
        match self {
            Self::Known { kind, .. } | Self::Planned { kind } => Some(kind),
            Self::Retired => None,
        }
    }

    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Known { .. } => "known",
            Self::Planned { .. } => "planned",
            Self::Retired => "retired",
        }
    }
}

/// What an acknowledgement is about. A newer one takes the place of an older one in the same slot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Known(Subject, Arc<str>),
    Planned(Subject, Arc<str>),
    Retired(Subject),
}

impl Ack {
    pub fn slot(&self) -> Slot {
        let subject = self.subject.clone();
        match &self.cover {
            Cover::Known { kind, .. } => Slot::Known(subject, Arc::clone(kind)),
            Cover::Planned { kind } => Slot::Planned(subject, Arc::clone(kind)),
            Cover::Retired => Slot::Retired(subject),
        }
    }
}

/// A whole group, or one of its topics.
pub fn scope(group: &GroupKey, topic: Option<&TopicName>) -> Subject {
    topic.map_or_else(
        || Subject::Group(group.clone()),
        |topic| Subject::Position(group.clone(), topic.clone()),
    )
}
