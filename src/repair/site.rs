//! What applying a plan needs from outside.

use crate::domain::names::GroupKey;
use crate::domain::recommit::{Recommit, Run, WriteError};
use crate::domain::standing::{Standing, Standings};
use crate::domain::units::{Span, Timestamp};
use crate::domain::writes::OwnWrite;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the offsets that would be replaced cannot be saved: {0}")]
pub struct Unsaved(pub String);

pub trait Site {
    fn now(&self) -> Timestamp;

    async fn pause(&mut self, span: Span);

    /// The groups as they are now. Commits have stamps only if all earlier writes show in them.
    async fn read(&mut self, groups: &[GroupKey]) -> Standings;

    /// Returns once what these replace would outlast a crash.
    async fn journal(&mut self, run: &Run, recommits: &[&Recommit]) -> Result<(), Unsaved>;

    /// Tells the daemon what is about to be written.
    async fn announce(&mut self, writes: Vec<OwnWrite>);

    /// Joins and leaves each group. The answers are in the same order.
    async fn rejoin(&mut self, groups: &[(&GroupKey, &Standing)]) -> Vec<Result<(), WriteError>>;

    /// Sends each commit once at most. The answers are in the same order.
    async fn write(&mut self, recommits: &[&Recommit]) -> Vec<Result<(), WriteError>>;
}
