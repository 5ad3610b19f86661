//! Hands the notes that come over HTTP to one cluster's watcher.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use super::directory::directory;
use super::spool;
use crate::domain::note::Note;
use crate::settings::cluster::ClusterSettings;

/// Bounds the memory while polls hang.
const MAX_WAITING_ROWS: usize = 1_000_000;

#[derive(Clone)]
pub struct Inbox(Arc<Shared>);

struct Shared {
    directory: Option<PathBuf>,
    waiting: Mutex<Vec<Posted>>,
    urge: Notify,
}

/// It is handed over in memory too, so that a slow disk does not hold it up.
pub struct Posted {
    pub note: Note,
    /// Its copy in the spool.
    pub file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("too many notes are waiting for a poll; try again after the next")]
pub struct Full;

impl Inbox {
    pub fn new(cluster: &ClusterSettings) -> Self {
        Self(Arc::new(Shared {
            directory: directory(cluster),
            waiting: Mutex::default(),
            urge: Notify::new(),
        }))
    }

    /// Blocks on the disk, and says whether the note is there. If not, it holds until a restart.
    pub fn post(&self, note: Note) -> Result<bool, Full> {
        if self.waiting().iter().map(|one| one.note.size().max(1)).sum::<usize>() + note.size()
            > MAX_WAITING_ROWS
        {
            return Err(Full);
        }
        let file = self.0.directory.as_ref().and_then(|directory| {
            spool::write(directory, &note)
                .inspect_err(|error| tracing::warn!(%error, "cannot save a note"))
                .ok()
        });
        let is_saved = file.is_some();
        self.waiting().push(Posted { note, file });
        Ok(is_saved)
    }

    pub fn take(&self) -> Vec<Posted> {
        std::mem::take(&mut self.waiting())
    }

    /// Asks for a poll ahead of its time, since a person is waiting.
    pub fn urge(&self) {
        self.0.urge.notify_one();
    }

    pub async fn urged(&self) {
        self.0.urge.notified().await;
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<Posted>> {
        self.0.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
