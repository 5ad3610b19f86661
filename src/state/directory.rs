//! One cluster's state directory: its lock, and saving without ever holding up a poll.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::task::JoinHandle;

use super::file::{self, StateError};
use super::spool;
use crate::domain::note::Note;
use crate::domain::units::Timestamp;
use crate::settings::cluster::ClusterSettings;
use crate::store::Store;

pub(super) const CLUSTER_PREFIX: &str = "cluster-";
pub(super) const FILE: &str = "state";
const NEW_FILE: &str = "state.new";

pub struct StateDir {
    directory: PathBuf,
    /// The lock is on the directory itself, so taking it needs no free space. A write that is under
    /// way shares it, so that it lasts as long as the write.
    lock: Option<Arc<File>>,
    /// Where a damaged file goes, if the disk did not allow that at the start.
    damaged: Option<PathBuf>,
    writing: Option<JoinHandle<io::Result<()>>>,
    health: Result<(), String>,
    /// Its file is not ours to replace.
    is_disowned: bool,
    /// The spool's files that the store holds by now. A save removes them.
    taken: BTreeSet<PathBuf>,
    reading: Option<JoinHandle<spool::Reading>>,
}

pub fn directory(settings: &ClusterSettings) -> Option<PathBuf> {
    let root = settings.state_dir.as_ref()?;
    Some(settings.name.as_ref().map_or_else(
        || root.clone(),
        |name| root.join(format!("{CLUSTER_PREFIX}{}", utf8_percent_encode(name, NON_ALPHANUMERIC))),
    ))
}

pub fn path(settings: &ClusterSettings) -> Option<PathBuf> {
    directory(settings).map(|directory| directory.join(FILE))
}

/// The saved store with the notes that wait for it, without the lock.
/// Saves replace the file whole, so a daemon may be running.
pub fn read_only(settings: &ClusterSettings) -> Result<Option<Store>, StateError> {
    let has_file = |directory: &PathBuf| !matches!(directory.join(FILE).try_exists(), Ok(false));
    directory(settings).filter(has_file).map(|directory| with_notes(&directory)).transpose()
}

pub(super) fn with_notes(directory: &Path) -> Result<Store, StateError> {
    // These first: a daemon removes a note only once the file holds it.
    let notes = spool::peek(directory);
    let mut store = file::read(&directory.join(FILE))?;
    notes.into_iter().for_each(|note| store.take_up(note, SystemTime::now().into()));
    Ok(store)
}

impl StateDir {
    /// Locks the directory, if there is one, and reads what it holds.
    pub fn open(settings: &ClusterSettings, now: Timestamp) -> Result<Option<(Self, Store)>, StateError> {
        let Some(directory) = directory(settings) else { return Ok(None) };
        let lock = match lock(&directory) {
            Err(StateError::Io(_, error)) if is_unwritable(&error) => None,
            lock => Some(lock?),
        };
        let (path, mut damaged) = (directory.join(FILE), None);
        let store = match file::read(&path) {
            Err(error @ StateError::Damaged(..)) => {
                let aside = directory.join(format!("{FILE}.damaged-{now}"));
                match fs::rename(&path, &aside) {
                    Err(error) if is_unwritable(&error) => damaged = Some(aside.clone()),
                    renamed => renamed.map_err(|error| StateError::Io(path, error))?,
                }
                tracing::warn!(%error, kept_as = ?aside, "starting without the saved state");
                Store::default()
            }
            read => read?,
        };
        Ok(Some((
            Self {
                directory,
                lock,
                damaged,
                writing: None,
                health: Ok(()),
                is_disowned: false,
                taken: BTreeSet::new(),
                reading: None,
            },
            store,
        )))
    }

    /// The notes that have come since the last call. A slow disk gives them to a later one.
    pub async fn take_notes(&mut self, patience: Duration) -> Vec<Note> {
        if self.is_disowned {
            return Vec::new();
        }
        let reading = self.reading.get_or_insert_with(|| {
            let (directory, taken) = (self.directory.clone(), self.taken.clone());
            tokio::task::spawn_blocking(move || spool::read(&directory, &taken))
        });
        let Ok(outcome) = tokio::time::timeout(patience, reading).await else { return Vec::new() };
        self.reading = None;
        let Ok(spool::Reading { notes, taken }) = outcome else { return Vec::new() };
        self.taken = taken;
        notes
    }

    /// Counts a file of the spool as taken, and says whether it had not been.
    pub fn claim(&mut self, note: PathBuf) -> bool {
        // A reading that is under way would take it again.
        self.reading = None;
        self.taken.insert(note)
    }

    /// How the last finished save went.
    pub fn health(&self) -> Result<(), String> {
        self.health.clone()
    }

    /// Never writes again, and gives `reason` as its health.
    pub fn disown(&mut self, reason: String) {
        (self.is_disowned, self.health, self.writing) = (true, Err(reason), None);
    }

    /// Starts a save, unless the last one is still under way. Returns whether it did.
    pub async fn save(&mut self, store: &Store) -> bool {
        if self.is_disowned || !self.finish(Duration::ZERO).await {
            return false;
        }
        let locked = self.lock.clone().map_or_else(|| lock(&self.directory), Ok).map_err(io::Error::other);
        self.lock = locked.as_ref().ok().cloned();
        let (directory, bytes) = (self.directory.clone(), file::encode(store));
        let (damaged, taken) = (self.damaged.clone(), self.taken.clone());
        self.writing = Some(tokio::task::spawn_blocking(move || {
            let handle = locked?;
            if let Some(aside) = damaged.filter(|aside| !aside.exists()) {
                fs::rename(directory.join(FILE), aside)?;
            }
            write(&directory, &handle, &bytes?)?;
            // One that stays is known as taken, and is tried again at the next save.
            taken.iter().for_each(|note| _ = fs::remove_file(note));
            Ok(())
        }));
        true
    }

    /// Waits for the save that is under way. Returns whether none is any more.
    pub async fn finish(&mut self, patience: Duration) -> bool {
        let Some(writing) = &mut self.writing else { return true };
        let Ok(outcome) = tokio::time::timeout(patience, writing).await else { return false };
        let outcome = outcome.unwrap_or_else(|error| Err(error.into()));
        self.health =
            outcome.map_err(|error| format!("cannot save to {}: {error}", self.directory.display()));
        self.damaged.take_if(|_| self.health.is_ok());
        self.writing = None;
        true
    }
}

fn is_unwritable(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem)
}

pub(super) fn lock(directory: &Path) -> Result<Arc<File>, StateError> {
    let fail = |error| StateError::Io(directory.into(), error);
    fs::create_dir_all(directory).map_err(fail)?;
    let handle = File::open(directory).map_err(fail)?;
    match handle.try_lock() {
        Ok(()) => Ok(Arc::new(handle)),
        Err(TryLockError::WouldBlock) => Err(StateError::InUse(directory.into())),
        Err(TryLockError::Error(error)) => Err(fail(error)),
    }
}

/// Whatever happens meanwhile, the directory holds the old state or the new one, whole.
pub(super) fn write(directory: &Path, handle: &File, bytes: &[u8]) -> io::Result<()> {
    let new = directory.join(NEW_FILE);
    let mut file = File::create(&new)?;
    // Giving the space back helps whatever else is on a full disk.
    file.write_all(bytes).and_then(|()| file.sync_all()).inspect_err(|_| _ = file.set_len(0))?;
    fs::rename(new, directory.join(FILE))?;
    handle.sync_all()
}
