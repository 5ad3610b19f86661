//! Each remedy that the expiry runbook offers, on a group under the rule that it is offered for.

use super::runbook::{self, Terminal};
use crate::support::*;

const SAVE: &str = "docs/runbooks/expiry.md#save-the-offsets";
const JOIN: &str = "docs/runbooks/expiry.md#join-and-leave";
const COMMIT: &str = "docs/runbooks/expiry.md#commit-again";
const RAISE: &str = "docs/runbooks/expiry.md#raise-the-retention";

/// Long enough for several JVMs to start on a busy machine.
const RETENTION_MINUTES: i64 = 2;
/// Between the commits and the remedies, so that a deadline that moves does so by at least this.
const PAUSE: f64 = 15.0;

/// How a stopped group came by its offset, which is 1.
#[derive(Clone, Copy, Debug)]
enum Client {
    Classic,
    Kip848,
    Assign,
    OwnRetention,
}

impl Client {
    fn stage(self, cluster: &Cluster, group: &str) {
        match self {
            Self::Assign => cluster.commit(group, "t", &[(0, 1)]),
            Self::Kip848 => cluster.join(group, "consumer", &["t"]).commit("t", &[(0, 1)]),
            Self::Classic | Self::OwnRetention => {
                let member = RawMember::join(cluster, group, "consumer", &subscription("t"), &[]);
                member
                    .commit("t", if matches!(self, Self::Classic) { -1 } else { RETENTION_MINUTES * 60_000 });
                member.leave();
            }
        }
    }
}

struct Case {
    client: Client,
    rule: &'static str,
    steps: &'static [&'static str],
    helps: bool,
}

