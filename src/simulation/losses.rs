//! Every loss that left a trace becomes an incident, with the right size and the right offsets from before.

use super::coordinator::GroupType;
use super::gap::Gap;
use super::rules::{Excuse, Ruling};
use super::run::{INTERVAL, Run, Sighting};
use super::truth::{Culprit, Harm, Mark};
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged, Expired, Overtaken, Rewound, Skipped};
use crate::domain::units::{Span, Timestamp};

/// A rewind may be held back for a minute, a tail may be behind, and a confirmation may fail.
const PATIENCE: Span = Span::minutes(4);

pub fn was_found(run: &Run, harm: &Harm) -> Ruling {
    let Some(gap) = Gap::around(run, harm.group, harm.place, harm.at) else {
        return Ruling::Excused(Excuse::Unwatched);
    };
    let is_about_it = |sighting: &&Sighting| {
        let is_of_kind = match (harm.kind, sighting.kind) {
            // Going back to the cut is part of it.
            (Diverged | Rewound, BeyondEnd | Diverged) => true,
            // And going back into what was skipped repairs that.
            (Rewound, Skipped) => harm.after.is_some_and(|to| {
                (0..sighting.latest.1.offsets + 1)
                    .contains(&(to - sighting.first.1.before.0.max(gap.after.start)))
            }),
            (kind, shown) => kind == shown,
        };
        let was_current = (harm.kind, sighting.kind) == (Rewound, Skipped)
            || sighting.latest.0 >= harm.at
            || sighting.open_until >= Some(gap.before.poll.finished);
        (sighting.group, sighting.place) == (harm.group, harm.place)
            && is_of_kind
            && was_current
            && sighting.first.0 <= gap.after.poll.finished + PATIENCE
    };
    let mut sightings = run.sightings.values().filter(is_about_it).peekable();
    let first = sightings.peek().map(|sighting| (sighting.first.1, sighting.latest.1.offsets));
    if sightings.any(|sighting| is_right(run, harm, &gap, sighting)) {
        return Ruling::Right;
    }
    Ruling::unless(&excuses(run, harm, &gap), || match first {
        None => format!(
            "no incident; the polls saw {:?}",
            [&gap.before, &gap.after].map(|one| (one.start, one.commit, one.end))
        ),
        Some((loss, size)) => {
            format!("the incident has before {}, cut {:?} and size {size}", loss.before, loss.cut)
        }
    })
}

fn is_right(run: &Run, harm: &Harm, gap: &Gap<'_>, sighting: &Sighting) -> bool {
    let ((seen_at, first), (_, latest)) = (sighting.first, sighting.latest);
    let (before, size) = (first.before.0, latest.offsets);
    let log_then = run
        .readings(harm.group, harm.place)
        .find(|(poll, _)| poll.finished >= seen_at)
        .map_or((0, 0), |(_, log)| log);
    // It has joined an incident that was open, whose offsets are from before both.
    let is_sequel = seen_at < harm.at || (harm.kind == Rewound && sighting.kind != Rewound);
    // These are found by comparing polls, so any commit between the two may be the one from before.
    let is_polled = !gap.is_tailed() || matches!(harm.kind, Overtaken | Diverged);
    // Up to the place of an open loss, a step forward is its repair.
    let is_after_repair = harm.kind == Skipped
        && run.world.truth.harms.iter().any(|old| {
            (old.group, old.place, old.before) == (harm.group, harm.place, Some(before)) && old.at < harm.at
        });
    let has_right_offset = harm.before.is_none_or(|true_one| {
        before == true_one || is_after_repair || (is_polled && gap.commits_until(seen_at).contains(&before))
    });
    let has_right_size = match (harm.kind, harm.after) {
        (Expired, _) => {
            ((before - log_then.0).max(0)..=harm.size.max(before - gap.before.start)).contains(&size)
        }
        (Rewound, Some(after)) => {
            size == before - after || (is_polled && (1..=before - after).contains(&size))
        }
        (Skipped, Some(after)) => {
            size >= harm.size.min(after - log_then.0)
                && size
                    <= run
                        .readings(harm.group, harm.place)
                        .map(|(_, (_, end))| end)
                        .max()
                        .unwrap_or(0)
                        .max(after)
                        - before
        }
        (Overtaken, Some(_)) => size >= harm.size && first.offsets <= log_then.0 - before,
        (_, Some(cut)) => {
            [first, latest].iter().any(|loss| loss.place().0.max(log_then.0) == cut.max(log_then.0))
                && [before - first.place().0, harm.size].contains(&first.offsets)
        }
        (_, None) => false,
    };
    is_sequel || (has_right_offset && has_right_size)
}

