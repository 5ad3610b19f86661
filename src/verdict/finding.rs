//! What a kind says of one subject.

use std::borrow::Cow;

use crate::domain::ack::Level;
use crate::domain::subject::Severity;
use crate::domain::units::{BrokerId, Timestamp};

#[derive(Clone, Debug)]
pub struct Finding {
    pub severity: Severity,
    /// When the harm was done, if it has been.
    pub struck_at: Option<Timestamp>,
    /// When it may come.
    pub deadline: Option<Timestamp>,
    pub meaning: String,
    /// The next step. It is a label of a series, so it holds no number that changes.
    pub action: Cow<'static, str>,
    pub command: Option<Cow<'static, str>>,
    /// The brokers that are safe to start first.
    pub start_first: Option<Vec<BrokerId>>,
    /// Its facts cannot be read now, and it stands as last seen.
    pub is_held: bool,
    /// Look-ups that are still to be made may end it.
    pub is_provisional: bool,
    /// When harm was last added to it, if that was after `struck_at`.
    pub last_struck_at: Option<Timestamp>,
    /// How much it takes in, by any measure that grows only when things get worse.
    pub extent: i64,
    /// A deliberate reset would look the same.
    pub may_be_meant: bool,
}

impl Finding {
    pub fn new(severity: Severity, meaning: impl Into<String>, action: impl Into<Cow<'static, str>>) -> Self {
        Self {
            severity,
            struck_at: None,
            deadline: None,
            meaning: meaning.into(),
            action: action.into(),
            command: None,
            start_first: None,
            is_held: false,
            is_provisional: false,
            last_struck_at: None,
            extent: 0,
            may_be_meant: false,
        }
    }

    pub fn with_extent(self, count: usize) -> Self {
        Self { extent: count as i64, ..self }
    }

    pub fn level(&self) -> Level {
        let Self { severity, deadline, extent, .. } = *self;
        Level { severity, deadline, last_struck_at: self.last_struck_at.or(self.struck_at), extent }
    }

    pub fn with_command(self, command: impl Into<Cow<'static, str>>) -> Self {
        Self { command: Some(command.into()), ..self }
    }
}
