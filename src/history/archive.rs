//! Writes samples and news to the newest file. All that it knows of earlier samples is in that
//! file, so a write that fails leaves nothing to put right.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::capture::{Sample, Series};
use super::chronicle::News;
use super::error::{Fault, HistoryError};
use super::format::Kind;
use super::pack;
use super::segment::{self, Segment, Writable};
use super::thin::{self, Tidied};
use crate::domain::units::{Span, Timestamp};

/// A series that has come to rest gets a new base, and then needs no rows. That is worth its size
/// only once in so many samples.
const SAMPLES_PER_BASE: i64 = 30;
/// The file that is being written cannot be thinned, so it may take only this part of the limit.
const FILES_IN_LIMIT: u64 = 4;
/// The history leaves this much of its disk to the saved state, which holds the incidents.
const RESERVE: u64 = 32 << 20;

pub struct Archive {
    directory: PathBuf,
    max_bytes: u64,
    pub reserve: u64,
    open: Option<(Segment, Writable)>,
    /// It is damaged, or of a later format. It stays for what can still be read from it.
    abandoned: Option<Segment>,
    /// Whether old samples have been thinned since the open file was opened.
    is_aged: bool,
}

impl Archive {
    pub fn new(directory: PathBuf, max_bytes: u64) -> Self {
        Self { directory, max_bytes, reserve: RESERVE, open: None, abandoned: None, is_aged: false }
    }

    /// Writes all of it or nothing.
    pub fn write(
        &mut self,
        now: Timestamp,
        sample: Option<&Sample>,
        news: &News,
    ) -> Result<(), HistoryError> {
        self.make_sure_of_room().map_err(|fault| fault.at(&self.directory))?;
        match self.write_once(now, sample, news) {
            Err(HistoryError::File { path, fault }) if fault.is_lasting() => {
                tracing::warn!(file = ?path, problem = %fault, "the history goes on in a new file");
                self.write_once(now, sample, news)
            }
            outcome => outcome,
        }
    }

    fn make_sure_of_room(&self) -> Result<(), Fault> {
        fs::create_dir_all(&self.directory)?;
        let disk = rustix::fs::statvfs(&self.directory).map_err(std::io::Error::from)?;
        // Some network file systems tell no size at all.
        let is_short = disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < self.reserve;
        if is_short { Err(Fault::NoRoom(self.reserve >> 20)) } else { Ok(()) }
    }

    fn write_once(
        &mut self,
        now: Timestamp,
        sample: Option<&Sample>,
        news: &News,
    ) -> Result<(), HistoryError> {
        let (segment, open) = match self.open.take().filter(|(segment, _)| self.has_room(segment, now)) {
            Some((segment, open)) => (segment, Ok(open)),
            None => {
                self.is_aged = false;
                let segment = self.choose(now)?;
                let open = segment.open_to_write();
                (segment, open)
            }
        };
        match open.and_then(|mut open| append(&mut open.0, sample, news).map(|()| open)) {
            Ok(open) => {
                self.open = Some((segment, open));
                Ok(())
            }
            Err(fault) => {
                if fault.is_lasting() {
                    self.abandoned = Some(segment.clone());
                }
                Err(fault.at(segment.path))
            }
        }
    }

    fn has_room(&self, segment: &Segment, now: Timestamp) -> bool {
        segment.is_for(now)
            && segment.path.exists()
            && segment.bytes() < self.max_bytes / FILES_IN_LIMIT
            && self.abandoned.as_ref() != Some(segment)
    }

    fn choose(&self, now: Timestamp) -> Result<Segment, HistoryError> {
        Ok(match segment::list(&self.directory)?.into_iter().rfind(|segment| segment.is_for(now)) {
            Some(last) if self.has_room(&last, now) => last,
            Some(last) => Segment::new(&self.directory, now.max(last.start + Span(1))),
            None => Segment::new(&self.directory, now),
        })
    }

    #[cfg(test)]
    pub fn connection(&self) -> &Connection {
        &self.open.as_ref().unwrap().1.0
    }