fn excuses(run: &Run, harm: &Harm, gap: &Gap<'_>) -> Vec<(bool, Excuse)> {
    let (Gap { before, after, .. }, Harm { group, place, kind, culprit, .. }) = (gap, *harm);
    let (kafka, truth) = (&run.world.kafka, &run.world.truth);
    let is_typeless = run.world.consumers[group].habits.joins_as == GroupType::Typeless;
    let since = |mark: Mark, from: Timestamp| truth.has_mark(mark, (from, harm.at));
    // What the exporter has to remember dates from the last time that there was a commit.
    let remembered_from = run
        .readings(group, place)
        .rfind(|(poll, _)| poll.finished < harm.at && truth.commit_at(group, place, poll.started).is_some());
    let is_forgotten =
        remembered_from.is_none_or(|(poll, _)| since(Mark::Amnesia, poll.started)) && harm.before.is_some();
    let minute = Span::minutes(1);
    let is_erased = [Mark::Recreated(place.0), Mark::Deleted(group)]
        .into_iter()
        .any(|mark| gap.has_within(mark, INTERVAL, minute));
    let has_recovered =
        |within: Span| truth.commit_at(group, place, after.poll.finished + within) >= harm.before;
    let is_unsettled = gap.has_within(Mark::Started(group), minute, Span::ZERO)
        || run.polls.windows(2).any(|pair| {
            (harm.at - minute - INTERVAL..=after.poll.started).contains(&pair[1].started)
                && (pair[1].started - pair[0].started > INTERVAL.scaled(1.2) || pair[0].logs.is_empty())
        });
    let has_passed = |next: Option<i64>| next >= harm.after.map(|start| start - 1);
    // Of a group that was gone, the end at rest is known a poll later.
    let end_at_rest =
        match truth.last_mark(Mark::Started(group), harm.at).filter(|_| culprit == Culprit::NoCommit) {
            Some(start) => {
                let earlier = run.readings(group, place).rev().filter(|(poll, _)| poll.finished < start);
                earlier.take(2).last().map_or(0, |(_, (_, end))| end)
            }
            None => before.end,
        };
    let waited = end_at_rest - harm.before.unwrap_or(0).max(after.start);
    let is_reset = matches!(culprit, Culprit::OutOfRange | Culprit::NoCommit);
    let has_dropped = run.polls.iter().any(|poll| {
        (harm.at - Span::minutes(15)..=after.poll.finished + minute).contains(&poll.finished)
            && poll.dropped.contains(&(group, place.0))
    });
    let had_commits = kafka
        .places(&[place.0])
        .into_iter()
        .any(|other| truth.commit_at(group, other, before.poll.started).is_some());
    let is_commit_outside = harm.before.is_some_and(|commit| commit + 2 < after.start);
    let stopped_at = truth.last_mark(Mark::Stopped(group), harm.at).unwrap_or(harm.at);
    let was_set_from_outside = truth.has_mark(Mark::Reset(group), (stopped_at, harm.at - Span(1)));
    // A step that no poll has judged yet is not in the state.
    let was_put_off = truth.has_mark(Mark::Restart, (harm.at, after.poll.started))
        && run.polls.iter().any(|poll| (harm.at..after.poll.started).contains(&poll.started));
    // Before 2.1, all that shows when a group stopped is a record that compaction removes.
    let is_stop_forgotten = !kafka.has_epochs()
        && (kind, culprit) == (Skipped, Culprit::Administrator)
        && since(Mark::Restart, stopped_at);
    vec![
        (is_stop_forgotten, Excuse::Untailed),
        (
            is_forgotten || was_put_off || gap.has_within(Mark::Amnesia, Span::ZERO, minute + INTERVAL),
            Excuse::Unwatched,
        ),
        (
            is_erased
                || (matches!(kind, Overtaken | Diverged | Skipped) && after.commit.is_none())
                || (kind == Skipped && Some(after.start + 1) >= harm.after)
                || gap.has(if kind == Diverged { Mark::Purged(place) } else { Mark::Cut(place) }),
            Excuse::Erased,
        ),
        (has_dropped || (harm.before.is_none() && !had_commits), Excuse::NoPlace),
        (kind == Skipped && culprit == Culprit::OutOfRange && !is_commit_outside, Excuse::CommitTrails),
        (harm.size <= 1 && kind != Expired, Excuse::OneRecord),
        (
            !kafka.has_topic_ids() && since(Mark::Recreated(place.0), harm.at - Span::minutes(5)),
            Excuse::SameName,
        ),
        (!gap.is_tailed() && (kind == Expired || gap.commits().len() > 1), Excuse::Untailed),
        (
            kind == Rewound
                && culprit != Culprit::Administrator
                && is_unsettled
                && has_recovered(minute + INTERVAL),
            Excuse::Retry,
        ),
        (
            kind == Overtaken && has_passed(after.commit) && !is_plain_leap(run, harm, gap),
            Excuse::ReadOrDeleted,
        ),
        (
            kind == Skipped
                && is_reset
                && (waited <= 1
                    || harm.after < Some(before.end - 1)
                    || (harm.before.is_none() && !was_seen_at_rest(run, harm))),
            Excuse::ReadOrSkipped,
        ),
        (
            kind == Skipped
                && ((is_typeless && !(is_reset && harm.before.is_some()))
                    || (culprit == Culprit::Administrator && was_set_from_outside)),
            Excuse::UnknownAuthor,
        ),
        (
            matches!(kind, Diverged | Rewound)
                && (!kafka.has_epochs() || harm.after >= Some(before.end))
                && gap.has_within(Mark::Cut(place), minute, Span::ZERO),
            Excuse::Regrown,
        ),
    ]
}

