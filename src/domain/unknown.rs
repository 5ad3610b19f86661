//! Why a value could not be had.

use crate::domain::spelled::spelled;

/// A value, or the reason why there is none. Unknown is never zero.
pub type Known<T> = Result<T, Unknown>;

spelled! {
    Unknown {
        NoLeader = "no_leader",
        Unreachable = "broker_unreachable",
        NoCoordinator = "no_coordinator",
        Denied = "denied",
        Unsupported = "unsupported",
        NoTopic = "unknown_topic",
        BrokerError = "broker_error",
        Pending = "pending",
        NoTimestamps = "no_timestamps",
        OutOfRange = "out_of_range",
    }
}

impl Unknown {
    pub fn explain(self) -> &'static str {
        match self {
            Self::NoLeader => "the partition has no leader, or its leader is changing",
            Self::Unreachable => "the broker did not answer",
            Self::NoCoordinator => "the group's coordinator is unavailable, moving or loading",
            Self::Denied => "an ACL is missing",
            Self::Unsupported => "the broker does not offer what is needed",
            Self::NoTopic => "the topic or partition is deleted, or hidden by an ACL",
            Self::BrokerError => "the broker answered with an error",
            Self::Pending => "the look-ups have not finished yet",
            Self::NoTimestamps => "the records carry no timestamps",
            Self::OutOfRange => "the commit lies outside the log",
        }
    }
}
