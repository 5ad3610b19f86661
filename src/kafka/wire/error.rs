//! What can go wrong with a question, and what Kafka's error codes mean to us.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::error::ResponseError;

use crate::domain::address::Address;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::reader::Malformed;
use crate::kafka::security::error::SaslError;
use crate::tls;
use crate::tls::error::TlsError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum WireError {
    #[error("cannot connect: {0}")]
    Connect(#[from] ConnectError),
    #[error("TLS failed: {0}")]
    Tls(#[source] Arc<TlsError>),
    #[error("SASL failed: {0}")]
    Sasl(#[source] Arc<SaslError>),
    #[error("the connection broke: {0}")]
    Broken(#[from] Breakage),
    #[error("no answer within {}", humantime::format_duration(*.0))]
    Timeout(Duration),
    #[error("the broker throttles this client for long; raise its quota, or poll less often")]
    Throttled,
    #[error("the reply is not valid Kafka: {0}")]
    Malformed(#[from] BadReply),
    #[error("the broker has no version of {0} that offsetwatch speaks")]
    Unsupported(&'static str),
    #[error("the broker refused: {0}")]
    Refused(ResponseError),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Io(Arc<io::Error>),
    #[error("the host has no address")]
    NoAddress,
    #[error("the broker is not in the metadata")]
    UnknownBroker,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Breakage {
    #[error(transparent)]
    Io(Arc<io::Error>),
    #[error("the other side closed it")]
    Closed,
    #[error("the reply was cut short")]
    CutShort,
    #[error("{0} before any answer; is this a Kafka port, and does it expect TLS?")]
    AtGreeting(#[source] Box<Self>),
    #[error("{0} before any answer; is this a Kafka port, and does it want another client certificate?")]
    AtTlsGreeting(#[source] Box<Self>),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum BadReply {
    /// `kafka-protocol` has no type for its errors.
    #[error(transparent)]
    Layout(Arc<dyn Error + Send + Sync>),
    #[error("it is missing")]
    Missing,
    #[error("it answers another request")]
    OutOfTurn,
    #[error("this port speaks HTTP; give a broker's port")]
    Http,
    #[error("it claims {0} bytes; is this a Kafka port?")]
    TooLong(usize),
    #[error("a port is out of range")]
    Port,
}

/// Each server that was asked, with its failure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no broker answers ({})", first_few(.0))]
pub struct NoBroker(pub Vec<(Address, WireError)>);

fn first_few(failures: &[(Address, WireError)]) -> String {
    let mut lines: Vec<_> = failures.iter().map(|(address, error)| format!("{address}: {error}")).collect();
    lines.sort();
    lines.truncate(3);
    lines.join("; ")
}

impl WireError {
    /// Whether the connection is of no further use.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Self::Unsupported(_) | Self::Refused(_) | Self::Throttled)
    }

    /// Whether asking again will change nothing, until somebody changes the cluster.
    pub fn is_lasting(&self) -> bool {
        matches!(self.reason(), Unknown::Denied | Unknown::Unsupported)
    }

    pub fn reason(&self) -> Unknown {
        match self {
            Self::Connect(_)
            | Self::Tls(_)
            | Self::Sasl(_)
            | Self::Broken(_)
            | Self::Timeout(_)
            | Self::Throttled => Unknown::Unreachable,
            Self::Malformed(_) => Unknown::BrokerError,
            Self::Unsupported(_) => Unknown::Unsupported,
            Self::Refused(error) => reason(*error),
        }
    }

    pub(super) fn malformed(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        BadReply::Layout(error.into().into()).into()
    }
}

impl From<io::Error> for WireError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match (tls::client::refusal(&error), error.kind()) {
            (Some(refusal), _) => refusal.into(),
            // Which of these it is depends on timing, and one cause should read the same each time.
            (None, BrokenPipe | ConnectionReset | UnexpectedEof) => Breakage::Closed.into(),
            (None, _) => Breakage::Io(error.into()).into(),
        }
    }
}

impl From<TlsError> for WireError {
    fn from(error: TlsError) -> Self {
        Self::Tls(error.into())
    }
}

impl From<SaslError> for WireError {
    fn from(error: SaslError) -> Self {
        Self::Sasl(error.into())
    }
}

impl From<Malformed> for WireError {
    fn from(error: Malformed) -> Self {
        Self::malformed(error)
    }
}

/// Checks the error code of a whole response.
pub(in crate::kafka) fn check_response(code: i16) -> Result<(), WireError> {
    ResponseError::try_from_code(code).map_or(Ok(()), |error| Err(WireError::Refused(error)))
}

/// Checks the error code of one partition, group or resource.
pub(in crate::kafka) fn check_item(code: i16) -> Known<()> {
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
