//! The families that are written from a report, by section of the reference page.

mod cluster;
mod health;
mod incidents;
mod lag;
mod risk;

use super::catalogue::{Family, View};
use crate::assess::facts::{GroupReport, PositionReport};

pub const SECTIONS: &[(&str, &[Family])] = &[
    ("Consumer risk", risk::FAMILIES),
    ("Incidents and hazards", incidents::FAMILIES),
    ("Consumer lag", lag::FAMILIES),
    ("Brokers, topics and partitions", cluster::FAMILIES),
    ("Sources", health::FAMILIES),
];

impl<'a> View<'a> {
    /// The groups within the cap.
    fn groups(&self) -> impl Iterator<Item = &'a GroupReport> + use<'a> {
        self.report.groups.iter().filter(|group| group.is_exported)
    }

    /// Every group on every topic.
    fn positions(&self) -> impl Iterator<Item = (&'a GroupReport, &'a PositionReport)> + use<'a> {
        self.groups().flat_map(|group| group.topics.iter().map(move |position| (group, position)))
    }
}
