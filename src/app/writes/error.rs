//! Why a writing command stops before it has a plan.

use std::path::PathBuf;

use crate::app::commands;
use crate::app::past::PastError;
use crate::app::remote::RemoteError;
use crate::domain::unknown::Unknown;
use crate::kafka::wire::NoBroker;
use crate::repair::file::FileError;
use crate::repair::guard::Refusal;
use crate::state::journal::JournalError;
use crate::words::quoted;
use crate::zookeeper::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error(transparent)]
    Cluster(#[from] commands::CommandError),
    #[error(transparent)]
    NoBroker(#[from] NoBroker),
    #[error("not every group can be listed: {}. Name the groups with --group", .0.explain())]
    Unlisted(Unknown),
    #[error("brokers before 0.10.1 show stopped groups only in __consumer_offsets. Name them with --group")]
    UnlistedWithoutTail,
    #[error("no group with offsets fits these flags")]
    NothingChosen,
    #[error("--topic: there is no topic {}, or an ACL hides it", quoted(.0))]
    NoTopic(String),
    #[error("--from-file: cannot read {0}: {1}")]
    Unreadable(PathBuf, #[source] std::io::Error),
    #[error("--from-file: {0}: {1}")]
    File(PathBuf, #[source] FileError),
    #[error("the file has no column for the group, so give one --group")]
    WhoseFile,
    #[error("--to-group takes the offsets of one group; choose it with --group")]
    WhoseCopy,
    #[error("cannot copy {0}: {1}")]
    NoCopy(String, #[source] Refusal),
    #[error("group {} has offsets in both Kafka and ZooKeeper; choose with --storage", quoted(.0))]
    WhichStorage(String),
    #[error("these offsets are in ZooKeeper; give --zookeeper.server")]
    NoZookeeper,
    #[error("ZooKeeper: {0}")]
    Zookeeper(#[from] SessionError),
    #[error(transparent)]
    Past(#[from] PastError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error("no incident is known for these groups; is --url or --state.dir the daemon's?{}", after(.0))]
    NoIncident(Vec<String>),
    #[error("some of the offsets are not known: {}", .0.join("; "))]
    Gaps(Vec<String>),
    #[error("the history has no offsets of these groups at that time{}", after(.0))]
    NoSample(Vec<String>),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error("those offsets are of the cluster with id {}, and these brokers' is {}", quoted(.0), quoted(.1))]
    OtherCluster(String, String),
    #[error(transparent)]
    System(#[from] std::io::Error),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

fn after(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\nwarning: {warning}")).collect()
}
