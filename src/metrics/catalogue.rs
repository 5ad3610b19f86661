//! What describes a metric. HELP lines and `docs/metrics.md` both come from here.

use super::families;
use super::writer::Samples;
use crate::assess::facts::Report;
use crate::settings::cluster::Granularity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Gauge,
    Counter,
    Histogram,
    /// For gauges whose inherited names end in `_sum`, which promtool rejects otherwise.
    Untyped,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gauge => "gauge",
            Self::Counter => "counter",
            Self::Histogram => "histogram",
            Self::Untyped => "untyped",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Metric {
    pub name: &'static str,
    pub kind: Kind,
    /// In the order written. A trailing `?` marks one that only some series carry.
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

impl Metric {
    pub const fn gauge(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { name, kind: Kind::Gauge, labels, help }
    }

    pub const fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn label_names(&self) -> impl Iterator<Item = &'static str> {
        self.labels.iter().map(|label| label.trim_end_matches('?'))
    }

    pub fn header(&self) -> String {
        let Self { name, kind, help, .. } = self;
        format!("# HELP {name} {help}\n# TYPE {name} {}\n", kind.as_str())
    }
}

/// A report, as the families see it.
pub struct View<'a> {
    pub report: &'a Report,
    pub granularity: Granularity,
    /// The report is older than `metrics.max-age`.
    pub stale: bool,
}

/// A metric that is written straight from the report.
pub struct Family {
    pub metric: Metric,
    /// Whether it is still served from a stale report.
    pub lasting: bool,
    /// Whether the first shard alone serves it.
    pub cluster_wide: bool,
    pub write: fn(&View<'_>, &mut Samples<'_>),
}

impl Family {
    pub const fn gauge(
        name: &'static str,
        labels: &'static [&'static str],
        help: &'static str,
        write: fn(&View<'_>, &mut Samples<'_>),
    ) -> Self {
        Self { metric: Metric::gauge(name, labels, help), lasting: false, cluster_wide: false, write }
    }

    pub const fn of_kind(self, kind: Kind) -> Self {
        Self { metric: self.metric.of_kind(kind), ..self }
    }

    pub const fn cluster_wide(self) -> Self {
        Self { cluster_wide: true, ..self }
    }

    pub const fn lasting(self) -> Self {
        Self { lasting: true, ..self }
    }
}

pub fn families() -> impl Iterator<Item = &'static Family> {
    families::SECTIONS.iter().flat_map(|(_title, families)| families.iter())
}
