//! Who is paged for a group, how long it may stand still, and the thresholds of its verdicts.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::domain::units::Span;

const DEFAULT_STALL_AFTER: Span = Span::minutes(15);

/// Names that tools and frameworks make up for one run.
static THROWAWAY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let uuid = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let tools = "(console|perf)-consumer-[0-9]+$|KMOffsetCache-|spark-kafka-(source|relation)-";
    Regex::new(&format!(r"^({tools}|_confluent-ksql-.*transient_|(anonymous\.)?{uuid}$)")).ok()
});

/// One `[[groups]]` entry of the config file.
#[derive(Clone, Debug, Default)]
pub struct PolicyRule {
    /// Without one, the entry is for every group.
    pub pattern: Option<Regex>,
    pub page: Option<bool>,
    pub protect: Option<bool>,
    pub team: Option<Arc<str>>,
    pub stall_after: Option<Span>,
    pub thresholds: Limits,
}

/// Values of thresholds, by their keys. The first of a key counts.
pub type Limits = Vec<(&'static str, f64)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub page: bool,
    /// The daemon holds its offsets before they expire.
    pub protect: bool,
    pub team: Option<Arc<str>>,
    pub stall_after: Span,
    pub thresholds: Limits,
}

impl Policy {
    /// Each field comes from the first matching entry that sets it.
    pub fn of(group: &str, rules: &[PolicyRule]) -> Self {
        let applies =
            |rule: &&PolicyRule| rule.pattern.as_ref().is_none_or(|pattern| pattern.is_match(group));
        let matching: Vec<&PolicyRule> = rules.iter().filter(applies).collect();
        let is_throwaway = || THROWAWAY.as_ref().is_some_and(|pattern| pattern.is_match(group));
        let page = matching.iter().find_map(|rule| rule.page);
        Self {
            page: page.unwrap_or_else(|| !is_throwaway()),
            // Nobody will come back for a name that was made up for one run.
            protect: matching.iter().find_map(|rule| rule.protect).unwrap_or(false)
                && (page.is_some() || !is_throwaway()),
            team: matching.iter().find_map(|rule| rule.team.clone()),
            stall_after: matching.iter().find_map(|rule| rule.stall_after).unwrap_or(DEFAULT_STALL_AFTER),
            thresholds: matching.iter().flat_map(|rule| &rule.thresholds).copied().collect(),
        }
    }
}
