//! What outlives the commits that it is about: incidents, and where a commit last stood.

use std::collections::BTreeMap;

use crate::domain::incident::{Incident, Loss};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};

const KEPT_AFTER_CLOSING: Span = Span::hours(24);
pub const KEPT_AT_MOST: Span = Span::hours(14 * 24);
/// Bounds the memory, the state file and the series when throwaway groups expire by the thousand.
const MAX_INCIDENTS: usize = 10_000;
const MAX_VACANCIES: usize = 100_000;

pub type GroupEvidence = BTreeMap<TopicName, Evidence>;

/// Of one position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// Oldest first.
    pub incidents: Vec<Incident>,
    pub vacancies: BTreeMap<PartitionId, Vacancy>,
}

impl Evidence {
    pub fn is_empty(&self) -> bool {
        self.incidents.is_empty() && self.vacancies.is_empty()
    }

    /// The partitions that hold records and have never had a commit.
    pub fn uncommitted(&self) -> impl Iterator<Item = (&PartitionId, &Vacancy)> {
        self.vacancies.iter().filter(|(_, vacancy)| vacancy.former.is_none())
    }

    /// What has struck the partition, oldest first.
    pub fn losses(&self, id: PartitionId) -> impl DoubleEndedIterator<Item = (&Incident, &Loss)> {
        self.incidents.iter().filter_map(move |incident| Some((incident, incident.loss(id)?)))
    }

    /// Those that it has yet to recover from.
    pub fn open_losses(&self, id: PartitionId) -> impl DoubleEndedIterator<Item = (&Incident, &Loss)> {
        self.losses(id).filter(|(incident, loss)| incident.is_open() && !loss.is_over)
    }
}

/// A partition without a commit, where the consumer's reset policy will decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vacancy {
    pub since: Timestamp,
    /// The commit that expired or was deleted. `None` if there never was one.
    pub former: Option<Offset>,
    /// Where the log ended when the group was last seen not to run. `latest` starts there or later.
    pub end_at_rest: Option<Offset>,
}

/// Forgets what is too old, and the least useful of what is too much.
pub fn prune(evidence: &mut BTreeMap<GroupKey, GroupEvidence>, now: Timestamp) {
    let all = || evidence.values().flat_map(BTreeMap::values);
    // Closed incidents go before open ones, and old ones before new.
    let worth = |incident: &Incident| (incident.is_open(), incident.at);
    let mut incidents = Cap::new(all().flat_map(|one| &one.incidents).map(worth).collect(), MAX_INCIDENTS);
    let mut vacancies =
        Cap::new(all().flat_map(|one| one.vacancies.values()).map(|one| one.since).collect(), MAX_VACANCIES);
    evidence.retain(|_, topics| {
        topics.retain(|_, one| {
            one.incidents.retain(|incident| {
                incidents.keeps(worth(incident))
                    && now - incident.at < KEPT_AT_MOST
                    && incident.closed_at.is_none_or(|at| now - at < KEPT_AFTER_CLOSING)
            });
            one.vacancies
                .retain(|_, vacancy| vacancies.keeps(vacancy.since) && now - vacancy.since < KEPT_AT_MOST);
            !one.is_empty()
        });
        !topics.is_empty()
    });
}

/// Picks a number of items of the greatest worth, in one pass over them.
struct Cap<W> {
    least_kept: Option<W>,
    /// How many of just that worth must go too.
    ties: usize,
}

impl<W: Ord + Copy> Cap<W> {
    fn new(mut worths: Vec<W>, most: usize) -> Self {
        let excess = worths.len().saturating_sub(most);
        let least_kept = (excess > 0).then(|| *worths.select_nth_unstable(excess).1);
        Self { least_kept, ties: excess - worths.iter().filter(|worth| Some(**worth) < least_kept).count() }
    }

    fn keeps(&mut self, worth: W) -> bool {
        let is_tied = self.ties > 0 && Some(worth) == self.least_kept;
        self.ties -= usize::from(is_tied);
        !is_tied && Some(worth) >= self.least_kept
    }
}
