//! What is to be written, decided before anything is.

use std::collections::BTreeMap;

use super::guard::{self, Refusal};
use crate::domain::names::{GroupKey, Storage, TopicName};
use crate::domain::recommit::Recommit;
use crate::domain::standing::Standing;
use crate::domain::units::{Span, Timestamp};

/// What a plan is made under.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// When the groups were read.
    pub now: Timestamp,
    /// For how long nobody may have committed.
    pub quiet_for: Span,
}

/// One group's part of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub recommit: Recommit,
    /// The group as the plan saw it. It is written only while it is still so.
    pub seen: Standing,
    pub seen_at: Timestamp,
    /// How long it is to be watched for commits first, from `seen_at`.
    pub watch: Span,
    /// Whether it is to be joined and left first, which restarts its retention period.
    pub rejoins: bool,
    /// Whether its other commits may move meanwhile.
    pub minds_only_its_rows: bool,
}

impl Step {
    /// `None` if there is nothing to write, whatever state the group is in.
    pub(super) fn guarded(
        recommit: Recommit,
        seen: &Standing,
        terms: Terms,
    ) -> Result<Option<Self>, Refusal> {
        if recommit.rows.is_empty() && !seen.in_transaction {
            return Ok(None);
        }
        guard::check_stopped(seen)?;
        let watch = guard::time_to_watch(seen, terms.quiet_for, terms.now);
        Ok(Some(Self {
            recommit,
            seen: seen.clone(),
            seen_at: terms.now,
            watch,
            rejoins: false,
            minds_only_its_rows: false,
        }))
    }

    pub fn topics(&self) -> Vec<&TopicName> {
        let mut topics: Vec<_> = self.recommit.rows.iter().map(|row| &row.at.topic).collect();
        topics.dedup();
        topics
    }
}

/// For each group a step, nothing to do, or why it is left alone.
pub type Plan = BTreeMap<GroupKey, Result<Option<Step>, Refusal>>;

pub fn steps(plan: &Plan) -> impl Iterator<Item = &Step> {
    plan.values().flatten().flatten()
}

/// Refuses each step that the broker would take only in part, or not at all.
pub fn refuse_denied(plan: &mut Plan, groups: &[String], topics: &[String]) {
    let has = |names: &[String], name: &str| names.iter().any(|denied| denied == name);
    for (key, entry) in plan.iter_mut().filter(|(key, _)| key.storage == Storage::Kafka) {
        let Ok(Some(step)) = entry else { continue };
        if has(groups, &key.name) {
            *entry = Err(Refusal::GroupDenied);
        } else if let Some(topic) = step.topics().into_iter().find(|topic| has(topics, topic)) {
            *entry = Err(Refusal::TopicDenied(topic.clone()));
        }
    }
}
