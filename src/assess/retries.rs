//! Tells a rewind from the late retry of an old commit. librdkafka makes those after a rebalance or
//! a move of the coordinator: the commit goes back for a moment, and the consumer does not.

use std::collections::{BTreeMap, BTreeSet};

use super::detect::{Detector, Found};
use crate::domain::incident::IncidentKind::Rewound;
use crate::domain::incident::{Incident, Loss};
use crate::domain::units::Span;
use crate::store::memory::PositionMemory;

const MIN_SETTLING: Span = Span::minutes(1);

/// Moves doubtful rewinds from `found` to the position, and back once they have lasted.
pub fn hold_back(
    detector: &Detector<'_>,
    position: &mut PositionMemory,
    incidents: &[Incident],
    found: &mut Found,
) {
    let (now, activity) = (detector.inputs.now, detector.activity);
    let settling = MIN_SETTLING.max(detector.inputs.settings.interval.scaled(2.0));
    let mut doubtful: BTreeMap<_, _> = detector
        .before
        .iter()
        .flat_map(|before| &before.doubtful_rewinds)
        .map(|(loss, seen)| (loss.partition, (*loss, *seen)))
        .collect();
    let offset = |loss: &Loss| position.commit(loss.partition).map(|known| known.commit.offset);
    let is_unsettled = (activity.kept_members || activity.has_members == Some(true))
        && activity.disturbed_at.is_some_and(|at| now - at < settling);
    if is_unsettled && !found.is_empty() {
        let open = incidents.iter().flat_map(Incident::open_losses);
        let others = found.iter().filter(|(kind, _)| *kind != Rewound).map(|(_, loss)| loss);
        let explained: BTreeSet<_> = open.chain(others).map(|loss| loss.partition).collect();
        found.retain(|(_, loss)| {
            let start = detector.partition(loss.partition).and_then(|partition| partition.start.ok());
            let is_certain = explained.contains(&loss.partition) || offset(loss) <= start;
            if !is_certain {
                doubtful.entry(loss.partition).or_insert((*loss, now));
            }
            is_certain
        });
    }
    let mut waiting = Vec::new();
    for (loss, seen) in
        doubtful.into_values().filter(|(loss, _)| offset(loss).is_some_and(|at| at < loss.commit))
    {
        if now - seen < settling {
            waiting.push((loss, seen));
        } else {
            // Ahead of a later rewind, so that its offsets lead the chain.
            found.insert(0, (Rewound, loss));
        }
    }
    position.doubtful_rewinds = waiting;
}
