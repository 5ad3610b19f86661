//! `protect` moves no offset, and a protected group that has stopped loses none.

use futures_util::FutureExt;

use super::coordinator::GROUPS;
use super::desk::{self, Desk};
use super::exporter::Exporter;
use super::rules::{Excuse, Ruling};
use super::run::{Poll, Run};
use super::truth::{Harm, Mark};
use super::world::World;
use crate::domain::incident::IncidentKind;
use crate::domain::note::Note;
use crate::domain::recommit;
use crate::domain::units::{Span, Timestamp};
use crate::domain::writes::Action;
use crate::repair::protect::{needs, protect};
use crate::verdict::report::Report;

/// A few polls, since some fail and some rounds crash.
const PATIENCE: Span = Span::minutes(3);

/// What the daemon does after a poll.
pub fn round(
    world: &mut World,
    exporter: &mut Exporter,
    report: &Report,
) -> Vec<(&'static str, usize, Timestamp, Ruling)> {
    let failures = &mut exporter.engine.store.protection_failures;
    let needs = needs(report, failures);
    if needs.is_empty() {
        return Vec::new();
    }
    let (run, mut desk) =
        (recommit::Run { id: "round".into(), action: Action::Protect }, Desk::eventful(world));
    protect(&mut desk, &run, (&needs, report.facts.at), failures, |_, _| {}).now_or_never();
    let (now, mut rulings) = (desk.world.kafka.now, Vec::new());
    rulings.extend(
        (0..GROUPS.len()).filter_map(|group| Some(("protect", group, now, desk.moved_nothing(group)?))),
    );
    for recommit in &desk.journal {
        let (group, truth) = (desk::index(&recommit.group), &desk.world.truth);
        for row in recommit.rows.iter().filter(|row| row.before.is_none()) {
            let history = &truth.commits[&(group, desk::place(&row.at))];
            // It may be older than the last, if no poll saw that. Then the consumer replays, and skips nothing.
            if history.iter().all(|(at, offset)| *at > report.facts.at || *offset != Some(row.after.offset.0))
            {
                rulings.push((
                    "protect",
                    group,
                    now,
                    Ruling::Wrong(format!("{} was never its commit", row.after.offset)),
                ));
            }
        }
    }
    exporter.notes.push(Note::Writes(std::mem::take(&mut desk.told)));
    if desk.has_crashed() {
        world.tell(None, "the exporter dies while it writes".into());
        world.mark(Mark::Restart);
        exporter.restart(true, false);
    }
    rulings
}

/// Whether a commit that expired is back before the consumer is.
pub fn saved(run: &Run, harm: &Harm) -> Option<Ruling> {
    let (&Harm { group, place, at, .. }, truth) = (harm, &run.world.truth);
    let around = (at - PATIENCE, at + PATIENCE);
    let is_stopped = !truth.was_running(group, at) && !truth.has_mark(Mark::Started(group), (at, around.1));
    if !run.protects || harm.kind != IncidentKind::Expired || !is_stopped {
        return None;
    }
    if truth.commits[&(group, place)]
        .iter()
        .any(|(time, offset)| (at..around.1).contains(time) && *offset == harm.before && *time > at)
    {
        return Some(Ruling::Right);
    }
    let polls = |from: Timestamp, to: Timestamp| {
        let is_good = |(poll, _): &(&Poll, _)| poll.is_tailed && (from..to).contains(&poll.started);
        run.readings(group, place).filter(is_good).count()
    };
    let ever = |mark| truth.has_mark(mark, (Timestamp(0), around.1));
    let rules = [
        (
            polls(around.0, at) == 0 || polls(at, around.1) < 4 || truth.has_mark(Mark::Amnesia, around),
            Excuse::Unwatched,
        ),
        (ever(Mark::Cut(place)) || truth.has_mark(Mark::Recreated(place.0), around), Excuse::Erased),
        (ever(Mark::Dropped(group, place.0)), Excuse::NoPlace),
    ];
    Some(Ruling::unless(&rules, || "the commit stayed lost".into()))
}