    /// Thins and removes what is old, and what is over the limit.
    pub fn tidy(&mut self, now: Timestamp) -> Result<Tidied, HistoryError> {
        let open = self.open.as_ref().map(|(segment, _)| segment);
        let aged = if self.is_aged { Ok(()) } else { thin::by_age(&self.directory, now) };
        self.is_aged = aged.is_ok();
        aged.and(thin::to_size(&self.directory, open, self.max_bytes, now))
    }
}

fn append(database: &mut Connection, sample: Option<&Sample>, news: &News) -> Result<(), Fault> {
    let database = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for notice in &news.notices {
        let partition = notice.partition.map(|id| id.0);
        let row = (notice.at.0, &*notice.topic, partition, pack::value(&notice.mishap));
        database.prepare_cached("INSERT INTO mishaps VALUES (?, ?, ?, ?)")?.execute(row)?;
    }
    for entry in &news.entries {
        let series = series_id(&database, segment::kind(entry.group.storage), &entry.group.name)?;
        let event = serde_json::to_string(&entry.event).map_err(std::io::Error::from)?;
        let row = (series, entry.at.0, entry.topic.as_deref(), event);
        database.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?)")?.execute(row)?;
    }
    if let Some(sample) = sample {
        append_sample(&database, sample)?;
    }
    Ok(database.commit()?)
}

fn series_id(database: &Connection, kind: Kind, name: &str) -> Result<i64, Fault> {
    match segment::find_series(database, kind, name)? {
        Some(id) => Ok(id),
        None => Ok(database
            .prepare_cached("INSERT INTO series VALUES (NULL, ?, ?)")?
            .insert((kind as i64, name))?),
    }
}

struct Base {
    first: i64,
    shape: Vec<u8>,
    offsets: Vec<u8>,
}

fn append_sample(database: &Connection, sample: &Sample) -> Result<(), Fault> {
    let row = (sample.at.0, sample.cluster_id.as_deref());
    let id = database.prepare_cached("INSERT INTO samples VALUES (NULL, ?, ?)")?.insert(row)?;
    let mut query =
        database.prepare_cached("SELECT series, first, shape, offsets FROM bases WHERE until IS NULL")?;
    let bases = query.query_map([], |row| {
        Ok((row.get(0)?, Base { first: row.get(1)?, shape: row.get(2)?, offsets: row.get(3)? }))
    })?;
    let mut unused: BTreeMap<i64, Base> = bases.collect::<Result<_, _>>()?;
    for series in &sample.series {
        let key = series_id(database, series.kind, &series.name)?;
        match unused.get(&key) {
            Some(base) if append_delta(database, (id, key), series, base)? => _ = unused.remove(&key),
            _ => {
                let row = (key, id, &series.shape, pack::offsets(series.offsets.iter().copied()));
                database.prepare_cached("INSERT INTO bases VALUES (?, ?, NULL, ?, ?)")?.execute(row)?;
            }
        }
    }
    let mut close = database.prepare_cached("UPDATE bases SET until = ? WHERE series = ? AND first = ?")?;
    for (key, base) in unused {
        close.execute([id, key, base.first])?;
    }
    Ok(())
}

/// Returns false if the series needs a new base instead.
fn append_delta(
    database: &Connection,
    (sample, key): (i64, i64),
    series: &Series,
    base: &Base,
) -> Result<bool, Fault> {
    if base.shape != series.shape {
        return Ok(false);
    }
    let mut before = vec![0; series.offsets.len()];
    pack::add_offsets(&base.offsets, &mut before)?;
    if before == series.offsets {
        return Ok(true);
    }
    let delta =
        pack::offsets(series.offsets.iter().zip(before).map(|(now, before)| now.wrapping_sub(before)));
    if (sample - base.first) % SAMPLES_PER_BASE == 0 {
        let mut query = database.prepare_cached("SELECT offsets FROM deltas WHERE key = ? << 32 | ?")?;
        let last: Option<Vec<u8>> = query.query_row([sample - 1, key], |row| row.get(0)).optional()?;
        if last.as_ref() == Some(&delta) {
            return Ok(false);
        }
    }
    database.prepare_cached("INSERT INTO deltas VALUES (? << 32 | ?, ?)")?.execute((sample, key, delta))?;
    Ok(true)
}
