//! No page without harm, or a coming harm.

use super::coordinator::GroupType;
use super::gap::Gap;
use super::rules::{Excuse, Ruling};
use super::run::{INTERVAL, Poll, Run, STALL_AFTER, Shown, Sighting};
use super::truth::{Harm, Mark};
use super::world::{Stamps, TICK};
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged, Expired, Overtaken, Rewound, Skipped};
use crate::domain::subject::Severity;
use crate::domain::units::{Span, Timestamp};

/// The rule's `for`, in polls and to this model's scale.
const RETENTION_WAIT: usize = 4;

pub fn had_harm(run: &Run, sighting: &Sighting) -> Ruling {
    let (&Sighting { group, place, kind, first: (at, loss), .. }, world) = (sighting, &run.world);
    let is_it = |harm: &Harm| {
        // The cut may have come while the group had no commit, or before it made one.
        let is_behind_a_cut =
            harm.kind == Rewound && world.truth.has_mark(Mark::Cut(place), (at - Span::minutes(8), at));
        let is_of_kind = harm.kind == kind
            || (matches!(kind, BeyondEnd | Diverged) && (harm.kind == Diverged || is_behind_a_cut));
        (harm.group, harm.place) == (group, place)
            && is_of_kind
            && harm.at <= at + INTERVAL
            && (harm.before == Some(loss.before.0) || at - harm.at < Span::minutes(8))
    };
    if world.truth.harms.iter().any(is_it) {
        return Ruling::Right;
    }
    let gap = Gap::around(run, group, place, at - Span(50));
    let lately = |mark: Mark, span: Span| world.truth.has_mark(mark, (at - span, at));
    let (ever, habits) = (Span::hours(1), &world.consumers[group].habits);
    let has_moved = gap.as_ref().is_some_and(|gap| gap.commits().len() > 1);
    let is_tailed = gap.as_ref().is_none_or(Gap::is_tailed);
    let was_running = world.truth.was_running(group, at);
    let has_started = lately(Mark::Started(group), Span::minutes(5));
    let may_have_crashed_ahead = habits.commit_every > TICK && lately(Mark::Reset(group), Span::minutes(4));
    let rules = [
        (!world.kafka.has_topic_ids() && lately(Mark::Recreated(place.0), ever), Excuse::SameName),
        (kind == Expired && lately(Mark::Deleted(group), Span::minutes(4)), Excuse::Untailed),
        (kind == Overtaken && loss.offsets <= 2, Excuse::OneRecord),
        (
            matches!(kind, Skipped | Overtaken)
                && (world.kafka.topics[place.0].limits.is_compacted || loss.offsets <= 2)
                && lately(Mark::Reset(group), Span::minutes(4)),
            Excuse::Gaps,
        ),
        (
            kind == Skipped
                && (has_started || gap.as_ref().is_some_and(|gap| loss.before.0 < gap.after.start)),
            Excuse::ReadOrSkipped,
        ),
        (kind == Overtaken && has_moved, Excuse::ReadOrDeleted),
        (
            matches!(kind, Overtaken | Skipped | Diverged) && (was_running || may_have_crashed_ahead),
            Excuse::CommitTrails,
        ),
        (
            kind == Rewound
                && lately(Mark::Retried(group), Span::minutes(5))
                && (!is_tailed || sighting.open_until.is_none()),
            Excuse::Retry,
        ),
        (kind == Skipped && habits.joins_as == GroupType::Typeless, Excuse::UnknownAuthor),
    ];
    Ruling::unless(&rules, || {
        format!("an incident of {} offsets from {}, and no harm", loss.offsets, loss.before)
    })
}

/// Each page's kind, group, time and ruling.
pub fn of_coming_harm(run: &Run) -> Vec<(&'static str, usize, Timestamp, Ruling)> {
    let mut rulings = Vec::new();
    for (index, poll) in run.polls.iter().enumerate() {
        for shown in
            poll.shown.iter().filter(|shown| shown.severity == Severity::Critical && shown.kind != "incident")
        {
            let stands = |poll: &&Poll| {
                poll.shown.iter().any(|old| {
                    (old.kind, old.reader, old.severity) == (shown.kind, shown.reader, shown.severity)
                })
            };
            let stood = run.polls[..=index].iter().rev().take_while(stands).count();
            if stood == if shown.kind == "retention" { RETENTION_WAIT } else { 1 } {
                rulings.push((shown.kind, shown.reader.0, poll.finished, was_coming(run, index, shown)));
            }
        }
    }
    rulings
}

fn was_coming(run: &Run, index: usize, shown: &Shown) -> Ruling {
    let back = if shown.kind == "retention" { 2 * RETENTION_WAIT } else { 1 };
    let dangers = || {
        run.polls[index.saturating_sub(back)..=index]
            .iter()
            .filter_map(|poll| poll.dangers.get(&shown.reader))
    };
    let is_coming = dangers().any(|danger| match shown.kind {
        "expiry" => danger.expires,
        "retention" => danger.is_overtaking,
        _ => danger.has_stood >= STALL_AFTER - INTERVAL - INTERVAL,
    });
    if is_coming {
        return Ruling::Right;
    }
    let is_bound = shown.is_held
        || (shown.kind == "retention" && run.world.producers[shown.reader.1].stamps != Stamps::Right)
        || (shown.kind == "expiry" && shown.is_bound);
    let is_compacted = run.world.kafka.topics[shown.reader.1].limits.is_compacted;
    Ruling::unless(
        &[(is_bound, Excuse::Bound), (is_compacted && shown.kind == "stalled", Excuse::Gaps)],
        || format!("nothing was coming: {:?}", dangers().next_back()),
    )
}
