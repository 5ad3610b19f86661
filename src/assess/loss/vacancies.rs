//! Keeps track of the partitions on which a group has no commit.

use super::scene::Scene;
use crate::assess::inputs::Inputs;
use crate::domain::units::{Offset, PartitionId};
use crate::store::Store;
use crate::store::commits::Position;
use crate::store::evidence::{Evidence, Vacancy};

/// The vacancy that a commit has just left.
pub fn left_by(scene: &Scene<'_>, id: PartitionId, former: Offset) -> Vacancy {
    // A member that runs on still knows its place, unless that is gone too.
    let was_overtaken = scene.commit_before(id).is_some_and(|before| before.known_overtaken);
    let end_at_rest = scene.previous_end(id).filter(|_| was_overtaken || !scene.activity.kept_members);
    Vacancy { since: scene.inputs.now, former: Some(former), end_at_rest }
}

/// Before a poll's groups are judged. An offset in a topic that was deleted is no place in the next of
/// that name, and a group that is gone is at rest.
pub fn follow_logs(inputs: Inputs<'_>, store: &mut Store) {
    for (key, topics) in &mut store.evidence {
        let is_gone = inputs
            .snapshot
            .cycle(key.storage)
            .is_some_and(|cycle| cycle.has_every_group && !cycle.groups.contains_key(&key.name))
            && !store.groups.contains_key(key);
        for (topic, evidence) in topics {
            let logs = store
                .topics
                .get(topic)
                .filter(|logs| logs.missing_since.is_none_or(|since| since == inputs.now));
            evidence
                .vacancies
                .retain(|_, vacancy| logs.is_some_and(|logs| logs.recreated_at < Some(vacancy.since)));
            for (id, vacancy) in evidence.vacancies.iter_mut().filter(|_| is_gone) {
                let previous_end = logs.and_then(|logs| logs.partitions.get(id.index())?.previous_end);
                vacancy.end_at_rest = previous_end.or(vacancy.end_at_rest);
            }
        }
    }
}

/// Before a position's steps are judged: a consumer that has restarted did so since the last poll.
pub fn note_restart(scene: &Scene<'_>, evidence: &mut Evidence) {
    for (id, vacancy) in evidence.vacancies.iter_mut().filter(|_| !scene.activity.kept_members) {
        if vacancy.end_at_rest <= scene.start(*id) {
            vacancy.end_at_rest = scene.previous_end(*id);
        }
    }
}

/// After they are judged.
pub fn update(scene: &Scene<'_>, position: Option<&Position>, evidence: &mut Evidence) {
    let has_commit = |id: PartitionId| position.is_some_and(|position| position.commit(id).is_some());
    let has_any = position.is_some_and(|position| !position.commits.is_empty());
    // Beside a commit, a vacancy waits for a tail that is behind to show whether there was one.
    let awaits_tail = scene.inputs.ledger.is_some() && !scene.is_tailed;
    evidence.vacancies.retain(|id, vacancy| match vacancy.former {
        Some(_) => !has_commit(*id) || awaits_tail,
        None => !has_commit(*id) && has_any,
    });
    if !scene.activity.is_at_rest() {
        return;
    }
    // An `assign()` client may read only some partitions, and may be reading now.
    let runs_unseen = scene.activity.runs_unseen;
    let first_new = position.and_then(|position| position.first_width).filter(|_| runs_unseen).unwrap_or(0);
    let is_complete = position.is_some_and(|position| position.commits.len() >= scene.partitions.len());
    for (index, partition) in scene.partitions.iter().enumerate().filter(|_| !is_complete) {
        let id = PartitionId::from_index(index);
        let (Ok(start), Ok(end), false) = (partition.start, partition.end, has_commit(id)) else { continue };
        if has_any && index >= first_new && end > start {
            evidence.vacancies.entry(id).or_insert(Vacancy {
                since: scene.inputs.now,
                former: None,
                end_at_rest: None,
            });
        }
        if let Some(vacancy) = evidence.vacancies.get_mut(&id) {
            vacancy.end_at_rest =
                if runs_unseen && vacancy.former.is_some() { scene.previous_end(id) } else { Some(end) };
        }
    }
}
