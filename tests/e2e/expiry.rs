//! Every row of the deadline table, judged by when the broker writes its tombstone.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;

use crate::support::*;

const RETENTION: f64 = 60.0;
/// One sweep, and an allowance for a slow machine.
const LATENESS: f64 = 1.0 + 9.0;
/// Between the commits and the changes of state. Being longer than `LATENESS`, it tells the rules apart.
const PAUSE: f64 = 12.0;

on_versions! {
    deadlines_match_the_tombstones:
    on_4_4(KRAFT);
    on_3_9(ZOOKEEPER_MODE),
    on_2_2("2.2.2"),
    on_1_1("1.1.1"),
}

on_versions! {
    a_reload_that_forgets_when_the_group_emptied_is_allowed_for:;
    with_an_old_protocol(ZOOKEEPER_MODE, "inter.broker.protocol.version=2.0"),
    on_2_3("2.3.1", ""),
}

/// A group's commit on one topic, and the rule that it should be under from Kafka 2.4 on.
struct Case {
    group: &'static str,
    topic: &'static str,
    rule: &'static str,
}

const fn case(group: &'static str, topic: &'static str, rule: &'static str) -> Case {
    Case { group, topic, rule }
}

const CLASSIC_CASES: &[Case] = &[
    case("active", "kept", "none"),
    case("dropped", "kept", "none"),
    case("dropped", "other", "unsubscribed"),
    case("dropped-late", "other", "none"),
    case("rebalancing", "other", "none"),
    case("stopped", "kept", "empty_since"),
    case("reset-while-stopped", "kept", "empty_since"),
    case("rejoined", "kept", "empty_since"),
    case("assign", "kept", "last_commit"),
    case("assign-again", "kept", "last_commit"),
    case("connect-active", "other", "none"),
    case("connect-stopped", "other", "empty_since"),
    case("unparsable", "other", "none"),
    case("explicit", "kept", "explicit"),
    case("explicit-stopped", "kept", "explicit"),
    case("explicit-active", "kept", "none"),
];

const KRAFT_CASES: &[Case] = &[
    case("new-active", "kept", "none"),
    case("new-active", "other", "unsubscribed"),
    case("new-pattern", "kept", "none"),
    case("new-pattern", "other", "unsubscribed"),
    case("new-stopped", "kept", "last_commit"),
    case("new-stopped-late", "kept", "none"),
    case("streams-active", "kept", "none"),
    case("streams-stopped", "kept", "last_commit"),
];

impl Case {
    fn labels(&self) -> String {
        format!("g={} t={}", self.group, self.topic)
    }

    /// The rule and basis on this cluster.
    fn expected(&self, cluster: &Cluster) -> (&'static str, &'static str) {
        match self.rule {
            _ if !cluster.at_least([2, 1]) => ("explicit", "exact"),
            "unsubscribed" if !cluster.at_least([2, 4]) => ("none", "exact"),
            rule => (rule, "exact"),
        }
    }
}

