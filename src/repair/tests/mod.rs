//! Plans and their application, on a broker of a few lines.

mod file;

use std::collections::BTreeMap;

use futures_executor::block_on;

use super::apply::{Outcome, apply};
use super::guard::{QUIET_FOR, Refusal};
use super::hold::{hold, release};
use super::plan::{Step, Terms};
use super::restore::{Effect, Wish, restore};
use super::site::{Site, Unsaved};
use super::verify::Shortfall;
use crate::domain::incident::{Cut, Proof};
use crate::domain::names::{GroupKey, Storage, TopicPartition};
use crate::domain::past::LogFate;
use crate::domain::recommit::{Lifetime, Recommit, Run, WriteError};
use crate::domain::snapshot::{Generation, Partition, Protocol, Topic, Topics};
use crate::domain::standing::{CommitValue, HOLD, Stamp, Standing, Standings, Stored};
use crate::domain::units::{Epoch, Offset, PartitionId, Span, Timestamp};
use crate::domain::writes::{Action, OwnWrite};

const NOW: Timestamp = Timestamp(1_800_000_000_000);
const TERMS: Terms = Terms { now: NOW, quiet_for: QUIET_FOR };

fn group() -> GroupKey {
    GroupKey { name: "g".into(), storage: Storage::Kafka }
}

fn at() -> TopicPartition {
    TopicPartition::new(&"t".into(), PartitionId(0))
}

fn commit(standing: &mut Standing, offset: i64, time: Timestamp, lifetime: Lifetime) {
    let same = standing.commits.get(&at()).filter(|stored| stored.value.offset == Offset(offset));
    let stamp = Stamp {
        committed_at: time,
        since: same.and_then(|stored| stored.stamp).map_or(time, |stamp| stamp.since),
        replaced: same.map_or(standing.commits.get(&at()).map(|old| old.value.offset), |old| {
            old.stamp.and_then(|stamp| stamp.replaced)
        }),
        expires_at: (lifetime == Lifetime::Held).then_some(time + HOLD),
    };
    let value = CommitValue { offset: Offset(offset), epoch: Some(Epoch(3)), metadata: "m".into() };
    standing.commits.insert(at(), Stored { value, stamp: Some(stamp) });
}

/// At offset 50 since an hour.
fn stopped(protocol: Protocol, lifetime: Lifetime) -> Standing {
    let mut standing = Standing { generation: Some(Generation::Current), ..Standing::vacant(protocol) };
    commit(&mut standing, 50, NOW - Span::hours(1), lifetime);
    standing
}

fn plain() -> Standing {
    stopped(Protocol::Assign, Lifetime::Ordinary)
}

fn holding(standing: &Standing) -> Result<Option<Step>, Refusal> {
    hold(&group(), standing, |_| true, TERMS)
}

/// In a log from 10 to 100.
fn restoring(standing: &Standing, wish: Wish) -> Result<(Option<Step>, Vec<Effect>), Refusal> {
    let log = Partition { start: Ok(Offset(10)), end: Ok(Offset(100)), ..Partition::unread(None, None) };
    let topics = Topics::from([("t".into(), Topic { partitions: vec![log], ..Topic::default() })]);
    restore(&group(), standing, &[(at(), wish)].into(), &topics, TERMS)
}

/// What happens just before a call reaches the broker, and the error that it then ends in.
type Meddler = fn(&mut Model, &str) -> Option<WriteError>;

struct Model {
    standing: Standing,
    now: Timestamp,
    calls: Vec<&'static str>,
    meddler: Meddler,
}

impl Model {
    fn call(&mut self, name: &'static str) -> Result<(), WriteError> {
        self.calls.push(name);
        self.now = self.now + Span(1);
        (self.meddler)(self, name).map_or(Ok(()), Err)
    }

    fn consumer_commits(&mut self, offset: i64) -> Option<WriteError> {
        commit(&mut self.standing, offset, self.now, Lifetime::Ordinary);
        None
    }

