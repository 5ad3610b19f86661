//! A family of the catalogue, and the report as it sees it.

use super::metric::{Kind, Metric};
use super::writer::Samples;
use crate::assess::facts::{Facts, GroupFacts, PositionFacts};
use crate::settings::cluster::Granularity;
use crate::verdict::report::Verdict;

/// A report, as the families see it.
pub struct View<'a> {
    pub facts: &'a Facts,
    pub verdicts: &'a [Verdict],
    pub granularity: Granularity,
    /// The report is older than `metrics.max-age`.
    pub stale: bool,
}

impl<'a> View<'a> {
    /// Whether to serve a series that alerts need only in a time of trouble.
    pub fn shows(&self, is_trouble: bool) -> bool {
        is_trouble || self.granularity != Granularity::Alerts
    }

    /// The groups within the cap.
    pub fn groups(&self) -> impl Iterator<Item = &'a GroupFacts> + use<'a> {
        self.facts.groups.iter().filter(|group| group.is_exported)
    }

    /// Every group on every topic.
    pub fn positions(&self) -> impl Iterator<Item = (&'a GroupFacts, &'a PositionFacts)> + use<'a> {
        self.groups().flat_map(|group| group.topics.iter().map(move |position| (group, position)))
    }
}

/// A metric that is written straight from the report.
pub struct Family {
    pub metric: Metric,
    /// Whether it is still served from a stale report.
    pub lasting: bool,
    /// Whether the first shard alone serves it.
    pub cluster_wide: bool,
    /// Whether the shipped alerts or the overview dashboard need it.
    pub is_for_alerts: bool,
    /// Whether its own labels win over the cluster's. Settings from before it may use their names.
    pub overrides_labels: bool,
    pub write: fn(&View<'_>, &mut Samples<'_>),
}

impl Family {
    pub const fn gauge(
        name: &'static str,
        labels: &'static [&'static str],
        help: &'static str,
        write: fn(&View<'_>, &mut Samples<'_>),
    ) -> Self {
        Self {
            metric: Metric::gauge(name, labels, help),
            lasting: false,
            cluster_wide: false,
            is_for_alerts: false,
            overrides_labels: false,
            write,
        }
    }

    pub const fn of_kind(self, kind: Kind) -> Self {
        Self { metric: self.metric.of_kind(kind), ..self }
    }

    pub const fn cluster_wide(self) -> Self {
        Self { cluster_wide: true, ..self }
    }

    pub const fn for_alerts(self) -> Self {
        Self { is_for_alerts: true, ..self }
    }

    pub const fn overriding_labels(self) -> Self {
        Self { overrides_labels: true, ..self }
    }

    pub const fn lasting(self) -> Self {
        Self { lasting: true, ..self }
    }
}
