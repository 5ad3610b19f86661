//! What a command tells the daemon.

use crate::domain::ack::Ack;
use crate::domain::writes::OwnWrite;

/// Taking one up twice does no harm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    Acks(Vec<Ack>),
    Revoked(Vec<Ack>),
    Writes(Vec<OwnWrite>),
}

impl Note {
    /// How many rows it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::Acks(acks) | Self::Revoked(acks) => acks.len(),
            Self::Writes(writes) => writes.iter().map(|write| write.changes.len().max(1)).sum(),
        }
    }
}
