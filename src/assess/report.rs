//! The report: what the snapshot and the memory say, in one place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::retention::Position;
use super::{Settings, cap, concerns, hazards, range};
use crate::assess::facts::{
    Cause, GroupReport, GroupStatus, PartitionReport, PositionReport, Report, ResetCost,
};
use crate::domain::expiry::Basis;
use crate::domain::incident::Incident;
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::policy::Policy;
use crate::domain::snapshot::{Cycle, Group, Snapshot};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::store::memory::{CommitMemory, Divergence, Memory, PositionMemory};

/// With an empty snapshot, it is what the memory alone can say.
pub fn report(snapshot: &Snapshot, memory: &Memory, settings: &Settings, now: Timestamp) -> Report {
    let reporter = Reporter { snapshot, memory, settings, now };
    let keys: BTreeSet<&GroupKey> = memory.groups.keys().chain(memory.incidents.keys()).collect();
    let mut report = Report {
        at: now,
        shard: settings.shard,
        cluster: snapshot.kafka.clone(),
        configs: Arc::clone(&snapshot.configs),
        groups: keys.into_iter().map(|key| reporter.group(key)).collect(),
        hazards: snapshot
            .kafka
            .as_ref()
            .filter(|_| settings.shard.is_first())
            .map(|cycle| hazards::find(cycle, &snapshot.configs, settings.offsets_retention))
            .unwrap_or_default(),
        incident_totals: memory.incident_totals.clone(),
        ..Report::default()
    };
    reporter.add_logs(&mut report);
    report.concerns = concerns::find(&report);
    cap::apply(&mut report, settings.max_groups);
    report
}

struct Reporter<'a> {
    snapshot: &'a Snapshot,
    memory: &'a Memory,
    settings: &'a Settings,
    now: Timestamp,
}

