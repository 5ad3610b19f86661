//! Notes that wait in a state directory, one file each, until the daemon's saved state holds them.
//!
//! They lie beside the state and not in a folder, so that the daemon can remove them whoever wrote them.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::notes;
use crate::domain::note::Note;

const PREFIX: &str = "note-";
const EXTENSION: &str = "json";
const MAX_BYTES: u64 = 256 << 20;

pub struct Reading {
    /// The new ones, oldest first.
    pub notes: Vec<Note>,
    /// Their files, and those that were taken before and are still there.
    pub taken: BTreeSet<PathBuf>,
}

/// Short enough to be typed, and not a secret.
pub fn new_id() -> String {
    format!("{:08x}", RandomState::new().hash_one(()) as u32)
}

/// When it returns, the note is on disk, whole.
pub fn write(directory: &Path, note: &Note) -> io::Result<PathBuf> {
    let time = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let new = directory.join(format!("{PREFIX}{:017}-{}.new", time.as_micros(), new_id()));
    let (path, mut file) = (new.with_extension(EXTENSION), File::create_new(&new)?);
    let mut fill = || {
        // The daemon may be another user, and root's umask may be strict.
        file.set_permissions(Permissions::from_mode(0o644))?;
        file.write_all(&notes::encode(note)?)?;
        file.sync_all()?;
        fs::rename(&new, &path)
    };
    fill().inspect_err(|_| _ = fs::remove_file(&new))?;
    File::open(directory)?.sync_all().map(|()| path)
}

/// For the daemon. A file that is no note is set aside.
pub(super) fn read(directory: &Path, taken: &BTreeSet<PathBuf>) -> Reading {
    let mut reading = Reading { notes: Vec::new(), taken: BTreeSet::new() };
    for path in files(directory) {
        match (!taken.contains(&path)).then(|| read_one(&path)).transpose() {
            Ok(note) => {
                reading.notes.extend(note);
                reading.taken.insert(path);
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                let aside = path.with_extension("unread");
                tracing::warn!(%error, kept_as = ?aside, "cannot take up a note");
                let _ = fs::rename(&path, aside);
            }
        }
    }
    reading
}

/// For a command, which changes nothing.
pub(super) fn peek(directory: &Path) -> Vec<Note> {
    files(directory).iter().filter_map(|path| read_one(path).ok()).collect()
}

fn files(directory: &Path) -> BTreeSet<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION) && path.is_file())
        .collect()
}

fn read_one(path: &Path) -> io::Result<Note> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(notes::decode(&bytes)?)
}
