//! An acknowledgement as the JSON has it, and as the command reads it back.

use serde::{Deserialize, Serialize};

use crate::domain::ack::{Ack, Cover};
use crate::domain::names::Storage;
use crate::domain::spelled::Spelled;
use crate::domain::subject::Severity;
use crate::words::seconds;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub cluster: Option<String>,
    pub id: String,
    /// `known`, `planned` or `retired`.
    pub cover: String,
    pub kind: Option<String>,
    pub severity: Option<Severity>,
    pub group: Option<String>,
    pub storage: Option<Storage>,
    pub topic: Option<String>,
    pub check: Option<String>,
    pub source: Option<String>,
    pub reason: String,
    pub by: Option<String>,
    pub timestamp_seconds: f64,
    pub until_timestamp_seconds: Option<f64>,
}

impl Listed {
    pub fn new(Ack { id, reason, by, given_at, until, subject, cover }: &Ack, cluster: Option<&str>) -> Self {
        Self {
            cluster: cluster.map(Into::into),
            id: id.to_string(),
            cover: cover.as_str().into(),
            kind: cover.kind().map(ToString::to_string),
            severity: if let Cover::Known { level, .. } = cover { Some(level.severity) } else { None },
            group: subject.group().map(|key| key.name.to_string()),
            storage: subject.group().map(|key| key.storage),
            topic: subject.topic().map(|topic| topic.to_string()),
            check: subject.check().map(|check| check.as_str().into()),
            source: subject.source().map(|source| source.as_str().into()),
            reason: reason.to_string(),
            by: by.as_deref().map(Into::into),
            timestamp_seconds: seconds(*given_at),
            until_timestamp_seconds: until.map(seconds),
        }
    }

    pub fn all(acks: &[Ack], cluster: Option<&str>) -> Vec<Self> {
        acks.iter().map(|ack| Self::new(ack, cluster)).collect()
    }

    pub fn is_retirement(&self) -> bool {
        self.cover == Cover::Retired.as_str()
    }
}

/// The answer to giving acknowledgements, or to taking them back.
#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub items: Vec<Listed>,
    /// It is on disk, and outlives a restart.
    pub saved: bool,
    /// A poll has gone by it already.
    pub in_force: bool,
}