    fn count(&self, name: &str) -> usize {
        self.calls.iter().filter(|call| **call == name).count()
    }
}

impl Site for Model {
    fn now(&self) -> Timestamp {
        self.now
    }

    async fn pause(&mut self, span: Span) {
        self.now = self.now + span;
        _ = self.call("pause");
    }

    async fn read(&mut self, _: &[GroupKey]) -> Standings {
        _ = self.call("read");
        BTreeMap::from([(group(), Ok(self.standing.clone()))])
    }

    async fn journal(&mut self, _: &Run, _: &[&Recommit]) -> Result<(), Unsaved> {
        self.call("journal").map_err(|error| Unsaved(error.to_string()))
    }

    async fn announce(&mut self, _: Vec<OwnWrite>) {
        _ = self.call("announce");
    }

    async fn rejoin(&mut self, _: &[(&GroupKey, &Standing)]) -> Vec<Result<(), WriteError>> {
        vec![self.call("rejoin")]
    }

    async fn write(&mut self, recommits: &[&Recommit]) -> Vec<Result<(), WriteError>> {
        let outcome = self.call("write");
        if outcome.is_ok() {
            commit(&mut self.standing, recommits[0].rows[0].after.offset.0, self.now, recommits[0].lifetime);
        }
        vec![outcome]
    }
}

fn applied(step: &Step, meddler: Meddler) -> (Outcome, Model) {
    let mut model = Model { standing: step.seen.clone(), now: NOW, calls: Vec::new(), meddler };
    let (run, mut outcomes) = (Run { id: "id".into(), action: Action::Hold }, Vec::new());
    block_on(apply(&mut model, &run, &[step], |_, outcome| outcomes.push(outcome)));
    assert_eq!(outcomes.len(), 1);
    (outcomes.remove(0), model)
}

#[test]
fn a_hold_repeats_each_commit_and_is_refused_where_it_cannot_work() {
    let step = holding(&plain()).unwrap().unwrap();
    assert_eq!(
        (&step.recommit.rows[0].after, step.recommit.lifetime),
        (&plain().commits[&at()].value, Lifetime::Held)
    );
    assert_eq!(holding(&stopped(Protocol::Assign, Lifetime::Held)), Ok(None));
    assert_eq!(holding(&Standing { members: 2, ..plain() }), Err(Refusal::Members(2)));
    assert_eq!(holding(&Standing { in_transaction: true, ..plain() }), Err(Refusal::InTransaction));
    assert_eq!(holding(&Standing { can_hold: false, ..plain() }), Err(Refusal::CannotHold));
    assert_eq!(holding(&Standing::vacant(Protocol::Share)), Err(Refusal::ShareGroup));
    assert_eq!(holding(&Standing::vacant(Protocol::Assign)), Err(Refusal::NoOffsets));
}

#[test]
fn only_a_commit_that_may_be_a_running_clients_is_watched() {
    let watch = |age: i64, change: fn(&mut Standing)| {
        let mut standing = plain();
        commit(&mut standing, 60, NOW - Span::seconds(age), Lifetime::Ordinary);
        change(&mut standing);
        holding(&standing).unwrap().unwrap().watch.0 / 1000
    };
    // The last is by a broker whose clock is ahead.
    assert_eq!([31, 10, -500].map(|age| watch(age, |_| {})), [0, 20, 30]);
    assert_eq!(watch(10, |standing| standing.left_at = Some(NOW - Span::seconds(9))), 0);
    assert_eq!(watch(10, |standing| standing.left_at = Some(NOW - Span::seconds(11))), 20);
    assert_eq!(watch(500, |standing| standing.commits.get_mut(&at()).unwrap().stamp = None), 30);
}

