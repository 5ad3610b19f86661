//! What one assessment goes by.

use crate::domain::ledger::Ledger;
use crate::domain::policy::PolicyRule;
use crate::domain::shard::Shard;
use crate::domain::snapshot::Snapshot;
use crate::domain::units::{Span, Timestamp};
use crate::domain::wanted::Findings;
use crate::settings::cluster::ClusterSettings;
use crate::settings::tools::ToolAccess;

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
    /// Partitions of topics that no watched group reads are nobody's concern.
    pub only_consumed_topics: bool,
    pub cluster: Option<String>,
    pub tools: ToolAccess,
}

impl Settings {
    /// The cap on each sort of check that never ends on a busy cluster. That on look-ups is for a start.
    pub fn max_routine_checks(&self) -> usize {
        self.max_lookups.div_ceil(10).min(200).max(self.max_lookups / 100)
    }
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
            only_consumed_topics: false,
            cluster: cluster.name.clone(),
            tools: cluster.into(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub snapshot: &'a Snapshot,
    pub ledger: Option<&'a Ledger>,
    pub findings: &'a Findings,
    /// What the tail tells from before this time, no poll of ours saw.
    pub history_from: Timestamp,
    pub settings: &'a Settings,
    pub now: Timestamp,
}
