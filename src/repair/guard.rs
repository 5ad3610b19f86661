//! When a group must be left alone.

use crate::domain::names::{TopicName, TopicPartition};
use crate::domain::snapshot::Protocol;
use crate::domain::standing::{Standing, Stored};
use crate::domain::units::{Offset, Span, Timestamp};
use crate::domain::unknown::Unknown;
use crate::words::{count, quoted};

/// Several times the interval at which clients commit by default.
pub const QUIET_FOR: Span = Span::seconds(30);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it cannot be read: {}", .0.explain())]
    Unreadable(Unknown),
    #[error("it has {}; stop its consumers first", count(*.0 as i64, "member"))]
    Members(usize),
    #[error("an open transaction is about to commit offsets for it; stop its consumers first")]
    InTransaction,
    #[error(
        "its offsets changed after the plan was made. A client that uses assign() commits without being a member; stop it first"
    )]
    Changed,
    #[error("it has no offsets here. Check the name; an ACL can also hide a group or a topic")]
    NoOffsets,
    #[error("no offsets to go back to are known for it")]
    NothingRecorded,
    #[error("it is a share group, which has no committed offsets")]
    ShareGroup,
    #[error("its broker has no version of OffsetCommit that carries a retention time")]
    CannotHold,
    #[error(
        "__consumer_offsets is not read up to its commits, and only that shows a hold and a commit that ours replaced"
    )]
    Untailed,
    #[error("a right is missing; it needs Read on the group")]
    GroupDenied,
    #[error("a right is missing; it needs Read on topic {}", quoted(.0))]
    TopicDenied(TopicName),
    #[error("there is no {}, or an ACL hides it", place(.0))]
    NoPartition(TopicPartition),
    #[error("the log of {} cannot be read: {}", place(.0), .1.explain())]
    NoLog(TopicPartition, Unknown),
    #[error(
        "offset {offset} is past the end of {}, which is {end}. The log was cut or created again since, or the offset is from another cluster",
        place(.at)
    )]
    PastTheEnd { at: TopicPartition, offset: Offset, end: Offset },
}

fn place(at: &TopicPartition) -> String {
    format!("partition {} of topic {}", at.partition, quoted(&at.topic))
}

pub fn check_stopped(standing: &Standing) -> Result<(), Refusal> {
    match standing {
        Standing { protocol: Protocol::Share, .. } => Err(Refusal::ShareGroup),
        Standing { members: members @ 1.., .. } => Err(Refusal::Members(*members)),
        Standing { in_transaction: true, .. } => Err(Refusal::InTransaction),
        _ => Ok(()),
    }
}

/// How much longer the commits must rest before no client is likely to be at work on them.
///
/// A client that uses `assign()` is no member, and the broker does not fence it. What members
/// committed before they left, and a hold, are no sign of one.
pub fn time_to_watch(standing: &Standing, quiet_for: Span, now: Timestamp) -> Span {
    let left = |stored| time_to_rest(stored, standing, quiet_for, now);
    standing.commits.values().map(left).fold(Span::ZERO, Span::max)
}

/// The same for one commit.
pub fn time_to_rest(stored: &Stored, standing: &Standing, quiet_for: Span, now: Timestamp) -> Span {
    match stored.stamp {
        None => quiet_for,
        Some(stamp) if Some(stamp.committed_at) <= standing.left_at || stamp.is_hold() => Span::ZERO,
        Some(stamp) => (quiet_for - (now - stamp.committed_at)).min(quiet_for),
    }
}
