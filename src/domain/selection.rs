//! The groups and topics that a command is about.

use regex::Regex;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub cluster: Option<String>,
    pub groups: Vec<String>,
    /// It matches anywhere in a name, as the filters do.
    pub pattern: Option<Regex>,
    pub topics: Vec<String>,
}

impl Selection {
    /// With no name and no pattern, it has every group.
    pub fn has_group(&self, name: &str) -> bool {
        self.is_of_all_groups()
            || self.groups.iter().any(|group| group == name)
            || self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }

    pub fn is_of_all_groups(&self) -> bool {
        self.groups.is_empty() && self.pattern.is_none()
    }

    pub fn has_topic(&self, name: &str) -> bool {
        self.topics.is_empty() || self.topics.iter().any(|topic| topic == name)
    }
}
