//! What can go wrong with a question, and what Kafka's error codes mean to us.

use std::io;
use std::time::Duration;

use kafka_protocol::error::ResponseError;

use crate::domain::unknown::{Known, Unknown};
use crate::kafka::reader::Malformed;
use crate::tls;

#[derive(Clone, Debug, thiserror::Error)]
pub enum WireError {
    #[error("cannot connect: {0}")]
    Connect(String),
    #[error("TLS failed: {0}")]
    Tls(String),
    #[error("SASL failed: {0}")]
    Sasl(String),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("no answer within {}", humantime::format_duration(*.0))]
    Timeout(Duration),
    #[error("the reply is not valid Kafka: {0}")]
    Malformed(String),
    #[error("the broker has no version of {0} that offsetwatch speaks")]
    Unsupported(&'static str),
    #[error("the broker refused: {0}")]
    Refused(ResponseError),
}

impl WireError {
    /// Whether the connection is of no further use.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Self::Unsupported(_) | Self::Refused(_))
    }

    pub fn reason(&self) -> Unknown {
        match self {
            Self::Connect(_) | Self::Tls(_) | Self::Sasl(_) | Self::Broken(_) | Self::Timeout(_) => {
                Unknown::Unreachable
            }
            Self::Malformed(_) => Unknown::BrokerError,
            Self::Unsupported(_) => Unknown::Unsupported,
            Self::Refused(error) => reason(*error),
        }
    }

    pub(super) fn malformed(error: impl std::fmt::Display) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<io::Error> for WireError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match (tls::client::refusal(&error), error.kind()) {
            (Some(refusal), _) => Self::Tls(refusal),
            // Which of these it is depends on timing, and one cause should read the same each time.
            (None, BrokenPipe | ConnectionReset | UnexpectedEof) => {
                Self::Broken("the other side closed it".into())
            }
            (None, _) => Self::Broken(error.to_string()),
        }
    }
}

impl From<Malformed> for WireError {
    fn from(error: Malformed) -> Self {
        Self::malformed(error)
    }
}

/// Checks the error code of a whole response.
pub(super) fn check_response(code: i16) -> Result<(), WireError> {
    ResponseError::try_from_code(code).map_or(Ok(()), |error| Err(WireError::Refused(error)))
}

/// Checks the error code of one partition, group or resource.
pub(super) fn check_item(code: i16) -> Known<()> {
    ResponseError::try_from_code(code).map_or(Ok(()), |error| Err(reason(error)))
}

fn reason(error: ResponseError) -> Unknown {
    use ResponseError as E;
    match error {
        E::LeaderNotAvailable
        | E::NotLeaderOrFollower
        | E::ReplicaNotAvailable
        | E::FencedLeaderEpoch
        | E::UnknownLeaderEpoch
        | E::OffsetNotAvailable => Unknown::NoLeader,
        E::CoordinatorLoadInProgress | E::CoordinatorNotAvailable | E::NotCoordinator => {
            Unknown::NoCoordinator
        }
        E::TopicAuthorizationFailed | E::GroupAuthorizationFailed | E::ClusterAuthorizationFailed => {
            Unknown::Denied
        }
        E::UnknownTopicOrPartition | E::UnknownTopicId => Unknown::NoTopic,
        E::UnsupportedVersion => Unknown::Unsupported,
        E::UnsupportedForMessageFormat => Unknown::NoTimestamps,
        E::OffsetOutOfRange => Unknown::OutOfRange,
        _ => Unknown::BrokerError,
    }
}
