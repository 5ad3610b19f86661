//! What has to be asked before a snapshot can be judged.

use super::expiry::tailed::Tailed;
use super::logs::{self, Change};
use super::loss::divergence::{EpochCheck, Ruling};
use super::positions::carry_over;
use super::range::{self, MAX_TRAILING_MARKERS};
use super::shortlist::Shortlist;
use crate::assess::inputs::{Inputs, Settings};
use crate::domain::names::{GroupKey, Storage, TopicName, TopicPartition};
use crate::domain::snapshot::{Cycle, Partition};
use crate::domain::spelled::Spelled;
use crate::domain::units::{Offset, Span};
use crate::domain::unknown::Unknown;
use crate::domain::wanted::{Findings, Wanted};
use crate::store::Store;
use crate::store::commit::Ahead;
use crate::store::commit::CommitRow;

/// A longer run of offsets is taken to hold records.
const MAX_MARKER_GAP: i64 = 1000;
/// Brokers log each refusal.
const RETRY_DENIED_AFTER: Span = Span::minutes(10);

/// What is still missing from `inputs.findings`. An answer can raise a further question.
pub fn wanted(inputs: Inputs<'_>, store: &Store) -> Wanted {
    let room = room_for_fetches(inputs.settings, inputs.findings);
    let mut planner = Planner { inputs, store, wanted: Wanted::default(), gaps: Shortlist::new(room) };
    if let Some(cycle) = &inputs.snapshot.kafka {
        planner.logs(cycle);
        Storage::ALL.iter().for_each(|storage| planner.commits(*storage));
    }
    Wanted { unread: planner.gaps.into_best().collect(), ..planner.wanted }
}

/// Whether the answers to `wanted` can raise a further question.
pub fn may_lead_on(wanted: &Wanted, settings: &Settings, findings: &Findings) -> bool {
    !wanted.epoch_ends.is_empty()
        || !wanted.records.is_empty()
        || (1..room_for_fetches(settings, findings)).contains(&wanted.unread.len())
}

fn room_for_fetches(settings: &Settings, findings: &Findings) -> usize {
    settings.max_routine_checks().saturating_sub(findings.unread.len())
}

pub fn remember_refusals(inputs: Inputs<'_>, store: &mut Store) {
    // When a hidden topic comes back, its rights have changed.
    let is_hidden =
        |topic: &str| inputs.snapshot.kafka.as_ref().is_some_and(|cycle| cycle.why_hidden(topic).is_some());
    store.fetch_denied.retain(|topic, at| inputs.now - *at < RETRY_DENIED_AFTER && !is_hidden(topic));
    let refused = inputs.findings.unread.iter().filter(|(_, answer)| **answer == Err(Unknown::Denied));
    store.fetch_denied.extend(refused.map(|((at, _), _)| (at.topic.clone(), inputs.now)));
}

struct Planner<'a> {
    inputs: Inputs<'a>,
    store: &'a Store,
    wanted: Wanted,
    /// The shorter the gap, the likelier that it holds only markers.
    gaps: Shortlist<i64, (TopicPartition, Offset)>,
}

