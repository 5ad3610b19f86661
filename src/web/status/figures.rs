//! A group's figures and its standing, over all of its topics or over one.

use maud::{Markup, html};

use super::parts::{badge, nothing, time, verdict_badge};
use crate::assess::facts::{GroupFacts, PositionFacts};
use crate::assess::partition::PartitionFacts;
use crate::domain::expiry::Basis;
use crate::domain::progress::Progress::{self, *};
use crate::domain::spelled::Spelled;
use crate::domain::units::{Span, Timestamp};
use crate::verdict::report::Verdict;
use crate::words;

const WORST_FIRST: [Progress; 7] =
    [Stalled, FallingBehind, Stopped, CatchingUp, KeepingUp, CaughtUp, Unsubscribed];

#[derive(Clone, Copy)]
pub enum Figure<T> {
    Is(T),
    /// When the group could last be read.
    Was(T),
    Unknown,
    /// It does not apply.
    None,
}

impl<T: Copy> Figure<T> {
    pub fn value(self) -> Option<T> {
        if let Self::Is(value) | Self::Was(value) = self { Some(value) } else { None }
    }

    pub fn show<R: maud::Render>(self, words: impl Fn(T) -> R) -> Markup {
        html! {
            @match self {
                Self::Is(value) => (words(value)),
                Self::Was(value) => { (words(value)) " " span.aside { "last known" } }
                Self::Unknown => span.faint { "unknown" },
                Self::None => (nothing()),
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub group: &'a GroupFacts,
    pub positions: &'a [PositionFacts],
    /// The worst about those.
    pub verdict: Option<&'a Verdict>,
}

impl Standing<'_> {
    fn committed(&self) -> impl Iterator<Item = &PositionFacts> {
        self.positions.iter().filter(|position| !position.partitions.is_empty())
    }

    /// Unknown if any part is.
    fn over_all<T>(
        &self,
        part: impl Fn(&PositionFacts) -> Option<T>,
        merge: impl Fn(T, T) -> T,
    ) -> Figure<T> {
        match self.committed().map(part).reduce(|one, other| Some(merge(one?, other?))) {
            Some(Some(value)) => Figure::Is(value),
            Some(None) => Figure::Unknown,
            None => Figure::None,
        }
    }

    pub fn lag(&self) -> Figure<i64> {
        let Some(last) = &self.group.last_known else {
            return self.over_all(|position| position.sum(PartitionFacts::lag), i64::saturating_add);
        };
        let of_topic = |position: &PositionFacts| {
            let mut places = last.places(&position.topic, &position.partitions);
            places.try_fold(0_i64, |lag, place| Some(lag.saturating_add(place.log?.1.past(place.commit))))
        };
        match self.over_all(of_topic, i64::saturating_add) {
            Figure::Is(lag) => Figure::Was(lag),
            other => other,
        }
    }

    pub fn time_lag(&self) -> Figure<Span> {
        self.over_all(|position| position.combine(|one| one.time_lag.map(Some), Ord::max), Ord::max)
    }

    pub fn expiry(&self) -> Figure<Timestamp> {
        match self.committed().filter_map(|position| position.expiry().at).min() {
            Some(at) => Figure::Is(at),
            None if self.committed().any(|position| position.expiry().basis == Basis::Unknown) => {
                Figure::Unknown
            }
            None => Figure::None,
        }
    }

    pub fn show_expiry(&self, now: Timestamp) -> Markup {
        match self
            .committed()
            .map(PositionFacts::expiry)
            .filter(|one| one.at.is_some())
            .min_by_key(|one| one.at)
        {
            Some(soonest) if soonest.is_hold(now) => html! { "held" },
            _ => self.expiry().show(|at| time(at, now)),
        }
    }

    pub fn downtime(&self) -> Figure<Span> {
        let sooner = |one: Option<Span>, other: Option<Span>| one.into_iter().chain(other).min();
        match self.over_all(|position| Some(position.safe_downtime.ok()?.map(|(time, _)| time)), sooner) {
            Figure::Is(Some(time)) => Figure::Is(time),
            Figure::Unknown => Figure::Unknown,
            _ => Figure::None,
        }
    }

    pub fn members(&self) -> Option<usize> {
        let last = || self.group.last_known.as_ref()?.members;
        self.group.status.as_ref().map(|status| status.members).or_else(last)
    }

    fn is_gone(&self) -> bool {
        self.group.status.is_none() && self.group.unreadable.is_none() && self.committed().next().is_none()
    }

    pub fn state(&self) -> Markup {
        let members = self.members().map(|count| words::count(count as i64, "member"));
        html! {
            @match (&self.group.status, members) {
                (Some(status), members) => { (&*status.state) " " span.aside.brief { (members.unwrap_or_default()) } }
                _ if self.group.is_guest => { "In another shard" }
                _ if self.is_gone() => { "Deleted or expired" }
                (None, Some(members)) => { span.brief { (members) } " " span.aside { "last known" } }
                (None, None) => span.faint { "unknown" },
            }
        }
    }

    /// Green is for a group that runs, can be seen, and has no verdict.
    pub fn badge(&self) -> Markup {
        let has = |progress: &Progress| self.committed().any(|position| position.progress == Some(*progress));
        match (self.verdict, WORST_FIRST.into_iter().find(has)) {
            (Some(verdict), _) => verdict_badge(verdict),
            _ if self.is_gone() => badge("plain", "gone"),
            _ if self.committed().next().is_none() => badge("plain", "no commits"),
            (_, None) => badge("unknown", "cannot be seen"),
            (_, Some(Unsubscribed)) => badge("plain", Unsubscribed.as_str()),
            _ if self.group.is_at_rest => badge("plain", "not running"),
            (_, Some(good @ (CaughtUp | CatchingUp | KeepingUp))) => badge("fine", good.as_str()),
            (_, Some(other)) => badge("plain", other.as_str()),
        }
    }

    /// Higher is worse.
    pub fn gravity(&self) -> i64 {
        self.verdict.map_or(0, |verdict| 1 + verdict.severity() as i64)
    }
}
