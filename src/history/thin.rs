//! Removes samples as they grow old, and sooner at the size limit.

use std::path::Path;

use super::error::{Fault, HistoryError};
use super::segment::{self, LENGTH, Segment};
use crate::domain::units::{Span, Timestamp};

const ALL_KEPT_FOR: Span = Span::hours(24);
pub const SPACING_AFTER: Span = Span::minutes(15);
const KEPT_FOR: Span = Span::hours(14 * 24);
/// So many files stay whatever their age, so that a clock that leaps ahead cannot wipe them out.
const FILES_KEPT: usize = (KEPT_FOR.0 / LENGTH.0) as usize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tidied {
    pub bytes: u64,
    /// The samples that went for the sake of the limit.
    pub thinned: usize,
}

/// A sample's id and time.
type Stamp = (i64, i64);

fn samples(segment: &Segment) -> Result<Vec<Stamp>, HistoryError> {
    segment.read(|reader| {
        let mut query = reader.0.prepare("SELECT id, at FROM samples ORDER BY id")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    })
}

pub fn by_age(directory: &Path, now: Timestamp) -> Result<(), HistoryError> {
    let segments = segment::list(directory)?;
    for (index, segment) in segments.iter().enumerate() {
        let age = now - segment.end();
        if age >= KEPT_FOR && segments.len() - index > FILES_KEPT {
            segment.remove()?;
        } else if age >= ALL_KEPT_FOR {
            // Whoever asks for the time of an unreadable file is told of it.
            let samples = samples(segment).unwrap_or_default();
            let periods = samples.chunk_by(|(_, a), (_, b)| a / SPACING_AFTER.0 == b / SPACING_AFTER.0);
            match remove(segment, periods.flat_map(|period| &period[1..])) {
                Err(fault) if !fault.is_lasting() => return Err(fault.at(&segment.path)),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Halves the samples of the file where they lie closest for their age, until the rest fits. Only
/// the oldest file is ever removed, since a sample needs the mishaps in all files after its own.
pub fn to_size(
    directory: &Path,
    open: Option<&Segment>,
    max_bytes: u64,
    now: Timestamp,
) -> Result<Tidied, HistoryError> {
    let segments = segment::list(directory)?;
    let mut tidied = Tidied { bytes: segments.iter().map(Segment::bytes).sum(), thinned: 0 };
    if tidied.bytes <= max_bytes {
        return Ok(tidied);
    }
    let closed = segments.iter().filter(|segment| Some(*segment) != open);
    let mut files: Vec<_> = closed.map(|segment| (segment, samples(segment).unwrap_or_default())).collect();
    while tidied.bytes > max_bytes {
        let closeness = |(segment, samples): &(&Segment, Vec<Stamp>)| {
            let spacing = match samples[..] {
                [(_, first), .., (_, last)] => last.saturating_sub(first) / (samples.len() as i64 - 1),
                _ => LENGTH.0,
            };
            (now - segment.start).0 / spacing.max(1)
        };
        let candidates = (0..files.len()).rev().filter(|index| *index == 0 || files[*index].1.len() > 1);
        let Some(index) = candidates.max_by_key(|index| closeness(&files[*index])) else { break };
        let (segment, samples) = &mut files[index];
        if samples.len() <= 1 {
            segment.remove()?;
            tidied.thinned += samples.len();
            files.remove(index);
        } else if remove(segment, samples.iter().skip(1).step_by(2)).is_ok() {
            tidied.thinned += samples.len() / 2;
            *samples = samples.iter().copied().step_by(2).collect();
        } else {
            // Damage or a full disk leaves only removing it, when its turn comes.
            samples.clear();
        }
        tidied.bytes = segments.iter().map(Segment::bytes).sum();
    }
    Ok(tidied)
}

fn remove<'a>(segment: &Segment, samples: impl Iterator<Item = &'a Stamp>) -> Result<(), Fault> {
    let mut samples = samples.peekable();
    if samples.peek().is_none() {
        return Ok(());
    }
    let mut open = segment.open_to_write()?;
    let database = open.0.transaction()?;
    for (id, _) in samples {
        database.prepare_cached("DELETE FROM samples WHERE id = ?")?.execute([id])?;
        database
            .prepare_cached("DELETE FROM deltas WHERE key >= ?1 << 32 AND key < (?1 + 1) << 32")?
            .execute([id])?;
    }
    database.execute_batch(
        "DELETE FROM bases WHERE NOT EXISTS (SELECT 1 FROM samples WHERE id >= first AND (until IS NULL OR id < until))",
    )?;
    database.commit()?;
    // Only this gives the space back.
    Ok(open.0.execute_batch("VACUUM")?)
}
