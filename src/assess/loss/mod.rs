//! The ways in which a consumer loses its place, one file each, and the walk that tries them on
//! every step of a commit.

mod cut;
pub mod divergence;
mod expired;
mod incidents;
mod overtaken;
pub mod own;
mod rewound;
pub mod scene;
mod skipped;
pub mod trail;
pub mod vacancies;

use std::collections::BTreeMap;

use expired::Fate;
use incidents::News;
use scene::{Found, Scene, Weight};
use trail::{Trail, Trails};

use crate::domain::incident::{Event, Incident, IncidentKind, Loss};
use crate::domain::moves::{Author, Move, Step};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::store::commit::CommitRow;
use crate::store::commits::Position;
use crate::store::evidence::Evidence;

/// A broker's stamp and the poll that saw the commit may be out of order by this much.
const CLOCK_SLACK: Span = Span::seconds(5);

/// Brings one position's evidence up to date. Moves that are newer than its commits go to `ahead`.
pub fn follow(
    scene: &Scene<'_>,
    mut position: Option<&mut Position>,
    mut trails: Trails,
    evidence: &mut Evidence,
    ahead: &mut Vec<Move>,
    events: &mut Vec<Event>,
) {
    vacancies::note_restart(scene, evidence);
    let mut walk = Walk {
        scene,
        evidence,
        ahead,
        news: BTreeMap::new(),
        unexplained: Vec::new(),
        retries: Vec::new(),
        repeats: None,
    };
    for id in scene.before.iter().flat_map(|before| before.commits.partitions()) {
        if position.as_ref().is_none_or(|position| !position.commits.has(id)) {
            walk.commit(id, None, trails.remove(&id));
        }
    }
    if let Some(position) = &mut position {
        let mut changed = BTreeMap::new();
        for mut known in position.commits.iter() {
            let marks = |known: &CommitRow| (known.known_cut, known.known_overtaken, known.divergence);
            let (id, unjudged) = (known.commit.partition, marks(&known));
            walk.commit(id, Some(&mut known), trails.remove(&id));
            if marks(&known) != unjudged {
                changed.insert(id, known);
            }
        }
        if !changed.is_empty() {
            let judged = |known: CommitRow| changed.remove(&known.commit.partition).unwrap_or(known);
            position.commits = position.commits.iter().map(judged).collect();
        }
    }
    trails.into_iter().for_each(|(id, trail)| walk.commit(id, None, Some(trail)));
    if let Some(position) = &mut position {
        for (loss, seen) in std::mem::take(&mut walk.retries) {
            if position.doubtful_rewinds.iter().all(|(known, _)| known.partition != loss.partition) {
                position.doubtful_rewinds.push((loss, seen));
            }
        }
        rewound::lasting(scene, position).into_iter().for_each(|found| walk.file(found));
    }
    let Walk { news, unexplained, .. } = walk;
    own::close_landed(scene, position.as_deref(), evidence);
    vacancies::update(scene, position.as_deref(), evidence);
    incidents::settle(scene, &mut evidence.incidents, position.as_deref());
    let subject = || (scene.key.clone(), scene.topic.clone());
    for (index, tell) in news {
        let (key, topic) = subject();
        events.push(tell(key, topic, evidence.incidents[index].clone()));
    }
    if !unexplained.is_empty() {
        let (key, topic) = subject();
        events.push(Event::Vanished(key, topic, unexplained));
    }
    incidents::thin(&mut evidence.incidents);
}

struct Walk<'a> {
    scene: &'a Scene<'a>,
    evidence: &'a mut Evidence,
    ahead: &'a mut Vec<Move>,
    /// By the incident's index.
    news: BTreeMap<usize, News>,
    unexplained: Vec<(PartitionId, Offset)>,
    retries: Vec<(Loss, Timestamp)>,
    /// Set for a step that may have been judged already: an incident from this time on is about it.
    repeats: Option<Timestamp>,
}

