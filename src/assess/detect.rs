//! Compares a group's commits on a topic with the last poll's, and names the harm.

use super::expiry::due_at;
use super::progress::Activity;
use super::{Inputs, range, retries};
use crate::domain::expiry::Basis;
use crate::domain::incident::IncidentKind::{BeyondEnd, Diverged, Expired, Overtaken, Rewound, Skipped};
use crate::domain::incident::{Cut, Event, Incident, IncidentKind, Loss};
use crate::domain::ledger::Deletion;
use crate::domain::names::{GroupKey, Storage, TopicName, TopicPartition};
use crate::domain::snapshot::{Cycle, Partition};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::store::memory::{CommitMemory, Divergence, GroupMemory, LogMemory, PositionMemory, TopicMemory};

/// After a longer gap between polls, a consumer had time to read what has since been deleted.
const MAX_UNSEEN_GAP: Span = Span::minutes(5);
/// A sweep reads its clock a moment before it stamps the tombstone, or the other way round.
const STAMP_SLACK: Span = Span::seconds(1);

pub type Found = Vec<(IncidentKind, Loss)>;

pub struct Detector<'a> {
    pub inputs: Inputs<'a>,
    pub key: &'a GroupKey,
    pub topic: &'a TopicName,
    pub activity: &'a Activity,
    pub logs: Option<&'a TopicMemory>,
    /// The position in the last poll.
    pub before: Option<&'a PositionMemory>,
    partitions: &'a [Partition],
    group: Option<&'a GroupMemory>,
}

fn loss(known: &CommitMemory, offsets: i64, cut: Option<Cut>) -> Loss {
    Loss::new(known.commit.partition, known.commit.offset, offsets, cut)
}

impl<'a> Detector<'a> {
    pub fn new(
        inputs: Inputs<'a>,
        cycle: &'a Cycle,
        (key, topic): (&'a GroupKey, &'a TopicName),
        group: Option<&'a GroupMemory>,
        activity: &'a Activity,
        logs: Option<&'a TopicMemory>,
    ) -> Self {
        let partitions = cycle.topics.get(topic).map_or(&[][..], |topic| &topic.partitions);
        Self {
            inputs,
            key,
            topic,
            activity,
            logs,
            before: group.and_then(|group| group.topics.get(topic)),
            partitions,
            group,
        }
    }

