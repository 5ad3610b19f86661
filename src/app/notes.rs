//! How a command tells the daemon something: a POST with `--url`, or else a file in its state directory.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::remote::{Remote, RemoteError};
use crate::domain::note::Note;
use crate::domain::writes::OwnWrite;
use crate::settings::cluster::ClusterSettings;
use crate::state::notes::{Taken, Writes};
use crate::state::{self, spool};
use crate::words::{quoted, some_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Told {
    /// The daemon at `--url` has it.
    Daemon,
    /// The daemon of the state directory takes it up before it next judges a poll.
    Spool,
    /// There is no `--url`, and no state directory that a daemon has used.
    Nobody,
}

#[derive(Debug, thiserror::Error)]
pub enum NoteError {
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error("cannot leave a note for the daemon in {0}: {1}; run as the daemon's user, or use --url")]
    Spool(PathBuf, #[source] io::Error),
}

/// Call it just before the writes, with all of them. It blocks. A write that is told and then not made
/// does no harm; one that is made untold looks to the daemon like anybody's reset.
pub fn tell_writes(
    cluster: &ClusterSettings,
    remote: Option<&Remote>,
    writes: &[OwnWrite],
) -> Result<Told, NoteError> {
    let Some(remote) = remote else { return leave(cluster, &Note::Writes(writes.to_vec())) };
    let mut untold = BTreeSet::new();
    for body in Writes::bodies(cluster.name.as_deref(), writes) {
        untold.extend(remote.post::<Taken>("own-writes", &body)?.of_other_shards);
    }
    if !untold.is_empty() {
        let (url, groups) = (remote.url(), some_of(untold.iter().map(|name| quoted(name))));
        eprintln!(
            "warning: not {url} but another shard watches {groups}, and takes a move for anybody's reset"
        );
    }
    Ok(Told::Daemon)
}

/// Where no daemon has ever saved, none would come to read it.
pub fn leave(cluster: &ClusterSettings, note: &Note) -> Result<Told, NoteError> {
    let state = state::path(cluster).filter(|path| !matches!(path.try_exists(), Ok(false)));
    let Some(directory) = state.as_deref().and_then(Path::parent) else { return Ok(Told::Nobody) };
    spool::write(directory, note).map_err(|error| NoteError::Spool(directory.into(), error))?;
    Ok(Told::Spool)
}
