//! A line that a kind draws, and that the settings can move.

use crate::domain::policy::Policy;
use crate::domain::units::Span;

#[derive(Debug)]
pub struct Threshold {
    /// Its name among the settings.
    pub key: &'static str,
    pub unit: Unit,
    pub default: f64,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Ratio,
    Seconds,
    Count,
}

impl Threshold {
    pub fn of(&self, policy: &Policy) -> f64 {
        policy.thresholds.iter().find(|(key, _)| *key == self.key).map_or(self.default, |(_, value)| *value)
    }

    pub fn span_of(&self, policy: &Policy) -> Span {
        Span::from_seconds(self.of(policy))
    }
}

/// How long before a deadline somebody is told: a share of the retention, and at most so long.
pub fn notice(ratio: &Threshold, most: &Threshold, retention: Option<Span>, policy: &Policy) -> Span {
    let most = most.span_of(policy);
    retention.map_or(most, |retention| retention.scaled(ratio.of(policy)).min(most))
}
