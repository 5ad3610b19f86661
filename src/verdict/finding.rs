//! What a kind says of one subject.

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
    pub action: String,
    pub command: Option<String>,
    /// The brokers that are safe to start first.
    pub start_first: Option<Vec<BrokerId>>,
    /// Its facts cannot be read now, and it stands as last seen.
    pub is_held: bool,
}

impl Finding {
    pub fn new(severity: Severity, meaning: impl Into<String>, action: impl Into<String>) -> Self {
        Self {
            severity,
            struck_at: None,
            deadline: None,
            meaning: meaning.into(),
            action: action.into(),
            command: None,
            start_first: None,
            is_held: false,
        }
    }

    pub fn with_command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }
}