    pub fn partition(&self, id: PartitionId) -> Option<&'a Partition> {
        self.partitions.get(id.index())
    }

    pub fn log(&self, id: PartitionId) -> Option<&'a LogMemory> {
        self.logs?.partitions.get(id.index())
    }

    /// Whether the commit is about the topic as it is now.
    fn is_current(&self, known: &CommitMemory) -> bool {
        !self.logs.is_some_and(|logs| logs.replaced(known))
    }

    /// `incidents` are those from before this poll.
    pub fn detect(
        &self,
        mut position: Option<&mut PositionMemory>,
        incidents: &[Incident],
        events: &mut Vec<Event>,
    ) -> Found {
        let mut found = Found::new();
        let mut unexplained = Vec::new();
        // One that was first seen along with the new topic may be about either, and can expire.
        let recreated_at = self.logs.and_then(|logs| logs.recreated_at);
        let commits = self.before.iter().flat_map(|position| &position.commits);
        for before in commits.filter(|known| Some(known.first_seen) >= recreated_at) {
            let after = position.as_deref().and_then(|position| position.commit(before.commit.partition));
            match self.has_expired(before, after) {
                Some(true) => {
                    let start =
                        self.log(before.commit.partition).and_then(|log| log.last).map(|last| last.start);
                    found.push((
                        Expired,
                        loss(before, start.map_or(0, |start| before.commit.offset.past(start)), None),
                    ));
                }
                Some(false) => {}
                None => unexplained.push((before.commit.partition, before.commit.offset)),
            }
        }
        if !unexplained.is_empty() {
            events.push(Event::Vanished(self.key.clone(), self.topic.clone(), unexplained));
        }
        let expired = found.len();
        for after in position.iter_mut().flat_map(|position| &mut position.commits) {
            if !self.is_current(after) {
                continue;
            }
            let before = self
                .before
                .and_then(|position| position.commit(after.commit.partition))
                .filter(|known| self.is_current(known));
            self.cut(before, after, &mut found);
            self.overtaken(after, &mut found);
            if before.is_none_or(|before| before.commit.offset != after.commit.offset) {
                let just_expired = found[..expired]
                    .binary_search_by_key(&after.commit.partition, |(_, loss)| loss.partition)
                    .is_ok();
                self.jump(before, after, just_expired, incidents, &mut found);
            }
        }
        if let Some(position) = position {
            retries::hold_back(self, position, incidents, &mut found);
        }
        found
    }

    fn deletion(&self, id: PartitionId) -> Option<&'a Deletion> {
        self.inputs.ledger?.deletions.get(&self.key.name)?.get(&TopicPartition::new(self.topic, id))
    }

    /// The sweep and an administrator leave the same tombstone. It was the sweep if the topic
    /// survives and the deadline had passed. `None` if a commit is gone and that cannot be told.
    fn has_expired(&self, before: &CommitMemory, after: Option<&CommitMemory>) -> Option<bool> {
        if self.key.storage == Storage::Zookeeper
            || after.is_some_and(|after| after.commit.offset == before.commit.offset)
            || self.partition(before.commit.partition).is_none()
        {
            return Some(false);
        }
        let deletion = self.deletion(before.commit.partition);
        // With a new commit in its place, only a fresh tombstone shows that the old one was gone.
        if after.is_some()
            && !deletion
                .is_some_and(|found| found.polls_ago <= 1 && found.commit.offset == before.commit.offset)
        {
            let is_unwatched = self.inputs.ledger.is_none() || !self.was_watched();
            let was_due = before.expiry.at.is_some_and(|at| at <= self.inputs.now);
            return (!(is_unwatched && was_due)).then_some(false);
        }
        let deleted_at = deletion.and_then(|found| found.at).unwrap_or(self.inputs.now);
        let had_passed = |deadline: Option<Timestamp>| {
            deadline.is_some_and(|deadline| deadline <= deleted_at + STAMP_SLACK)
        };
        // The group can have stopped and lost its commit between two polls.
        let due = deletion.map_or(before.if_stopped.at, |found| {
            due_at(found, self.group.and_then(|group| group.retention))
        });
        if had_passed(due) || had_passed(before.expiry.at) {
            return Some(true);
        }
        (due.is_some() && (deletion.is_some() || before.if_stopped.basis <= Basis::LowerBound))
            .then_some(false)
    }

    /// Whether the group was last read a short while ago.
    fn was_watched(&self) -> bool {
        let longest = MAX_UNSEEN_GAP.max(self.inputs.settings.interval.scaled(4.0));
        self.group.and_then(|group| group.assessed_at).is_some_and(|at| self.inputs.now - at <= longest)
    }

    fn confirmed_end(&self, known: &CommitMemory) -> Option<Offset> {
        self.inputs.findings.confirmed_end(&TopicPartition::new(self.topic, known.commit.partition))
    }

    fn cut(&self, before: Option<&CommitMemory>, after: &mut CommitMemory, found: &mut Found) {
        let id = after.commit.partition;
        let end = self.partition(id).and_then(|partition| partition.end.ok());
        let is_beyond = end.is_some_and(|end| end < after.commit.offset);
        let seen = self.log(id).and_then(|log| log.cut_since(self.group.and_then(|group| group.assessed_at)));
        if let Some((before, cut)) =
            before.zip(seen).filter(|(before, cut)| before.commit.offset > cut.offset)
        {
            // If the offsets topic lost its tail too, the commit has gone back with the log.
            let has_same_epoch = after.commit.epoch.is_some() && after.commit.epoch == before.commit.epoch;
            let is_of_old_log = after.commit.offset == before.commit.offset
                || (after.commit.offset > before.commit.offset && (is_beyond || has_same_epoch));
            if !before.known_cut {
                let struck = if is_of_old_log { &*after } else { before };
                let kind = if is_of_old_log && is_beyond { BeyondEnd } else { Diverged };
                found.push((kind, loss(struck, struck.commit.offset.past(cut.offset), Some(cut))));
            }
            if is_of_old_log {
                after.known_cut = true;
                after.divergence = if cut.is_exact { Divergence::At(cut.offset) } else { after.divergence };
            }
        }
        if after.known_cut {
            return;
        }
        let cut = match after.divergence {
            Divergence::At(offset) => Some(Cut { offset, is_exact: true }),
            _ if is_beyond => self
                .confirmed_end(after)
                .filter(|end| *end < after.commit.offset)
                .map(|offset| seen.unwrap_or(Cut { offset, is_exact: false })),
            _ => None,
        };
        if let Some(cut) = cut {
            after.known_cut = true;
            found.push((
                if is_beyond { BeyondEnd } else { Diverged },
                loss(after, after.commit.offset.past(cut.offset), Some(cut)),
            ));
        }
    }

    fn overtaken(&self, known: &mut CommitMemory, found: &mut Found) {
        let lost = self
            .partition(known.commit.partition)
            .map_or(0, |partition| range::overtaken_by(known, partition));
        if lost > 0 && !known.known_overtaken && self.confirmed_end(known).is_some() {
            known.known_overtaken = true;
            found.push((Overtaken, loss(known, lost, None)));
        }
    }

    /// The commit has moved, or is the first since the last one expired.
    fn jump(
        &self,
        before: Option<&CommitMemory>,
        after: &CommitMemory,
        just_expired: bool,
        incidents: &[Incident],
        found: &mut Found,
    ) {
        let (id, offset) = (after.commit.partition, after.commit.offset);
        let earlier = || incidents.iter().filter_map(|incident| Some((incident, incident.loss(id)?)));
        let expired = earlier()
            .find(|(incident, loss)| incident.kind == Expired && incident.is_open() && !loss.is_over);
        let Some(from) = before.map(|before| before.commit.offset).or(expired.map(|(_, loss)| loss.commit))
        else {
            return;
        };
        let jump = |offsets| Loss::new(id, from, offsets, None);
        let start = self.partition(id).and_then(|partition| partition.start.ok());

        if offset < from {
            let undoes = |(incident, loss): (&Incident, &Loss)| {
                let resume_at = loss.resume_at().max(start.unwrap_or_default());
                let calls_for_it = matches!(incident.kind, Skipped | BeyondEnd | Diverged);
                calls_for_it && (offset == resume_at || (incident.is_open() && offset > resume_at))
            };
            if !earlier().any(undoes) {
                found.push((Rewound, jump(from.past(offset))));
            }
            return;
        }

        let unseen_loss =
            before.filter(|before| !before.known_overtaken).map_or(0, |before| self.overtaken_unseen(before));
        if unseen_loss > 0 && !after.known_overtaken {
            found.push((Overtaken, jump(unseen_loss)));
        }
        // Any consumer can reach the end between two polls. Only one without a valid commit resets.
        let Some(old_end) = self.log(id).and_then(|log| log.previous_end) else { return };
        let was_overtaken = unseen_loss > 0 || before.is_some_and(|before| before.known_overtaken);
        // A member that ran through the expiry still knows its place.
        let ran_through = self.activity.kept_members
            && expired.is_none_or(|(incident, _)| self.activity.running_since < Some(incident.at));
        let had_no_commit = (just_expired || before.is_none()) && !ran_through && old_end.past(from) > 1;
        let skipped = offset.past(from.max(start.unwrap_or_default()));
        if (was_overtaken || had_no_commit) && offset >= old_end && skipped > 0 {
            found.push((Skipped, jump(skipped)));
        }
    }

    /// Offsets that a resting consumer lost before it moved on, all since the last poll.
    fn overtaken_unseen(&self, before: &CommitMemory) -> i64 {
        let lost = self
            .partition(before.commit.partition)
            .map_or(0, |partition| range::overtaken_by(before, partition));
        let Some((last_poll, waiting_since)) =
            self.group.and_then(|group| group.assessed_at).zip(before.behind_since).filter(|_| lost > 0)
        else {
            return 0;
        };
        let rested = last_poll - waiting_since;
        let was_at_rest =
            rested > Span::ZERO && (self.activity.was_seen_stopped() || rested >= self.activity.window);
        // Streams purges its repartition topics, which have no retention, as soon as it has committed.
        let only_purged = self
            .inputs
            .snapshot
            .configs
            .topic(self.topic)
            .is_ok_and(|config| (config.retention_time, config.retention_bytes) == (Ok(None), Ok(None)));
        if was_at_rest && self.was_watched() && !only_purged { lost } else { 0 }
    }
}
