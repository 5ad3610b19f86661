//! Where a consumer really stands. Transaction markers take up offsets but hold nothing to read, and
//! some clients commit the last offset that they handled instead of the next.

use crate::domain::snapshot::Partition;
use crate::domain::units::Offset;
use crate::domain::wanted::{Unread, UnreadInTopic};
use crate::store::commit::{Ahead, CommitRow};

/// After a record, a longer run of offsets is taken to hold more.
pub const MAX_TRAILING_MARKERS: i64 = 4;

/// The next offset that may hold a record for the consumer.
pub fn next_unread(known: &CommitRow, partition: &Partition) -> Offset {
    let checked = match known.ahead {
        Ahead::RecordAt(offset) => return offset,
        Ahead::OneBefore(_) => return known.commit.offset,
        Ahead::NothingBefore(offset) => offset,
        Ahead::Unchecked => known.commit.offset,
    };
    // One offset that could not be looked at is most likely a marker, and is never taken for harm.
    if partition.end == Ok(checked.next()) || partition.start == Ok(checked.next()) {
        checked.next()
    } else {
        checked
    }
}

/// Whether the record at the commit is the only one left, and so may have been handled.
pub fn is_one_short(known: &CommitRow, partition: &Partition) -> bool {
    matches!(known.ahead, Ahead::OneBefore(checked) if partition.readable_end().is_ok_and(|end| end <= checked))
}

/// Offsets that were deleted before the consumer read them.
pub fn overtaken_by(known: &CommitRow, partition: &Partition) -> i64 {
    let Ok(start) = partition.start else { return 0 };
    let spared =
        if let Ahead::OneBefore(checked) = known.ahead { checked } else { known.commit.offset.next() };
    if start <= spared { 0 } else { start.past(next_unread(known, partition)) }
}

/// Whether records are waiting. Those of an open transaction are the producer's to release.
pub fn is_behind(known: &CommitRow, partition: &Partition) -> Option<bool> {
    Some(next_unread(known, partition) < partition.readable_end().ok()? && !is_one_short(known, partition))
}

/// Where looking for unread records goes on, unless they have been found.
pub fn unchecked_from(known: &CommitRow) -> Option<Offset> {
    match known.ahead {
        Ahead::Unchecked => Some(known.commit.offset),
        Ahead::NothingBefore(offset) | Ahead::OneBefore(offset) => Some(offset),
        Ahead::RecordAt(_) => None,
    }
}

/// Takes in what this poll has found ahead of the commit. One answer can lead to the next.
pub fn look_ahead(known: &mut CommitRow, partition: &Partition, unread: &UnreadInTopic) {
    // A purge has taken the last record that it handled, and only markers may be left.
    let next = known.commit.offset.next();
    if known.ahead == Ahead::Unchecked
        && partition.start == Ok(next)
        && partition.end.is_ok_and(|end| (1..=MAX_TRAILING_MARKERS).contains(&end.past(next)))
    {
        known.ahead = Ahead::OneBefore(next);
    }
    while let Some(from) = unchecked_from(known)
        && let Some(Ok(found)) = unread.get(&(known.commit.partition, from))
    {
        known.ahead = checked(known, partition, *found);
        if unchecked_from(known) <= Some(from) {
            break;
        }
    }
}

fn checked(known: &CommitRow, partition: &Partition, found: Unread) -> Ahead {
    let commit = known.commit.offset;
    match (known.ahead, found) {
        (Ahead::OneBefore(_), Unread::NothingBefore(offset)) => Ahead::OneBefore(offset),
        (Ahead::OneBefore(_), Unread::RecordAt(_)) if partition.start.is_ok_and(|start| start <= commit) => {
            Ahead::RecordAt(commit)
        }
        (_, Unread::RecordAt(offset)) if offset == commit => Ahead::OneBefore(commit.next()),
        (_, Unread::RecordAt(offset)) => Ahead::RecordAt(offset),
        (_, Unread::NothingBefore(offset)) => Ahead::NothingBefore(offset),
    }
}
