//! Where a consumer really stands. Transaction markers take up offsets but hold nothing to read.

use crate::domain::snapshot::Partition;
use crate::domain::units::Offset;
use crate::domain::wanted::Unread;
use crate::store::memory::CommitMemory;

/// The next offset that may hold a record for the consumer.
pub fn position(known: &CommitMemory, partition: &Partition) -> Offset {
    let checked = match known.unread {
        Some(Unread::RecordAt(offset)) => return offset,
        Some(Unread::NothingBefore(offset)) => offset,
        None => known.commit.offset,
    };
    // One offset that could not be looked at is most likely a marker, and is never taken for harm.
    let next = Offset(checked.0.saturating_add(1));
    if partition.end == Ok(next) || partition.start == Ok(next) { next } else { checked }
}

/// Offsets that were deleted before the consumer read them.
pub fn overtaken_by(known: &CommitMemory, partition: &Partition) -> i64 {
    partition.start.map_or(0, |start| start.past(position(known, partition)))
}

/// Whether records are waiting. Those of an open transaction are the producer's to release.
pub fn is_behind(known: &CommitMemory, partition: &Partition) -> Option<bool> {
    Some(position(known, partition) < partition.readable_end().ok()?)
}