fn deadlines_match_the_tombstones(version: &'static str) {
    let cluster = Cluster::shared_expiring(version);
    for topic in ["kept", "other"] {
        cluster.create_topic(topic, 1, &[]);
        cluster.writer().write(topic, 0, 1);
    }
    let early = Exporter::start(cluster, &[]);
    let without_tail = Exporter::start(cluster, &["--no-offsets-log.enabled"]);
    without_tail.expect(&["offsetwatch_up == 1"]);
    let scratch = Scratch::new();
    let mut streams = cluster.is_kraft().then(|| start_streams(cluster, &early, &scratch));
    let join = |group, protocol, topics: &[&str]| {
        let member = cluster.join(group, protocol, topics);
        ["kept", "other"].iter().for_each(|topic| member.commit(topic, &[(0, 1)]));
        member
    };
    let raw = |group, protocol_type, metadata: &[u8], topic, retention_ms| {
        let member = RawMember::join(cluster, group, protocol_type, metadata, &[]);
        member.commit(topic, retention_ms);
        member
    };
    let kept = subscription("kept");

    let _active = join("active", "classic", &["kept", "other"]);
    let dropped = join("dropped", "classic", &["kept", "other"]);
    let dropped_late = join("dropped-late", "classic", &["kept", "other"]);
    let stopped = join("stopped", "classic", &["kept"]);
    let new = cluster.is_kraft().then(|| {
        let groups = [
            ("new-active", "kept"),
            ("new-pattern", "^k.pt"),
            ("new-stopped", "kept"),
            ("new-stopped-late", "kept"),
        ];
        groups.map(|(group, topic)| join(group, "consumer", &[topic]))
    });
    let rebalancing = raw("rebalancing", "consumer", &kept, "other", -1);
    rebalancing.start_rebalance();
    let _connect = raw("connect-active", "connect", &kept, "other", -1);
    let _unparsable = raw("unparsable", "consumer", &[0, 0], "other", -1);
    let _explicit_active = raw("explicit-active", "consumer", &kept, "kept", 50_000);
    let leaving = [
        raw("connect-stopped", "connect", &kept, "other", -1),
        raw("explicit-stopped", "consumer", &kept, "kept", 50_000),
    ];
    ["reset-while-stopped", "rejoined"]
        .iter()
        .for_each(|group| raw(group, "consumer", &kept, "kept", -1).leave());
    ["assign", "assign-again"].iter().for_each(|group| cluster.commit(group, "kept", &[(0, 1)]));
    cluster.send_commit(2, &commit_request("explicit", "kept", &[(0, 1)]).with_retention_time_ms(75_000));
    let tombstones = cluster.watch_tombstones();
    let committed = now();

    wait_for_clock(committed + PAUSE);
    dropped.subscribe(&["kept"]);
    drop(stopped);
    let new = new.map(|[active, pattern, _stopped, late]| (active, pattern, late));
    streams.iter_mut().for_each(|apps| apps.say("streams-stopped"));
    leaving.into_iter().for_each(RawMember::leave);
    ["reset-while-stopped", "assign-again"].iter().for_each(|group| cluster.commit(group, "kept", &[(0, 1)]));
    RawMember::join(cluster, "rejoined", "consumer", &kept, &[]).leave();

    let cases: Vec<&Case> =
        CLASSIC_CASES.iter().chain(KRAFT_CASES.iter().filter(|_| cluster.is_kraft())).collect();
    let late = Exporter::start(cluster, &[]);
    let predicted = predictions(cluster, &late, &cases);
    early.after_polls(1);
    assert_eq!(
        predictions(cluster, &early, &cases),
        predicted,
        "an exporter started afterwards knows as much"
    );

    let observed = without_tail.after_polls(1);
    for (case, exact) in cases
        .iter()
        .zip(&predicted)
        .filter(|(case, exact)| exact.is_some() && !case.group.starts_with("explicit"))
    {
        observed.assert(&[&format!("_offset_expiry_info {} basis=lower_bound == 1", case.labels())]);
        assert!(
            observed.get(&format!("_offset_expiry_timestamp_seconds {}", case.labels())) <= *exact,
            "{}",
            case.labels()
        );
    }

    // A commit that is older than the retention goes as soon as its protection ends.
    wait_for_clock(committed + RETENTION + LATENESS);
    if cluster.is_kraft() {
        early.expect(&[
            "_safe_downtime_seconds g=new-stopped-late t=kept cause=expiry == 0",
            "_safe_downtime_seconds g=active t=kept cause=expiry == 60",
        ]);
    }
    let changed = now();
    dropped_late.subscribe(&["kept"]);
    let _still_running = new.map(|(active, pattern, _stopped_late)| (active, pattern));
    let settled = now();

    for (case, deadline) in cases.iter().zip(&predicted) {
        let unprotected = case.group.ends_with("-late") && cluster.at_least([2, 4]);
        let Some((earliest, latest)) =
            deadline.map(|at| (at, at)).or(unprotected.then_some((changed, settled)))
        else {
            continue;
        };
        let deleted = eventually(&case.labels(), || {
            tombstones.time(case.group, case.topic).ok_or("no tombstone".into())
        });
        eprintln!("{version} {}: deleted {:.3} s after the deadline", case.labels(), deleted - earliest);
        assert!(
            deleted >= earliest - 0.001 && deleted <= latest + LATENESS,
            "{}: {earliest} predicted, deleted at {deleted}",
            case.labels()
        );
    }
    for case in cases.iter().filter(|case| case.expected(cluster).0 == "none") {
        if !(case.group.ends_with("-late") && cluster.at_least([2, 4])) {
            assert_eq!(tombstones.time(case.group, case.topic), None, "{}", case.labels());
        }
    }
    late.expect(&["_lag g=stopped == absent", "offsetwatch_offsets_log_undecodable_records_total == 0"]);

    // What expired leaves an incident. It is open unless the group had left the topic.
    for case in cases.iter().filter(|case| tombstones.time(case.group, case.topic).is_some()) {
        let has_left =
            case.topic == "other" && !case.group.starts_with("connect") && cluster.at_least([2, 4]);
        let expired = format!("_incident_open {} kind=expired == {}", case.labels(), u8::from(!has_left));
        // Such a topic can go before a poll has seen the subscription change.
        if !(has_left && case.group.ends_with("-late")) && cluster.at_least([2, 1]) {
            early.expect(&[&expired]);
        }
        early.expect(&[&format!("_incident_offsets {} kind=expired == 1", case.labels())]);
    }
    without_tail.expect(&["_incident_open g=stopped t=kept kind=expired == 1"]);
    cluster.commit("stopped", "kept", &[(0, 0)]);
    early.expect(&[
        "_incident_open g=stopped t=kept kind=rewound == 1",
        "_reset_replay_offsets g=stopped t=kept == 1",
    ]);
    cluster.commit("stopped", "kept", &[(0, 1)]);
    early.expect(&[
        "_incident_open g=stopped t=kept kind=expired == 0",
        "_incident_open g=stopped t=kept kind=rewound == 0",
    ]);
}