/// A poll saw records wait, and then one commit of a member that had rested passed the new start.
fn is_plain_leap(run: &Run, harm: &Harm, gap: &Gap<'_>) -> bool {
    let rested =
        run.world.truth.commit_at(harm.group, harm.place, gap.before.poll.started - INTERVAL - INTERVAL)
            == harm.before;
    let first_step = gap.commits().into_iter().find(|commit| Some(*commit) != harm.before);
    rested
        && gap.length() < Span::minutes(4)
        && gap.before.commit < Some(gap.before.end - 2)
        && first_step > Some(gap.after.start)
}

/// Whether a poll saw records in the partition while the group was stopped, with commits in the topic.
fn was_seen_at_rest(run: &Run, harm: &Harm) -> bool {
    let (kafka, truth) = (&run.world.kafka, &run.world.truth);
    let is_fresh_start = |(at, mark): &&(Timestamp, Mark)| {
        *at < harm.at
            && [Mark::Amnesia, Mark::Recreated(harm.place.0), Mark::Deleted(harm.group)].contains(mark)
    };
    let from = truth.marks.iter().rfind(is_fresh_start).map(|(at, _)| *at);
    let mut readings = run
        .readings(harm.group, harm.place)
        .filter(|(poll, _)| Some(poll.started) > from && poll.finished < harm.at);
    readings
        .rfind(|(poll, _)| {
            !truth.was_running(harm.group, poll.started) && !truth.was_running(harm.group, poll.finished)
        })
        .is_some_and(|(poll, (start, end))| {
            end > start + 1
                && kafka
                    .places(&[harm.place.0])
                    .into_iter()
                    .any(|other| truth.commit_at(harm.group, other, poll.finished).is_some())
        })
}
