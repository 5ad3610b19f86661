//! A commit's deadline.

use crate::domain::spelled::spelled;
use crate::domain::standing::HOLD;
use crate::domain::units::Timestamp;

/// When the broker may delete a commit, by which rule, and how sure that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expiry {
    pub at: Option<Timestamp>,
    pub rule: Rule,
    pub basis: Basis,
}

impl Expiry {
    pub const NEVER: Self = Self { at: None, rule: Rule::None, basis: Basis::Exact };

    pub fn unknown(rule: Rule) -> Self {
        Self { at: None, rule, basis: Basis::Unknown }
    }

    /// Whether it has years of a hold left.
    pub fn is_hold(self, now: Timestamp) -> bool {
        self.rule == Rule::Explicit && self.at.is_some_and(|at| at - now >= HOLD.scaled(0.5))
    }

    /// What can still be said once the group can no longer be read.
    pub fn last_known(self) -> Self {
        match self.at {
            Some(_) => Self { basis: self.basis.max(Basis::LowerBound), ..self },
            None => Self::unknown(self.rule),
        }
    }
}

spelled! {
    Rule {
        None = "none",
        EmptySince = "empty_since",
        LastCommit = "last_commit",
        Unsubscribed = "unsubscribed",
        Explicit = "explicit",
    }
}

spelled! {
    /// From the most sure to the least.
    Basis {
        Exact = "exact",
        LowerBound = "lower_bound",
        UpperBound = "upper_bound",
        Unknown = "unknown",
    }
}
