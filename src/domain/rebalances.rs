//! How often a group has rebalanced, and whether it comes to rest in between.

use crate::domain::snapshot::Membership;
use crate::domain::units::{Span, Timestamp};

#[derive(Clone, Copy, Debug)]
pub struct Rebalances {
    /// Since the group was first seen.
    pub total: u64,
    /// Until it has been seen to settle, every group is in one.
    pub spell: Option<Spell>,
    /// Since when every poll has found it in the middle of a rebalance.
    rebalancing_since: Option<Timestamp>,
    generation: Option<i32>,
    /// Its members when it was last settled.
    roster: Option<u32>,
}

/// Rebalances with neither a commit nor a calm between them.
#[derive(Clone, Copy, Debug)]
pub struct Spell {
    since: Timestamp,
    latest: Timestamp,
    pub count: u64,
}

impl Spell {
    fn starting(now: Timestamp) -> Self {
        Self { since: now, latest: now, count: 0 }
    }

    pub fn length(self) -> Span {
        self.latest - self.since
    }
}

/// What one poll saw of a group.
pub struct Sighting<'a> {
    pub membership: &'a Membership,
    /// The coordinator's own count, where it can be had. It also has the rebalances between two polls.
    pub generation: Option<i32>,
    /// A consumer has moved a commit forward since the last poll.
    pub has_advanced: bool,
    pub at: Timestamp,
}

impl Rebalances {
    /// `calm` is how long a group must go without a rebalance to have settled.
    pub fn after(before: Option<Self>, seen: &Sighting<'_>, calm: Span) -> Self {
        let Sighting { membership, generation, has_advanced, at: now } = *seen;
        let before = before.unwrap_or(Self {
            total: 0,
            spell: Some(Spell::starting(now)),
            rebalancing_since: None,
            generation: None,
            roster: None,
        });
        let is_rebalancing = membership.is_rebalancing();
        let added = match before.generation.zip(generation) {
            // A group that was deleted and made again starts over.
            Some((old, new)) => u64::try_from(i64::from(new) - i64::from(old)).unwrap_or(1),
            None if is_rebalancing => 0,
            None => {
                let has_other_members = before.roster.is_some_and(|old| old != membership.roster);
                u64::from(has_other_members || before.rebalancing_since.is_some())
            }
        };
        let spell = if has_advanced && !is_rebalancing {
            None
        } else if is_rebalancing || added > 0 {
            let spell = before.spell.unwrap_or(Spell::starting(now));
            Some(Spell { latest: now, count: spell.count.saturating_add(added), ..spell })
        } else {
            before.spell.filter(|spell| now - spell.latest < calm)
        };
        Self {
            total: before.total.saturating_add(added),
            spell,
            rebalancing_since: is_rebalancing.then(|| before.rebalancing_since.unwrap_or(now)),
            generation,
            roster: if is_rebalancing { before.roster } else { Some(membership.roster) },
        }
    }

    /// How long the rebalance that is under way has lasted.
    pub fn under_way_for(&self) -> Option<Span> {
        Some(self.spell?.latest - self.rebalancing_since?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One poll a second, each as a state, its members' ids, and a generation.
    fn totals(polls: &[(&str, &[&str], Option<i32>)]) -> Vec<u64> {
        let mut known = None;
        let total = |(second, (state, members, generation)): (i64, &(&str, &[&str], Option<i32>))| {
            let membership = &Membership::of(state, members.iter().copied());
            let at = Timestamp(second * 1000);
            let seen = Sighting { membership, generation: *generation, has_advanced: false, at };
            known.insert(Rebalances::after(known, &seen, Span::minutes(1))).total
        };
        (0..).zip(polls).map(total).collect()
    }

    #[test]
    fn polls_alone_count_each_rebalance_once_when_it_ends() {
        let polls: [(&str, &[&str], _); 7] = [
            ("Stable", &["a", "b"], None),
            ("Stable", &["b", "a"], None),
            ("PreparingRebalance", &["a", "b", "c"], None),
            ("CompletingRebalance", &["a", "b", "c"], None),
            ("Stable", &["a", "b", "c"], None),
            ("Stable", &["a", "b", "d"], None),
            ("Empty", &[], None),
        ];
        assert_eq!(totals(&polls), [0, 0, 0, 0, 1, 2, 3]);
    }

    #[test]
    fn generations_count_what_lay_between_polls_and_never_count_down() {
        let polls = [None, Some(40), Some(43), Some(1)].map(|generation| ("Stable", &["a"][..], generation));
        assert_eq!(totals(&polls), [0, 0, 3, 4]);
    }
}
