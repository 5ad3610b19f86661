//! The names that the docs give, so that a test cannot look for a series that never exists.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

pub type Names = BTreeSet<String>;

/// A cluster's name, and the labels that tests give in `kafka.labels`.
const OF_A_CLUSTER: [&str; 4] = ["kafka_cluster", "env", "dc", "v"];
/// Labels whose values are the exporter's own words.
const SPELLED: [&str; 12] = [
    "basis", "cause", "check", "kind", "limit", "reason", "rule", "severity", "source", "status", "storage",
    "value",
];

/// Every word that some page has as code or as a heading.
static TERMS: LazyLock<Names> = LazyLock::new(|| {
    let term = Regex::new(r#"(?m)[`"](\w+)[`"]|^#+ (\w+)$"#).unwrap();
    let paths = std::fs::read_dir(docs()).unwrap().map(|entry| entry.unwrap().path());
    let pages: String =
        paths.filter(|path| path.is_file()).map(|path| std::fs::read_to_string(path).unwrap()).collect();
    term.captures_iter(&pages).map(|found| found.extract::<1>().1[0].into()).collect()
});

/// Each metric's labels.
pub struct Catalogue(pub BTreeMap<String, Names>);

impl Catalogue {
    /// From the reference page, which a unit test keeps equal to the code.
    pub fn read() -> Self {
        let row = Regex::new(r"(?m)^\| `(\w+)` \| (gauge|counter|untyped|histogram) \|([^|]*)\|").unwrap();
        let page = std::fs::read_to_string(docs().join("metrics.md")).unwrap();
        let mut metrics = BTreeMap::new();
        for (_, [name, kind, labels]) in row.captures_iter(&page).map(|row| row.extract()) {
            let series: &[(&str, &str)] = match kind {
                "histogram" => &[("_bucket", "le"), ("_count", ""), ("_sum", "")],
                _ => &[("", "")],
            };
            for (suffix, own) in series {
                metrics
                    .insert(format!("{name}{suffix}"), label_names(labels).chain(label_names(own)).collect());
            }
        }
        Self(metrics)
    }

    /// Complains of the first name or value that no series can have. An empty value is an absent label.
    pub fn admits(&self, metric: &str, labels: &[(&str, &str)]) -> Result<(), String> {
        if metric.starts_with("process_") {
            return Ok(());
        }
        let known = self.0.get(metric).ok_or_else(|| format!("there is no metric {metric}"))?;
        for (label, value) in labels {
            if !known.contains(*label) && !OF_A_CLUSTER.contains(label) {
                return Err(format!("{metric} has no label {label}"));
            }
            if SPELLED.contains(label) && !value.is_empty() && !TERMS.contains(*value) {
                return Err(format!("the docs have no {label} {value}"));
            }
        }
        Ok(())
    }
}

pub fn label_names(list: &str) -> impl Iterator<Item = String> {
    list.split([',', ' ', '?']).filter(|word| !word.is_empty()).map(String::from)
}

fn docs() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/docs"))
}
