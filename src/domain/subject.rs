//! What a verdict is about, and how much it matters.

use crate::domain::hazard::HazardCheck;
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::snapshot::Source;
use crate::domain::spelled::spelled;

spelled! {
    /// From the least to the most pressing.
    Severity {
        /// Worth knowing, but nobody has to act.
        Notice = "notice",
        Unknown = "unknown",
        Warning = "warning",
        Critical = "critical",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Cluster,
    Topic(TopicName),
    Group(GroupKey),
    Position(GroupKey, TopicName),
    Hazard(HazardCheck),
    Source(Source),
}

impl Subject {
    pub fn group(&self) -> Option<&GroupKey> {
        match self {
            Self::Group(key) | Self::Position(key, _) => Some(key),
            _ => None,
        }
    }

    pub fn topic(&self) -> Option<&TopicName> {
        match self {
            Self::Topic(topic) | Self::Position(_, topic) => Some(topic),
            _ => None,
        }
    }

    pub fn check(&self) -> Option<HazardCheck> {
        if let Self::Hazard(check) = self { Some(*check) } else { None }
    }

    pub fn source(&self) -> Option<Source> {
        if let Self::Source(source) = self { Some(*source) } else { None }
    }
}
