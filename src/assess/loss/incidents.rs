//! Files losses as incidents, and closes those that are over.

use super::scene::{Found, Scene, Weight};
use crate::assess::range;
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged, Expired, Overtaken, Rewound, Skipped};
use crate::domain::incident::{Event, Incident, IncidentKind, Loss};
use crate::domain::names::{GroupKey, TopicName};
use crate::domain::units::{PartitionId, Timestamp};
use crate::store::commit::CommitRow;
use crate::store::commits::Position;

/// A consumer that keeps falling back must not crowd out every other group's evidence.
const MAX_PER_POSITION: usize = 32;

pub type News = fn(GroupKey, TopicName, Incident) -> Event;

/// Adds a loss. Gives its incident's index and the event to tell, unless the partition was in it already.
pub fn file(
    scene: &Scene<'_>,
    incidents: &mut Vec<Incident>,
    found: Found,
    at: Timestamp,
) -> Option<(usize, News)> {
    let Found { kind, mut loss, weight } = found;
    let is_certain = weight != Weight::Doubtful;
    let closed_at = (weight != Weight::Harm).then_some(scene.inputs.now);
    // A commit that a cut has struck means nothing in the new log, whatever strikes it next.
    let earlier = incidents
        .iter()
        .flat_map(|incident| &incident.losses)
        .filter(|earlier| earlier.partition == loss.partition);
    loss.cut =
        loss.cut.or(earlier.filter(|earlier| earlier.commit == loss.commit).find_map(|earlier| earlier.cut));
    let is_same_event = |incident: &Incident| {
        let has_room = incident
            .loss(loss.partition)
            .is_none_or(|known| !known.is_over && !matches!(kind, Rewound | Expired));
        (incident.kind, incident.is_certain, incident.closed_at) == (kind, is_certain, closed_at)
            && has_room
            && (kind != Rewound || at - incident.at < scene.activity.window)
    };
    let Some(index) = incidents.iter().rposition(is_same_event) else {
        incidents.push(Incident { kind, at, closed_at, is_certain, losses: vec![loss] });
        return Some((incidents.len() - 1, Event::Opened));
    };
    let losses = &mut incidents[index].losses;
    match losses.binary_search_by_key(&loss.partition, |known| known.partition) {
        Ok(place) => {
            let known = &mut losses[place];
            // From a later commit, each of these loses other records. The rest measure the same distance again.
            known.offsets = match kind {
                Overtaken | Skipped if loss.commit > known.commit => {
                    known.offsets.saturating_add(loss.offsets)
                }
                _ => known.offsets.max(loss.offsets),
            };
            known.commit = known.commit.max(loss.commit);
            known.cut = known.cut.into_iter().chain(loss.cut).min_by_key(|cut| cut.offset);
            None
        }
        Err(place) => {
            losses.insert(place, loss);
            Some((index, Event::Spread))
        }
    }
}

/// Brings the open incidents up to date, and closes those that are over.
pub fn settle(scene: &Scene<'_>, incidents: &mut [Incident], position: Option<&Position>) {
    let now = scene.inputs.now;
    // A topic that the group no longer reads is of no harm to it. The evidence is kept all the same.
    let is_dropped = position.or(scene.before).is_some_and(|position| position.is_dropped);
    let expiries = incidents.iter().filter(|incident| incident.kind == Expired);
    let expired: Vec<PartitionId> =
        expiries.flat_map(Incident::open_losses).map(|loss| loss.partition).collect();
    for incident in incidents.iter_mut().filter(|incident| incident.is_open()) {
        let (kind, at) = (incident.kind, incident.at);
        for loss in incident.losses.iter_mut().filter(|loss| !loss.is_over) {
            let known = position.and_then(|position| position.commit(loss.partition));
            refresh(scene, loss, (kind, at), known.as_ref());
            loss.is_over = match known {
                Some(known) => has_recovered(scene, loss, (kind, at), &known),
                // Unless it expired, the commit was deleted on purpose.
                None => !expired.contains(&loss.partition),
            };
        }
        // One answer that lacks the topic may be from a broker whose metadata is behind.
        let lost_its_topic = scene.logs.is_some_and(|logs| {
            (scene.partitions.is_empty() && logs.missing_since.is_some_and(|since| since < now))
                || logs.recreated_at > Some(at)
        });
        if is_dropped || lost_its_topic || incident.open_losses().next().is_none() {
            incident.closed_at = Some(now);
        }
    }
}

/// Closed incidents go first. The first open one stays, since it has the offsets from before them all.
pub fn thin(incidents: &mut Vec<Incident>) {
    while incidents.len() > MAX_PER_POSITION {
        incidents.remove(incidents.iter().position(|incident| !incident.is_open()).unwrap_or(1));
    }
}

fn refresh(
    scene: &Scene<'_>,
    loss: &mut Loss,
    (kind, at): (IncidentKind, Timestamp),
    known: Option<&CommitRow>,
) {
    if let (Overtaken, Some(known), Some(partition)) = (kind, known, scene.partition(loss.partition)) {
        loss.offsets = loss.offsets.max(range::overtaken_by(known, partition));
    }
    // Whether it caused the loss or came after, the old commit is no way back past a cut.
    let since = scene.log(loss.partition).and_then(|log| log.cut()).filter(|(_, noticed)| *noticed >= at);
    if let Some((cut, _)) = since.filter(|(cut, _)| cut.offset < loss.before)
        && loss
            .cut
            .is_none_or(|known| cut.offset < known.offset || (cut.offset == known.offset && cut.is_exact()))
    {
        loss.cut = Some(cut);
    }
}

fn has_recovered(
    scene: &Scene<'_>,
    loss: &Loss,
    (kind, at): (IncidentKind, Timestamp),
    known: &CommitRow,
) -> bool {
    let offset = known.commit.offset;
    let partition = scene.partition(loss.partition).filter(|partition| partition.start.is_ok());
    let is_put_back = known.first_seen > at && offset == loss.resume_at(scene.start(loss.partition));
    // Harm that the consumer leaves behind at once stays open long enough to page somebody.
    let has_been_seen = scene.inputs.now - at >= scene.activity.window;
    match kind {
        Expired | Rewound => offset >= loss.place(),
        BeyondEnd | Diverged => !known.known_cut && (is_put_back || has_been_seen),
        Skipped => is_put_back || offset < loss.commit || has_been_seen,
        Overtaken => {
            has_been_seen && partition.is_some_and(|partition| range::overtaken_by(known, partition) == 0)
        }
    }
}
