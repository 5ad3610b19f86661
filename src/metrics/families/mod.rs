//! The families that are written from a report, by section of the reference page.

mod cluster;
mod disks;
mod health;
mod incidents;
mod lag;
mod members;
mod risk;
mod verdicts;

use super::catalogue::Family;

pub const SECTIONS: &[(&str, &[Family])] = &[
    ("Verdicts", verdicts::FAMILIES),
    ("Consumer risk", risk::FAMILIES),
    ("Incidents and hazards", incidents::FAMILIES),
    ("Consumer lag", lag::FAMILIES),
    ("Members and rebalances", members::FAMILIES),
    ("Brokers, topics and partitions", cluster::FAMILIES),
    ("Disks and reassignments", disks::FAMILIES),
    ("Sources", health::FAMILIES),
];

pub fn all() -> impl Iterator<Item = &'static Family> {
    SECTIONS.iter().flat_map(|(_title, families)| families.iter())
}