fn predictions(cluster: &Cluster, exporter: &Exporter, cases: &[&Case]) -> Vec<Option<f64>> {
    let info = |case: &&Case| {
        let (rule, basis) = case.expected(cluster);
        format!("_offset_expiry_info {} rule={rule} basis={basis} == 1", case.labels())
    };
    let expected: Vec<String> = cases.iter().map(info).collect();
    let scrape = exporter.expect(&expected.iter().map(String::as_str).collect::<Vec<_>>());
    scrape.assert(&["_members g=active == 1"]);
    let deadline = |case: &&Case| {
        let at = scrape.get(&format!("_offset_expiry_timestamp_seconds {}", case.labels()));
        assert_eq!(at.is_none(), case.expected(cluster).0 == "none", "{}", case.labels());
        at
    };
    cases.iter().map(deadline).collect()
}

fn start_streams(cluster: &Cluster, exporter: &Exporter, scratch: &Scratch) -> Process {
    let mut command = java(KRAFT);
    command.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/java/StreamsApps.java"),
        &cluster.bootstrap(),
    ]);
    command.arg(scratch.path("state")).args(["kept", "streams-active", "streams-stopped"]);
    let apps = Process::spawn(&mut command, &scratch.path("log"));
    exporter.expect(&[
        "_info g=streams-active protocol=streams state=Stable == 1",
        "_members g=streams-active == 1",
        "_lag g=streams-active == 0",
        "_lag g=streams-stopped == 0",
    ]);
    apps
}

#[test]
#[ignore = "run by scripts/test-matrix"]
fn an_open_transaction_on_kraft() {
    an_open_transaction_degrades_the_basis(KRAFT);
}

#[test]
#[ignore = "run by scripts/test-matrix"]
fn an_open_transaction_on_zookeeper_mode() {
    an_open_transaction_degrades_the_basis(ZOOKEEPER_MODE);
}

