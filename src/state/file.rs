//! The state file: a line with the format's version, then gzipped JSON, whose checksum shows damage.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::format::State;
use super::{load, save};
use crate::store::Store;

const MAGIC: &str = "offsetwatch-state ";
const VERSION: u32 = 4;
/// Several times what the caps on commits and incidents let a file unpack to.
const MAX_JSON_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("state.dir {0} is in use by another offsetwatch; give each its own directory")]
    InUse(PathBuf),
    #[error(
        "{0} has format {1}, but this release reads up to format {VERSION}; upgrade, or choose another state.dir"
    )]
    Newer(PathBuf, u32),
    #[error("{0} is damaged: {1}")]
    Damaged(PathBuf, String),
    #[error("cannot use {0}: {1}; check state.dir")]
    Io(PathBuf, io::Error),
}

pub fn encode(store: &Store) -> io::Result<Vec<u8>> {
    let header = format!("{MAGIC}{VERSION}\n").into_bytes();
    let mut json = BufWriter::with_capacity(64 << 10, GzEncoder::new(header, Compression::fast()));
    serde_json::to_writer(&mut json, &save::state(store))?;
    json.flush()?;
    json.into_inner()?.finish()
}

/// An absent file is an empty store.
pub fn read(path: &Path) -> Result<Store, StateError> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Store::default()),
        read => read.map_err(|error| StateError::Io(path.into(), error))?,
    };
    decode(&bytes, path)
}

/// What a restart would find of `store`.
#[cfg(test)]
pub fn reopened(store: &Store) -> Store {
    decode(&encode(store).unwrap(), Path::new("state")).unwrap()
}

fn decode(bytes: &[u8], path: &Path) -> Result<Store, StateError> {
    let damaged = |cause: String| StateError::Damaged(path.into(), cause);
    let (header, body) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let version =
        std::str::from_utf8(header).ok().and_then(|line| line.strip_prefix(MAGIC)?.trim_end().parse().ok());
    let json = BufReader::new(GzDecoder::new(body).take(MAX_JSON_BYTES));
    match version {
        Some(1..=VERSION) => serde_json::from_reader::<_, State>(json)
            .map(load::store)
            .map_err(|error| damaged(error.to_string())),
        Some(newer @ 1..) => Err(StateError::Newer(path.into(), newer)),
        _ => Err(damaged("its first line is not a state file's".into())),
    }
}