#[test]
fn a_release_joins_only_where_a_commit_would_not_restart_the_retention() {
    let rejoins = |protocol, generation| {
        let standing = Standing { generation: Some(generation), ..stopped(protocol, Lifetime::Held) };
        release(&group(), &standing, |_| true, TERMS).unwrap().unwrap().rejoins
    };
    assert!(
        rejoins(Protocol::Classic, Generation::WhenEmpty)
            && !rejoins(Protocol::Classic, Generation::PerCommit)
    );
    for protocol in [Protocol::Assign, Protocol::Consumer, Protocol::Streams] {
        assert!(!rejoins(protocol, Generation::Current));
    }
    assert_eq!(release(&group(), &Standing { members: 1, ..plain() }, |_| true, TERMS), Ok(None));

    let step =
        release(&group(), &stopped(Protocol::Classic, Lifetime::Held), |_| true, TERMS).unwrap().unwrap();
    let (outcome, model) = applied(&step, |_, _| None);
    assert_eq!(
        (outcome, model.calls),
        (Ok(()), vec!["read", "journal", "announce", "rejoin", "read", "write", "read"])
    );
    let (outcome, model) = applied(&step, |_, call| (call == "rejoin").then_some(WriteError::Fenced));
    assert_eq!((outcome, model.standing), (Err(WriteError::Fenced.into()), step.seen));
}

#[test]
fn a_wish_is_translated_to_the_log_as_it_is_now() {
    let cut = |offset| LogFate::Cut(Cut { offset: Offset(offset), proof: Proof::Epoch });
    for (offset, fate, expected) in [
        // To, replayed, skipped and gone.
        (20, LogFate::Same, [20, 30, 0, 0]),
        (100, LogFate::Same, [100, 0, 50, 0]),
        (4, LogFate::Same, [10, 40, 0, 6]),
        (500, cut(30), [30, 20, 0, 0]),
        (20, cut(30), [20, 30, 0, 0]),
        (90, LogFate::Recreated, [10, 40, 0, 10]),
    ] {
        let value = CommitValue { offset: Offset(offset), epoch: Some(Epoch(1)), metadata: "old".into() };
        let (step, effects) = restoring(&plain(), Wish::value(value, fate)).unwrap();
        let (Effect { to, replayed, skipped, gone, .. }, after) =
            (&effects[0], &step.unwrap().recommit.rows[0].after);
        assert_eq!([to.0, *replayed, *skipped, *gone], expected, "{offset} {fate:?}");
        assert_eq!(
            (after.offset, after.epoch.is_some(), &*after.metadata),
            (*to, *to == Offset(offset), "old")
        );
    }
    let to = |offset| restoring(&plain(), Wish::offset(Offset(offset), LogFate::Same)).map(|(step, _)| step);
    assert_eq!(to(101), Err(Refusal::PastTheEnd { at: at(), offset: Offset(101), end: Offset(100) }));
    assert_eq!(to(50), Ok(None));
}

#[test]
fn a_restore_never_brings_an_expiry_nearer() {
    for (protocol, before, after) in [
        (Protocol::Consumer, Lifetime::Ordinary, Lifetime::Ordinary),
        (Protocol::Consumer, Lifetime::Held, Lifetime::Held),
        (Protocol::Classic, Lifetime::Ordinary, Lifetime::Held),
    ] {
        let (step, _) =
            restoring(&stopped(protocol, before), Wish::offset(Offset(20), LogFate::Same)).unwrap();
        assert_eq!(step.unwrap().recommit.lifetime, after);
    }
    let mut untailed = plain();
    untailed.commits.get_mut(&at()).unwrap().stamp = None;
    let (step, _) = restoring(&untailed, Wish::offset(Offset(20), LogFate::Same)).unwrap();
    assert_eq!(step.unwrap().recommit.lifetime, Lifetime::Held);
}

