//! Puts into words what a source failed to read.

use crate::domain::units::BrokerId;
use crate::domain::unknown::{Known, Unknown};
use crate::kafka::wire::{Question, WireError};

/// The first thing that went wrong; later ones tend to follow from it. What a broker is too old to
/// offer is no gap, since nobody can close it.
#[derive(Debug, Default)]
pub struct Gaps(Option<String>);

impl Gaps {
    /// Notes that `what` is unknown. `right` is the ACL that would let us read it.
    pub fn note(&mut self, reason: Unknown, right: &str, what: impl FnOnce() -> String) {
        if reason == Unknown::Unsupported {
            return;
        }
        self.0.get_or_insert_with(|| match reason {
            Unknown::Denied => format!("{}: denied; it needs {right}", what()),
            _ => format!("{}: {}", what(), reason.explain()),
        });
    }

    pub fn say(&mut self, problem: String) {
        self.0.get_or_insert(problem);
    }

    /// Notes a question that failed as a whole, and leaves the reason.
    pub fn answer<Q: Question>(
        &mut self,
        broker: BrokerId,
        _question: &Q,
        answer: Result<Q::Answer, WireError>,
    ) -> Known<Q::Answer> {
        answer.map_err(|error| {
            if error.reason() != Unknown::Unsupported {
                self.0.get_or_insert_with(|| format!("{} on broker {broker}: {error}", Q::API));
            }
            error.reason()
        })
    }

    pub fn into_health(self) -> Result<(), String> {
        self.0.map_or(Ok(()), Err)
    }
}
