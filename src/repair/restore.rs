//! Plans that move offsets.

use std::collections::BTreeMap;

use super::guard::Refusal;
use super::plan::{Step, Terms};
use crate::domain::names::{GroupKey, TopicPartition};
use crate::domain::past::LogFate;
use crate::domain::recommit::{Lifetime, Recommit, Row};
use crate::domain::snapshot::Topics;
use crate::domain::standing::{CommitValue, Standing};
use crate::domain::units::{Epoch, Offset};

/// Where one commit should be, as it was recorded once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wish {
    pub offset: Offset,
    pub epoch: Option<Epoch>,
    /// `None` keeps the metadata of the commit that is replaced.
    pub metadata: Option<String>,
    pub since_then: LogFate,
}

impl Wish {
    pub fn offset(offset: Offset, since_then: LogFate) -> Self {
        Self { offset, epoch: None, metadata: None, since_then }
    }

    pub fn value(value: CommitValue, since_then: LogFate) -> Self {
        Self { offset: value.offset, epoch: value.epoch, metadata: Some(value.metadata), since_then }
    }
}

pub type Wishes = BTreeMap<TopicPartition, Wish>;

/// What a wish comes to in the log as it is now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    pub at: TopicPartition,
    pub from: Option<Offset>,
    pub to: Offset,
    pub wished: Offset,
    /// What made `wished` another place than it was, if anything did.
    pub translation: LogFate,
    /// Offsets that will be read again.
    pub replayed: i64,
    /// Offsets that are in the log and will not be read.
    pub skipped: i64,
    /// Offsets from the wished place on that retention has taken.
    pub gone: i64,
    /// Offsets that are left to read afterwards.
    pub lag: i64,
}

/// The step, and the effect of every wish. `topics` has the starts and ends of their logs.
pub fn restore(
    group: &GroupKey,
    standing: &Standing,
    wishes: &Wishes,
    topics: &Topics,
    terms: Terms,
) -> Result<(Option<Step>, Vec<Effect>), Refusal> {
    let (mut rows, mut effects) = (Vec::new(), Vec::new());
    for (at, wish) in wishes {
        let before = standing.commits.get(at);
        let effect = effect(at, before.map(|stored| stored.value.offset), wish, topics)?;
        if effect.from != Some(effect.to) {
            let kept = || before.map(|stored| stored.value.metadata.clone()).unwrap_or_default();
            let after = CommitValue {
                offset: effect.to,
                // An epoch belongs to its offset. With another, a client would take the log for truncated.
                epoch: wish.epoch.filter(|_| effect.to == wish.offset && effect.translation == LogFate::Same),
                metadata: wish.metadata.clone().unwrap_or_else(kept),
            };
            rows.push(Row { at: at.clone(), before: before.cloned(), after });
        }
        effects.push(effect);
    }
    // An ordinary commit would end a hold, and in some groups it expires as soon as the old one would have.
    let may_be_held = standing.commits.values().any(|stored| stored.is_held() != Some(false));
    let holds = standing.can_hold && (may_be_held || standing.expires_from_leaving());
    let lifetime = if holds { Lifetime::Held } else { Lifetime::Ordinary };
    Ok((Step::guarded(Recommit { group: group.clone(), lifetime, rows }, standing, terms)?, effects))
}

fn effect(
    at: &TopicPartition,
    from: Option<Offset>,
    wish: &Wish,
    topics: &Topics,
) -> Result<Effect, Refusal> {
    let log = topics.get(&at.topic).and_then(|topic| topic.partitions.get(at.partition.index()));
    let log = log.ok_or_else(|| Refusal::NoPartition(at.clone()))?;
    let unreadable = |reason| Refusal::NoLog(at.clone(), reason);
    let (start, end) = (log.start.map_err(unreadable)?, log.end.map_err(unreadable)?);
    let (place, translation) = match wish.since_then {
        // The records past the cut are new ones, which the old offset would skip.
        LogFate::Cut(cut) if cut.offset < wish.offset => (cut.offset, wish.since_then),
        LogFate::Recreated => (Offset(0), LogFate::Recreated),
        _ => (wish.offset, LogFate::Same),
    };
    if place > end && from != Some(place) {
        return Err(Refusal::PastTheEnd { at: at.clone(), offset: place, end });
    }
    let to = if from == Some(place) { place } else { place.max(start) };
    Ok(Effect {
        at: at.clone(),
        from,
        to,
        wished: wish.offset,
        translation,
        replayed: from.map_or(0, |from| from.min(end).past(to)),
        skipped: from.map_or(0, |from| to.past(from.max(start))),
        gone: start.past(place),
        lag: end.past(to.max(start)),
    })
}