#[test]
fn nothing_is_written_without_a_journal_or_over_a_change() {
    let step = holding(&plain()).unwrap().unwrap();
    let meddlers: [(Meddler, Shortfall); 4] = [
        (
            |_, call| (call == "journal").then_some(WriteError::Raced),
            Unsaved(WriteError::Raced.to_string()).into(),
        ),
        (|model, _| model.consumer_commits(60), Refusal::Changed.into()),
        (|model, _| model.consumer_commits(50), Refusal::Changed.into()),
        (
            |model, _| {
                model.standing.members = 1;
                None
            },
            Refusal::Members(1).into(),
        ),
    ];
    for (meddler, expected) in meddlers {
        let (outcome, model) = applied(&step, meddler);
        assert_eq!((outcome, model.count("write")), (Err(expected), 0));
    }
}

#[test]
fn a_hold_brings_back_what_the_sweep_took_after_the_plan() {
    let sweep: Meddler = |model, call| (call == "journal").then(|| model.standing.commits.clear()).and(None);
    let (outcome, model) = applied(&holding(&plain()).unwrap().unwrap(), sweep);
    assert_eq!((outcome, model.standing.commits[&at()].value.offset), (Ok(()), Offset(50)));
}

#[test]
fn a_restore_that_is_fenced_is_withdrawn_from_the_journal() {
    let step = restoring(&plain(), Wish::offset(Offset(20), LogFate::Same)).unwrap().0.unwrap();
    let meddler: Meddler = |_, call| (call == "write").then_some(WriteError::Fenced);
    let mut model = Model { standing: step.seen.clone(), now: NOW, calls: Vec::new(), meddler };
    block_on(apply(&mut model, &Run { id: "id".into(), action: Action::Restore }, &[&step], |_, _| {}));
    assert_eq!((model.count("journal"), model.calls.last()), (2, Some(&"journal")));
}

#[test]
fn another_writers_hold_counts_as_done() {
    let (outcome, model) = applied(&holding(&plain()).unwrap().unwrap(), |model, _| {
        commit(&mut model.standing, 50, model.now, Lifetime::Held);
        None
    });
    assert_eq!((outcome, model.count("write")), (Ok(()), 0));
}

#[test]
fn a_write_is_repeated_only_after_a_read_that_shows_it_missing() {
    let step = holding(&plain()).unwrap().unwrap();
    let (outcome, model) = applied(&step, |model, call| {
        (call == "write" && model.count("write") == 1).then_some(WriteError::NoCoordinator)
    });
    assert_eq!(
        (outcome, &model.calls[2..]),
        (Ok(()), &["read", "write", "pause", "read", "write", "read"][..])
    );

    let (outcome, model) = applied(&step, |model, call| match call {
        "write" => Some(WriteError::Unanswered("broken".into())),
        "pause" => model.consumer_commits(60),
        _ => None,
    });
    assert_eq!((outcome, model.count("write")), (Err(WriteError::Unanswered("broken".into()).into()), 1));

    let (outcome, model) = applied(&step, |_, call| (call == "write").then_some(WriteError::NoCoordinator));
    assert_eq!((outcome, model.count("write")), (Err(WriteError::NoCoordinator.into()), 5));
}

#[test]
fn a_commit_that_meets_ours_is_put_back_or_reported() {
    let step = holding(&plain()).unwrap().unwrap();
    let twice: Meddler = |model, call| {
        let count = model.count("write") as i64;
        (call == "write" && count <= 2).then(|| model.consumer_commits(50 + count))?
    };
    let (outcome, model) = applied(&step, twice);
    assert_eq!(
        (outcome, model.standing.commits[&at()].value.offset),
        (Err(Shortfall::Superseded), Offset(52))
    );
    let always: Meddler =
        |model, call| (call == "write").then(|| model.consumer_commits(50 + model.count("write") as i64))?;
    assert_eq!(applied(&step, always).0, Err(Shortfall::Overwrote));
    let just_after: Meddler = |model, _| (model.count("read") == 2).then(|| model.consumer_commits(60))?;
    assert_eq!(applied(&step, just_after).0, Err(Shortfall::Superseded));
}
