//! The facts: what the snapshot and the memory say, in one place.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::range;
use super::retention::headroom::{LookedUp, Standing, may_be_stuck};
use crate::assess::facts::{Cause, Facts, GroupFacts, GroupStatus, PositionFacts, ResetCost, StruckLog};
use crate::assess::inputs::Settings;
use crate::assess::last_known::{LastKnown, LastLogs};
use crate::assess::partition::{Habit, LogFacts, Partitions, Reading};
use crate::assess::times::{TimeLag, Times, TimesList};
use crate::domain::expiry::Basis;
use crate::domain::incident::Incident;
use crate::domain::ledger::FastMap;
use crate::domain::names::{GroupKey, TopicName, TopicPartition};
use crate::domain::names::{OFFSETS_TOPIC, Storage};
use crate::domain::policy::Policy;
use crate::domain::snapshot::{Cycle, Group, Partition, Snapshot};
use crate::domain::units::{Offset, PartitionId, Span, Timestamp};
use crate::domain::unknown::{Known, Unknown};
use crate::store::Store;
use crate::store::commit::CommitRow;
use crate::store::commits::{GroupRow, Position};
use crate::store::evidence::Evidence;
use crate::store::partitions::TopicRow;
use crate::store::rows::CommitRows;

/// With an empty snapshot, it is what the memory alone can say.
pub fn describe(snapshot: &Snapshot, store: &Store, settings: &Settings, now: Timestamp) -> Facts {
    let describer =
        Describer { snapshot, store, settings, now, logs: RefCell::default(), policies: RefCell::default() };
    let keys: BTreeSet<&GroupKey> = store.groups.keys().chain(store.struck_groups()).collect();
    let mut facts = Facts {
        at: now,
        shard: settings.shard,
        cluster: snapshot.kafka.clone(),
        configs: Arc::clone(&snapshot.configs),
        groups: keys.into_iter().map(|key| describer.group(key)).collect(),
        incident_totals: store.incident_totals.clone(),
        ..Facts::default()
    };
    describer.add_logs(&mut facts);
    add_last_known(&mut facts.groups, store);
    facts
}

fn add_last_known(groups: &mut [GroupFacts], store: &Store) {
    let unread = groups.iter().filter(|group| group.unreadable.is_some());
    let logs =
        LastLogs::of(unread.flat_map(|group| &group.topics).map(|position| &position.topic).collect(), store);
    for group in groups.iter_mut().filter(|group| group.unreadable.is_some()) {
        group.last_known = (store.groups.get(&group.key)).and_then(|row| {
            Some(LastKnown { read_at: row.read_at?, members: row.members, logs: logs.clone() })
        });
    }
}

/// The group that a position is of.
#[derive(Clone, Copy)]
struct Reader<'a> {
    key: &'a GroupKey,
    row: Option<&'a GroupRow>,
    habit: &'a Arc<Habit>,
}

type Logs = FastMap<(TopicName, Storage), Arc<[LogFacts]>>;

struct Describer<'a> {
    snapshot: &'a Snapshot,
    store: &'a Store,
    settings: &'a Settings,
    now: Timestamp,
    logs: RefCell<Logs>,
    /// The distinct ones, which groups share.
    policies: RefCell<Vec<Arc<Policy>>>,
}