const fn case(client: Client, rule: &'static str, steps: &'static [&'static str], helps: bool) -> Case {
    Case { client, rule, steps, helps }
}

const EVERY_COORDINATOR: [Case; 4] = [
    case(Client::Classic, "empty_since", &[JOIN], true),
    case(Client::Classic, "empty_since", &[COMMIT], false),
    case(Client::Assign, "last_commit", &[COMMIT], true),
    case(Client::OwnRetention, "explicit", &[JOIN, COMMIT], true),
];

#[test]
fn on_kraft() {
    let new = case(Client::Kip848, "last_commit", &[COMMIT], true);
    remedies_outlive_their_twins(KRAFT, [new].into_iter().chain(EVERY_COORDINATOR).collect());
}

#[test]
#[ignore = "run by scripts/test-matrix"]
fn on_zookeeper_mode() {
    remedies_outlive_their_twins(ZOOKEEPER_MODE, EVERY_COORDINATOR.into());
}

#[test]
#[ignore = "run by scripts/test-matrix"]
fn on_a_broker_that_expires_each_commit() {
    remedies_outlive_their_twins("1.1.1", vec![case(Client::Classic, "explicit", &[COMMIT], true)]);
}

fn start(version: &'static str, settings: &[&str]) -> (Cluster, Exporter) {
    let cluster = Cluster::start(version, 1, settings);
    for topic in ["t", "other"] {
        cluster.create_topic(topic, 1, &[]);
        cluster.writer().write(topic, 0, 3);
    }
    let exporter = Exporter::start(&cluster, &[]);
    (cluster, exporter)
}

fn deadline(exporter: &Exporter, group: &str, rule: &str) -> f64 {
    let scrape =
        exporter.expect(&[&format!("_offset_expiry_info g={group} t=t rule={rule} basis=exact == 1")]);
    scrape.value(&format!("_offset_expiry_timestamp_seconds g={group} t=t"))
}

fn deletion(tombstones: &Tombstones, group: &str) -> f64 {
    eventually(group, || tombstones.time(group, "t").ok_or("no tombstone".into()))
}

fn remedies_outlive_their_twins(version: &'static str, cases: Vec<Case>) {
    let (cluster, exporter) = &start(version, &[&format!("offsets.retention.minutes={RETENTION_MINUTES}")]);
    let terminal = &Terminal::new(cluster);
    let unsubscribed = cluster.at_least([2, 4]).then(|| {
        let members =
            ["resubscribes", "resubscribes-twin"].map(|group| cluster.join(group, "classic", &["other"]));
        members.iter().for_each(|member| member.commit("t", &[(0, 1)]));
        members
    });
    // First, so that they have aged by the time that the others are judged.
    let aged = cluster.at_least([2, 4]).then(|| (OldCommits::stage(cluster), LongEmpty::stage(cluster)));
    let name = |number: usize| format!("case-{number}");
    // A twin is staged second, so a sweep that takes its offset has been over the other's deadline.
    for (number, case) in cases.iter().enumerate() {
        case.client.stage(cluster, &name(number));
        case.client.stage(cluster, &format!("{}-twin", name(number)));
    }
    let (staged, tombstones) = (now(), &cluster.watch_tombstones());
    if let Some([member, _twin]) = &unsubscribed {
        deadline(exporter, "resubscribes", "unsubscribed");
        member.subscribe(&["other", "t"]);
    }

    std::thread::scope(|scope| {
        if let Some((old_commits, long_empty)) = aged {
            scope.spawn(|| old_commits.survive_joining(cluster, exporter, terminal, tombstones));
            scope.spawn(|| {
                long_empty.survives_joining_and_committing(cluster, exporter, terminal, tombstones)
            });
        }
        scope.spawn(|| {
            assert_eq!(terminal.paste(&(runbook::code(SAVE) + "cat saved.csv"), "case-0", "t"), "t,0,1\n")
        });
        for (number, case) in cases.iter().enumerate() {
            scope.spawn(move || {
                let group = &name(number);
                let due = deadline(exporter, group, case.rule);
                wait_for_clock(staged + PAUSE);
                case.steps.iter().for_each(|step| _ = terminal.paste(&runbook::code(step), group, "t"));
                eprintln!("{version} {group}: treated {:.0} s before its deadline", due - now());
                assert!(now() < due, "{group} was treated too late to tell");
                let scrape = exporter.after_polls(2);
                scrape.assert(&[&format!("_current_offset g={group} t=t == 1")]);

                wait_for_clock(due + PAUSE);
                deletion(tombstones, &format!("{group}-twin"));
                let deleted =
                    if case.helps { tombstones.time(group, "t") } else { Some(deletion(tombstones, group)) };
                let survived = deleted.is_none_or(|at| at >= due + PAUSE);
                assert_eq!(
                    survived, case.helps,
                    "{:?} after {:?}: due at {due}, deleted at {deleted:?}",
                    case.client, case.steps
                );
            });
        }
    });
    if unsubscribed.is_some() {
        deletion(tombstones, "resubscribes-twin");
        assert_eq!(tombstones.time("resubscribes", "t"), None);
        // The rules rely on this to page nobody for an abandoned topic.
        exporter.expect(&["_incident_open g=resubscribes-twin t=t kind=expired == 0"]);
    }
}

fn one_retention_from_now() -> f64 {
    now() + (RETENTION_MINUTES * 60) as f64
}

/// A group with commits on two topics that are older than the retention when it stops. A member that
/// leaves a topic out takes away all that protects its offsets.
struct OldCommits {
    members: [Subscriber; 2],
    ripe: f64,
}

impl OldCommits {
    const TOPICS: [&str; 2] = ["old.a", "old.b"];

    fn stage(cluster: &Cluster) -> Self {
        for topic in Self::TOPICS {
            cluster.create_topic(topic, 1, &[]);
            cluster.writer().write(topic, 0, 1);
        }
        let members = ["old", "old-twin"].map(|group| {
            let member = cluster.join(group, "classic", &Self::TOPICS);
            Self::TOPICS.iter().for_each(|topic| member.commit(topic, &[(0, 1)]));
            member
        });
        Self { members, ripe: one_retention_from_now() }
    }

    fn survive_joining(
        self,
        cluster: &Cluster,
        exporter: &Exporter,
        terminal: &Terminal,
        tombstones: &Tombstones,
    ) {
        let [named, other] = Self::TOPICS;
        wait_for_clock(self.ripe);
        drop(self.members);
        let expiry = format!("_offset_expiry_timestamp_seconds g=old t={other}");
        let due =
            exporter.expect(&["_members g=old == 0", &format!("{expiry} > {}", self.ripe)]).value(&expiry);

        std::thread::scope(|scope| {
            // With nothing to read, the runbook's member stays until a sweep has gone by.
            scope.spawn(|| terminal.paste(&runbook::code(JOIN), "old", named));
            exporter.expect(&["_info g=old state=Stable == 1"]);
            let _narrow = RawMember::join(cluster, "old-twin", "consumer", &subscription(named), &[]);
            wait_until("the twin's loss", || tombstones.time("old-twin", other).is_some());
            exporter.after_polls(2);
            cluster.writer().write(named, 0, 1);
        });
        exporter.expect(&["_members g=old == 0", &format!("{expiry} > {due}")]);
        for topic in Self::TOPICS {
            exporter.expect(&[&format!("_current_offset g=old t={topic} == 1")]);
            assert_eq!(tombstones.time("old", topic), None, "{topic}");
        }
    }
}

/// A group that has been empty for longer than the retention, and lives on an explicit deadline. A
/// commit alone takes that deadline away.
struct LongEmpty {
    ripe: f64,
}

impl LongEmpty {
    fn stage(cluster: &Cluster) -> Self {
        for group in ["long-empty", "long-empty-twin"] {
            let member = RawMember::join(cluster, group, "consumer", &subscription("t"), &[]);
            member.commit("t", 3_600_000);
            member.leave();
        }
        Self { ripe: one_retention_from_now() }
    }

    fn survives_joining_and_committing(
        self,
        cluster: &Cluster,
        exporter: &Exporter,
        terminal: &Terminal,
        tombstones: &Tombstones,
    ) {
        wait_for_clock(self.ripe);
        deadline(exporter, "long-empty", "explicit");
        [JOIN, COMMIT].iter().for_each(|step| _ = terminal.paste(&runbook::code(step), "long-empty", "t"));

        assert_eq!(tombstones.time("long-empty-twin", "t"), None);
        cluster.commit("long-empty-twin", "t", &[(0, 1)]);
        deletion(tombstones, "long-empty-twin");
        exporter.after_polls(2).assert(&["_current_offset g=long-empty t=t == 1"]);
        assert_eq!(tombstones.time("long-empty", "t"), None);
        assert!(deadline(exporter, "long-empty", "empty_since") > now());
    }
}

#[test]
fn raising_the_retention_moves_every_deadline_but_the_explicit() {
    // The broker takes the setting from a file that the test can change.
    let scratch = Scratch::new();
    let file =
        scratch.write("retention.properties", format!("offsets.retention.minutes={RETENTION_MINUTES}"));
    let (cluster, exporter) = &start(
        KRAFT,
        &[
            "config.providers=file",
            "config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider",
            &format!("offsets.retention.minutes=${{file:{file}:offsets.retention.minutes}}"),
        ],
    );
    let moved = [("classic", Client::Classic), ("new", Client::Kip848), ("assign", Client::Assign)];
    moved.iter().for_each(|(group, client)| client.stage(cluster, group));
    Client::OwnRetention.stage(cluster, "own");
    let due = deadline(exporter, "own", "explicit");
    assert!(
        deadline(exporter, "classic", "empty_since") <= due
            && deadline(exporter, "new", "last_commit") <= due
    );

    scratch.write("retention.properties", runbook::code(RAISE));
    cluster.stop_broker(0);
    cluster.start_broker(0);
    let tombstones = cluster.watch_tombstones();
    wait_for_clock(due + PAUSE);
    deletion(&tombstones, "own");
    for (group, _) in moved {
        assert_eq!(tombstones.time(group, "t"), None, "{group}");
        exporter.expect(&[&format!("_offset_expiry_timestamp_seconds g={group} > {}", due + 86_400.0)]);
    }
}
