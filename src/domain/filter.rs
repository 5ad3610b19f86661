//! Which groups and topics are watched.

use regex::Regex;

/// Keeps a name that matches some `include`, if there is any, and no `exclude`.
#[derive(Clone, Debug, Default)]
pub struct NameFilter {
    pub include: Vec<Regex>,
    pub exclude: Vec<Regex>,
}

impl NameFilter {
    pub fn keeps(&self, name: &str) -> bool {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
        (self.include.is_empty() || matches(&self.include)) && !matches(&self.exclude)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Filters {
    pub groups: NameFilter,
    pub topics: NameFilter,
    /// Of those in Kafka. Bounds memory when groups come in a flood.
    pub max_groups: Option<usize>,
}