impl Describer<'_> {
    fn add_logs(&self, facts: &mut Facts) {
        let cycle = self.snapshot.kafka.as_deref();
        facts.out_of_sync = cycle.iter().flat_map(|cycle| cycle.brokers.keys()).map(|id| (*id, 0)).collect();
        let read = facts.groups.iter().flat_map(|group| &group.topics).map(|position| &*position.topic);
        let consumed: Option<BTreeSet<&str>> =
            self.settings.only_consumed_topics.then(|| read.chain([OFFSETS_TOPIC]).collect());
        for (name, known) in &self.store.topics {
            let topic = cycle.and_then(|cycle| cycle.topics.get(name));
            if topic.is_none()
                && (known.missing_since.is_some()
                    || cycle.is_some_and(|cycle| cycle.hidden.contains_key(name)))
            {
                continue;
            }
            let is_ours = self.settings.shard.has_topic(name)
                && consumed.as_ref().is_none_or(|topics| topics.contains(&**name));
            let min_isr =
                self.snapshot.configs.topic(name).ok().and_then(|config| config.min_isr).unwrap_or(0);
            for (index, log) in known.partitions.iter().enumerate() {
                let at = || TopicPartition::new(name, PartitionId::from_index(index));
                facts
                    .log_incidents
                    .extend(log.incidents().iter().filter(|_| is_ours).map(|incident| (at(), *incident)));
                for replica in log.replicas.iter() {
                    *facts.out_of_sync.entry(*replica).or_default() +=
                        usize::from(!log.isr.contains(replica));
                }
                let partition = topic.and_then(|topic| topic.partitions.get(index));
                match cycle.zip(partition).filter(|(_, partition)| partition.leader.is_some()) {
                    _ if !is_ours => {}
                    // The broker's view is behind; it has yet to hear of this partition.
                    None if topic.is_some() && partition.is_none() => {}
                    None => facts.offline.push((
                        at(),
                        self.store.safe_leaders.get(&at()).map_or_else(|| log.isr.to_vec(), Vec::clone),
                    )),
                    Some((cycle, partition)) => {
                        let is_under = partition.isr.len() < cycle.required_isr(partition, min_isr);
                        facts
                            .under_min_isr
                            .extend((is_under && topic.is_some_and(|topic| topic.selected)).then(at));
                    }
                }
            }
        }
    }

    fn policy(&self, key: &GroupKey) -> Arc<Policy> {
        let (policy, mut known) =
            (Policy::of(&key.name, &self.settings.policies), self.policies.borrow_mut());
        known.iter().find(|one| ***one == policy).cloned().unwrap_or_else(|| {
            let policy = Arc::new(policy);
            known.push(Arc::clone(&policy));
            policy
        })
    }

    fn group(&self, key: &GroupKey) -> GroupFacts {
        let (known, evidence) = (self.store.groups.get(key), self.store.evidence.get(key));
        let cycle = self.snapshot.cycle(key.storage);
        let group = cycle.and_then(|cycle| cycle.groups.get(&key.name));
        let is_read = known.is_some_and(|known| known.assessed_at == Some(self.now));
        let reading = cycle.zip(group).filter(|_| is_read).ok_or(match (cycle, group) {
            (None, _) => Unknown::Unreachable,
            (_, Some(Group { commits: Err(reason), .. })) => *reason,
            _ => Unknown::NoCoordinator,
        });
        let is_guest = !cycle.map_or(self.settings.shard, |cycle| cycle.shard).has_group(&key.name);
        let remembered = known
            .iter()
            .flat_map(|known| &known.positions)
            .filter(|(_, position)| !is_guest && (is_read || !position.commits.is_empty()));
        let struck = evidence.into_iter().flatten().filter(|(_, evidence)| !evidence.incidents.is_empty());
        let mut topics: BTreeMap<&TopicName, Option<&Position>> =
            struck.map(|(topic, _)| (topic, None)).collect();
        topics.extend(remembered.map(|(topic, position)| (topic, Some(position))));
        let policy = self.policy(key);
        let is_at_rest = known.is_some_and(|known| known.is_at_rest);
        let habit = &Arc::new(Habit {
            is_at_rest,
            stall_after: policy.stall_after,
            interval: self.settings.interval,
            now: self.now,
        });
        let position = |(topic, position): (&TopicName, Option<&Position>)| {
            let hidden = self.snapshot.kafka.as_ref().and_then(|cycle| cycle.why_hidden(topic));
            let reading = hidden.filter(|_| key.storage == Storage::Kafka).map_or(reading, Err);
            self.position(
                topic,
                position,
                evidence.and_then(|topics| topics.get(topic)),
                reading,
                Reader { key, row: known, habit },
            )
        };
        GroupFacts {
            key: key.clone(),
            unreadable: reading.err().filter(|_| known.is_some()),
            last_known: None,
            is_exported: true,
            is_guest,
            status: group.filter(|_| !is_guest).and_then(status),
            offsets_retention: known.and_then(|known| known.retention),
            commits_seen: known.and_then(|known| known.commits_seen),
            commit_rate: known.filter(|_| is_read).and_then(|known| known.commit_rate),
            rebalances: known.and_then(|known| known.rebalances),
            rhythm: known.map(|known| known.rhythm).unwrap_or_default(),
            is_at_rest,
            protection_failure: (self.store.protection_failures.get(key))
                .map(|failure| (self.now - failure.since, failure.cause.clone())),
            topics: topics.into_iter().map(position).collect(),
            policy,
        }
    }

    fn position(
        &self,
        topic: &TopicName,
        position: Option<&Position>,
        evidence: Option<&Evidence>,
        reading: Known<(&Cycle, &Group)>,
        reader: Reader<'_>,
    ) -> PositionFacts {
        let (is_at_rest, logs) = (reader.habit.is_at_rest, self.store.topics.get(topic));
        let commits = &position.map(|position| position.commits.clone()).unwrap_or_default();
        let incidents = evidence.map_or(&[][..], |evidence| &evidence.incidents);
        let struck: BTreeSet<PartitionId> =
            incidents.iter().flat_map(|incident| &incident.losses).map(|loss| loss.partition).collect();
        let log =
            |id| self.store.log(topic, id).map(|log| (id, StruckLog { start: log.start(), cut: log.cut() }));
        let awaited = evidence.iter().flat_map(|evidence| evidence.uncommitted()).filter(|_| is_at_rest);
        let awaited = self.offsets_in(topic, awaited.map(|(id, _)| *id));
        let mut facts = PositionFacts {
            soonest: Default::default(),
            topic: topic.clone(),
            partitions: Partitions {
                commits: commits.clone(),
                reading: Err(reading.err().unwrap_or(Unknown::OutOfRange)),
            },
            owners: Box::default(),
            uncommitted: None,
            uncommitted_offsets: awaited,
            awaited_offsets: awaited,
            owned: None,
            last_commit: None,
            progress: None,
            behind_since: commits.iter().filter_map(|known| known.behind_since).min(),
            is_dropped: position.is_some_and(|position| position.is_dropped),
            expiry_if_stopped: commits.iter().filter_map(|known| known.if_stopped.at).min(),
            safe_downtime: Err(reading.err().unwrap_or(Unknown::OutOfRange)),
            reset: None,
            struck: struck.into_iter().filter_map(log).collect(),
            recreated_at: logs.and_then(|logs| logs.recreated_at),
            incidents: incidents.into(),
        };
        facts.reset = reset_cost(incidents, commits, logs)
            .map(|cost| ResetCost { skip: cost.skip.saturating_add(awaited), ..cost });
        if let (Some(position), Ok(reading)) = (position, reading) {
            self.fill_in(&mut facts, (position, logs), reading, reader);
        }
        facts
    }

    fn offsets_in(&self, topic: &str, partitions: impl Iterator<Item = PartitionId>) -> i64 {
        let logs = partitions.filter_map(|id| self.store.log(topic, id)?.last);
        logs.map(|log| log.end.past(log.start)).fold(0, i64::saturating_add)
    }

    /// The facts of a topic's logs, found once for all its readers.
    fn logs(&self, topic: &TopicName, storage: Storage, partitions: &[Partition]) -> Arc<[LogFacts]> {
        let describe = || {
            let rows = self.store.topics.get(topic).map_or(&[][..], |topic| &topic.partitions);
            let log = |(index, partition): (usize, &Partition)| LogFacts {
                start: partition.start,
                end: partition.end,
                write_rate: rows.get(index).and_then(|log| log.write_rate).map(|rate| rate as f32),
                quiet_for: (rows.get(index).and_then(|log| log.index.arrivals.last()))
                    .map_or(0.0, |last| (self.now - last.before).as_seconds() as f32),
            };
            partitions.iter().enumerate().map(log).collect()
        };
        Arc::clone(self.logs.borrow_mut().entry((topic.clone(), storage)).or_insert_with(describe))
    }

    fn fill_in(
        &self,
        facts: &mut PositionFacts,
        (position, logs): (&Position, Option<&TopicRow>),
        (cycle, group): (&Cycle, &Group),
        Reader { key, row, habit }: Reader<'_>,
    ) {
        let topic = &facts.topic;
        // ZooKeeper's cycle has no topics while Kafka is unreachable.
        let missing = if self.snapshot.kafka.is_some() { Unknown::NoTopic } else { Unknown::Unreachable };
        let found = cycle.topics.get(topic);
        let sized = match key.storage {
            Storage::Kafka => found,
            Storage::Zookeeper => self.snapshot.kafka.as_ref().and_then(|kafka| kafka.topics.get(topic)),
        };
        let (partitions, config) = (found.map(|topic| &topic.partitions), self.snapshot.configs.topic(topic));
        let owners = group.membership.as_ref().ok().map(|found| found.owners.get(topic));
        // Without a commit, the consumer's reset policy decides.
        let mut downtime = if position.commits.is_empty() { Err(Unknown::OutOfRange) } else { Ok(None) };
        let has_no_size_limit =
            config.is_ok_and(|config| config.tiered || config.retention_bytes == Ok(None));
        let mut sizes = Vec::new();
        let measure = |known: CommitRow| {
            let id = known.commit.partition;
            let partition: Known<_> = partitions.and_then(|all| all.get(id.index())).ok_or(missing);
            let place = Standing {
                commit: partition
                    .map_or(known.commit.offset, |partition| range::next_unread(&known, partition)),
                start: partition.and_then(|partition| partition.start),
                end: partition.and_then(|partition| partition.end),
                log: logs.and_then(|logs| logs.partitions.get(id.index())),
                config: &config,
                sized: sized.and_then(|topic| topic.partitions.get(id.index())).ok_or(missing),
            };
            let place = place.looked_up();
            downtime = downtime.and_then(|so_far| self.sooner_loss(so_far, &known, &place));
            sizes.extend((!has_no_size_limit).then(|| place.size_headroom()));
            let lag = place.time_lag(self.now, self.settings.interval);
            let may_be_stuck =
                || row.is_some_and(|row| may_be_stuck(row, &known, habit.stall_after, self.now));
            Times {
                lag,
                headroom: place.time_headroom(self.now),
                wait: place.wait(lag, may_be_stuck, habit.stall_after, self.now),
                is_one_short: partition.is_ok_and(|partition| range::is_one_short(&known, partition)),
            }
        };
        let times: Vec<Times> = position.commits.iter().map(measure).collect();
        let is_whole = times.iter().all(|one| matches!(one.lag, TimeLag::Is(_)) && one.headroom.is_ok())
            && sizes.iter().all(Result::is_ok);
        let habit = Arc::clone(habit);
        let logs = self.logs(topic, key.storage, partitions.map_or(&[], Vec::as_slice));
        facts.partitions.reading = Ok(Reading {
            logs,
            missing,
            times: TimesList::new(&times),
            sizes: sizes.into(),
            habit,
            is_whole,
        });
        if let Some(owners) = owners.flatten() {
            let width = partitions.map_or(0, Vec::len);
            facts.owners =
                (0..width).map(|index| owners.get(&PartitionId::from_index(index)).cloned()).collect();
        }
        let committed = |count: usize| {
            position.commits.iter().filter(|known| known.commit.partition.index() < count).count()
        };
        facts.uncommitted = partitions.map(|all| all.len() - committed(all.len()));
        if let Some(all) = partitions.filter(|_| facts.uncommitted > Some(0)) {
            let vacant =
                (0..all.len()).map(PartitionId::from_index).filter(|id| position.commit(*id).is_none());
            facts.uncommitted_offsets = self.offsets_in(topic, vacant);
        }
        if facts.awaited_offsets > 0 {
            downtime = Ok(Some((Span::ZERO, Cause::Uncommitted)));
        }
        facts.owned = owners.map(|owners| owners.map_or(0, BTreeMap::len));
        (facts.last_commit, facts.progress, facts.safe_downtime) =
            (position.last_commit, position.progress, downtime);
    }

    /// The first loss if the group stopped now: `so_far`, or one on this partition.
    fn sooner_loss(
        &self,
        so_far: Option<(Span, Cause)>,
        known: &CommitRow,
        place: &LookedUp<'_>,
    ) -> Known<Option<(Span, Cause)>> {
        // An upper bound would promise time that may not be there.
        if known.if_stopped.basis > Basis::LowerBound {
            return Err(Unknown::Unsupported);
        }
        let by_expiry = known.if_stopped.at.map(|at| (at - self.now, Cause::Expiry));
        let losses = place.downtime(self.now)?.into_iter().chain([by_expiry, so_far]).flatten();
        Ok(losses.min().map(|(span, cause)| (span.max(Span::ZERO), cause)))
    }
}

/// From the offsets before an open incident, where there is one, and else from the commits.
fn reset_cost(incidents: &[Incident], commits: &CommitRows, logs: Option<&TopicRow>) -> Option<ResetCost> {
    let losses = incidents.iter().flat_map(Incident::open_losses);
    let saved: BTreeMap<PartitionId, Offset> = losses.map(|loss| (loss.partition, loss.place())).collect();
    let current = commits.iter().map(|known| (known.commit.partition, known.commit.offset));
    let logs = logs.filter(|logs| logs.missing_since.is_none())?;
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

fn status(group: &Group) -> Option<GroupStatus> {
    let membership = group.membership.as_ref().ok()?;
    Some(GroupStatus {
        state: Arc::clone(&membership.state),
        protocol: group.protocol.clone(),
        coordinator: group.coordinator,
        members: membership.members,
    })
}
