//! What a person should know about, for `check` and the status page.

use crate::assess::facts::{Cause, ResetCost};
use crate::domain::expiry::Expiry;
use crate::domain::incident::IncidentKind;
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::spelled::spelled;
use crate::domain::units::{BrokerId, Span, Timestamp};
use crate::domain::unknown::Unknown;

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

#[derive(Clone, Debug)]
pub struct Concern {
    pub severity: Severity,
    /// When the harm may come, or when it came.
    pub at: Option<Timestamp>,
    pub trouble: Trouble,
}

impl Concern {
    /// Sorts the worst first, and among equals the soonest.
    pub fn rank(&self, now: Timestamp) -> impl Ord + use<> {
        (std::cmp::Reverse(self.severity), self.at.unwrap_or(now))
    }
}

#[derive(Clone, Debug)]
pub enum Trouble {
    Group {
        key: GroupKey,
        topic: TopicName,
        reset: Option<ResetCost>,
        risk: GroupRisk,
    },
    /// Partitions without a leader, and the brokers that were in the last ISR of all of them.
    Offline {
        partitions: usize,
        every_broker: bool,
        start_first: Vec<BrokerId>,
        wait_for: Vec<Vec<BrokerId>>,
    },
    UnderMinIsr {
        partitions: usize,
    },
}

#[derive(Clone, Debug)]
pub enum GroupRisk {
    /// Each open incident's kind and size.
    Lost(Vec<(IncidentKind, i64)>),
    Expiring(Expiry),
    Overtaking {
        cause: Cause,
        bytes: Option<i64>,
    },
    Stalled {
        window: Span,
    },
    Unreadable {
        what: &'static str,
        reason: Option<Unknown>,
    },
}