fn an_open_transaction_degrades_the_basis(version: &'static str) {
    let cluster = &Cluster::start(version, 1, &["offsets.retention.minutes=1"]);
    cluster.create_topic("t", 1, &[]);
    let exporter = Exporter::start(cluster, &[]);
    // librdkafka waits for ever if it is the one to make the broker create the offsets topic.
    cluster.commit("g", "t", &[(0, 0)]);
    let producer = cluster.transactional_writer("tx").0;
    let consumer: BaseConsumer = cluster.client(&["group.id=g"]).create().unwrap();
    let begin = |offset| {
        producer.begin_transaction().unwrap();
        producer
            .send_offsets_to_transaction(
                &offset_list("t", &[(0, offset)]),
                &consumer.group_metadata().unwrap(),
                PATIENCE,
            )
            .unwrap();
    };
    begin(1);
    producer.commit_transaction(PATIENCE).unwrap();
    let scrape = exporter
        .expect(&["_current_offset g=g == 1", "_offset_expiry_info g=g rule=last_commit basis=exact == 1"]);
    let deadline = scrape.value("_offset_expiry_timestamp_seconds g=g");
    let tombstones = cluster.watch_tombstones();

    begin(2);
    producer.abort_transaction(PATIENCE).unwrap();
    exporter.after_polls(1);
    exporter.expect(&[
        &format!("_offset_expiry_timestamp_seconds g=g == {deadline}"),
        "_offset_expiry_info g=g basis=exact == 1",
    ]);

    begin(3);
    exporter.expect(&[
        "_offset_expiry_info g=g basis=lower_bound == 1",
        "_current_offset g=g == 1",
        "_last_commit_timestamp_seconds == absent",
        "offsetwatch_source_up source=offsets_log == 0",
        "offsetwatch_offsets_log_lag_offsets > 0",
        &format!("_offset_expiry_timestamp_seconds g=g == {deadline}"),
    ]);
    // From 4.0 the sweep waits for the transaction.
    let mut earliest = deadline;
    if cluster.is_kraft() {
        wait_for_clock(deadline + LATENESS);
        earliest = now();
        producer.abort_transaction(PATIENCE).unwrap();
    }
    let deleted = eventually("the tombstone", || tombstones.time("g", "t").ok_or(String::new()));
    assert!(
        deleted >= earliest - 0.001 && deleted <= earliest + LATENESS,
        "{earliest} predicted, deleted at {deleted}"
    );
}

/// An old inter-broker protocol does not store that time, and 2.3 to 2.6.0 do not load it.
fn a_reload_that_forgets_when_the_group_emptied_is_allowed_for(version: &'static str, setting: &str) {
    let cluster = &Cluster::start(version, 1, &["offsets.retention.minutes=1", setting]);
    cluster.create_topic("t", 1, &[]);
    let exporter = Exporter::start(cluster, &[]);
    let member = RawMember::join(cluster, "g", "consumer", &subscription("t"), &[]);
    member.commit("t", -1);
    let tombstones = cluster.watch_tombstones();
    wait_for_clock(now() + PAUSE);
    member.leave();
    let scrape = exporter.expect(&[
        "_offset_expiry_info g=g rule=empty_since basis=lower_bound == 1",
        "_last_commit_timestamp_seconds g=g > 0",
    ]);
    let deadline = scrape.value("_offset_expiry_timestamp_seconds g=g");
    assert!((deadline - scrape.value("_last_commit_timestamp_seconds g=g") - RETENTION).abs() < 0.001);

    cluster.stop_broker(0);
    cluster.start_broker(0);
    let reloaded = now();
    let deleted = eventually("the tombstone", || tombstones.time("g", "t").ok_or(String::new()));
    assert!(
        deleted >= deadline - 0.001 && deleted <= deadline.max(reloaded) + LATENESS,
        "{deadline} predicted, deleted at {deleted}"
    );
}
