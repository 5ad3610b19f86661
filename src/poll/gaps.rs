//! Puts into words what a source failed to read.

use crate::domain::absent::Offering;
use crate::domain::spelled::Spelled;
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

    /// Notes the failure of a question that takes Describe on the cluster, and that a service may not offer.
    pub fn note_offering(&mut self, broker: BrokerId, api: &str, error: &WireError, offering: Offering) {
        match error.reason() {
            Unknown::Unsupported => {}
            Unknown::Denied => {
                self.note(Unknown::Denied, &or_absent("Describe on the cluster", offering), || api.into())
            }
            _ => _ = self.0.get_or_insert_with(|| format!("{api} on broker {broker}: {error}")),
        }
    }

    pub fn into_health(self) -> Result<(), String> {
        self.0.map_or(Ok(()), Err)
    }
}

/// A right, and what to do where it cannot be had.
pub fn or_absent(right: &str, offering: Offering) -> String {
    format!("{right}, or kafka.absent={} if the service never grants that", offering.as_str())
}
