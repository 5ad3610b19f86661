//! Every loss by expiry or retention that could be foreseen was announced first.

use super::rules::{Excuse, Ruling};
use super::run::{Poll, Run};
use super::truth::{Culprit, Harm, Mark};
use crate::domain::incident::IncidentKind;
use crate::domain::subject::Severity;
use crate::domain::units::{Span, Timestamp};

/// Under the least notice that the thresholds give here, which is two and a half minutes.
const NOTICE: Span = Span::minutes(2);

pub fn was_announced(run: &Run, harm: &Harm) -> Option<Ruling> {
    let (reader, truth) = ((harm.group, harm.place.0), &run.world.truth);
    let kinds: &[&str] = match (harm.kind, harm.culprit) {
        (IncidentKind::Expired, _) => &["expiry", "unsubscribed"],
        (IncidentKind::Overtaken, Culprit::Age | Culprit::Size) => &["retention", "incident"],
        _ => return None,
    };
    let lately = harm.at - NOTICE - NOTICE;
    let polls: Vec<&Poll> =
        run.polls.iter().filter(|poll| (lately..harm.at).contains(&poll.finished)).collect();
    let said = |kinds: &[&str], least: Severity| {
        polls
            .iter()
            .flat_map(|poll| &poll.shown)
            .any(|shown| shown.reader == reader && kinds.contains(&shown.kind) && shown.severity >= least)
    };
    let is_dropped = said(&["unsubscribed"], Severity::Warning)
        || (said(kinds, Severity::Notice)
            && truth.has_mark(Mark::Dropped(reader.0, reader.1), (Timestamp(0), harm.at)));
    if said(kinds, Severity::Critical) || is_dropped {
        return Some(Ruling::Right);
    }
    // It takes three readings of the danger in a row, the last of them before the loss.
    let is_in_danger = |poll: &&&Poll| {
        let danger = poll.dangers.get(&reader).copied().unwrap_or_default();
        if harm.kind == IncidentKind::Expired { danger.expires } else { danger.is_overtaking }
    };
    let recent = || polls.iter().filter(|poll| poll.finished > harm.at - NOTICE);
    let readings = || recent().filter(|poll| poll.logs.contains_key(&(harm.group, harm.place)));
    let rules = [
        (
            readings().count() < 4 || truth.has_mark(Mark::Amnesia, (harm.at - NOTICE, harm.at)),
            Excuse::Unwatched,
        ),
        (harm.size <= 1 && harm.kind == IncidentKind::Overtaken, Excuse::OneRecord),
        (
            readings().filter(is_in_danger).count() < 4
                && (harm.kind == IncidentKind::Overtaken
                    || readings().any(|poll| poll.short_downtime.contains(&reader))),
            Excuse::Sudden,
        ),
        (said(&["deadline_uncertain", "unreadable"], Severity::Unknown), Excuse::Bound),
        (harm.kind == IncidentKind::Expired && !recent().all(|poll| poll.is_tailed), Excuse::Untailed),
    ];
    Some(Ruling::unless(&rules, || "no page came before it".into()))
}
