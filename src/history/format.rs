//! Format 1 of a history file. Its types are its own, so that no live type can change it.
//!
//! A *series* is a group's commits, or a topic's starts and ends. Its *shape* says which offsets it
//! has. A *base* holds a shape and whole offsets for a run of samples, and a *delta* how far one
//! sample is from its base. No sample rests on another, so any can be read or removed alone.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// SQLite's `user_version`.
pub const VERSION: u32 = 1;

/// Times are milliseconds since the Unix epoch.
pub const SCHEMA: &str = "
CREATE TABLE samples (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, cluster_id TEXT);
CREATE TABLE series (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, name TEXT NOT NULL, UNIQUE (name, kind));
-- It holds from the sample `first`, up to but not including `until`.
CREATE TABLE bases (series INTEGER NOT NULL, first INTEGER NOT NULL, until INTEGER,
                    shape BLOB NOT NULL, offsets BLOB NOT NULL, UNIQUE (series, first));
-- The key is sample << 32 | series. Without a row, the series is at its base.
CREATE TABLE deltas (key INTEGER PRIMARY KEY, offsets BLOB NOT NULL);
CREATE TABLE mishaps (at INTEGER NOT NULL, topic TEXT NOT NULL, partition INTEGER, mishap BLOB NOT NULL);
CREATE TABLE entries (series INTEGER NOT NULL, at INTEGER NOT NULL, topic TEXT, event TEXT NOT NULL);
CREATE INDEX entries_by_series ON entries (series);
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Log = 0,
    KafkaGroup = 1,
    ZookeeperGroup = 2,
}

/// Shapes and mishaps are in the postcard encoding, so the order of fields and variants is fixed.
pub trait Shape: Serialize + DeserializeOwned {
    /// How many offsets go with it.
    fn width(&self) -> usize;
}

/// Its offsets are the commits, position by position.
#[derive(Serialize, Deserialize)]
pub struct GroupShape {
    /// When the commits were last read, if that was before the sample.
    pub read_at: Option<i64>,
    pub positions: Vec<PositionShape>,
}

#[derive(Serialize, Deserialize)]
pub struct PositionShape {
    pub topic: String,
    pub partitions: Vec<i32>,
    /// The partitions whose commit was of another log already.
    pub astray: Vec<(i32, Mishap)>,
}

/// Its offsets are all the starts, and then all the ends.
#[derive(Serialize, Deserialize)]
pub struct LogShape {
    pub id: Option<u128>,
    pub partitions: Vec<i32>,
}

impl Shape for GroupShape {
    fn width(&self) -> usize {
        self.positions.iter().map(|position| position.partitions.len()).sum()
    }
}

impl Shape for LogShape {
    fn width(&self) -> usize {
        2 * self.partitions.len()
    }
}

/// What makes an offset mean another record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mishap {
    Recreated,
    CutAt(i64),
    CutAtOrBelow(i64),
    /// The log ended here, below the commit, and may never have been longer.
    EndedAt(i64),
}

/// One entry of a timeline, as JSON. The API serves the same fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Seen {
        members: Option<usize>,
    },
    Members {
        from: usize,
        to: usize,
    },
    Gone,
    Verdict {
        kind: String,
        severity: String,
    },
    VerdictEnded {
        kind: String,
    },
    IncidentOpened(Incident),
    IncidentSpread(Incident),
    IncidentClosed(Incident),
    Wrote {
        action: String,
        id: String,
        partitions: Vec<Step>,
    },
    Acknowledged {
        id: String,
        cover: String,
        kind: Option<String>,
        reason: String,
        by: Option<String>,
        until: Option<String>,
    },
    AckEnded {
        id: String,
        because: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incident {
    pub kind: String,
    pub certain: bool,
    pub offsets: i64,
    pub partitions: Vec<Step>,
}

/// `None` is no commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub partition: i32,
    pub before: Option<i64>,
    pub after: Option<i64>,
}
