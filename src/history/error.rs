//! Why the history cannot be written, or cannot answer.

use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

use super::format::VERSION;
use crate::domain::units::{Span, Timestamp};
use crate::words::utc;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("{}: {fault}", .path.display())]
    File { path: PathBuf, fault: Fault },
    #[error("there is no history in {}; is --state.dir the daemon's?", .0.display())]
    Empty(PathBuf),
    #[error("{} is before the history, which begins at {}", utc(*.asked), utc(*.first + ROUNDING))]
    TooEarly { asked: Timestamp, first: Timestamp },
    #[error("{} is in the future; it is now {}", utc(*.asked), utc(*.now))]
    Future { asked: Timestamp, now: Timestamp },
    #[error(
        "the history of that time is of the cluster with the id {then:?}, but the brokers belong to {now:?}"
    )]
    OtherCluster { then: String, now: String },
}

/// Up to the next second, so that the time in the message can be asked for.
const ROUNDING: Span = Span(999);

/// What is wrong with one file.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Database(rusqlite::Error),
    #[error(
        "the disk's last {0} MiB are left to the saved state; free some space, or lower history.max-size"
    )]
    NoRoom(u64),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it has format {0}, but this release reads up to format {VERSION}")]
    Newer(u32),
}

impl Fault {
    pub fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub fn at(self, path: impl Into<PathBuf>) -> HistoryError {
        HistoryError::File { path: path.into(), fault: self }
    }

    /// Whether the file would fail again, whatever becomes of the disk.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Newer(_))
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, Unknown};
        // The statements are fixed, so a missing table or a value of another type is damage too.
        match error.sqlite_error_code() {
            None | Some(DatabaseCorrupt | NotADatabase | ConstraintViolation | Unknown) => {
                Self::damaged(error)
            }
            Some(_) => Self::Database(error),
        }
    }
}
