//! One file of the history: a database of up to six hours that needs no other. Damage stays inside
//! it, and removing it gives its space back even on a full disk.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};

use super::error::{Fault, HistoryError};
use super::format::{Kind, SCHEMA, Shape, VERSION};
use super::pack;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::selection::Selection;
use crate::domain::units::{Span, Timestamp};
use crate::settings::cluster::ClusterSettings;
use crate::state;

pub const DIRECTORY: &str = "history";
pub(super) const LENGTH: Span = Span::hours(6);
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// The database, and what SQLite keeps beside it.
const SUFFIXES: [&str; 4] = ["db", "db-wal", "db-shm", "db-journal"];

/// Where a cluster's history is, if it has a state directory.
pub fn directory(settings: &ClusterSettings) -> Option<PathBuf> {
    state::path(settings).map(|file| file.with_file_name(DIRECTORY))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Segment {
    /// When it was begun. That is also its name.
    pub start: Timestamp,
    pub path: PathBuf,
}

/// Oldest first.
pub(super) fn list(directory: &Path) -> Result<Vec<Segment>, HistoryError> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>),
    };
    let segment = |entry: fs::DirEntry| {
        let start = entry.file_name().to_str()?.strip_suffix(".db")?.parse().ok()?;
        Some(Segment { start: Timestamp(start), path: entry.path() })
    };
    let entries = entries.map_err(|error| Fault::Io(error).at(directory))?;
    let mut segments: Vec<_> = entries.into_iter().filter_map(segment).collect();
    segments.sort_by_key(|segment| segment.start);
    Ok(segments)
}

impl Segment {
    pub fn new(directory: &Path, start: Timestamp) -> Self {
        Self { start, path: directory.join(format!("{start}.db")) }
    }

    /// Nothing later is written to it.
    pub fn end(&self) -> Timestamp {
        self.start - Span(self.start.0.rem_euclid(LENGTH.0)) + LENGTH
    }

    pub fn is_for(&self, time: Timestamp) -> bool {
        (self.end() - LENGTH..self.end()).contains(&time)
    }

    pub fn bytes(&self) -> u64 {
        let files = SUFFIXES.iter().filter_map(|suffix| self.path.with_extension(suffix).metadata().ok());
        files.map(|file| file.len()).sum()
    }

    pub fn remove(&self) -> Result<(), HistoryError> {
        // The database goes last, so that nothing is left that `list` would not find.
        SUFFIXES.iter().rev().try_for_each(|suffix| match fs::remove_file(self.path.with_extension(suffix)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Fault::Io(error).at(&self.path)),
            _ => Ok(()),
        })
    }

    /// Runs `read` on one state of the file, while a daemon may write. An empty file gives the default.
    pub fn read<T: Default>(
        &self,
        read: impl FnOnce(&Reader) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        let attempt = || {
            let (database, is_empty) = self.open(OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            database.execute_batch("BEGIN")?;
            if is_empty { Ok(T::default()) } else { read(&Reader(database)) }
        };
        attempt().map_err(|fault: Fault| fault.at(&self.path))
    }

    /// Creates the file if there is none, and checks it if there is.
    pub fn open_to_write(&self) -> Result<Writable, Fault> {
        let (database, is_empty) =
            self.open(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        let finding: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if finding != "ok" {
            return Err(Fault::damaged(finding.lines().last().unwrap_or_default()));
        }
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA wal_autocheckpoint = 32; PRAGMA journal_size_limit = 131072",
        )?;
        if is_empty {
            database.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"))?;
        }
        Ok(Writable(database))
    }

    fn open(&self, flags: OpenFlags) -> Result<(Connection, bool), Fault> {
        let database = Connection::open_with_flags(&self.path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        database.busy_timeout(LOCK_PATIENCE)?;
        database.execute_batch("PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY")?;
        match database.query_row("PRAGMA user_version", [], |row| row.get(0))? {
            version @ 0..=VERSION => Ok((database, version == 0)),
            newer => Err(Fault::Newer(newer)),
        }
    }
}

pub(super) struct Writable(pub Connection);

impl Drop for Writable {
    /// A closed file in WAL mode could be read only by someone who may write to its directory.
    fn drop(&mut self) {
        let _ = self.0.execute_batch("PRAGMA journal_mode = DELETE");
    }
}

pub(super) fn kind(storage: Storage) -> Kind {
    match storage {
        Storage::Kafka => Kind::KafkaGroup,
        Storage::Zookeeper => Kind::ZookeeperGroup,
    }
}

pub(super) fn find_series(database: &Connection, kind: Kind, name: &str) -> Result<Option<i64>, Fault> {
    let mut query = database.prepare_cached("SELECT id FROM series WHERE name = ? AND kind = ?")?;
    Ok(query.query_row((name, kind as i64), |row| row.get(0)).optional()?)
}

pub(super) struct Reader(pub Connection);

impl Reader {
    /// The chosen groups, each with its series.
    pub fn groups(&self, selection: &Selection) -> Result<Vec<(GroupKey, i64)>, Fault> {
        let mut groups = Vec::new();
        for storage in [Storage::Kafka, Storage::Zookeeper] {
            let key = |name: &str| GroupKey { name: name.into(), storage };
            if selection.pattern.is_none() && !selection.groups.is_empty() {
                for name in &selection.groups {
                    groups.extend(find_series(&self.0, kind(storage), name)?.map(|id| (key(name), id)));
                }
            } else {
                let mut query = self.0.prepare_cached("SELECT name, id FROM series WHERE kind = ?")?;
                for row in query.query_map([kind(storage) as i64], |row| <(String, i64)>::try_from(row))? {
                    let (name, id) = row?;
                    groups.extend(selection.has_group(&name).then(|| (key(&name), id)));
                }
            }
        }
        groups.sort();
        groups.dedup();
        Ok(groups)
    }

    /// A series in one sample, unless it was absent then.
    pub fn offsets<S: Shape>(&self, series: i64, sample: i64) -> Result<Option<(S, Vec<i64>)>, Fault> {
        let mut query = self.0.prepare_cached(
            "SELECT shape, offsets, (SELECT offsets FROM deltas WHERE key = ?2 << 32 | ?1)
             FROM bases WHERE series = ?1 AND first <= ?2 AND (until IS NULL OR ?2 < until)
             ORDER BY first DESC LIMIT 1",
        )?;
        let blobs = |row: &Row<'_>| <(Vec<u8>, Vec<u8>, Option<Vec<u8>>)>::try_from(row);
        let Some((shape, base, delta)) = query.query_row([series, sample], blobs).optional()? else {
            return Ok(None);
        };
        let shape: S = pack::unpack_value(&shape)?;
        let mut offsets = vec![0; shape.width()];
        [base].into_iter().chain(delta).try_for_each(|blob| pack::add_offsets(&blob, &mut offsets))?;
        Ok(Some((shape, offsets)))
    }
}