impl Walk<'_> {
    fn commit(&mut self, id: PartitionId, mut known: Option<&mut CommitRow>, trail: Option<Trail>) {
        let scene = self.scene;
        if scene.partition(id).is_none() || known.as_ref().is_some_and(|known| known.is_stale) {
            return;
        }
        let (before, fetched) = (scene.commit_before(id), known.as_ref().map(|known| known.commit.offset));
        // First, since a step back may be the consumer following the cut.
        known
            .as_mut()
            .and_then(|known| cut::judge(scene, known))
            .into_iter()
            .for_each(|found| self.file(found));
        let was_stale =
            before.is_none() && scene.before.is_some_and(|position| position.commit(id).is_some());
        let has_moved = trail.is_some() || before.map(|before| before.commit.offset) != fetched;
        if has_moved && !was_stale && !scene.is_new_topic() {
            self.trail(id, trail.unwrap_or_default(), known.as_deref());
        }
        known
            .and_then(|known| overtaken::standing(scene, known))
            .into_iter()
            .for_each(|found| self.file(found));
    }

    fn trail(&mut self, id: PartitionId, mut trail: Trail, known: Option<&CommitRow>) {
        let scene = self.scene;
        if let Some((found, at)) =
            known.and_then(|known| rewound::before_our_time(scene, known, &trail.prehistory))
        {
            self.repeats = Some(at - CLOCK_SLACK);
            self.file_at(found, at);
        }
        let recreated_at = scene.logs.and_then(|logs| logs.recreated_at);
        let is_of_this_topic = |step: &Step| step.time.is_none() || step.time > recreated_at;
        let late: Vec<Step> = std::mem::take(&mut trail.late).into_iter().filter(is_of_this_topic).collect();
        for (index, step) in late.iter().enumerate() {
            self.repeats =
                Some(step.time.map_or(scene.inputs.now - scene.activity.window, |time| time - CLOCK_SLACK));
            self.step(id, step, late[..index].last());
        }
        let newest = scene
            .expirer
            .tailed
            .and_then(|tailed| tailed.topic(scene.topic)?.entries.get(id))
            .map(|entry| entry.record.offset);
        let fetched = known.map(|known| known.commit.offset);
        let mut steps =
            trail.steps(scene.commit_before(id).as_ref(), fetched, (newest, scene.is_tailed), self.ahead);
        steps.retain(is_of_this_topic);
        for (index, step) in steps.iter().enumerate() {
            self.repeats = Some(scene.inputs.now).filter(|_| !late.is_empty() && step.time.is_none());
            self.step(id, step, steps[..index].last());
        }
        self.repeats = None;
    }

    fn step(&mut self, id: PartitionId, step: &Step, previous: Option<&Step>) {
        let Some(step) = &own::rest_of(self.scene, self.evidence, id, step, self.repeats.is_some()) else {
            return;
        };
        if let (Some(from), Some(_)) = (step.from, step.to)
            && expired::may_have_gone_unseen(self.scene, id, step)
        {
            self.unexplained.push((id, from));
            self.evidence.vacancies.insert(id, vacancies::left_by(self.scene, id, from));
        }
        match (step.from, step.to) {
            (Some(from), None) => self.vanished(id, from, step),
            (None, Some(to)) => self.appeared(id, to),
            (Some(from), Some(to)) if to < from => self.went_back(id, (from, to), step, previous),
            (Some(from), Some(to)) => self.advanced(id, (from, to), step),
            (None, None) => {}
        }
    }

    fn vanished(&mut self, id: PartitionId, from: Offset, step: &Step) {
        match expired::fate(self.scene, id, from, step) {
            Fate::Expired(found) => self.file(found),
            Fate::Unexplained if self.repeats.is_none() => self.unexplained.push((id, from)),
            Fate::Unexplained | Fate::Deleted => {}
        }
        let is_noted = self.evidence.vacancies.get(&id).is_some_and(|vacancy| vacancy.former == Some(from));
        if !is_noted && !self.scene.before.is_some_and(|position| position.is_dropped) {
            self.evidence.vacancies.insert(id, vacancies::left_by(self.scene, id, from));
        }
    }

    fn appeared(&mut self, id: PartitionId, to: Offset) {
        let Some(vacancy) = self.evidence.vacancies.remove(&id) else { return };
        match vacancy.former {
            Some(former) if to < former => {
                if !self.repair(id, (former, to), Author::Unseen) {
                    self.file(rewound::explained(
                        self.scene,
                        rewound::found(id, former, to),
                        Some(vacancy.since - Span(1)),
                    ));
                }
            }
            _ => skipped::after_vacancy(self.scene, id, vacancy, to)
                .into_iter()
                .for_each(|found| self.file(found)),
        }
    }

    fn went_back(
        &mut self,
        id: PartitionId,
        (from, to): (Offset, Offset),
        step: &Step,
        previous: Option<&Step>,
    ) {
        let scene = self.scene;
        if self.repair(id, (from, to), step.author) {
            return;
        }
        let rewind = rewound::explained(scene, rewound::found(id, from, to), scene.assessed_at());
        let may_be_a_retry = !rewound::is_cut_seen(scene, id, from, scene.assessed_at())
            && rewound::may_be_a_retry(scene, id, step);
        if may_be_a_retry || (step.author != Author::Outsider && rewound::awaits_the_log(scene, id)) {
            // The poll that saw it first has held it back already.
            let is_first = self.repeats.is_none();
            self.retries.extend(is_first.then(|| (rewound::found(id, from, to).loss, scene.inputs.now)));
        } else {
            let leap = previous
                .filter(|_| rewind.loss.cut.is_none())
                .and_then(|leap| skipped::ahead_and_back(scene, id, leap, step));
            self.file(leap.unwrap_or(rewind));
        }
    }

    /// Whether the step back undoes a loss, which is then over if that is all the way.
    fn repair(&mut self, id: PartitionId, span: (Offset, Offset), author: Author) -> bool {
        let scene = self.scene;
        let is_repaired = |incident: &Incident| {
            incident.loss(id).is_some_and(|loss| rewound::repairs(scene, incident, loss, span, author))
        };
        let Some(incident) = self.evidence.incidents.iter_mut().rfind(|incident| is_repaired(incident))
        else {
            return false;
        };
        let is_skip = incident.kind == IncidentKind::Skipped;
        for loss in incident.losses.iter_mut().filter(|loss| loss.partition == id) {
            loss.is_over |= is_skip && span.1 == loss.resume_at(scene.start(id));
        }
        true
    }

    fn advanced(&mut self, id: PartitionId, span: (Offset, Offset), step: &Step) {
        let (scene, (from, _)) = (self.scene, span);
        let in_passing = overtaken::in_passing(scene, id, span, step).filter(|_| self.repeats.is_none());
        in_passing.into_iter().for_each(|found| self.file(found));
        let was_overtaken = in_passing.is_some_and(|found| found.weight == Weight::Harm)
            || scene
                .commit_before(id)
                .is_some_and(|before| before.known_overtaken && before.commit.offset == from);
        // Even with nothing lost, a consumer that starts below the log start resets.
        let has_reset = was_overtaken
            || in_passing.is_some()
            || (Some(from) < scene.start(id) && (scene.activity.was_seen_stopped() || scene.has_rested(id)));
        let found = if has_reset && step.author != Author::Outsider {
            skipped::from_below_start(scene, id, span, was_overtaken)
        } else {
            let behind =
                self.evidence.open_losses(id).filter(|(incident, _)| incident.kind != IncidentKind::Skipped);
            skipped::by_hand(scene, id, span, step, behind.map(|(_, loss)| loss.place()).max())
        };
        found.into_iter().for_each(|found| self.file(found));
    }

    fn file(&mut self, found: Found) {
        let is_cut = |(incident, _): (&Incident, &Loss)| {
            matches!(incident.kind, IncidentKind::BeyondEnd | IncidentKind::Diverged)
        };
        if found.kind == IncidentKind::Rewound && !self.evidence.open_losses(found.loss.partition).any(is_cut)
        {
            rewound::cut_behind(found).into_iter().for_each(|cut| self.file(cut));
        }
        self.file_at(found, self.scene.inputs.now);
    }

    fn file_at(&mut self, found: Found, at: Timestamp) {
        let is_repeat = |since: Timestamp| {
            self.evidence.losses(found.loss.partition).any(|(incident, loss)| {
                let is_as_sure = incident.is_certain || found.weight == Weight::Doubtful;
                incident.kind == found.kind
                    && is_as_sure
                    && (incident.at >= since || loss.before == found.loss.before)
            })
        };
        if !self.repeats.is_some_and(is_repeat)
            && let Some((index, tell)) = incidents::file(self.scene, &mut self.evidence.incidents, found, at)
        {
            self.news.entry(index).or_insert(tell);
        }
    }
}
