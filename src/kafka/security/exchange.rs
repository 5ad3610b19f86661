//! What every SASL mechanism has.

use super::error::SaslError;

/// The client's side of one SASL authentication. Any step may block.
pub trait Exchange: Send {
    /// There is no challenge at the first step.
    fn step(&mut self, challenge: Option<&[u8]>) -> Result<Step, SaslError>;

    /// What to tell the operator when the broker refuses, for the given cause.
    fn refused(&self, cause: &str) -> SaslError;
}

pub enum Step {
    Send(Vec<u8>),
    Done,
}