impl Planner<'_> {
    fn logs(&mut self, cycle: &Cycle) {
        for (name, topic) in &cycle.topics {
            let Some(known) = self.store.topics.get(name).filter(|known| !logs::has_another_id(known, topic))
            else {
                continue;
            };
            for ((id, partition), log) in topic.numbered().zip(&known.partitions) {
                match log.last.map(|last| logs::change(&last, partition, name, id, self.inputs.findings)) {
                    Some(Change::NeedsEpochEnd(epoch)) => {
                        _ = self.wanted.epoch_ends.insert((TopicPartition::new(name, id), epoch))
                    }
                    Some(Change::NeedsConfirmation) => self.confirm(TopicPartition::new(name, id)),
                    _ => {}
                }
            }
        }
    }

    fn commits(&mut self, storage: Storage) {
        let Inputs { snapshot, ledger, findings, settings, now, .. } = self.inputs;
        let Some(cycle) = snapshot.cycle(storage) else { return };
        for (name, group) in &cycle.groups {
            let remembered = self.store.groups.get(&GroupKey { name: name.clone(), storage });
            let tailed = group.coordinator.and(ledger).and_then(|ledger| Tailed::find(ledger, cycle, name));
            for (topic, commits) in group.commits.iter().flatten() {
                let Some(partitions) = cycle.topics.get(topic).map(|topic| &topic.partitions) else {
                    continue;
                };
                let (logs, position) =
                    (self.store.topics.get(topic), remembered.and_then(|group| group.positions.get(topic)));
                let (tailed, unread) =
                    (tailed.and_then(|tailed| tailed.topic(topic)), findings.unread_in(topic));
                let may_fetch = settings.check_markers && !self.store.fetch_denied.contains_key(topic);
                for commit in commits {
                    let Some(partition) = partitions.get(commit.partition.index()) else { continue };
                    let before = position.and_then(|position| position.commit(commit.partition));
                    let before = before.as_ref();
                    let mut known = carry_over(before, commit, None, now);
                    if known.is_stale {
                        continue;
                    }
                    let log = logs.and_then(|logs| logs.partitions.get(commit.partition.index()));
                    let committed_at = || tailed?.commit_time(commit);
                    let ruling =
                        EpochCheck { topic, partition, log, findings }.judge(&known, before, committed_at);
                    self.commit(topic, partition, &known, ruling);
                    // A consumer that moves has records, and asking about those would never end. A last
                    // offset that has waited since the previous poll is the exception: it would pass for a marker.
                    let is_last_and_old = log.and_then(|log| log.last).is_some_and(|last| {
                        partition.end == Ok(last.end) && last.end.past(commit.offset) == 1
                    });
                    let has_rested = before.is_none_or(|before| before.commit.offset == commit.offset);
                    if may_fetch && (is_last_and_old || has_rested) {
                        range::look_ahead(&mut known, partition, &unread);
                        if let Some((from, gap)) = unchecked_gap(partition, &known)
                            && !unread.contains_key(&(commit.partition, from))
                        {
                            self.gaps.offer(gap, || (TopicPartition::new(topic, commit.partition), from));
                        }
                    }
                }
            }
        }
    }

    fn commit(&mut self, topic: &TopicName, partition: &Partition, known: &CommitRow, ruling: Ruling) {
        let at = || TopicPartition::new(topic, known.commit.partition);
        match ruling {
            Ruling::Is(_) => {}
            Ruling::NeedsEpochEnd(epoch) => _ = self.wanted.epoch_ends.insert((at(), epoch)),
            Ruling::NeedsConfirmation => self.confirm(at()),
            Ruling::NeedsRecord(probe) => {
                if self.wanted.records.len() + self.inputs.findings.records.len()
                    < self.inputs.settings.max_lookups
                {
                    self.wanted.records.insert(probe);
                }
            }
        }
        let is_beyond = partition.end.is_ok_and(|end| end < known.commit.offset);
        if (is_beyond && !known.known_cut)
            || (range::overtaken_by(known, partition) > 0 && !known.known_overtaken)
        {
            self.confirm(at());
        }
    }

    fn confirm(&mut self, at: TopicPartition) {
        if !self.inputs.findings.confirmed_ends.contains_key(&at) {
            self.wanted.confirmations.insert(at);
        }
    }
}

/// Where a run of offsets begins that may hold only markers, and its length.
fn unchecked_gap(partition: &Partition, known: &CommitRow) -> Option<(Offset, i64)> {
    let from = range::unchecked_from(known)?;
    let gap = partition.readable_end().ok()?.past(from);
    let longest =
        if matches!(known.ahead, Ahead::OneBefore(_)) { MAX_TRAILING_MARKERS } else { MAX_MARKER_GAP };
    (from >= partition.start.ok()? && (1..=longest).contains(&gap)).then_some((from, gap))
}
