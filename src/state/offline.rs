//! State directories that no daemon has open, as `reshard` reads and writes them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory::{self, CLUSTER_PREFIX, FILE};
use super::file::{self, StateError};
use super::journal;
use crate::store::Store;

/// The directories of the clusters that have a state under `root`, relative to it.
pub fn clusters(root: &Path) -> Result<Vec<PathBuf>, StateError> {
    let names = names(root).map_err(|error| StateError::Io(root.into(), error))?;
    let named = names.into_iter().filter(|name| name.to_string_lossy().starts_with(CLUSTER_PREFIX));
    Ok(named.chain([PathBuf::new()]).filter(|name| root.join(name).join(FILE).exists()).collect())
}

/// The store, and a lock that keeps a daemon out for as long as it is held.
pub fn open(directory: &Path) -> Result<(Store, Arc<File>), StateError> {
    let lock = directory::lock(directory)?;
    Ok((directory::with_notes(directory)?, lock))
}

/// Writes the store, with a copy of each journal in `sources`: a run may be about any shard's groups.
pub fn create(directory: &Path, store: &Store, sources: &[PathBuf]) -> Result<(), StateError> {
    let handle = directory::lock(directory)?;
    let written = file::encode(store).and_then(|bytes| directory::write(directory, &handle, &bytes));
    written.map_err(|error| StateError::Io(directory.into(), error))?;
    sources.iter().map(|source| source.join(journal::DIRECTORY)).try_for_each(|journals| {
        copy_all(&journals, &directory.join(journal::DIRECTORY))
            .map_err(|error| StateError::Io(journals, error))
    })
}

fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    let names = match names(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        names => names?,
    };
    fs::create_dir_all(to)?;
    names.iter().try_for_each(|name| fs::copy(from.join(name), to.join(name)).map(drop))
}

fn names(directory: &Path) -> io::Result<Vec<PathBuf>> {
    directory.read_dir()?.map(|entry| Ok(entry?.file_name().into())).collect()
}
