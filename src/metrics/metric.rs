//! What describes a metric. HELP lines and `docs/metrics.md` both come from here.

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
