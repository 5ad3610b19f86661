//! From what was read to what it means. No I/O and no clock: time is an argument.
//!
//! A poll takes four steps: [`wanted`] until it asks nothing more, [`observe`], a [`TimeSearch`],
//! and [`report`].

pub mod advice;
mod cap;
pub mod concern;
mod concerns;
mod detect;
mod divergence;
mod expiry;
pub mod facts;
mod follow_up;
mod groups;
pub mod hazard;
mod hazards;
mod incidents;
mod logs;
mod progress;
mod range;
mod report;
mod retention;
mod retries;
mod search;
mod shortlist;
#[cfg(test)]
pub mod tests;
mod time_index;

use crate::domain::incident::Event;
use crate::domain::ledger::Ledger;
use crate::domain::policy::PolicyRule;
use crate::domain::shard::Shard;
use crate::domain::snapshot::Snapshot;
use crate::domain::units::{Span, Timestamp};
use crate::domain::wanted::Findings;
use crate::settings::cluster::ClusterSettings;
use crate::store::memory::Memory;

pub use follow_up::wanted;
pub use report::report;
pub use search::TimeSearch;

#[derive(Clone, Debug)]
pub struct Settings {
    pub interval: Span,
    pub max_lookups: usize,
    pub check_markers: bool,
    /// Stands in where a broker does not tell its offset retention.
    pub offsets_retention: Option<Span>,
    pub policies: Vec<PolicyRule>,
    pub shard: Shard,
    pub max_groups: usize,
}

impl From<&ClusterSettings> for Settings {
    fn from(cluster: &ClusterSettings) -> Self {
        Self {
            interval: cluster.poll.interval.into(),
            max_lookups: cluster.poll.max_lookups,
            check_markers: cluster.poll.check_markers,
            offsets_retention: cluster.offsets_retention.map(Span::from),
            policies: cluster.policies.clone(),
            shard: cluster.shard,
            max_groups: cluster.max_groups,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub snapshot: &'a Snapshot,
    pub ledger: Option<&'a Ledger>,
    pub findings: &'a Findings,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// Takes a snapshot into the memory, and returns what is news.
pub fn observe(inputs: Inputs<'_>, memory: &mut Memory) -> Vec<Event> {
    let mut events = Vec::new();
    logs::observe(inputs, memory, &mut events);
    follow_up::remember_refusals(inputs, memory);
    groups::observe(inputs, memory, &mut events);
    incidents::prune(memory, inputs.now);
    for event in &events {
        if let Event::Opened(_, _, incident) = event {
            *memory.incident_totals.entry(incident.kind).or_default() += 1;
        }
    }
    events
}
