//! Credentials, and the small files that settings come in.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read it: {0}")]
    Unreadable(#[from] io::Error),
    #[error("it is larger than 1 MiB; is it the right file?")]
    TooLarge,
    #[error("it is not UTF-8 text; save it as UTF-8")]
    NotText,
    #[error("it is empty")]
    Empty,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}: {1}")]
pub struct SecretError(PathBuf, #[source] FileError);

/// A credential. It has no `Display`, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret {
    Value(String),
    /// Read at each use, so that it can be rotated.
    File(PathBuf),
}

impl Secret {
    pub fn reveal(&self) -> Result<String, SecretError> {
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::File(path) => {
                let fail = |problem| SecretError(path.clone(), problem);
                // Editors add the newline; no password has one.
                match read_text(path).map_err(fail)?.trim_end_matches('\n') {
                    "" => Err(fail(FileError::Empty)),
                    secret => Ok(secret.to_owned()),
                }
            }
        }
    }

    pub fn bytes(&self) -> Result<Vec<u8>, FileError> {
        match self {
            Self::Value(value) => Ok(value.clone().into_bytes()),
            Self::File(path) => read_bytes(path),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Value(_) => None,
            Self::File(path) => Some(path),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(FileError::TooLarge);
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String, FileError> {
    decode_text(&read_bytes(path)?).ok_or(FileError::NotText)
}

/// Text as editors save it: UTF-8 or UTF-16, with any line endings.
pub fn decode_text(bytes: &[u8]) -> Option<String> {
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed && !text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}