impl Reporter<'_> {
    fn add_logs(&self, report: &mut Report) {
        let cycle = self.snapshot.kafka.as_deref();
        report.out_of_sync = cycle.iter().flat_map(|cycle| cycle.brokers.keys()).map(|id| (*id, 0)).collect();
        for (name, known) in &self.memory.logs {
            let topic = cycle.and_then(|cycle| cycle.topics.get(name));
            if known.missing_since.is_some() && topic.is_none() {
                continue;
            }
            let is_ours = self.settings.shard.has_topic(name);
            for (index, log) in known.partitions.iter().enumerate() {
                let at = || TopicPartition::new(name, PartitionId::from_index(index));
                report
                    .log_incidents
                    .extend(log.incidents.iter().filter(|_| is_ours).map(|incident| (at(), *incident)));
                for replica in &log.replicas {
                    *report.out_of_sync.entry(*replica).or_default() +=
                        usize::from(!log.isr.contains(replica));
                }
                if is_ours
                    && topic
                        .and_then(|topic| topic.partitions.get(index))
                        .is_none_or(|partition| partition.leader.is_none())
                {
                    report.offline.push((at(), log.isr.clone()));
                }
            }
        }
    }

    fn group(&self, key: &GroupKey) -> GroupReport {
        let (known, incidents) = (self.memory.groups.get(key), self.memory.incidents.get(key));
        let cycle = self.snapshot.cycle(key.storage);
        let group = cycle.and_then(|cycle| cycle.groups.get(&key.name));
        let is_read = known.is_some_and(|known| known.assessed_at == Some(self.now));
        let reading = cycle.zip(group).filter(|_| is_read).ok_or(match (cycle, group) {
            (None, _) => Unknown::Unreachable,
            (_, Some(Group { commits: Err(reason), .. })) => *reason,
            _ => Unknown::NoCoordinator,
        });
        let remembered = known
            .iter()
            .flat_map(|known| &known.topics)
            .filter(|(_, position)| is_read || !position.commits.is_empty());
        let mut topics: BTreeMap<&TopicName, Option<&PositionMemory>> =
            incidents.iter().flat_map(|topics| topics.keys()).map(|topic| (topic, None)).collect();
        topics.extend(remembered.map(|(topic, position)| (topic, Some(position))));
        let position = |(topic, position): (&TopicName, Option<&PositionMemory>)| {
            let incidents = incidents.and_then(|topics| topics.get(topic)).cloned().unwrap_or_default();
            let commits = position.map_or(&[][..], |position| &position.commits);
            let mut report = PositionReport {
                topic: topic.clone(),
                partitions: Vec::new(),
                uncommitted: None,
                owned: None,
                last_commit: None,
                progress: None,
                safe_downtime: Err(reading.err().unwrap_or(Unknown::OutOfRange)),
                reset: self.reset_cost(topic, commits, &incidents),
                incidents,
            };
            match (position, reading) {
                (Some(position), Ok((cycle, group))) => self.fill_in(&mut report, position, cycle, group),
                (_, Err(reason)) => {
                    let unreadable = |known: &CommitMemory| {
                        PartitionReport::unreadable(known.commit.partition, reason, known.expiry.last_known())
                    };
                    report.partitions = commits.iter().map(unreadable).collect();
                }
                (None, Ok(_)) => {}
            }
            report
        };
        GroupReport {
            key: key.clone(),
            unreadable: reading.err().filter(|_| known.is_some()),
            is_exported: true,
            status: group.and_then(status),
            offsets_retention: known.and_then(|known| known.retention),
            policy: Policy::of(&key.name, &self.settings.policies),
            commits_seen: known.and_then(|known| known.commits_seen),
            topics: topics.into_iter().map(position).collect(),
        }
    }

    fn fill_in(&self, report: &mut PositionReport, position: &PositionMemory, cycle: &Cycle, group: &Group) {
        let topic = &report.topic;
        // ZooKeeper's cycle has no topics while Kafka is unreachable.
        let missing = if self.snapshot.kafka.is_some() { Unknown::NoTopic } else { Unknown::Unreachable };
        let partitions = cycle.topics.get(topic).map(|topic| &topic.partitions);
        let sized = self.snapshot.kafka.as_ref().and_then(|kafka| kafka.topics.get(topic));
        let (logs, config) = (self.memory.logs.get(topic), self.snapshot.configs.topic(topic));
        let owners = group.membership.as_ref().ok().map(|found| found.owners.get(topic));
        // Without a commit, the consumer's reset policy decides.
        let mut downtime = if position.commits.is_empty() { Err(Unknown::OutOfRange) } else { Ok(None) };
        let describe = |known: &CommitMemory| {
            let id = known.commit.partition;
            let partition: Known<_> = partitions.and_then(|all| all.get(id.index())).ok_or(missing);
            let place = Position {
                commit: partition.map_or(known.commit.offset, |partition| range::position(known, partition)),
                start: partition.and_then(|partition| partition.start),
                end: partition.and_then(|partition| partition.end),
                log: logs.and_then(|logs| logs.partitions.get(id.index())),
                config,
                sized: sized.and_then(|topic| topic.partitions.get(id.index())).ok_or(missing),
            };
            downtime = downtime.and_then(|so_far| self.sooner_loss(so_far, known, &place));
            PartitionReport {
                partition: id,
                commit: Ok(known.commit.offset),
                start: place.start,
                end: place.end,
                time_lag: place.time_lag(self.now, self.settings.interval),
                time_headroom: place.time_headroom(self.now),
                size_headroom: place.size_headroom(),
                expiry: known.expiry,
                diverged_at: if let Divergence::At(cut) = known.divergence { Some(cut) } else { None },
                owner: owners.flatten().and_then(|owners| owners.get(&id)).cloned(),
            }
        };
        report.partitions = position.commits.iter().map(describe).collect();
        let committed = |count: usize| {
            position.commits.iter().filter(|known| known.commit.partition.index() < count).count()
        };
        report.uncommitted = partitions.map(|all| all.len() - committed(all.len()));
        report.owned = owners.map(|owners| owners.map_or(0, BTreeMap::len));
        (report.last_commit, report.progress, report.safe_downtime) =
            (position.last_commit, position.progress, downtime);
    }

    /// The first loss if the group stopped now: `so_far`, or one on this partition.
    fn sooner_loss(
        &self,
        so_far: Option<(Span, Cause)>,
        known: &CommitMemory,
        place: &Position<'_>,
    ) -> Known<Option<(Span, Cause)>> {
        // An upper bound would promise time that may not be there.
        if known.if_stopped.basis > Basis::LowerBound {
            return Err(Unknown::Unsupported);
        }
        let by_expiry = known.if_stopped.at.map(|at| (at - self.now, Cause::Expiry));
        let losses = place.downtime(self.now)?.into_iter().chain([by_expiry, so_far]).flatten();
        Ok(losses.min().map(|(span, cause)| (span.max(Span::ZERO), cause)))
    }

    /// From the offsets before an open incident, where there is one, and else from the commits.
    fn reset_cost(&self, topic: &str, commits: &[CommitMemory], incidents: &[Incident]) -> Option<ResetCost> {
        let losses = incidents.iter().flat_map(Incident::open_losses);
        let saved: BTreeMap<PartitionId, Offset> =
            losses.map(|loss| (loss.partition, loss.resume_at())).collect();
        let current = commits.iter().map(|known| (known.commit.partition, known.commit.offset));
        let logs = self.memory.logs.get(topic).filter(|logs| logs.missing_since.is_none())?;
        let mut total = None;
        for (id, offset) in current
            .filter(|(id, _)| !saved.contains_key(id))
            .chain(saved.iter().map(|(id, offset)| (*id, *offset)))
        {
            let log = logs.partitions.get(id.index())?.last?;
            let offset = offset.min(log.end).max(log.start);
            let cost: &mut ResetCost = total.get_or_insert_default();
            cost.replay = cost.replay.saturating_add(offset.past(log.start));
            cost.skip = cost.skip.saturating_add(log.end.past(offset));
        }
        total
    }
}

fn status(group: &Group) -> Option<GroupStatus> {
    let membership = group.membership.as_ref().ok()?;
    Some(GroupStatus {
        state: Arc::clone(&membership.state),
        protocol: group.protocol.clone(),
        coordinator: group.coordinator,
        members: membership.members,
    })
}
